package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/google/uuid"

	"github.com/pulsar-filter/pulsar-filter/client"
	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

const (
	subscription = "jms-queue"
	batchDelay   = 10 * time.Millisecond
)

// Every message has a region and a quantity. Each consumer reads both, and acknowledges it.

// failures keeps the first error of the asynchronous sends.
type failures struct{ first atomic.Pointer[error] }

func (f *failures) note(err error) {
	if err != nil {
		f.first.CompareAndSwap(nil, new(err))
	}
}

func (f *failures) err() error {
	if first := f.first.Load(); first != nil {
		return *first
	}
	return nil
}

type ours struct{ cluster *harness.Cluster }

func (o ours) connect() (*client.Connection, *client.Session, error) {
	connection, err := client.Connect(client.Config{ServiceURL: o.cluster.ServiceURL, AdminURL: o.cluster.Admin.URL, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, nil, err
	}
	session, err := connection.NewSession()
	return connection, session, err
}

func (o ours) send(ctx context.Context, topic string, l *load) (time.Duration, error) {
	connection, session, err := o.connect()
	if err != nil {
		return 0, err
	}
	defer connection.Close()
	producer, err := session.NewProducer(ctx, client.Queue(topic), client.Batching(l.batchSize, batchDelay))
	if err != nil {
		return 0, err
	}
	var failed failures
	done, began := failed.note, time.Now()
	for i := range l.messages {
		producer.SendAsync(ctx, &client.Message{Body: l.payloads[i%len(l.payloads)], Properties: map[string]any{"region": "eu", "quantity": int32(i)}}, done)
	}
	err = producer.Flush(ctx)
	return time.Since(began), errors.Join(err, failed.err())
}

func (o ours) receive(ctx context.Context, topic string, l *load) (time.Duration, error) {
	connection, session, err := o.connect()
	if err != nil {
		return 0, err
	}
	defer connection.Close()
	consumer, err := session.Subscribe(ctx, client.Queue(topic))
	if err != nil {
		return 0, err
	}
	began := time.Now()
	for i := range l.messages {
		m, err := consumer.Receive(ctx)
		if err != nil {
			return 0, err
		}
		if m.Properties["region"] != "eu" || m.Properties["quantity"] != int32(i) {
			return 0, fmt.Errorf("message %d has %v", i, m.Properties)
		}
		if err := m.Ack(ctx); err != nil {
			return 0, err
		}
	}
	err = consumer.Close()
	return time.Since(began), err
}

// plain has the library's defaults.
type plain struct {
	cluster *harness.Cluster
	headers bool // write those that Starlight's format puts on every message
}

func (p plain) connect() (pulsar.Client, error) {
	return pulsar.NewClient(pulsar.ClientOptions{URL: p.cluster.ServiceURL, Logger: log.DefaultNopLogger()})
}

func (p plain) send(ctx context.Context, topic string, l *load) (time.Duration, error) {
	library, err := p.connect()
	if err != nil {
		return 0, err
	}
	defer library.Close()
	producer, err := library.CreateProducer(pulsar.ProducerOptions{Topic: topic, DisableBatching: l.batchSize == 1, BatchingMaxMessages: uint(l.batchSize), BatchingMaxPublishDelay: batchDelay})
	if err != nil {
		return 0, err
	}
	var failed failures
	done := func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { failed.note(err) }
	id, began := uuid.NewString(), time.Now()
	for i := range l.messages {
		m := &pulsar.ProducerMessage{Payload: l.payloads[i%len(l.payloads)], Properties: map[string]string{"region": "eu", "quantity": strconv.Itoa(i)}}
		if p.headers {
			m.EventTime = time.Now()
			m.Properties["quantity"+jms.TypeSuffix], m.Properties[jms.MessageType], m.Properties[jms.ConnectionID] = "int", "bytes", id
			m.Properties[jms.DeliveryTime] = strconv.FormatInt(m.EventTime.UnixMilli(), 10)
		}
		producer.SendAsync(ctx, m, done)
	}
	err = producer.FlushWithCtx(ctx)
	return time.Since(began), errors.Join(err, failed.err())
}

func (p plain) receive(ctx context.Context, topic string, l *load) (time.Duration, error) {
	library, err := p.connect()
	if err != nil {
		return 0, err
	}
	defer library.Close()
	consumer, err := library.Subscribe(pulsar.ConsumerOptions{Topic: topic, SubscriptionName: subscription, Type: pulsar.Shared})
	if err != nil {
		return 0, err
	}
	began := time.Now()
	for i := range l.messages {
		m, err := consumer.Receive(ctx)
		if err != nil {
			return 0, err
		}
		if quantity, _ := strconv.Atoi(m.Properties()["quantity"]); m.Properties()["region"] != "eu" || quantity != i {
			return 0, fmt.Errorf("message %d has %v", i, m.Properties())
		}
		if err := consumer.Ack(m); err != nil {
			return 0, err
		}
	}
	consumer.Close()
	return time.Since(began), nil
}
