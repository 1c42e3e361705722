package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"golang.org/x/sync/errgroup"
)

// steering is a round on one Shared subscription whose plain consumers have their own selectors.
type steering struct {
	*bench
	*publisher
	topic     string
	filtered  bool
	consumers []pulsar.Consumer
}

func (b *bench) steeringRound(ctx context.Context, w workload, c contestant, limit time.Duration) (s sample, err error) {
	ctx, stop := context.WithTimeout(ctx, limit)
	defer stop()
	if err := b.install(ctx, c); err != nil {
		return s, err
	}
	r := &steering{bench: b, topic: b.newTopic(), filtered: c.filter != ""}
	if r.publisher, err = b.newPublisher(w, r.topic); err != nil {
		return s, err
	}
	defer func() {
		for _, consumer := range r.consumers {
			consumer.Close()
		}
		r.producer.Close()
		err = errors.Join(err, b.deleteTopic(context.WithoutCancel(ctx), r.topic))
	}()
	prepare, work := r.joinLanes, r.shareLanes
	if w.mode == reply {
		prepare, work = r.parkBacklog, func(ctx context.Context) error { return r.joinFor(ctx, "reply") }
	}
	if err := prepare(ctx); err != nil {
		return s, err
	}
	before, beforeErr := b.cpuSeconds()
	start := time.Now()
	err = work(ctx)
	s.seconds = time.Since(start).Seconds()
	after, afterErr := b.cpuSeconds()
	s.cpu = after - before
	return s, errors.Join(err, beforeErr, afterErr)
}

func (r *steering) join(lane string) (pulsar.Consumer, error) {
	options := pulsar.ConsumerOptions{
		Topic: r.topic, SubscriptionName: "queue", Type: pulsar.Shared, SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest,
	}
	if r.filtered {
		options.Properties = map[string]string{"jms.filtering": "true", "jms.selector": "lane = '" + lane + "'"}
	}
	consumer, err := r.library.Subscribe(options)
	if err == nil {
		r.consumers = append(r.consumers, consumer)
	}
	return consumer, err
}

func (r *steering) take(ctx context.Context, consumer pulsar.Consumer, lane string) error {
	message, err := consumer.Receive(ctx)
	if err != nil {
		return err
	}
	if got := message.Properties()["lane"]; r.filtered && got != lane {
		return fmt.Errorf("lane %s got a message of lane %s", lane, got)
	}
	return consumer.Ack(message)
}

func (r *steering) joinFor(ctx context.Context, lane string) error {
	consumer, err := r.join(lane)
	if err != nil {
		return err
	}
	return r.take(ctx, consumer, lane)
}

// parkBacklog returns once a worker has had the last message, so that all before it are parked.
func (r *steering) parkBacklog(ctx context.Context) error {
	if err := r.publish(ctx); err != nil {
		return err
	}
	for _, lane := range []string{"reply", "worker"} {
		if _, err := r.producer.Send(ctx, &pulsar.ProducerMessage{Properties: map[string]string{"lane": lane}}); err != nil {
			return err
		}
	}
	return r.joinFor(ctx, "worker")
}

func (r *steering) joinLanes(context.Context) error {
	for lane := range r.period {
		if _, err := r.join(fmt.Sprint(lane)); err != nil {
			return err
		}
	}
	return nil
}

// shareLanes publishes, and returns when as many messages have arrived.
func (r *steering) shareLanes(ctx context.Context) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	group, running := errgroup.WithContext(running)
	var arrived atomic.Int64
	for lane, consumer := range r.consumers {
		group.Go(func() (err error) {
			for name := fmt.Sprint(lane); err == nil; {
				if err = r.take(running, consumer, name); err == nil && arrived.Add(1) == int64(r.messages()) {
					stop()
				}
			}
			return err
		})
	}
	group.Go(func() error { return r.publish(running) })
	if err := group.Wait(); !errors.Is(err, context.Canceled) || arrived.Load() != int64(r.messages()) {
		return errors.Join(fmt.Errorf("%d of %d messages arrived", arrived.Load(), r.messages()), err)
	}
	return nil
}
