package client

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/google/uuid"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/receive"
)

// plan is what a call to Subscribe or Browse asks for.
type plan struct {
	subscribeOptions
	address
	destination Destination
	path        *receive.Plan
}

var subscriptionTypes = [...]pulsar.SubscriptionType{RoundRobin: pulsar.Shared, ByGroup: pulsar.KeyShared, Failover: pulsar.Failover}

func (c *Connection) plan(destination Destination, options []SubscribeOption) (p *plan, err error) {
	config := &c.config
	p = &plan{destination: destination}
	if p.address, err = destination.resolve(config); err != nil {
		return nil, err
	}
	p.prefetch, p.backoff = receive.DefaultPrefetch, backoff{config.RedeliveryDelay, config.RedeliveryDelay, 1}
	overrides, err := subscribeOptionsOf(p.overrides)
	if err != nil {
		return nil, fmt.Errorf("client: destination %.100q: %w", destination.name, err)
	}
	for _, option := range slices.Concat(config.SubscribeDefaults, options, overrides) {
		option(&p.subscribeOptions)
	}
	if err := c.check(p); err != nil {
		return nil, err
	}
	kind := p.settleSubscription(c)
	if p.named && p.allPersistent() {
		err = c.cluster.PreferAdmin("read the subscription's selector")
	}
	if err == nil {
		p.path, err = receive.NewPlan(c.cluster, p.inPulsarsTerms(c, kind))
	}
	return p, own(err)
}

func (c *Connection) check(p *plan) error {
	switch {
	case p.named && p.destination.queue:
		return errors.New(`client: a queue is always durable and shared; pick its subscription with Queue("name:subscription")`)
	case p.named && p.name == "":
		return errors.New("client: a durable or shared subscription needs a name")
	case p.durable && !p.shared && !p.attaches && c.config.ClientID == "":
		return errors.New("client: a durable subscription needs Config.ClientID; Subscription attaches to one by its exact name")
	case p.storedSelector != "" && !p.allPersistent():
		return errors.New("client: a subscription's selector applies only on a persistent topic; use Selector")
	case p.isShared() && (p.selector != "" || p.noLocal) && !c.config.UseServerSideFiltering && !c.config.EnableClientSideEmulation:
		return errors.New("client: a selector or noLocal on a shared subscription needs Config.UseServerSideFiltering or EnableClientSideEmulation")
	case p.prefetch < 1:
		return errors.New("client: Prefetch needs a number from 1")
	case p.sharing != nil && *p.sharing > Failover:
		return errors.New("client: ShareBy needs one of the Sharing constants")
	case !p.backoff.isValid():
		return errors.New("client: RedeliveryBackoff needs a first delay above 0, a longest that is no shorter, and a factor from 1")
	case slices.ContainsFunc(p.topics, func(topic string) bool { return isTemporary(topic) && !c.temporaries.has(topic) }):
		return fmt.Errorf("client: %v is temporary, so only the connection that made it may consume it, until it is deleted", p.destination)
	case p.deadLetters != nil:
		return p.deadLetters.check(c, p)
	}
	return nil
}

func (p *plan) isShared() bool { return p.shared || p.attaches && p.sharing != nil }

func (p *plan) settleSubscription(c *Connection) pulsar.SubscriptionType {
	sharing := c.config.TopicSharing
	switch {
	case p.destination.queue:
		p.name, p.named, p.shared, p.durable, sharing = p.subscription, true, true, true, RoundRobin
	case !p.named:
		p.name = uuid.NewString()
	case !p.attaches:
		p.name = c.subscriptionName(p.name)
	}
	if p.sharing != nil {
		sharing = *p.sharing
	}
	if p.isShared() || !p.named && c.config.SharedSimpleConsumers {
		return subscriptionTypes[sharing]
	}
	return pulsar.Exclusive
}

func (p *plan) inPulsarsTerms(c *Connection, kind pulsar.SubscriptionType) receive.Options {
	config := &c.config
	o := receive.Options{
		Topics: func(ctx context.Context) ([]string, error) { return p.topicsToConsume(ctx, c) }, TopicsMayGo: p.pattern != nil,
		Name: p.name, Named: p.named, Durable: p.durable, Queue: p.destination.queue, Shared: p.isShared(), Type: kind,
		Properties: c.subscriptionProperties(p.destination, p.destination.name), MustSelect: p.storedSelector != "",
		ConsumerName: p.consumerName, Prefetch: p.prefetch, Keys: p.keys,
		Selector: p.selector, Dialect: config.Dialect, PropertiesOnly: config.PlainNamesAreProperties, Models: c.models,
		ServerSide: config.UseServerSideFiltering, DropsMisses: config.AcknowledgeRejectedMessages,
		SelectorRefresh: config.SelectorRefresh, RedeliveryDelay: config.RedeliveryDelay, ByPriority: config.PriorityMapping != IgnorePriority,
	}
	if p.storedSelector != "" {
		o.Properties[jms.KeyFiltering], o.Properties[jms.KeySelector] = "true", p.storedSelector
	}
	if p.noLocal {
		o.NoLocal = c.id
	}
	return o
}
