// Package subscription decides what becomes of a message: it applies a
// subscription's and a consumer's selectors, TTL and noLocal to the JMS view of
// each message in an entry. The daemon, the client and the commands all ask it.
//
// An error never drops a message. A message is dropped only for a definite no
// from a valid selector, an expiry, or noLocal; what cannot be decided is delivered.
//
// [Filter] is the short way in, for one consumer of one subscription. To serve
// many at once, put their [Rule] values in a [RuleSet], have a [Judge] give each
// entry's [Answer], which holds whatever the time, and turn that into a
// [Decision] for each [Offer]. Those serve our daemon, and are not
// among the names that docs/compatibility.md promises.
package subscription

import "strings"

// Type is a Pulsar subscription type. A Reader is Exclusive. The zero Type is Shared,
// where by default a message that one consumer misses is left for another.
type Type uint8

// The subscription types.
const (
	Shared Type = iota
	Exclusive
	Failover
	KeyShared
)

// Scope is what a rule's meaning depends on, apart from its own settings.
type Scope struct {
	Topic  string // the full name, with any partition suffix
	Type   Type
	Policy Policy
}

func (s Scope) persistent() bool { return !strings.HasPrefix(s.Topic, "non-persistent://") }
