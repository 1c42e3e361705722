package subscription

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

var (
	sampleClauses = []string{
		"a = '1'", "a = 1", "a IN ('1', 'x')", "b = 2", "b > 1", "c IS NULL", "NOT (a = 'x')", "a_jsmtype = 'int'", "b * 2 > 3",
		"JMSXGroupSeq = 1", "JMSExpiration > 1",
		"JMSPriority > 4", "JMSXGroupID = 'k'", "JMSTimestamp > 1", "JMSDeliveryTime = 2", "JMSCorrelationID = 'x'",
		"JMSReplyTo LIKE 'topic%'", "JMSDestination LIKE 'queue%'", "JMSDeliveryMode = 'PERSISTENT'", "JMSType = 'x'",
	}
	sampleNames = []string{
		"a", "a", "b", "b", "c", "a_jsmtype", "b_jsmtype", "JMSPulsarMessageType", "JMSConnectionID", "JMSExpiration", "REAL_TOPIC",
		"JMSPriority", "JMSXGroupID", "JMSDeliveryTime", "JMSCorrelationID", "JMSReplyTo", "JMSReplyToType", "JMSDeliveryMode", "JMSType",
		"JMSXGroupSeq", "JMSXGroupSeq_jsmtype", "JMSPriority_jsmtype",
	}
	sampleValues = []string{"1", "2", "7", "x", "k", "int", "topic", "eA"}
)

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func randomConsumer(random *rand.Rand) settings {
	return selecting(pick(random, sampleClauses...)+pick(random, " AND ", " OR ")+pick(random, sampleClauses...),
		"jms.filter.JMSConnectionID", pick(random, "", "", "x"), "jms.destination.type", pick(random, "queue", "topic"),
		"filterd.dialect", pick(random, "", "starlight"))
}

func randomMessage(random *rand.Rand) entrytest.Message {
	m := entrytest.Message{Key: pick(random, "", "k"), EventTime: random.Int64N(3)}
	for range random.IntN(10) {
		m.Properties = append(m.Properties, pick(random, sampleNames...), pick(random, sampleValues...))
	}
	return m
}

// withoutRepeats keeps the last of each property, and puts the companions first.
func withoutRepeats(m entrytest.Message) entrytest.Message {
	properties := decoded(m).Properties
	m.Properties = nil
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(properties))) {
		m.Properties = append(m.Properties, name, properties[name])
	}
	return m
}

// The daemon judges stored batches against a changing set; the client judges decoded messages against one rule.
func TestASharedSetAgreesWithEachRuleAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	scope := Scope{Topic: orders, Type: Exclusive}
	set, alone := NewRuleSet(orders), map[uint64]*Filter{}
	var judge Judge
	var d Decision
	for round := range 1500 {
		if id := 1 + random.Uint64N(20); random.IntN(3) == 0 {
			set.Remove(id)
			delete(alone, id)
		} else {
			consumer := randomConsumer(random)
			alone[id] = mustFilter(t, Settings{Scope: scope, Consumer: consumer})
			rule, _ := NewConsumerRule(scope, consumer)
			set.Add(id, rule)
		}
		messages := make([]entrytest.Message, 1+random.IntN(70))
		for i := range messages {
			messages[i] = randomMessage(random)
			if round%2 == 0 {
				messages[i] = withoutRepeats(messages[i])
			}
		}
		answer := judge.Entry(set, Entry{Data: entrytest.Batch(entrytest.Snappy, messages...)})
		for id, f := range alone {
			if round%2 == 1 && set.members[set.handles[id]].rule.selector.Dialect() == selector.Starlight {
				continue // it may read an earlier one of a repeated property, which a client does not show
			}
			d.Decide(answer, &Offer{Subscription: f.offer.Subscription, Consumer: Party{id, f.offer.Consumer.Terms}}, 2, nil)
			for i, m := range messages {
				if _, want := f.Message(decoded(m), 2); outcomeOf(&d, i) != outcomeOf(want, 0) {
					t.Fatalf("%v on %+v: %s in the set, %s alone", set.members[set.handles[id]].rule.selector, m, outcomeOf(&d, i), outcomeOf(want, 0))
				}
			}
		}
	}
}

// The broker plugin remembers answers by what Reads names, so it must name everything.
func TestReadsCoverTheAnswer(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 12))
	var judge Judge
	for range 30_000 {
		rule, _ := NewConsumerRule(Scope{Topic: orders, Type: Exclusive}, randomConsumer(random))
		set, reads := NewRuleSet(orders), rule.Reads()
		set.Add(1, rule)
		whole := randomMessage(random)
		var cut entrytest.Message
		for i := 0; i < len(whole.Properties); i += 2 {
			if slices.Contains(reads.Properties, whole.Properties[i]) {
				cut.Properties = append(cut.Properties, whole.Properties[i:i+2]...)
			}
		}
		if reads.Key {
			cut.Key = whole.Key
		}
		if reads.EventTime {
			cut.EventTime = whole.EventTime
		}
		want := fmt.Sprint(judge.Entry(set, Entry{Data: entrytest.Single(whole)}))
		if got := fmt.Sprint(judge.Entry(set, Entry{Data: entrytest.Single(cut)})); got != want {
			t.Fatalf("%v reads more of %+v than %+v", rule.selector, whole, reads)
		}
	}
}

func TestJudgingDoesNotAllocate(t *testing.T) {
	f := mustFilter(t, Settings{Scope: Scope{Topic: orders, Type: Exclusive}, Subscription: selecting(
		"qty > 100 OR total > 1e9 OR JMSCorrelationID LIKE '%q_4%' OR JMSReplyTo = JMSDestination OR JMSMessageID = 'x'")})
	for _, stored := range entrytest.ReadStored(t, "../../batch/testdata") {
		entry := Entry{Data: stored.Data, Position: &Position{1, 2}}
		_, d := f.Entry(entry, 0, nil)
		if stored.Unreadable || slices.Contains([]string{"java-batch-zlib.bin", "go-batch-zlib.bin", "python-batch-zlib.bin"}, stored.File) {
			continue // errors allocate, and so does zlib itself
		}
		if allocations := testing.AllocsPerRun(20, func() { f.Entry(entry, 0, nil) }); allocations > 0 {
			t.Errorf("%s: %v allocations for %v", stored.File, allocations, d.Verdict)
		}
	}
}
