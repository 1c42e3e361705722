// Package subscription decides what becomes of a message: it applies a
// subscription's and a consumer's selectors, TTL and noLocal to the JMS view of
// each message in an entry, as the daemon does.
//
// An error never drops a message. A message is dropped only for a definite no
// from a valid selector, an expiry, or noLocal; what cannot be decided is delivered.
//
// [Filter] is the short way in, for one consumer of one subscription. To serve
// many at once, put their [Rule] values in a [RuleSet], have a [Judge] give each
// entry's [Answer], which holds whatever the time, and turn that into a
// [Decision] for each [Offer].
//
// The types' fields and methods are described in [subscription].
package subscription

import (
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

type (
	// Filter judges and decides for one consumer. What it returns is valid until its
	// next call, and it is not for concurrent use.
	Filter = subscription.Filter
	// Settings describes one consumer of one subscription, as the broker knows it.
	Settings = subscription.Settings
	// Scope is what a rule's meaning depends on, apart from its own settings.
	Scope = subscription.Scope
	// Policy holds the broker-wide switches. The zero Policy applies everything, in any dialect.
	Policy = subscription.Policy
	// Type is a Pulsar subscription type. A Reader is Exclusive.
	Type = subscription.Type

	// Entry is a stored entry.
	Entry = subscription.Entry
	// Message is a message as a Pulsar client shows it.
	Message = subscription.Message
	// Position is where an entry is stored.
	Position = subscription.Position
)

// The subscription types.
const (
	Shared    = subscription.Shared
	Exclusive = subscription.Exclusive
	Failover  = subscription.Failover
	KeyShared = subscription.KeyShared
)

// NewFilter compiles the settings. If the subscription has no active selector and
// the consumer does not ask for filtering, the filter delivers everything.
func NewFilter(s Settings) (*Filter, error) { return subscription.NewFilter(s) }

// ReadPolicy reads filterdDialect and Starlight's keys from broker.conf.
// With an error it still returns a policy to use: the one that drops least.
func ReadPolicy(brokerSettings map[string]string) (Policy, error) {
	return subscription.ReadPolicy(brokerSettings)
}

// Warnings lists what is doubtful about a selector, the gravest first.
func Warnings(s *selector.Selector) []selector.Warning { return subscription.Warnings(s) }
