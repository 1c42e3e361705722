package integration

import (
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
)

// storedBytes is what the broker sends a consumer with no filter, once it has sent all of the scene's messages.
func (s *scene) storedBytes() int {
	s.Helper()
	s.expect(s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "unfiltered"}), steps(0, s.sent, 1)...)
	return s.drained("unfiltered").SentBytes
}

func TestMetricsCountEachDropByItsCause(t *testing.T) {
	s := newScene(t)
	options := pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU), Properties: selecting("NOT small", "jms.filter.JMSConnectionID", "here")}
	consumer := s.subscribe(options)
	options.SubscriptionName, options.SubscriptionProperties = "trial", selecting(inEU, dryRun, "true")
	trial := s.subscribe(options)
	wanted, small := props{"region": "eu", "small": "false"}, props{"region": "eu", "small": "true"}
	expired, local := maps.Clone(wanted), maps.Clone(wanted)
	expired["JMSExpiration"], local["JMSConnectionID"] = "1", "here"

	s.publish(wanted, us, small, expired, local, local, wanted)
	batches := s.producer(pulsar.ProducerOptions{})
	s.send(batches, us, expired, local)
	s.send(batches, wanted, us, wanted, expired)
	s.sendChunked(250, us, wanted) // three chunks each
	s.expect(consumer, 0, 6, 10, 11, 12, 13, 15)
	s.expect(trial, steps(0, s.sent, 1)...)

	want := tally{
		"accept": 2 + 3, "partial": 1, "reject": 5 + 1 + 3, "selected": 2 + 2 + 1, "selector": 2 + 1 + 1 + 1, "ttl": 3, "no_local": 3,
		"saved": s.storedBytes() - s.drained("sub").SentBytes,
	}
	s.expectTally("sub", want)
	s.expectTally("trial", asDryRun(want))
	s.expectTally("unfiltered", nil)

	s.call(http.MethodPost, "/subscription/sub/resetcursor/0", nil)
	s.receive(consumer, 7)
	consumer.Close()
	twice := s.tallyOf(s.topic, "sub")
	s.call(http.MethodPost, "/subscription/sub/analyzeBacklog", nil)
	s.expectTally("sub", twice)
}

func TestMetricsIncludeWhatTheSweepDrops(t *testing.T) {
	s := newScene(t)
	s.publish(append(everyNth(100, backlog), slices.Repeat([]props{{"region": "eu", "JMSExpiration": "1"}}, 50)...)...)
	s.publish(eu)
	dropped := s.counting(swept, "dropped")
	s.expect(s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU)}), append(steps(0, backlog, 100), backlog+50)...)
	const matches = backlog/100 + 1
	s.expectTally("sub", tally{
		"accept": matches, "selected": matches, "reject": s.sent - matches, "selector": backlog - backlog/100, "ttl": 50,
		"saved": s.storedBytes() - s.drained("sub").SentBytes,
	})
	if dropped() == 0 {
		t.Error("the backlog was not swept")
	}
}

func TestLabelsLeaveWithTheirSubscription(t *testing.T) {
	s := newScene(t)
	const odd, oddLabel = "a\\\"é", "a%5C%22%C3%A9" // as it is, it would spoil the broker's whole page
	consumers := map[string]pulsar.Consumer{}
	for _, name := range []string{"deleted", "idle", odd} {
		consumers[name] = s.subscribe(pulsar.ConsumerOptions{SubscriptionName: name, SubscriptionProperties: selecting(inEU)})
	}
	reader, err := library.CreateReader(pulsar.ReaderOptions{
		Topic: s.topic, SubscriptionName: "reader", StartMessageID: pulsar.EarliestMessageID(), Properties: selecting(inEU),
	})
	s.check(err)
	defer reader.Close()
	s.publish(eu)
	one := tally{"accept": 1, "selected": 1}
	for _, name := range []string{"deleted", "idle", oddLabel, "reader"} {
		s.expectTally(name, one)
	}

	consumers["idle"].Close()
	consumers[odd].Close()
	reader.Close()
	s.check(consumers["deleted"].Unsubscribe())
	s.expectTally("reader", nil)
	s.expectTally("deleted", nil)
	s.expectTally("idle", one)
	s.unload()
	s.expectTally("idle", nil)
	s.expectTally(oddLabel, nil)
}
