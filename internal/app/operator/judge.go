package operator

import (
	"cmp"
	"errors"
	"maps"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/model"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// settingsOf describes a subscription as it is for a consumer that asks for nothing of its own.
func settingsOf(partition string, policy subscription.Policy, found admin.Subscription) subscription.Settings {
	kind, isListed := map[string]subscription.Type{"Shared": subscription.Shared, "Failover": subscription.Failover, "Key_Shared": subscription.KeyShared}[found.Type]
	if !isListed {
		kind = subscription.Exclusive
	}
	settings := subscription.Settings{
		Scope:        subscription.Scope{Topic: partition, Type: kind, Policy: policy},
		Subscription: map[string]string{}, Consumer: map[string]string{},
	}
	maps.Copy(settings.Subscription, found.Properties)
	for _, consumer := range found.Consumers { // it decides how JMSDestination is spelt
		if destination, isStated := consumer.Metadata[jms.KeyDestinationType]; isStated {
			settings.Consumer[jms.KeyDestinationType] = destination
		}
	}
	return settings
}

func consumerName(consumer admin.Consumer) string { return cmp.Or(consumer.Name, "(unnamed)") }

func explainStored(filter *subscription.Filter, m stored.Message, now time.Time) subscription.Explanation {
	if m.Sealed > 0 {
		return subscription.Explanation{Outcome: subscription.Undecided, Reason: "only a consumer can open an encrypted batch"}
	}
	return filter.ExplainMessage(m.Message, now.UnixMilli())
}

// keeps is true for a filter that is nil, as for a selector that does not compile.
func keeps(filter *subscription.Filter, m stored.Message, now time.Time) bool {
	if filter == nil || m.Sealed > 0 {
		return true
	}
	_, decision := filter.Message(m.Message, now.UnixMilli())
	return !decision.Drop.Has(0)
}

// isModelFault takes the outcome of awaiting models. One that a directory lacks is no fault, since model_exists may guard it.
func isModelFault(err error, models *subscription.Models) bool {
	return err != nil && (models == nil || !errors.Is(err, model.ErrMissing))
}
