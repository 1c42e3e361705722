package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func TestDoctor(t *testing.T) {
	set := func(key, value string) func(*fakeBroker) { return func(b *fakeBroker) { b.settings[key] = value } }
	plugin := func(status string) func(*fakeBroker) { return func(b *fakeBroker) { b.status = status } }
	reporting := func(state string) func(*fakeBroker) { return func(b *fakeBroker) { b.state = state } }
	starlight := func(count string) func(*fakeBroker) { return func(b *fakeBroker) { b.starlights = []string{count} } }
	store := func(properties props) func(*fakeBroker) {
		return func(b *fakeBroker) { b.partitions[0]["billing"], b.partitions[1]["billing"] = properties, properties }
	}
	connect := func(consumers ...props) func(*fakeBroker) { return func(b *fakeBroker) { b.consumers = consumers } }
	refuse := func(suffix string) func(*fakeBroker) {
		return func(b *fakeBroker) { b.refusals["GET "+suffix] = []int{401, 401} }
	}
	peer := func(change func(*fakeBroker)) func(*fakeBroker) {
		return func(b *fakeBroker) {
			other := newFakeBroker(t)
			b.peers = []string{other.Listener.Addr().String()}
			change(other)
		}
	}
	noBatchAck := set("acknowledgmentAtBatchIndexLevelEnabled", "false")
	daemonDown := plugin(strings.Replace(runningPlugin, "Up=true", "Up=false", 1))
	exact := store(selecting("a = 1", "filterd.exact", "true"))
	lacking := func(facts ...string) func(*fakeBroker) {
		return func(b *fakeBroker) {
			for _, fact := range facts {
				b.status = strings.Replace(b.status, fact+"=true", fact+"=false", 1)
			}
		}
	}
	noAckSets := func(b *fakeBroker) { noBatchAck(b); lacking("keepsAckSets")(b) }
	earlierRelease := plugin("version=1&dryRun=false&daemonUp=true&feature.exact_batches=true")
	plain, declared, queue := connect(props{}), connect(props{"filterd.batchIndexAck": "true"}), connect(selecting("a = 1"), selecting("a = 2"))
	type changes = []func(*fakeBroker)
	for _, c := range []struct {
		name    string
		changes changes
		want    string // every check that is not ok, but for the sum of the subscriptions
	}{
		{"all is well", changes{exact, connect(selecting("a = 1"), selecting("a = 2"))}, ""},
		{"no filter", changes{plugin(""), set("entryFilterNames", "[]")}, "failed plugin, failed state"},
		{"another filter named jms, such as Starlight's", changes{plugin("")}, "failed plugin, failed state"},
		{"Starlight's filter too", changes{starlight("pulsar_jmsfilter_processingtime_ondispatch_count")}, "warning plugin"},
		{"filters only by policy", changes{plugin(""), set("entryFilterNames", "[]"), set("entryFiltersDirectory", "f"), set("allowOverrideEntryFilters", "true")},
			"unknown plugin, failed state, failed policy"},
		{"a policy that leaves it out", changes{set("allowOverrideEntryFilters", "true"), set("policy", "other")}, "warning policy"},
		{"nothing filtered yet", changes{plugin("version=1&dryRun=false")}, "unknown daemon"},
		{"no daemon", changes{daemonDown}, "failed daemon"},
		{"a daemon that is too old", changes{plugin(strings.Replace(runningPlugin, "Up=true", "Up=false&daemonFault=too+old", 1))}, "failed daemon"},
		{"an untested release, even before the first entry", changes{plugin("version=1&dryRun=false&untestedPulsar=4.1.0")}, "warning release, unknown daemon"},
		{"a dry run", changes{plugin(strings.Replace(runningPlugin, "dryRun=false", "dryRun=true", 1))}, "warning dry run"},
		{"no batch-index ack, which the plugin turns on", changes{noBatchAck, exact, queue}, ""},
		{"or has yet to say", changes{noBatchAck, exact, plugin("version=1&dryRun=false")}, "unknown daemon, unknown batch-index ack"},
		{"or cannot", changes{noAckSets}, "warning batch-index ack"},
		{"as it says even where settings are closed", changes{noAckSets, refuse("/runtime")},
			"unknown settings, warning batch-index ack, unknown publish-time filter, unknown reachable, unknown reachable"},
		{"a plain consumer does without", changes{noAckSets, exact, plain}, "warning batch-index ack"},
		{"a declared one does not", changes{noAckSets, exact, declared}, "warning batch-index ack, failed exact batches"},
		{"nor does a queue", changes{noAckSets, queue}, "warning batch-index ack, failed consumers"},
		{"exact batches off", changes{exact, lacking("exact_batches", "repacked_batches")}, "warning features, failed exact batches"},
		{"repacked batches off", changes{lacking("repacked_batches"), plain}, "warning features, warning repacked batches"},
		{"where a plain consumer's subscription asks for them", changes{lacking("repacked_batches"), exact, plain}, "warning features, warning repacked batches, failed exact batches"},
		{"where a declared consumer's does", changes{lacking("repacked_batches"), exact, declared}, "warning features, warning repacked batches"},
		{"a plugin from before them", changes{earlierRelease, exact, declared}, "warning repacked batches"},
		{"which needs batch-index ack", changes{earlierRelease, exact, noBatchAck}, "warning repacked batches, warning batch-index ack, failed exact batches"},
		{"the writer's thread", changes{set("dispatcherDispatchMessagesInSubscriptionThread", "false")}, "warning dispatch thread"},
		{"the publish-time filter is set", changes{set("brokerInterceptors", "[audit, jms-publish-filters]")}, "failed publish-time filter"},
		{"or is seen at work", changes{refuse("/runtime"), starlight("pulsar_jmsfilter_processing_time_onpublish_count")},
			"unknown settings, failed publish-time filter, unknown reachable, unknown reachable"},
		{"closed MBeans", changes{refuse("/mbeans")}, "unknown plugin, unknown state"},
		{"and a selector that only one dialect compiles", changes{refuse("/mbeans"), store(selecting("n + 'x' = 'ax'"))}, "unknown plugin, unknown selector, unknown state"},
		{"or that neither does", changes{refuse("/mbeans"), store(selecting("a == 1"))}, "unknown plugin, failed selector, failed state"},
		{"closed tenants", changes{refuse("/tenants")}, "unknown selectors"},
		{"another broker's daemon", changes{peer(daemonDown)}, "failed daemon"},
		{"a broker that shows nothing", changes{peer(func(b *fakeBroker) { refuse("/runtime")(b); refuse("/mbeans")(b) })}, "unknown reachable"},
		{"a selector that does not compile", changes{store(selecting("a == 1"))}, "failed selector, failed state"},
		{"one that is off", changes{store(selecting("a = 1", "jms.filtering", "True"))}, "warning selector"},
		{"a consumer's", changes{connect(selecting("a == 1"))}, "failed consumer"},
		{"rivals that drop", changes{connect(selecting("a = 1", "jms.selector.reject.action", "drop"), selecting("a = 2"))}, "warning consumers"},
		{"partitions that differ", changes{func(b *fakeBroker) { b.partitions[1]["billing"] = props{} }}, "failed partitions, failed state"},
		{"one that is held", changes{reporting("state=held&reason=no_model")}, "failed state"},
		{"parked", changes{reporting("state=parked&reason=unwanted")}, "failed state"},
		{"dropping everything", changes{reporting("state=dropping_everything&reason=misses&missed=500")}, "failed state"},
		{"or not exact by choice", changes{reporting("state=not_exact&reason=chosen")}, "warning state"},
	} {
		b := newFakeBroker(t, selecting("a = 1"), selecting("a = 1"))
		for _, change := range c.changes {
			change(b)
		}
		status, stdout, stderr := b.run(t, "doctor", "--json", "--wait=0")
		type check struct{ Check, Status string }
		var report struct{ Checks []check }
		if err := json.Unmarshal([]byte(stdout), &report); err != nil {
			t.Fatalf("%s: %v: %s", c.name, err, stderr)
		}
		var got []string
		for _, each := range slices.DeleteFunc(report.Checks, func(c check) bool { return c.Status == "ok" || c == check{"selectors", "warning"} }) {
			got = append(got, each.Status+" "+each.Check)
		}
		if strings.Join(got, ", ") != c.want || (status == 1) != strings.Contains(c.want, "failed") || b.writes > 0 {
			t.Errorf("%s: exit %d with %q, want %q\n%s", c.name, status, got, c.want, stdout)
		}
	}
}

func TestDoctorWaitsForADaemonThatIsStarting(t *testing.T) {
	b := newFakeBroker(t)
	b.firstStatus = "version=1&dryRun=false&daemonUp=false"
	if status, stdout, _ := b.run(t, "doctor", "--wait=1m"); status != 0 || !strings.Contains(squeezed(stdout), "ok daemon") {
		t.Errorf("exit %d: %s", status, stdout)
	}
}

func TestDoctorFailsIfItCanCheckNothing(t *testing.T) {
	b := newFakeBroker(t)
	for _, suffix := range []string{"/runtime", "/mbeans", "/tenants"} {
		b.refusals["GET "+suffix] = []int{401}
	}
	if status, _, stderr := b.run(t, "doctor"); status != 1 || !strings.Contains(stderr, "give credentials") {
		t.Errorf("exit %d: %s", status, stderr)
	}
}
