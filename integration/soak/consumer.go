package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/client"
	"github.com/pulsar-filter/pulsar-filter/integration/soak/history"
)

const (
	plainQueueSize  = 200
	clientID        = "soak"
	selectorRefresh = 200 * time.Millisecond
	// clientLag adds the second that our client allows a refresh to take.
	clientLag = selectorRefresh + time.Second
)

// consumer receives, records and acknowledges. It subscribes again after any error, as an application would.
type consumer struct {
	*subscription
	index int
	own   selection
	stop  func()
}

func (c *consumer) connect(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	c.stop = func() { cancel(); <-ended }
	receive := c.receivePlainly
	if c.ourClient {
		receive = c.receiveWithOurClient
	}
	go func() {
		defer close(ended)
		for ctx.Err() == nil {
			if err := receive(ctx, c.run.now()); ctx.Err() == nil {
				c.run.noteTrouble(fmt.Errorf("%s: %w", c.record.Name, err))
				pause(ctx, 100*time.Millisecond)
			}
		}
	}()
}

func (c *consumer) delivered(number int, position history.Position, subscribed time.Duration) {
	c.note(func(record *history.Subscription, now time.Duration) {
		record.Deliveries = append(record.Deliveries, history.Delivery{
			Number: number, Consumer: c.index, Position: position, Subscribed: subscribed, At: now,
		})
	})
}

func (c *consumer) plainOptions() pulsar.ConsumerOptions {
	options := pulsar.ConsumerOptions{
		Topic: c.topic.fullName, SubscriptionName: c.name, Type: c.kind, Properties: map[string]string{},
		ReceiverQueueSize: plainQueueSize, BackOffPolicyFunc: newQuickRetry, NackRedeliveryDelay: time.Millisecond,
		AckGroupingOptions: &pulsar.AckGroupingOptions{MaxSize: 100, MaxTime: 50 * time.Millisecond},
	}
	setup := c.setup.of(c.index)
	options.EnableBatchIndexAcknowledgment = setup != defaults
	if setup == declared {
		options.Properties["filterd.batchIndexAck"] = "true"
	}
	if c.stream.batchSize > 1 && setup == defaults && !c.cumulative {
		// After a reconnect the library skips what it has a grouped acknowledgement for, and with no
		// filter at all that can leave a batch unacknowledged for good.
		options.AckGroupingOptions.MaxSize = 1
	}
	if kinds[c.kind].deadLetters {
		// Reconnecting raises no redelivery count, so even one offer too many shows.
		options.DLQ = &pulsar.DLQPolicy{MaxDeliveries: 1, DeadLetterTopic: c.run.topicName(deadLetterTopic)}
		options.DLQ.ProducerOptions.Interceptors = pulsar.ProducerInterceptors{deadLetterWatch{c.subscription}}
	}
	if c.disjoint {
		options.Properties["jms.filtering"], options.Properties["jms.selector"] = "true", c.own.source
	}
	return options
}

func (c *consumer) receivePlainly(ctx context.Context, subscribed time.Duration) error {
	plain, err := c.run.library.Subscribe(c.plainOptions())
	if err != nil {
		return err
	}
	defer plain.Close()
	acknowledge := plain.Ack
	if c.cumulative {
		acknowledge = plain.AckCumulative
	}
	for {
		message, err := plain.Receive(ctx)
		if err != nil {
			return err
		}
		if c.run.plant == plantNack && !c.control && kinds[c.kind].deadLetters {
			plain.Nack(message)
			continue
		}
		number := numberIn(message.Payload())
		if c.stream.python { // the library cuts these chunks short, which must not excuse our client
			number, _ = strconv.Atoi(message.Properties()["serial"])
		}
		c.delivered(number, positionOf(message.ID()), subscribed)
		_ = acknowledge(message) // if that fails, the message comes again
	}
}

func (c *consumer) receiveWithOurClient(ctx context.Context, subscribed time.Duration) error {
	config := client.Config{
		ServiceURL: c.run.brokers[0].ServiceURL, AdminURL: c.run.admin.URL, ClientID: clientID, UseServerSideFiltering: true,
		SelectorRefresh: selectorRefresh, RedeliveryDelay: 50 * time.Millisecond, Logger: slog.New(slog.DiscardHandler),
	}
	connection, err := client.Connect(config)
	if err != nil {
		return err
	}
	// Closing waits for the library's back-off, which nobody else need do.
	defer c.run.closing.Go(func() { c.run.noteTrouble(connection.Close()) })
	session, err := connection.NewSession()
	if err != nil {
		return err
	}
	destination, options := client.Queue(c.topic.fullName+":"+c.name), []client.SubscribeOption{client.Selector(c.own.source)}
	if c.kind != pulsar.Shared {
		destination, options = client.Topic(c.topic.fullName), append(options, client.Durable(c.name))
	}
	checking, err := session.Subscribe(ctx, destination, options...)
	if err != nil {
		return err
	}
	for message, err := range checking.Messages(ctx) {
		if err != nil {
			return err
		}
		c.delivered(numberIn(message.Body), positionIn(message.ID), subscribed)
		_ = message.Ack(ctx) // if that fails, the message comes again
	}
	return errors.New("the consumer closed")
}

// positionIn reads ID:ledger:entry:partition, which has :index after it only in a batch.
func positionIn(id string) (p history.Position) {
	var partition int
	_, _ = fmt.Sscan(strings.ReplaceAll(strings.TrimPrefix(id, "ID:"), ":", " "), &p.Ledger, &p.Entry, &partition, &p.Index)
	return p
}

const deadLetterTopic = "dead-letters"

// deadLetterWatch records what a dead-letter policy sends, before the original is acknowledged.
type deadLetterWatch struct{ *subscription }

func (w deadLetterWatch) BeforeSend(_ pulsar.Producer, message *pulsar.ProducerMessage) {
	w.note(func(record *history.Subscription, _ time.Duration) {
		record.DeadLetters = append(record.DeadLetters, numberIn(message.Payload))
	})
}

func (deadLetterWatch) OnSendAcknowledgement(pulsar.Producer, *pulsar.ProducerMessage, pulsar.MessageID) {
}
