package subscription

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// The outcome comes from the decision and the reason from the clauses, so the two must fit.
func TestAnExplanationFitsTheDecision(t *testing.T) {
	random := rand.New(rand.NewPCG(17, 18))
	counts := map[Outcome]int{}
	for range 3000 {
		f := mustFilter(t, Settings{Scope: Scope{Topic: orders, Type: []Type{Exclusive, Shared}[random.IntN(2)]}, Subscription: randomConsumer(random), Consumer: randomConsumer(random)})
		messages := []entrytest.Message{randomMessage(random), randomMessage(random), randomMessage(random)}
		_, d, explanations := f.ExplainEntry(Entry{Data: entrytest.Batch(entrytest.LZ4, messages...)}, 2, Bitmap{0b101})
		if len(explanations) != 2 || explanations[1].Index != 2 || explanations[1].Outcome != d.outcome(2) {
			t.Fatalf("explained %+v of %+v", explanations, d)
		}
		for _, e := range append(explanations, f.ExplainMessage(decoded(messages[1]), 2)) {
			ruledOut := strings.Contains(e.Reason, "expired") || strings.Contains(e.Reason, "noLocal") || !mayPass(e.Subscription) || !mayPass(e.Consumer)
			selected := !ruledOut && resultOf(e.Subscription) == selector.True && resultOf(e.Consumer) == selector.True
			if ruledOut != (e.Outcome == Dropped || e.Outcome == Left) || selected != (e.Outcome == Delivered) {
				t.Fatalf("%s (%s), with %+v and %+v, on %v", e.Outcome, e.Reason, e.Subscription, e.Consumer, e.Properties)
			}
			counts[e.Outcome]++
		}
	}
	if len(counts) != 4 {
		t.Errorf("the outcomes were %v, which tests too little", counts)
	}
}

func TestReasonsForOutcomes(t *testing.T) {
	message := entrytest.With("region", "us", "order-id", "7", "n", "x", "n_jsmtype", "int", "JMSConnectionID", "mine", "JMSExpiration", "5000",
		"JMSCorrelationID", "eA")
	shared := Scope{Topic: orders, Type: Shared}
	drops := selecting("region = 'eu'", "jms.selector.reject.action", "drop")
	for _, c := range []struct {
		Settings
		now            int64
		outcome        Outcome
		reason, clause string
	}{
		{Settings{}, 0, Delivered, "the subscription has no selector", ""},
		{Settings{Subscription: selecting("TRUE")}, 5000, Dropped, "it expired at 1970-01-01T00:00:05.000Z", ""},
		{Settings{Subscription: selecting("regoin = 'eu'")}, 0, Dropped, "the subscription's selector is unknown", "regoin is not set; the message has region"},
		{Settings{Subscription: selecting("orderId = 7")}, 0, Dropped, "the subscription's selector is unknown", "orderId is not set; the message has order-id"},
		{Settings{Subscription: selecting("m = 7")}, 0, Dropped, "the subscription's selector is unknown", "m is not set"},
		{Settings{Subscription: selecting("n = 7")}, 0, Undecided, `property "n" is not of its stated type`, `n is "x", which is no int, though n_jsmtype says so`},
		{Settings{Subscription: selecting("JMSCorrelationID = 'x'")}, 0, Delivered, "the subscription's selector is true", "JMSCorrelationID is 'x'"},
		{Settings{Subscription: selecting("JMSMessageID = 'x'", dialectKey, "starlight")}, 0, Undecided, "Starlight's engine throws on JMSMessageID", "Starlight's engine throws on JMSMessageID"},
		{Settings{Scope: shared, Consumer: selecting("", "jms.filter.JMSConnectionID", "mine")}, 0, Left, "it came from the consumer's own connection (noLocal), and its action is reschedule", ""},
		{Settings{Scope: shared, Consumer: drops}, 0, Dropped, "the consumer's selector is false, its action is drop, and no other consumer wants the message", ""},
		{Settings{Scope: shared, Consumer: drops, Rivals: []settings{nil}}, 0, Left, "the consumer's selector is false, and another consumer may want the message", ""},
	} {
		_, _, explanations := mustFilter(t, c.Settings).ExplainEntry(Entry{Data: entrytest.Single(message)}, c.now, nil)
		e, clause := explanations[0], ""
		if e.Subscription != nil {
			clause = e.Subscription.Clauses[0].Reason
		}
		if e.Outcome != c.outcome || e.Reason != c.reason || clause != c.clause {
			t.Errorf("%+v: got %s, %q, %q", c, e.Outcome, e.Reason, clause)
		}
	}
}
