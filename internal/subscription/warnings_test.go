package subscription

import (
	"math/rand/v2"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

func TestWarningsKnowTheHeaders(t *testing.T) {
	for _, c := range []struct {
		dialect      selector.Dialect
		source, want string
	}{
		{selector.Default, "JMSDeliveryMode = 2", "never-true"},
		{selector.Starlight, "JMSDeliveryMode = 'persistent'", "never-true"},
		{selector.Default, "JMSRedelivered", "never-true"},
		{selector.Default, "JMSType = 5", "never-true"},
		{selector.Default, "JMSPriority * 2 > 18", "never-true"},
		{selector.Starlight, "JMSPriority > 9", "differs-rarely"},
		{selector.Default, "JMSPriority > 4 AND JMSType <> 'x' AND JMSTimestamp - 5 > 0", "differs-rarely"},
		{selector.Default, "JMSCorrelationID = 'x'", "differs-if-untyped"},
		{selector.Default, "JMSExpiration = 0", "differs"},
		{selector.Default, "JMSXProducerTXID = 'x'", "differs"},
	} {
		s, err := c.dialect.Compile(c.source)
		if err != nil {
			t.Fatal(err)
		}
		if got := Warnings(s); len(got) == 0 || got[0].Kind.String() != c.want {
			t.Errorf("%s: got %+v, want %s", c.source, got, c.want)
		}
	}
}

func TestEveryHeaderIsKnownAsItIsRead(t *testing.T) {
	random := rand.New(rand.NewPCG(19, 20))
	for name, known := range knownHeaders {
		source := name + " IS NULL"
		ours := mustFilter(t, Settings{Scope: Scope{Topic: orders}, Subscription: selecting(source)})
		theirs := mustFilter(t, Settings{Scope: Scope{Topic: orders}, Subscription: selecting(source, dialectKey, "starlight")})
		for range 300 {
			entry := Entry{Data: entrytest.Single(withoutRepeats(randomMessage(random))), Position: &Position{}}
			_, _, a := ours.ExplainEntry(entry, 0, nil)
			_, _, b := theirs.ExplainEntry(entry, 0, nil)
			id, other := a[0].Subscription.Identifiers[0], b[0].Subscription.Identifiers[0]
			if known.Departure == "" && id.Value != other.Value {
				t.Fatalf("%s is %+v and %+v, but has no departure", name, id, other)
			}
			admitted := known.Values == nil || id.Type == "unavailable"
			for _, v := range known.Values {
				sample := ours.rules.byID[0].selector.Explain([]selector.Value{v}, nil).Identifiers[0]
				admitted = admitted || sample.Type == id.Type && (!known.Exhaustive || sample.Value == id.Value)
			}
			if !admitted {
				t.Fatalf("%+v is not among what is known", id)
			}
		}
	}
}

func TestStarlightDifference(t *testing.T) {
	for _, c := range []struct {
		properties settings
		differs    bool
	}{
		{nil, false},
		{selecting("region = 'eu'"), false},
		{selecting("total > 100"), true},
		{selecting("total > 100", dialectKey, "starlight"), false},
	} {
		rule, err := NewSubscriptionRule(Scope{}, c.properties)
		if err != nil {
			t.Fatal(err)
		}
		if got := rule.StarlightDifference(); (got != nil) != c.differs {
			t.Errorf("%v: got %+v", c.properties, got)
		}
	}
}
