package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"
	"golang.org/x/sync/errgroup"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/keeper"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/receive"
)

const parallelPreparations = 16

// DeadLetterPolicy moves a message to another queue when the application has failed at it
// too often: by Nack, a listener's error, Recover or Rollback. A message that only missed
// selectors is never moved. The copy keeps its headers, does not expire, and gains the
// properties REAL_TOPIC and ORIGIN_MESSAGE_ID, as with Pulsar's own clients.
type DeadLetterPolicy struct {
	// MaxDeliveries is the DeliveryCount from which a failure moves the message. Starlight: maxRedeliverCount + 1.
	MaxDeliveries int
	// Topic is <topic>-<subscription>-DLQ by default.
	Topic string
	// Subscription is created on Topic, so that dead letters are kept, and is exempt from
	// subscription expiry. The default is [Config.QueueSubscription].
	Subscription string
	// Producer must include [Encryption] if the consumer has [Decryption].
	Producer []ProducerOption
}

// DeadLetters sets a consumer's policy. Without one a message comes again for ever.
// Subscribing fails if the policy's topic is missing and cannot be created, or is closed to the role.
func DeadLetters(policy DeadLetterPolicy) SubscribeOption {
	return func(o *subscribeOptions) { o.deadLetters = &policy }
}

func (d *DeadLetterPolicy) check(c *Connection, p *plan) error {
	o, err := c.producerOptions(d.Producer)
	switch {
	case err != nil:
		return err
	case d.MaxDeliveries < 1:
		return errors.New("client: DeadLetterPolicy.MaxDeliveries needs a number from 1")
	case p.keys != nil && o.keys == nil:
		return errors.New("client: dead letters would be stored decrypted; add Encryption to DeadLetterPolicy.Producer")
	case d.Topic != "" && slices.Contains(p.topics, fullName(d.Topic, c.config.Namespace)):
		return errors.New("client: DeadLetterPolicy.Topic is the consumer's own")
	}
	return own(c.cluster.PreferAdmin("create the dead letters' queue"))
}

// deadLetterProducer sends one consumer's dead letters. A nil one has none.
type deadLetterProducer struct {
	connection   *Connection
	policy       DeadLetterPolicy
	subscription string // the consumer's

	mutex   sync.Mutex
	closed  bool
	kept    map[string]*keeper.DeadLetters // by topic
	senders map[string]*sender             // by topic
}

func (d *deadLetterProducer) topicFor(source string) string {
	if d.policy.Topic != "" {
		return fullName(d.policy.Topic, d.connection.config.Namespace)
	}
	return jms.WithoutPartition(source) + "-" + d.subscription + "-DLQ"
}

// prepare creates the dead-letter topics at the start. Those that would be left behind empty, by a passing
// consumer or by each topic of a regex:, wait for their first dead letter if the broker will create them then.
func (d *deadLetterProducer) prepare(ctx context.Context, c *Consumer) error {
	if d == nil {
		return nil
	}
	topics := map[string]bool{} // whether it can wait
	if d.policy.Topic != "" {
		topics[d.topicFor("")] = false
	} else {
		for _, partition := range c.source.Partitions() {
			topics[d.topicFor(partition)] = !c.plan.named || c.plan.pattern != nil || isTemporary(partition)
		}
	}
	var preparing errgroup.Group
	preparing.SetLimit(parallelPreparations)
	for topic, canWait := range topics {
		preparing.Go(func() error {
			if canWait && !keeper.Lacks(ctx, d.connection.cluster.Library, topic) {
				return nil
			}
			kept, err := d.keptIn(topic)
			if err != nil {
				return err
			}
			return kept.Prepare(ctx)
		})
	}
	if err := cmp.Or(preparing.Wait(), ctx.Err()); err != nil {
		return fmt.Errorf("client: dead letters: %w", err)
	}
	return nil
}

func (d *deadLetterProducer) keptIn(topic string) (*keeper.DeadLetters, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.closed {
		return nil, ErrClosed
	}
	if d.kept == nil {
		d.kept = map[string]*keeper.DeadLetters{}
	}
	if c := d.connection; d.kept[topic] == nil {
		d.kept[topic] = c.keeper.DeadLetters(topic, cmp.Or(d.policy.Subscription, c.config.QueueSubscription))
	}
	return d.kept[topic], nil
}

func (d *deadLetterProducer) send(ctx context.Context, m pulsar.Message) error {
	properties := map[string]string{jms.RealTopic: m.Topic(), jms.OriginMessageID: m.ID().String(), jms.MessageID: d.connection.decode(m, Destination{}, jms.Partition(m.Topic())).ID}
	maps.Copy(properties, jms.Public(m.Properties()))
	letter := &pulsar.ProducerMessage{Payload: receive.PayloadOf(m), Key: m.Key(), OrderingKey: m.OrderingKey(), Properties: properties}
	letter.EventTime = timeOf(m.EventTime().UnixMilli())
	topic := d.topicFor(m.Topic())
	kept, err := d.keptIn(topic)
	if err == nil {
		err = kept.Store(ctx, func() error {
			s, err := d.senderTo(ctx, topic)
			if err != nil {
				return err
			}
			return s.sendOn(ctx, letter)
		})
	}
	if err != nil {
		return fmt.Errorf("client: cannot move a dead letter to %s, so it comes again: %w", topic, err)
	}
	return nil
}

func (d *deadLetterProducer) senderTo(ctx context.Context, topic string) (*sender, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.closed {
		return nil, ErrClosed
	}
	if s := d.senders[topic]; s != nil {
		return s, nil
	}
	c := d.connection
	options, err := c.producerOptions(d.policy.Producer)
	if err != nil {
		return nil, err
	}
	s, err := c.openSender(ctx, topic, options, nil)
	if err != nil {
		return nil, err
	}
	if d.senders == nil {
		d.senders = map[string]*sender{}
	}
	d.senders[topic] = s
	return s, nil
}

func (d *deadLetterProducer) close() {
	if d == nil {
		return
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.closed = true
	for _, s := range d.senders {
		s.pulsar.Close()
	}
	for _, kept := range d.kept {
		kept.Close()
	}
}
