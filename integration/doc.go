// Package integration tests the plugin, the daemon and the client together on a
// real Pulsar broker. The tests skip themselves where none can be started,
// unless FILTERD_REQUIRE_BROKER is set, as "make test" does.
package integration
