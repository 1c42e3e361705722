package route

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/receive"
)

// sourceOptions names a durable subscription.
type sourceOptions struct {
	topic, subscription string
	kind                pulsar.SubscriptionType
	earliest            bool   // where a new subscription starts
	selector            string // for the broker alone to apply, to this consumer; may be empty
	propertiesOnly      bool   // the selector's plain names are not looked for in the payload
	trial               bool   // it only shows that the subscription can be had, and so fetches next to nothing
}

// source gives each partition's messages in order, less those that have expired.
type source interface {
	// Next waits for a message, and appends it and those that are ready too, while there is capacity.
	Next(context.Context, []delivery) ([]delivery, error)
	Close()
}

// delivery is what a route needs of a [receive.Delivery].
type delivery interface {
	Message() pulsar.Message
	Payload() []byte
	EndsEntry() bool
	Release() (sharedBytes int)
	Drop()
}

type subscribed struct{ *receive.Consumer }

func (s subscribed) Next(ctx context.Context, group []delivery) ([]delivery, error) {
	d, err := s.Consumer.Next(ctx)
	for ; d != nil; d = s.Poll() {
		if group = append(group, d); len(group) == cap(group) {
			break
		}
	}
	return group, err
}

func (s *Service) openSource(ctx context.Context, o sourceOptions) (source, error) {
	options := receive.Options{
		Topics: func(context.Context) ([]string, error) { return []string{o.topic}, nil },
		Name:   o.subscription, Named: true, Durable: true, Shared: true, Type: o.kind, Properties: map[string]string{jms.KeyDestinationType: "topic"},
		ConsumerName: s.consumerName, Prefetch: receive.DefaultPrefetch, GroupsAcks: true, RedeliveryDelay: time.Second, OnlyServerSide: true,
		ShowsSealed: true, // the library would hand it back, which on Failover repeats all that is under way
	}
	if o.trial {
		options.Prefetch = 1
	}
	if o.selector != "" && s.brokerAgrees(ctx, o) {
		options.Selector, options.PropertiesOnly, options.ServerSide = o.selector, o.propertiesOnly, true
	}
	plan, err := receive.NewPlan(s.cluster, options)
	if err == nil && o.earliest {
		err = s.cluster.Administer(ctx, "create the subscription "+o.subscription, func() error {
			return s.admin.EnsureSubscription(ctx, o.topic, o.subscription, options.Properties)
		})
	}
	if err != nil {
		return nil, err
	}
	consumer, err := plan.Subscribe(ctx)
	if err != nil {
		return nil, err
	}
	return subscribed{consumer}, nil
}

// brokerAgrees reports whether the broker will read a consumer's plain names as it asks: a subscription's own value comes first.
func (s *Service) brokerAgrees(ctx context.Context, o sourceOptions) bool {
	plainNames := jms.PlainNamesAll
	if o.propertiesOnly {
		plainNames = jms.PlainNamesProperties
	}
	partitions, err := s.admin.Partitions(ctx, o.topic)
	for i := 0; i < len(partitions) && (err == nil || admin.HasStatus(err, http.StatusNotFound)); i++ {
		var properties map[string]string
		properties, err = s.admin.SubscriptionProperties(ctx, partitions[i], o.subscription)
		if stored := strings.TrimSpace(properties[jms.KeyPlainNames]); stored != "" && !strings.EqualFold(stored, plainNames) {
			err = fmt.Errorf("the subscription has %s=%.40s, and the route %s", jms.KeyPlainNames, stored, plainNames)
		}
	}
	if err == nil || admin.HasStatus(err, http.StatusNotFound) {
		return true
	}
	s.Log.Warn("the broker is given no selector, since it might read names otherwise", "topic", o.topic, "subscription", o.subscription, "reason", err)
	return false
}
