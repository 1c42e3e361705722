package jms

import (
	"maps"
	"strings"
)

// PrivatePrefix starts the names of private properties.
const PrivatePrefix = "__MSG_PROP_"

// IsPrivate reports whether a property is one that Pulsar's replicators pass between brokers:
// __MSG_PROP_REPL_SOURCE_POSITION, which geo-replication and shadow topics add to each entry, or __MSG_PROP_IS_REPL_MARKER.
//
// It must not be copied to another message. A broker that deduplicates would take the copy's position
// for the replicator's own, and discard that message or all that follow it.
func IsPrivate(name string) bool { return strings.HasPrefix(name, PrivatePrefix) }

// Public leaves out the private properties. If there are none it returns the map itself.
func Public(properties map[string]string) map[string]string {
	for name := range properties {
		if IsPrivate(name) {
			public := maps.Clone(properties)
			maps.DeleteFunc(public, func(name, _ string) bool { return IsPrivate(name) })
			return public
		}
	}
	return properties
}
