// Package integration tests the plugin, the daemon and the client together on a
// real Pulsar broker. The tests skip themselves where none can be started,
// unless FILTERD_REQUIRE_BROKER is set, as "make test" does.
//
// They are one package so that they share one broker. A file's name starts with its subject:
//
//	selectors  where a selector stands, dialects and dry runs
//	payload    selectors on a payload's fields
//	models     selectors that score
//	dispatch   caches, holds, queues, limits and a daemon that fails
//	exact      batches of only a consumer's matches, with each client library
//	chunks     chunked messages in the broker
//	backlog    the matching backlog
//	client     the Go client
//	bodies     each producer's exact bytes
//	interop    the Go client beside Starlight for JMS
//	commands   the command line
//	route      filterd route
//	metrics    metrics, alerts and the dashboard
//	manual     what the README and the quick start show
//	release    what "make dist" builds
//	switched   brokers with other settings; they run last, since each needs a restart
//	scene      what the tests share
package integration
