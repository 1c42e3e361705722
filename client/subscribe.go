package client

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/google/uuid"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// SubscribeOption configures [Session.Subscribe].
type SubscribeOption func(*subscribeOptions)

type subscribeOptions struct {
	name                     string
	durable, shared, noLocal bool
	selector, storedSelector string
}

// Selector gives the consumer only the messages that a JMS selector selects. On
// a queue the others stay for other consumers; on a topic they are dropped.
func Selector(source string) SubscribeOption {
	return func(o *subscribeOptions) { o.selector = source }
}

// SubscriptionSelector stores a selector on the subscription as it is created.
// What that misses is dropped for every consumer, in any language. Subscribing
// fails if the subscription exists with another selector, or with none.
func SubscriptionSelector(source string) SubscribeOption {
	return func(o *subscribeOptions) { o.storedSelector = source }
}

// NoLocal passes over the messages that were sent through the same [Connection].
func NoLocal() SubscribeOption { return func(o *subscribeOptions) { o.noLocal = true } }

// Durable names a topic subscription that keeps messages while its consumer is away. It needs [Config.ClientID].
func Durable(name string) SubscribeOption {
	return func(o *subscribeOptions) { o.name, o.durable, o.shared = name, true, false }
}

// SharedDurable names a durable topic subscription whose consumers compete.
func SharedDurable(name string) SubscribeOption {
	return func(o *subscribeOptions) { o.name, o.durable, o.shared = name, true, true }
}

// plan is a subscription in Pulsar's terms.
type plan struct {
	topic, name     string
	shared, durable bool
	properties      map[string]string // for a subscription that is created
	wishes          map[string]string // the consumer's metadata, were the broker to filter
	metadata        map[string]string // what the broker is told
}

// downloads reports whether someone else could have given the subscription a selector.
func (p *plan) downloads() bool { return p.durable && isPersistent(p.topic) }

// Subscribe opens a consumer. A bad selector fails here, as a [*selector.Error].
//
// Unless it is [Durable], a consumer on a topic gets only what is sent while it is
// connected: it misses what is under way when the topic moves or the broker restarts.
func (s *Session) Subscribe(ctx context.Context, destination Destination, options ...SubscribeOption) (*Consumer, error) {
	var o subscribeOptions
	for _, option := range options {
		option(&o)
	}
	if s.members.isClosed() {
		return nil, ErrClosed
	}
	c := s.connection
	p, err := c.plan(destination, o)
	if err != nil {
		return nil, err
	}
	batches, settings := &batchTracker{open: map[entryKey]*arrival{}}, c.consumerOptions(p, destination)
	settings.Interceptors = pulsar.ConsumerInterceptors{batches}
	library, err := open(ctx, func() (pulsar.Consumer, error) { return c.pulsar.Subscribe(settings) })
	if err != nil {
		return nil, fmt.Errorf("client: subscribe to %s: %w", p.topic, err)
	}
	filters := newFilters(c, p)
	if err := filters.verify(ctx, o.storedSelector); err != nil {
		library.Close()
		return nil, fmt.Errorf("client: subscription %s of %s: %w", p.name, p.topic, err)
	}
	consumer := startConsumer(s, library, filters, batches)
	if err := s.members.adopt(consumer); err != nil {
		return nil, err
	}
	return consumer, nil
}

func (c *Connection) plan(destination Destination, o subscribeOptions) (*plan, error) {
	topic, queueSubscription, err := destination.resolve(c.config.Namespace)
	if err != nil {
		return nil, err
	}
	if err := c.checkOptions(destination, topic, o); err != nil {
		return nil, err
	}
	p := &plan{topic: topic, name: o.name, shared: o.shared, durable: o.durable}
	switch {
	case destination.queue:
		p.name, p.shared, p.durable = queueSubscription, true, true
	case !o.durable:
		p.name = uuid.NewString()
	case c.config.ClientID != "":
		p.name = c.config.ClientID + "_" + o.name
	}
	if p.downloads() {
		if err := c.requireAdmin("read the subscription's selector"); err != nil {
			return nil, err
		}
	}

	p.properties = map[string]string{jms.KeyDestinationType: destination.kind()}
	if o.storedSelector != "" {
		p.properties[jms.KeyFiltering], p.properties[jms.KeySelector] = "true", o.storedSelector
	}
	p.metadata = map[string]string{jms.KeyDestinationType: destination.kind(), jms.KeyChecks: "true", jms.KeyBatchIndexAck: "true"}
	p.wishes = maps.Clone(p.metadata)
	p.wishes[jms.KeyFiltering], p.wishes[jms.KeyRejectAction] = "true", "drop"
	if destination.queue {
		p.wishes[jms.KeyRejectAction] = "reschedule"
	}
	if o.selector != "" {
		p.wishes[jms.KeySelector] = o.selector
	}
	if o.noLocal {
		p.wishes[jms.KeyNoLocal] = c.id
	}
	if c.config.UseServerSideFiltering {
		p.metadata = p.wishes
	}
	return p, nil
}

func (c *Connection) checkOptions(destination Destination, topic string, o subscribeOptions) error {
	for _, source := range []string{o.selector, o.storedSelector} {
		if _, err := selector.Compile(source); err != nil {
			return fmt.Errorf("client: %w", err)
		}
	}
	switch {
	case o.durable && destination.queue:
		return errors.New(`client: a queue is always durable and shared; pick its subscription with Queue("name:subscription")`)
	case o.durable && o.name == "":
		return errors.New("client: a durable subscription needs a name")
	case o.durable && !o.shared && c.config.ClientID == "":
		return errors.New("client: a durable subscription needs Config.ClientID")
	case o.storedSelector != "" && !isPersistent(topic):
		return errors.New("client: a subscription's selector applies only on a persistent topic; use Selector")
	case o.shared && (o.selector != "" || o.noLocal) && !c.config.UseServerSideFiltering && !c.config.EnableClientSideEmulation:
		return errors.New("client: a selector or noLocal on a shared subscription needs Config.UseServerSideFiltering or EnableClientSideEmulation")
	}
	return nil
}

func (c *Connection) consumerOptions(p *plan, destination Destination) pulsar.ConsumerOptions {
	options := pulsar.ConsumerOptions{
		Topic:                          p.topic,
		SubscriptionName:               p.name,
		SubscriptionProperties:         p.properties,
		Properties:                     p.metadata,
		NackRedeliveryDelay:            c.config.RedeliveryDelay,
		EnableBatchIndexAcknowledgment: true,
		MessageChannel:                 make(chan pulsar.ConsumerMessage, maxGroup),
	}
	if p.shared {
		options.Type = pulsar.Shared
	}
	if !p.durable && isPersistent(p.topic) {
		options.SubscriptionMode = pulsar.NonDurable
	}
	if destination.queue {
		options.SubscriptionInitialPosition = pulsar.SubscriptionPositionEarliest
	}
	return options
}
