package subscription

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/batch"
	"github.com/pulsar-filter/pulsar-filter/internal/batch/sieve"
	"github.com/pulsar-filter/pulsar-filter/internal/batch/wire"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

// unsieved judges with the sieve switched off, and then puts it back.
func unsieved(judge *Judge, set *RuleSet, entry Entry) string {
	defer set.sieve.Store(set.sieve.Swap(new(*sieve.Sieve)))
	return verdictsOf(judge.Entry(set, entry))
}

// verdictsOf leaves out the absent names, which the sieve does not look for.
func verdictsOf(a *Answer) string {
	rest := *a
	rest.lacks = nil
	return fmt.Sprint(rest)
}

func oddEntries(random *rand.Rand) entrytest.Odd {
	return entrytest.Odd{Rand: random, Properties: func() (properties []string) {
		for _, name := range []string{pick(random, sampleNames...), "a", "b", pick(random, sampleNames...)} {
			if random.IntN(6) > 0 {
				properties = append(properties, name, pick(random, pick(random, sampleValues...), pick(random, "1", "x", "0", "string", "int")))
			}
		}
		return properties
	}}
}

func TestTheSieveChangesNoAnswer(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 16))
	guard := func() string {
		if random.IntN(12) == 0 {
			return pick(random, "a = 1", "JMSType = 'x'", "JMSCorrelationID = 'x'", "a <> 'x'", "(a = 'x' OR b = 'x')", "(a = 'x' OR a = 2)")
		}
		return fmt.Sprintf(pick(random, "%s = '%s'", "%s IN ('%s', 'k')", "(%[1]s = '%[2]s' OR %[1]s = '7' AND c > 1)"),
			pick(random, "a", "a", "a", "b", "a_jsmtype"), pick(random, sampleValues...))
	}
	odd, set, sieved := oddEntries(random), NewRuleSet(orders), 0
	var judge Judge
	for range 4000 {
		if id := 1 + random.Uint64N(5); random.IntN(2) == 0 {
			set.Remove(id)
		} else {
			source := guard() + " AND " + pick(random, "TRUE", guard(), pick(random, sampleClauses...))
			if random.IntN(10) == 0 {
				source = pick(random, sampleClauses...) + " AND " + source
			}
			rule, err := NewConsumerRule(Scope{Topic: orders, Type: Exclusive}, selecting(source,
				"jms.filter.JMSConnectionID", pick(random, "", "x"), "filterd.dialect", pick(random, "", "starlight")))
			if err != nil {
				t.Fatal(err)
			}
			set.Add(id, rule)
		}
		entry := Entry{Data: odd.Entry(), Verified: true}
		if got, want := verdictsOf(judge.Entry(set, entry)), unsieved(&judge, set, entry); got != want {
			t.Fatalf("%s with the sieve, %s without, on %q", got, want, entry.Data)
		}
		if set.currentSieve() != nil {
			sieved++
		}
	}
	if sieved < 2000 {
		t.Errorf("only %d sets had a sieve, which tests too little", sieved)
	}
}

func TestTheSievePassesPlainMisses(t *testing.T) {
	set := setOf(t, "lane = '1'", "lane IN ('2', '3') AND total > 5")
	for _, m := range []entrytest.Message{
		entrytest.With("lane", "none"),
		{Properties: []string{"total", "x", "total_jsmtype", "int", "lane", "4", "lane_jsmtype", "string"}, Key: "k", EventTime: 1 << 40},
	} {
		var r batch.Reader
		if err := r.Open(batchOf(1000, m).Data, nil); err != nil {
			t.Fatal(err)
		}
		if passed := set.currentSieve().Skip(wire.CursorOf(&r)); passed < 980 || !set.currentSieve().Passes(r.Next()) {
			t.Errorf("%d of 1000 passed of %+v", passed, m)
		}
	}
}
