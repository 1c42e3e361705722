package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route"
	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
)

// route has a selector that every message matches, so both it and the broker judge each one.
func (r *race) route(ctx context.Context, j job) (func() error, error) {
	batchBy := "none"
	if r.batchByKey {
		batchBy = "keys"
	}
	file, err := spec.Parse("routes.yaml", fmt.Appendf(nil, "routes: {name: %s, from: %q, batchBy: %s, rules: {when: temp >= 0, forward: %q}}", j.name, j.from, batchBy, j.to()))
	if err != nil {
		return nil, err
	}
	service, err := route.New(route.Options{
		Cluster: route.Cluster{ServiceURL: r.cluster.ServiceURL, AdminURL: r.cluster.Admin.URL}, Log: slog.New(slog.DiscardHandler), Drain: time.Minute,
	})
	if err != nil {
		return nil, err
	}
	if err := service.Apply(ctx, file); err != nil {
		service.Close()
		return nil, err
	}
	return func() error { service.Close(); return nil }, nil
}

// bare sends without waiting, acknowledges each message as it is confirmed, and has the library's defaults.
func (r *race) bare(ctx context.Context, j job) (func() error, error) {
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: r.cluster.ServiceURL, Logger: log.DefaultNopLogger()})
	if err != nil {
		return nil, err
	}
	consumer, noConsumer := client.Subscribe(pulsar.ConsumerOptions{Topic: j.from, SubscriptionName: j.name, Type: pulsar.Failover})
	producer, noProducer := client.CreateProducer(pulsar.ProducerOptions{Topic: j.to()})
	if err := errors.Join(noConsumer, noProducer); err != nil {
		client.Close()
		return nil, err
	}
	ended := make(chan error, 1)
	go func() {
		for range j.messages {
			m, err := consumer.Receive(ctx)
			if err != nil {
				ended <- err
				return
			}
			copied := &pulsar.ProducerMessage{Payload: m.Payload(), Key: m.Key(), OrderingKey: m.OrderingKey(), Properties: m.Properties()}
			producer.SendAsync(ctx, copied, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
				if err == nil {
					_ = consumer.Ack(m) // one that fails keeps the race from ending
				}
			})
		}
		ended <- producer.FlushWithCtx(ctx)
	}()
	return func() error {
		defer client.Close()
		return <-ended
	}, nil
}
