package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/connection"
)

// ErrNoSubscription is returned by [Session.Unsubscribe] for a name that the topic does not have, and for such a [Subscription].
var ErrNoSubscription = errors.New("client: no such subscription")

// subscriptionProperties are what a subscription gets if this connection creates it.
func (c *Connection) subscriptionProperties(d Destination, topic string) map[string]string {
	properties := map[string]string{}
	if !isTemporary(topic) { // a selector for the application's own queues would drop the replies
		maps.Copy(properties, c.config.SubscriptionProperties)
	}
	if c.config.PlainNamesAreProperties {
		properties[jms.KeyPlainNames] = jms.PlainNamesProperties
	}
	properties[jms.KeyDestinationType] = d.kind()
	return properties
}

func (c *Connection) subscriptionName(name string) string {
	if c.config.ClientID == "" {
		return name
	}
	return c.config.ClientID + "_" + name
}

// checkName keeps a consumer from quietly making a new subscription, where it was meant for one that exists.
func (c *Connection) checkName(ctx context.Context, p *plan) error {
	given, isPrefixed := strings.CutPrefix(p.name, c.config.ClientID+"_")
	mayBeMistaken := isPrefixed && p.named && !p.destination.queue && c.config.ClientID != "" && jms.ActiveSelector(p.path.Properties) == ""
	if !c.hasAdmin() || !p.allPersistent() || !p.attaches && !mayBeMistaken {
		return nil
	}
	for _, topic := range p.topics {
		exists, _, err := c.findSubscription(ctx, topic, p.name)
		switch {
		case err != nil:
			return err
		case exists:
			continue
		case p.attaches:
			return fmt.Errorf("%w: %s on %s; filterd sub create makes one", ErrNoSubscription, p.name, topic)
		}
		if _, selects, err := c.findSubscription(ctx, topic, given); err != nil {
			return err
		} else if selects {
			return fmt.Errorf("client: %s has the filtered subscription %s, and this would make %s, which gets every message; "+
				"attach with Subscription(%[2]q), or make the other first with filterd sub create", topic, given, p.name)
		}
	}
	return nil
}

func (c *Connection) findSubscription(ctx context.Context, topic, name string) (exists, selects bool, err error) {
	err = c.administer(ctx, "look for the subscription "+name, func() error {
		partitions, err := c.cluster.Admin.Partitions(ctx, topic)
		if err == nil {
			var properties map[string]string
			properties, err = c.cluster.Admin.SubscriptionProperties(ctx, partitions[0], name)
			exists, selects = err == nil, jms.ActiveSelector(properties) != ""
		}
		return ignoring(http.StatusNotFound, err)
	})
	return exists, selects, err
}

// createQueue makes a subscription at the topic's first message, unless it exists.
func (c *Connection) createQueue(ctx context.Context, topic, name string, properties map[string]string) error {
	purpose := "create the queue " + topic
	if err := own(c.cluster.PreferAdmin(purpose)); err != nil {
		return err
	}
	if c.hasAdmin() {
		return c.administer(ctx, purpose, func() error { return c.cluster.Admin.EnsureSubscription(ctx, topic, name, properties) })
	}
	passerBy, err := connection.Create(ctx, c.cluster, func() (pulsar.Consumer, error) {
		return c.cluster.Library.Subscribe(pulsar.ConsumerOptions{
			Topic: topic, SubscriptionName: name, SubscriptionProperties: properties, Type: pulsar.Shared,
			SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest, ReceiverQueueSize: 1,
		})
	})
	if err != nil {
		return fmt.Errorf("client: %s: %w", purpose, err)
	}
	passerBy.Close()
	return nil
}

// Unsubscribe deletes a [Durable] or [SharedDurable] subscription of a topic,
// with the messages that wait in it. It fails while a consumer is connected.
func (s *Session) Unsubscribe(ctx context.Context, topic Destination, name string) error {
	c := s.connection
	a, err := topic.resolve(&c.config)
	switch {
	case err != nil:
		return err
	case s.members.isClosed():
		return ErrClosed
	case topic.queue || name == "":
		return errors.New("client: Unsubscribe takes a topic, and the name that Durable or SharedDurable was given")
	}
	topics, err := c.topicsOf(ctx, &a)
	if err != nil {
		return err
	}
	name, deleted := c.subscriptionName(name), false
	for _, each := range topics {
		err := c.administer(ctx, "delete the subscription "+name, func() error { return c.cluster.Admin.DeleteSubscription(ctx, each, name) })
		if err != nil && !admin.HasStatus(err, http.StatusNotFound) {
			return err
		}
		deleted = deleted || err == nil
	}
	if !deleted {
		return fmt.Errorf("%w: %s on %v", ErrNoSubscription, name, topic)
	}
	return nil
}
