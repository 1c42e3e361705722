package subscription

import (
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

func outcomeOf(d *Decision, index int) string {
	switch {
	case d.Undecided.Has(index):
		return "undecided"
	case d.Deliver.Has(index):
		return "selected"
	}
	return "missed"
}

func decoded(m entrytest.Message) Message {
	properties := map[string]string{}
	for i := 0; i < len(m.Properties); i += 2 {
		properties[m.Properties[i]] = m.Properties[i+1]
	}
	return Message{Properties: properties, Key: m.Key, EventTime: m.EventTime}
}

func TestJMSView(t *testing.T) {
	with := entrytest.With
	const mark = "JMSPulsarMessageType"
	for _, c := range []struct {
		selector string
		message  entrytest.Message
		want     string
	}{
		{"price > 100 AND rush", with("price", "250", "rush", "True"), "selected"},
		{"price > 100", with("price", "250", mark, "text"), "missed"},
		{"price = '250'", with("price", "250", mark, "text"), "selected"},
		{"price > 100", with("price", "250", "price_jsmtype", "string"), "missed"},
		{"price > 100", with("price_jsmtype", "short", "price", "250", mark, "text"), "selected"},
		{"price = '250'", with("price", "250", "price_jsmtype", "int"), "missed"},
		{"price = '250'", with("price", "250", "price_jsmtype", "decimal"), "selected"},
		{"rate = 0.1f AND rate <> 0.1", with("rate", "0.1", "rate_jsmtype", "float"), "selected"},
		{"price IS NULL", with("price_jsmtype", "int"), "selected"},
		{"price = 2", with("price", "1", "price", "2"), "selected"},
		{"price = 1", with("price", "abc", "price_jsmtype", "int"), "undecided"},
		{"price = 1 AND rush", with("price", "abc", "price_jsmtype", "int", "rush", "false"), "missed"},
		{"rush", with("price", "abc", "price_jsmtype", "int", "rush", "true"), "selected"},

		{"JMSPriority = 4 AND JMSDeliveryMode = 'PERSISTENT' AND JMSTimestamp = 0 AND JMSExpiration = 0", with(), "selected"},
		{"JMSCorrelationID IS NULL AND JMSType IS NULL AND JMSReplyTo IS NULL AND JMSXGroupSeq IS NULL", with(), "selected"},
		{"JMSDeliveryTime = 0 AND JMSXGroupID = '' AND NOT JMSRedelivered AND JMSXDeliveryCount = 1", with(), "selected"},
		{"JMSPriority = 7", with("JMSPriority", "9", "JMSPriority", "7", mark, "text"), "selected"},
		{"JMSPriority = 4", with("JMSPriority", "10"), "selected"},
		{"JMSPriority = 4", with("JMSPriority", "high"), "selected"},
		{"JMSDeliveryMode = 'NON_PERSISTENT'", with("JMSDeliveryMode", "1"), "selected"},
		{"JMSDeliveryMode = 'PERSISTENT'", with("JMSDeliveryMode", "lazy"), "selected"},
		{"JMSTimestamp = 77 AND JMSDeliveryTime = 77", entrytest.Message{EventTime: 77}, "selected"},
		{"JMSDeliveryTime > 5 AND JMSExpiration = 9000", with("JMSDeliveryTime", "6", "JMSExpiration", "9000", mark, "text"), "selected"},
		{"JMSExpiration = 0", with("JMSExpiration", "soon", "JMSExpiration_jsmtype", "long"), "selected"},
		{"JMSType = '7' AND NOT (JMSType = 7)", with("JMSType", "7"), "selected"},
		{"JMSCorrelationID = 'req-40'", with("JMSCorrelationID", "cmVxLTQw"), "selected"},
		{"JMSCorrelationID = 'req-4'", with("JMSCorrelationID", "cmVxLTQ", mark, "text"), "selected"},
		{"JMSCorrelationID = 'order-1'", with("JMSCorrelationID", "order-1", mark, "text"), "selected"},
		{"JMSCorrelationID = 'order123'", with("JMSCorrelationID", "order123"), "selected"},
		{"JMSCorrelationID = 'REQ1'", with("JMSCorrelationID", "REQ1"), "selected"},
		{"JMSCorrelationID = 'REQ2'", with("JMSCorrelationID", "REQ1"), "missed"},
		{"JMSCorrelationID = 'REQ1'", with("JMSCorrelationID", "REQ1", mark, "text"), "missed"},
		{"JMSMessageID = 'ID:mine'", with("JMSMessageID", "ID:mine"), "selected"},
		{"JMSDeliveryTime > 5", with("REAL_TOPIC", orders), "undecided"},
		{"JMSCorrelationID = 'ab'", with("JMSCorrelationID", "ab"), "selected"},
		{"JMSReplyTo = 'queue://a' AND JMSCorrelationID = 'x-y'", with("JMSReplyTo", "a", "JMSCorrelationID", "x-y"), "selected"},
		{"JMSReplyTo = 'topic://a'", with("JMSReplyTo", "a", "JMSReplyToType", "topic"), "selected"},
		{"JMSXGroupID = 'k'", entrytest.Message{Key: "k", Properties: []string{"JMSXGroupID", "old"}}, "selected"},
		{"JMSXGroupSeq = 3", with("JMSXGroupSeq", "3", "JMSXGroupSeq_jsmtype", "int", mark, "text"), "selected"},
		{"JMSDestination = 'queue://" + orders + "-partition-2'", with(), "selected"},
		{"JMSMessageID = 'ID:mine'", with("JMSMessageId", "ID:mine"), "selected"},
		{"JMSMessageID IN ('ID:5:6:2', 'ID:5:6:2:1')", with(), "selected"},
		{"JMSMessageID = 'ID:1:1:2'", with(), "missed"},
		{"JMSMessageID = 'ID:1:1:2' AND JMSTimestamp > 0 AND JMSDestination = 'x'", with("REAL_TOPIC", orders), "undecided"},
	} {
		f := mustFilter(t, Settings{
			Scope:        Scope{Topic: orders + "-partition-2"},
			Subscription: selecting(c.selector),
			Consumer:     settings{"jms.destination.type": "queue"},
		})
		at := &Position{5, 6}
		check := func(form string, index int, answer *Answer, d *Decision) {
			if got := outcomeOf(d, index); got != c.want || got == "undecided" && answer.Doubts[0].Reason == "" {
				t.Errorf("%s on %+v, %s: %s, want %s", c.selector, c.message, form, got, c.want)
			}
		}
		answer, d := f.Entry(Entry{Data: entrytest.Single(c.message), Position: at}, 1000, nil)
		check("single", 0, answer, d)
		// The first member must leave nothing behind for the second.
		first := entrytest.Message{Key: "z", EventTime: 1, Properties: []string{mark, "map", "price", "1", "price_jsmtype", "long", "JMSType", "z"}}
		answer, d = f.Entry(Entry{Data: entrytest.Batch(entrytest.Zstd, first, c.message), Position: at}, 1000, nil)
		check("batched", 1, answer, d)
		m := decoded(c.message)
		m.Position = at
		answer, d = f.Message(m, 1000)
		check("decoded", 0, answer, d)
	}
}

func TestABatchOfOneAnswersToBothSpellingsOfItsID(t *testing.T) {
	entry := Entry{Data: entrytest.Batch(entrytest.None, entrytest.With()), Position: &Position{5, 6}}
	for id, want := range map[string]string{"ID:5:6:-1": "selected", "ID:5:6:-1:0": "selected", "ID:5:6:-1:1": "missed"} {
		if _, d := mustFilter(t, Settings{Subscription: selecting("JMSMessageID = '" + id + "'")}).Entry(entry, 0, nil); outcomeOf(d, 0) != want {
			t.Errorf("%s: %s", id, outcomeOf(d, 0))
		}
	}
}

func TestAnIDThatCannotBeKnownDropsNothing(t *testing.T) {
	f := mustFilter(t, Settings{Subscription: selecting("JMSMessageID = 'ID:5:9:-1'")})
	for name, entry := range map[string]Entry{
		"no position": {Data: entrytest.Single(entrytest.With())},
		"first chunk": {Data: entrytest.Single(entrytest.With(), entrytest.Varint(27, 3), entrytest.Varint(29, 0)), Position: &Position{5, 7}},
	} {
		if _, d := f.Entry(entry, 0, nil); outcomeOf(d, 0) != "undecided" {
			t.Errorf("%s: %s", name, outcomeOf(d, 0))
		}
	}
}
