package integration

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

const longMessageChunks = 300

func (s *scene) sendChunked(bytes int, messages ...props) {
	s.Helper()
	producer := s.producer(pulsar.ProducerOptions{DisableBatching: true, EnableChunking: true, ChunkMaxMessageSize: 100})
	for _, properties := range messages {
		_, err := producer.Send(s.ctx, &pulsar.ProducerMessage{Payload: fmt.Appendf(nil, "%*d", bytes, s.sent), Properties: properties})
		s.check(err)
		s.sent++
	}
}

func TestChunksShareTheFirstVerdict(t *testing.T) {
	for name, kind := range subscriptionTypes {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			consumer := s.subscribe(pulsar.ConsumerOptions{Type: kind, SubscriptionProperties: selecting(inEU)})
			s.sendChunked(3000, us, eu, us)
			s.expect(consumer, 1)
			s.expectCounts("sub", 30, 60)
		})
	}
}

// throttle limits dispatch to so many entries a second, so that a test can act between two chunks.
func (s *scene) throttle(entries int) (unthrottle func()) {
	const rate = "/namespaces/public/default/subscriptionDispatchRate"
	s.check(cluster.Admin.Call(s.ctx, http.MethodPost, rate, map[string]int{"dispatchThrottlingRateInMsg": entries, "dispatchThrottlingRateInByte": -1, "ratePeriodInSecond": 1}, nil))
	unthrottle = sync.OnceFunc(func() { s.check(cluster.Admin.Call(context.WithoutCancel(s.ctx), http.MethodDelete, rate, nil, nil)) })
	s.Cleanup(unthrottle)
	return unthrottle
}

// beginRejectingChunks returns in the middle of a long message that the consumer does not select.
func (s *scene) beginRejectingChunks(kind pulsar.SubscriptionType) (consumer pulsar.Consumer, unthrottle func()) {
	unthrottle = s.throttle(10)
	s.sendChunked(100*longMessageChunks, us)
	s.publish(eu)
	consumer = s.subscribe(pulsar.ConsumerOptions{Type: kind, SubscriptionProperties: selecting(inEU)})
	if stats := s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Rejected > 0 }); stats.Rejected >= longMessageChunks {
		s.Fatalf("the throttle let the whole message through: %+v", stats)
	}
	return consumer, unthrottle
}

// A client neither delivers nor acknowledges chunks whose first is gone, so they would stay in the backlog.
func TestAnUnloadDoesNotPartRejectedChunks(t *testing.T) {
	for name, kind := range subscriptionTypes {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			consumer, unthrottle := s.beginRejectingChunks(kind)
			s.unload()
			unthrottle()
			s.expect(consumer, 1)
			s.drained("sub")
		})
	}
}

func TestTakingTheSelectorAwayDoesNotPartRejectedChunks(t *testing.T) {
	for name, kind := range subscriptionTypes {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			consumer, unthrottle := s.beginRejectingChunks(kind)
			s.setProperties("sub", props{})
			unthrottle()
			s.expect(consumer, 1)
			s.drained("sub")
		})
	}
}

// halfOf is one of the two chunks of a message that has no properties.
func halfOf(message string, number uint64) []byte {
	const uncompressedSize, uuid, count, size, id = 9, 26, 27, 28, 29
	return entrytest.Frame([]byte("0"), entrytest.Varint(uncompressedSize, 2), entrytest.Bytes(uuid, []byte(message)),
		entrytest.Varint(count, 2), entrytest.Varint(size, 2), entrytest.Varint(id, number))
}

func TestARejectedChunkThatIsSentAgainLeavesNoBacklog(t *testing.T) {
	for name, kind := range subscriptionTypes {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			consumer := s.subscribe(pulsar.ConsumerOptions{Type: kind, SubscriptionProperties: selecting(inEU)})
			s.storeEntries(halfOf("a", 0))
			s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Rejected == 1 })
			s.setSelector("sub", "region IS NULL")
			s.storeEntries(halfOf("a", 0), halfOf("a", 1))
			s.expect(consumer, 0)
			s.drained("sub")
		})
	}
}

// The plugin waits a minute for a last chunk, so all types of subscription share one wait.
func TestAnAbandonedChunkIsAcknowledgedAndItsVerdictSparesALaterCopy(t *testing.T) {
	s := newScene(t)
	consumers := map[string]pulsar.Consumer{}
	for name, kind := range subscriptionTypes {
		consumers[name] = s.subscribe(pulsar.ConsumerOptions{SubscriptionName: name, Type: kind, SubscriptionProperties: selecting(inEU)})
	}
	s.storeEntries(halfOf("a", 0))
	for name := range consumers {
		s.statsWhen(name, func(stats subscriptionStats) bool { return stats.Rejected == 1 && stats.Backlog == 0 })
		s.setProperties(name, props{})
	}
	s.storeEntries(halfOf("a", 0))
	for name := range consumers {
		s.statsWhen(name, func(stats subscriptionStats) bool { return stats.Sent == 1 })
		s.setSelector(name, "region IS NULL")
	}
	s.storeEntries(halfOf("a", 1))
	for name, consumer := range consumers {
		s.expect(consumer, 0)
		s.drained(name)
		if counted := s.tallyOf(s.topic, name); counted["reject"] != 1 || counted["accept"] != 1 {
			t.Errorf("%s counts %v", name, counted)
		}
	}
}

// The plugin forgets the half message while it replays the others, before it comes to it again.
func TestASeekVoidsTheVerdictOnAChunk(t *testing.T) {
	const others = 400
	for name, kind := range subscriptionTypes {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			consumer := s.subscribe(pulsar.ConsumerOptions{Type: kind, SubscriptionProperties: selecting(inEU), ReceiverQueueSize: 20})
			var entries [][]byte
			for i := range others {
				entries = append(entries, halfOf(fmt.Sprint(i), 0), halfOf(fmt.Sprint(i), 1))
			}
			s.storeEntries(append(entries, halfOf("a", 0))...)
			s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Rejected == 2*others+1 })
			s.setSelector("sub", "region IS NULL")
			s.call(http.MethodPost, "/subscription/sub/resetcursor/0", nil)
			s.expect(consumer, make([]int, others)...)
			s.storeEntries(halfOf("a", 1))
			s.expect(consumer, 0)
			s.drained("sub")
		})
	}
}

// useClassicKeyShared has new Key_Shared subscriptions work as on Pulsar 3, which lacks the setting.
func (s *scene) useClassicKeyShared() {
	const name = "subscriptionKeySharedUseClassicPersistentImplementation"
	current := func(ctx context.Context) any {
		var settings map[string]any
		s.check(cluster.Admin.Call(ctx, http.MethodGet, "/brokers/configuration/runtime", nil, &settings))
		return settings[name]
	}
	set := func(value string) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), time.Minute)
		defer cancel()
		s.check(cluster.Admin.Call(ctx, http.MethodPost, "/brokers/configuration/"+name+"/"+value, nil, nil))
		s.check(harness.Until(ctx, func() error {
			if got := fmt.Sprint(current(ctx)); got != value {
				return fmt.Errorf("%s is still %s", name, got)
			}
			return nil
		}))
	}
	if current(s.ctx) != nil {
		s.Cleanup(func() { set("false") })
		set("true")
	}
}

// The classic dispatcher offers a newcomer nothing, not a last chunk either, until all that was read before is acknowledged.
func TestRejectedChunksKeepNoNewcomerWaitingOnKeyShared(t *testing.T) {
	skipOnPulsar(t, "5", "it has no classic dispatcher")
	s := newScene(t)
	s.useClassicKeyShared()
	_, unthrottle := s.beginRejectingChunks(pulsar.KeyShared)
	s.subscribe(pulsar.ConsumerOptions{Type: pulsar.KeyShared})
	if stats := s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Backlog <= longMessageChunks }); stats.Backlog <= 1 {
		t.Errorf("nothing was acknowledged before the last chunk: %+v", stats)
	}
	unthrottle()
	s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Backlog == 1 && stats.Sent == 1 })
}

func TestChunksOnSharedComeWholeAfterAHold(t *testing.T) {
	s := newScene(t)
	arrivals := make(chan pulsar.ConsumerMessage, 100)
	options := pulsar.ConsumerOptions{Type: pulsar.Shared, SubscriptionProperties: selecting(inEU), MessageChannel: arrivals}
	first, _ := s.subscribe(options), s.subscribe(options)
	restore := s.interruptDaemon(syscall.SIGKILL)
	s.sendChunked(700, everyNth(2, 60)...)
	s.awaitLog("delivery is paused")
	restore()
	_, got := s.receive(first, 30) // the two share one channel
	s.same(sorted(got), steps(0, 60, 2))
}
