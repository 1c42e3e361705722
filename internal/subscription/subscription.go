// Package subscription applies a subscription's and a consumer's selectors, TTL and noLocal to the
// JMS view of each message in an entry. The daemon, the client and the commands all ask it.
//
// The public package of this name has an alias of most types, and so shows their methods too.
// What serves only our own packages is therefore a function.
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
