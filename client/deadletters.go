package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"
	"golang.org/x/sync/errgroup"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/keeper"
)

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
	return c.preferAdmin("create the dead letters' queue")
}

// graveyard sends one consumer's dead letters. The nil graveyard has none.
type graveyard struct {
	connection   *Connection
	policy       DeadLetterPolicy
	subscription string // the consumer's

	mutex   sync.Mutex
	closed  bool
	kept    map[string]*keeper.DeadLetters // by topic
	senders map[string]*sender             // by topic
}

func (g *graveyard) topicFor(source string) string {
	if g.policy.Topic != "" {
		return fullName(g.policy.Topic, g.connection.config.Namespace)
	}
	return jms.WithoutPartition(source) + "-" + g.subscription + "-DLQ"
}

// uses keeps a regex: from making dead letters of dead letters, its own or another consumer's, without end.
func (g *graveyard) uses(topic string) bool {
	return g != nil && (strings.HasSuffix(topic, "-DLQ") || topic == g.topicFor(""))
}

// prepare creates the dead-letter topics at the start. Those that would be left behind empty, by a passing
// consumer or by each topic of a regex:, wait for their first dead letter if the broker will create them then.
func (g *graveyard) prepare(ctx context.Context, c *Consumer) error {
	if g == nil {
		return nil
	}
	topics := map[string]bool{} // whether it can wait
	if g.policy.Topic != "" {
		topics[g.topicFor("")] = false
	} else {
		for partition := range c.openFeeds() {
			topics[g.topicFor(partition)] = !c.plan.named || c.plan.pattern != nil || isTemporary(partition)
		}
	}
	var preparing errgroup.Group
	preparing.SetLimit(parallelOpens)
	for topic, canWait := range topics {
		preparing.Go(func() error {
			if canWait && !keeper.Lacks(ctx, g.connection.pulsar, topic) {
				return nil
			}
			kept, err := g.keptIn(topic)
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

func (g *graveyard) keptIn(topic string) (*keeper.DeadLetters, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.closed {
		return nil, ErrClosed
	}
	if g.kept == nil {
		g.kept = map[string]*keeper.DeadLetters{}
	}
	if c := g.connection; g.kept[topic] == nil {
		g.kept[topic] = c.keeper.DeadLetters(topic, cmp.Or(g.policy.Subscription, c.config.QueueSubscription))
	}
	return g.kept[topic], nil
}

func (g *graveyard) send(ctx context.Context, m pulsar.Message) error {
	properties := map[string]string{jms.RealTopic: m.Topic(), jms.OriginMessageID: m.ID().String(), jms.MessageID: decode(m, Destination{}, jms.Partition(m.Topic())).ID}
	maps.Copy(properties, jms.Public(m.Properties()))
	letter := &pulsar.ProducerMessage{Payload: bodyOf(m), Key: m.Key(), OrderingKey: m.OrderingKey(), Properties: properties}
	letter.EventTime = timeOf(m.EventTime().UnixMilli())
	topic := g.topicFor(m.Topic())
	kept, err := g.keptIn(topic)
	if err == nil {
		err = kept.Store(ctx, func() error {
			s, err := g.senderTo(ctx, topic)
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

func (g *graveyard) senderTo(ctx context.Context, topic string) (*sender, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.closed {
		return nil, ErrClosed
	}
	if s := g.senders[topic]; s != nil {
		return s, nil
	}
	c := g.connection
	options, err := c.producerOptions(g.policy.Producer)
	if err != nil {
		return nil, err
	}
	s, err := c.openSender(ctx, topic, options)
	if err != nil {
		return nil, err
	}
	if g.senders == nil {
		g.senders = map[string]*sender{}
	}
	g.senders[topic] = s
	return s, nil
}

func (g *graveyard) close() {
	if g == nil {
		return
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.closed = true
	for _, s := range g.senders {
		s.pulsar.Close()
	}
	for _, kept := range g.kept {
		kept.Close()
	}
}
