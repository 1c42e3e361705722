package filterd

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) selector(depth int) string {
	if depth > 0 && g.IntN(3) > 0 {
		return fmt.Sprintf("%s(%s %s %s)", g.pick("", "", "NOT "), g.selector(depth-1), g.pick("AND", "OR", "OR"), g.selector(depth-1))
	}
	return g.pick("a", "b", "c", "a", "b", "c", "JMSXGroupID", "JMSType", "JMSPriority", "JMSTimestamp", "JMSMessageID", "JMSDestination") + g.pick(
		" = 'eu'", " <> 'eu'", " = 5", " > 2.5", " * 2 < 11", " = TRUE", " IN ('eu', '5')", " NOT IN ('us')", " BETWEEN 1 AND 7",
		" LIKE 'e%'", " LIKE '%1'", " LIKE 'queue%'", " IS NULL", " IS NOT NULL",
	)
}

// maybe gives, for each pair, its name and a value half of the time.
func (g generator) maybe(pairs ...string) map[string]string {
	kept := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		if g.IntN(2) == 0 {
			kept[pairs[i]] = pairs[i+1]
		}
	}
	return kept
}

func (g generator) consumer(destinationType string) map[string]string {
	metadata := g.maybe(
		"jms.selector", g.selector(2), "jms.filter.JMSConnectionID", g.pick("here", "there"), "filterd.checks", "true",
		"jms.selector.reject.action", g.pick("drop", "reschedule"), "jms.force.drop.rejected", g.pick("true", "false", "false"),
	)
	metadata["jms.filtering"], metadata["jms.destination.type"] = "true", destinationType
	return metadata
}

// message gives one message as it is stored, and as a client shows it.
func (g generator) message() (entrytest.Message, subscription.Message) {
	value := func() string { return g.pick("eu", "us", "5", "7", "2.5", "true", "") }
	pairs := []string{
		"a", value(), "b", value(), "c", value(), "c_jsmtype", g.pick("int", "double", "boolean", "string"),
		"JMSPulsarMessageType", "text", "JMSType", value(), "JMSPriority", g.pick("1", "5"), "JMSConnectionID", g.pick("here", "away", "away"),
		"JMSExpiration", g.pick("0", "999", "1000", "1001", "5000", "soon"), g.pick("REAL_TOPIC", "other", "other"), "t",
	}
	shown := subscription.Message{Properties: g.maybe(pairs...), Key: g.pick("", "eu", "5"), EventTime: g.Int64N(8)}
	stored := entrytest.Message{Key: shown.Key, EventTime: shown.EventTime, Payload: make([]byte, g.IntN(20))}
	for i := 0; i < len(pairs); i += 2 {
		if _, kept := shown.Properties[pairs[i]]; kept {
			stored.Properties = append(stored.Properties, pairs[i], pairs[i+1])
		}
	}
	return stored, shown
}

func (g generator) entry(id int64) (*pb.Entry, []subscription.Message) {
	batched, size := g.IntN(3) > 0, 1
	if batched {
		size += g.IntN(1 + g.IntN(100))
	}
	stored, shown := make([]entrytest.Message, size), make([]subscription.Message, size)
	for i := range size {
		stored[i], shown[i] = g.message()
		shown[i].Position, shown[i].Index, shown[i].BatchSize = &subscription.Position{Ledger: 3, Entry: id}, i, size
	}
	entry := &pb.Entry{Data: entrytest.Single(stored[0]), Position: &pb.Position{LedgerId: 3, EntryId: id}, Verified: g.IntN(2) == 0}
	if batched {
		entry.Data = entrytest.Batch(entrytest.Codecs[g.IntN(len(entrytest.Codecs))], stored...)
	}
	return entry, shown
}

// addParties sends the settings as the hook does, under the next free ids.
func addParties(t *testing.T, h hook, s subscription.Settings, kind pb.SubscriptionType, lastID *uint64) *pb.Offer {
	add := func(role pb.Role, settings map[string]string) uint64 {
		*lastID++
		rule := &pb.AddRule{Id: *lastID, Topic: s.Topic, Role: role, Settings: settings, SubscriptionType: kind}
		if refusal := h.call(&pb.Request{Kind: &pb.Request_AddRule{AddRule: rule}}).GetRuleStatus().GetError(); refusal != "" {
			t.Fatalf("%v: %s", settings, refusal)
		}
		return *lastID
	}
	offer := &pb.Offer{SubscriptionRule: add(pb.Role_ROLE_SUBSCRIPTION, s.Subscription), ConsumerRule: add(pb.Role_ROLE_CONSUMER, s.Consumer)}
	for _, rival := range s.Rivals {
		offer.RivalRules = append(offer.RivalRules, add(pb.Role_ROLE_CONSUMER, rival))
	}
	return offer
}

func outcomeAt(index int, deliver, leave, drop, undecided subscription.Bitmap) (outcome string) {
	for i, set := range []subscription.Bitmap{deliver, leave, drop, undecided} {
		if set.Has(index) {
			outcome += []string{"deliver", "leave", "drop", " undecided"}[i]
		}
	}
	return outcome
}

// The daemon judges stored bytes through an index that holds the rules of earlier
// rounds too. The client judges each decoded message against its own rules alone.
func TestTheDaemonAgreesWithTheClient(t *testing.T) {
	const now = 1000
	g := generator{rand.New(rand.NewPCG(21, 22))}
	connection, _ := start(t, "unix")
	seen := map[string]int{}
	for _, brokerSettings := range []map[string]string{nil, {"jmsProcessingMode": "selectors-only"}, {"jmsProcessJMSExpiration": "false"}} {
		h, _ := connect(t, connection, brokerSettings)
		var lastID uint64
		for range 100 {
			kind, destinationType := pb.SubscriptionType(g.IntN(5)), g.pick("queue", "topic")
			topic := g.pick(orders, orders+"-partition-1", "non-"+orders)
			settings := subscription.Settings{
				Scope:        subscription.Scope{Topic: topic, Type: typeOf(kind), Policy: must(subscription.ReadPolicy(brokerSettings))},
				Subscription: map[string]string{"jms.filtering": g.pick("true", "true", "false"), "jms.selector": g.selector(3), "jms.destination.type": destinationType},
				Consumer:     g.consumer(destinationType),
			}
			for range g.IntN(3) {
				settings.Rivals = append(settings.Rivals, g.consumer(g.pick("queue", "topic")))
			}
			request := &pb.Judge{Topic: topic, Offer: addParties(t, h, settings, kind, &lastID)}
			request.Offer.NowUnixMs = now
			shown := make([][]subscription.Message, 1+g.IntN(4))
			request.Entries = make([]*pb.Entry, len(shown))
			for e := range shown {
				request.Entries[e], shown[e] = g.entry(int64(e))
			}

			client := must(subscription.NewFilter(settings))
			answers := h.call(&pb.Request{Kind: &pb.Request_Judge{Judge: request}}).GetJudgement().GetAnswers()
			for e, messages := range shown {
				daemon := answers[e].GetDecision()
				for i, m := range messages {
					_, d := client.Message(m, now)
					got, want := outcomeAt(i, daemon.GetDeliver(), daemon.GetLeave(), daemon.GetDrop(), daemon.GetUndecided()), outcomeAt(0, d.Deliver, d.Leave, d.Drop, d.Undecided)
					if seen[want]++; got != want {
						t.Fatalf("the daemon says %q and the client %q of\n%+v\nunder %+v", got, want, m, settings)
					}
				}
			}
			for range g.IntN(6) {
				h.send(removeRule(1 + g.Uint64N(lastID)))
			}
		}
	}
	for _, outcome := range []string{"deliver", "leave", "drop", "deliver undecided"} {
		if seen[outcome] < 100 {
			t.Errorf("too few are %s: %v", strconv.Quote(outcome), seen)
		}
	}
	t.Log(seen)
}
