package subscription

import (
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

const dialectKey = "filterd.dialect"

func scopeOf(t *testing.T, kind Type, broker ...string) Scope {
	t.Helper()
	policy, err := ReadPolicy(selecting("", broker...))
	if err != nil {
		t.Fatal(err)
	}
	return Scope{Topic: orders, Type: kind, Policy: policy}
}

func TestDialectSettings(t *testing.T) {
	var (
		// Only the default dialect reads this total as a number.
		message = entrytest.With("total", "250", "JMSConnectionID", "mine")
		single  = entrytest.Single(message)
		batched = entrytest.Batch(entrytest.LZ4, message, message)
		expired = entrytest.Single(entrytest.With("JMSExpiration", "999"))
		large   = func(more ...string) settings { return selecting("total > 100", more...) }
		named   = settings{dialectKey: "starlight"}
		plain   = scopeOf(t, Shared)
		moved   = func(kind Type, more ...string) Scope {
			return scopeOf(t, kind, append(more, "filterdDialect", " Starlight ")...)
		}
		full     = []string{"jmsProcessingMode", "full"}
		noLocal  = func(source string) settings { return selecting(source, "jms.filter.JMSConnectionID", "mine") }
		anything = selecting("")

		replicated   = entrytest.Single(entrytest.With("__MSG_PROP_REPL_SOURCE_POSITION", "1:2"))
		unreplicated = selecting("__MSG_PROP_REPL_SOURCE_POSITION IS NULL")
	)
	for _, c := range []struct {
		name string
		Settings
		entry []byte
		want  Verdict
	}{
		{"Pulsar's private property is NULL", Settings{Scope: plain, Subscription: unreplicated}, replicated, Accept},
		{"but not to Starlight", Settings{Scope: moved(Shared), Subscription: unreplicated}, replicated, Reject},
		{"the default", Settings{Scope: plain, Subscription: large()}, single, Accept},
		{"the broker's dialect", Settings{Scope: moved(Shared), Subscription: large()}, single, Reject},
		{"the subscription's", Settings{Scope: plain, Subscription: large(dialectKey, "starlight")}, single, Reject},
		{"the subscription's outranks the broker's", Settings{Scope: moved(Shared), Subscription: large(dialectKey, "default")}, single, Accept},
		{"a consumer follows the broker", Settings{Scope: moved(Shared), Consumer: large()}, single, Reschedule},
		{"and its subscription, whatever it says itself", Settings{Scope: plain, Subscription: named, Consumer: large(dialectKey, "default")}, single, Reschedule},
		{"so do its rivals", Settings{Scope: plain, Subscription: named, Consumer: large("jms.selector.reject.action", "drop"), Rivals: []settings{large()}}, single, Reject},
		{"Starlight's client has its own selector judged its way", Settings{Scope: plain, Consumer: large("jms.acknowledgeMode", "AUTO_ACKNOWLEDGE")}, single, Reschedule},
		{"but not the subscription's", Settings{Scope: plain, Subscription: large(), Consumer: settings{"jms.acknowledgeMode": ""}}, single, Accept},
		{"nor its TTL", Settings{Scope: plain, Consumer: selecting("", "jms.acknowledgeMode", "")}, expired, Reject},
		{"TTL is off", Settings{Scope: moved(Shared), Consumer: anything}, expired, Accept},
		{"for one subscription too", Settings{Scope: plain, Subscription: named, Consumer: anything}, expired, Accept},
		{"in full mode too", Settings{Scope: moved(Shared, full...), Consumer: anything}, expired, Accept},
		{"and with the switch alone", Settings{Scope: moved(Shared, "jmsProcessJMSExpiration", "true"), Consumer: anything}, expired, Accept},
		{"but not with both", Settings{Scope: moved(Shared, append(full, "jmsProcessJMSExpiration", "true")...), Consumer: anything}, expired, Reject},
		{"nor in a client", Settings{Subscription: named, Consumer: anything}, expired, Reject},
		{"noLocal is off", Settings{Scope: moved(Exclusive), Consumer: noLocal("TRUE")}, single, Accept},
		{"unless a selector has a batch opened", Settings{Scope: moved(Shared), Consumer: noLocal("TRUE")}, batched, Reschedule},
		{"so not without one", Settings{Scope: moved(Shared), Consumer: noLocal("")}, batched, Accept},
		{"in full mode it drops on Failover", Settings{Scope: moved(Failover, full...), Consumer: noLocal("")}, single, Reject},
		{"and leaves on Shared", Settings{Scope: moved(Shared, full...), Consumer: noLocal("")}, single, Reschedule},
		{"a miss on Exclusive is left", Settings{Scope: moved(Exclusive), Consumer: large()}, single, Reschedule},
		{"an exception drops nothing", Settings{Scope: moved(Shared), Subscription: selecting("total * 2 = 1")}, single, Accept},
	} {
		if _, d := mustFilter(t, c.Settings).Entry(Entry{Data: c.entry}, 1000, nil); d.Verdict != c.want {
			t.Errorf("%s: got %v, want %v", c.name, d.Verdict, c.want)
		}
	}
}

func TestAnUnknownDialectJudgesNothing(t *testing.T) {
	policy, err := ReadPolicy(settings{"filterdDialect": "starlite"})
	if err == nil {
		t.Error("a misspelt filterdDialect went unremarked")
	}
	for key, s := range map[string]Settings{
		"filterdDialect": {Scope: Scope{Policy: policy}, Subscription: selecting("a = 1")},
		dialectKey:       {Subscription: settings{dialectKey: "starlite"}, Consumer: selecting("a = 1")},
	} {
		if _, err := NewFilter(s); err == nil || !strings.Contains(err.Error(), key+`: "starlite" is no dialect`) {
			t.Errorf("%s: got %v", key, err)
		}
	}
	mustFilter(t, Settings{Scope: Scope{Policy: policy}, Subscription: selecting("a = 1", dialectKey, "default")})
}

func TestStarlightsReadings(t *testing.T) {
	const selected, missed, undecided = "selected", "missed", "undecided"
	for _, c := range []struct {
		selector   string
		properties []string
		want       string
	}{
		{"5 = n", []string{"n", "5", "n_jsmtype", "short"}, missed},
		{"n = 1", []string{"n", "1", "n_jsmtype", "int", "n", "2"}, selected},
		{"n = 2", []string{"n", "1", "n", "2", "n_jsmtype", "int", "n_jsmtype", "string"}, selected},
		{"n = '2'", []string{"n", "1", "n", "2"}, selected},
		{"n = 1 AND FALSE", []string{"n", "x", "n_jsmtype", "int"}, undecided},
		{"JMSPriority = 9", []string{"JMSPriority", "9", "JMSPriority", "7"}, selected},
		{"JMSPriority = 10", []string{"JMSPriority", "266"}, selected},
		{"JMSPriority = 4", []string{"JMSPriority", "high"}, undecided},
		{"JMSPriority = 4", []string{"JMSPriority_jsmtype", "string", "JMSPriority", "high"}, selected},
		{"JMSDeliveryMode = 'NON_PERSISTENT'", []string{"JMSDeliveryMode", "1"}, selected},
		{"JMSDeliveryMode = 'PERSISTENT'", []string{"JMSDeliveryMode", "x"}, undecided},
		{"JMSExpiration = 0", nil, undecided},
		{"JMSExpiration = 5000", []string{"JMSExpiration", "5000"}, selected},
		{"JMSDeliveryTime IS NULL AND JMSTimestamp = 0", []string{"REAL_TOPIC", "x"}, selected},
		{"JMSMessageID = 'ID:1'", []string{"JMSMessageId", "ID:1"}, undecided},
		{"JMSMessageID = 'ID:abc'", []string{"JMSMessageID", "ID:abc"}, undecided},
		{"JMSMessageID = 'ID:host:1:2:3'", []string{"JMSMessageID", "ID:host:1:2:3"}, selected},
		{"JMSCorrelationID = 'x'", []string{"JMSCorrelationID", "eA"}, selected},
		{"JMSCorrelationID = 'order123'", []string{"JMSCorrelationID", "order123"}, missed},
		{"JMSCorrelationID = 'order-1'", []string{"JMSCorrelationID", "order-1"}, undecided},
		{"JMSXGroupID = ''", []string{"JMSXGroupID", "g"}, selected},
		{"JMSXGroupSeq = 1", []string{"JMSXGroupSeq_jsmtype", "int", "JMSXGroupSeq", "1"}, selected},
		{"JMSXGroupSeq = 1", []string{"JMSXGroupSeq", "1", "JMSXGroupSeq_jsmtype", "int"}, undecided},
		{"JMSReplyTo = 'topic://t' AND JMSType = 'k'", []string{"JMSReplyTo", "t", "JMSReplyToType", "topic", "JMSType", "k"}, selected},
		{"JMSDestination = 'topic://" + orders + "'", []string{"REAL_TOPIC", "x"}, selected},
	} {
		f := mustFilter(t, Settings{Scope: Scope{Topic: orders}, Subscription: selecting(c.selector, dialectKey, "starlight")})
		answer, d := f.Entry(Entry{Data: entrytest.Single(entrytest.With(c.properties...))}, 1000, nil)
		got := missed
		if d.Undecided.Has(0) && answer.Doubts[0].Reason != "" {
			got = undecided
		} else if d.Deliver.Has(0) {
			got = selected
		}
		if got != c.want {
			t.Errorf("%s on %q: %s, want %s", c.selector, c.properties, got, c.want)
		}
	}
}
