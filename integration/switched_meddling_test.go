package integration

import (
	"fmt"
	"maps"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

// These checks are for a broker that has broker/MeddlingFilter.java.

func newMeddledScene(t *testing.T) *scene { return newScene(t).underFilters("meddling,jms") }

func meddled(how string, messages ...props) (all []props) {
	for _, each := range messages {
		all = append(all, maps.Clone(each))
		all[len(all)-1]["meddle"] = how
	}
	return all
}

// checkARefilledContext has every entry come first with the context as a backlog analysis leaves it.
func checkARefilledContext(t *testing.T) {
	for _, lacking := range []string{"consumer", "context"} {
		t.Run("a queue without the "+lacking, func(t *testing.T) {
			s := newMeddledScene(t)
			europe, america := s.worker(inEU, 0), s.worker("region = 'us'", 0)
			s.publish(meddled(lacking, everyNth(2, 40)...)...)
			s.sendChunked(500, meddled(lacking, everyNth(2, 10)...)...)
			s.expectOnce(europe, steps(0, 50, 2)...)
			s.expectOnce(america, steps(1, 50, 2)...)
			s.drained("sub")
		})
		t.Run("each type without the "+lacking, func(t *testing.T) {
			s := newMeddledScene(t)
			consumers := map[string]pulsar.Consumer{}
			for name, kind := range subscriptionTypes {
				own := selecting(inEU, "jms.selector.reject.action", "drop")
				consumers[name] = s.subscribe(pulsar.ConsumerOptions{SubscriptionName: name, Type: kind, Properties: own})
			}
			s.publish(meddled(lacking, everyNth(2, 40)...)...)
			s.expectOfEach(consumers, steps(0, 40, 2)...)
		})
	}
}

// The broker takes a long list from the consumer id by id, and only then marks the cursor.
func checkNoRepeatDuringAnAcknowledgement(t *testing.T) {
	const total = 10_000
	s := newMeddledScene(t)
	consumer := s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared, SubscriptionProperties: selecting(inEU)})
	for round := range 3 {
		s.publish(append(everyNth(1, total-1), props{"region": "eu", "rewind": "true"})...)
		messages, got := s.receive(consumer, total)
		s.same(got, steps(round*total, (round+1)*total, 1))
		var ids []pulsar.MessageID
		for _, message := range messages {
			ids = append(ids, message.ID())
		}
		s.check(consumer.AckIDList(ids))
		s.drained("sub")
	}
	s.publish(eu)
	s.expect(consumer, 3*total)
}

func checkKeySharedReturnsToItsReplays(t *testing.T) {
	for _, line := range []string{"3.0", "3.3"} {
		skipOnPulsar(t, line, "its dispatcher looks ahead in another way")
	}
	s := newMeddledScene(t)
	consumer := s.subscribe(pulsar.ConsumerOptions{Type: pulsar.KeyShared, SubscriptionProperties: selecting(inEU)})
	s.publish(eu)
	s.expect(consumer, 0)
	s.drained("sub")
	s.publish(meddled("look-ahead", eu)...)
	s.expect(consumer, 1)
}

func checkNothingOvertakesAHeldEntry(t *testing.T) {
	skipOnPulsar(t, "3.0", "a cursor's first read is of one entry, so none comes behind the held one")
	s := newMeddledScene(t)
	for _, consumer := range s.strictConsumers() {
		consumer.Close()
	}
	faults := strings.Count(cluster.Log(), "internal fault")
	defer func() { faultsExpected += strings.Count(cluster.Log(), "internal fault") - faults }()
	planted := s.counting(undecided, "plugin_fault")

	s.publish(eu)
	s.publish(meddled("fault", eu)...)
	s.storeEntries(entrytest.Frame([]byte("a field numbered 0, which only the broker reads"), []byte{0, 0}))
	s.publish(eu)
	restore := s.interruptDaemon(syscall.SIGKILL)
	consumers := s.strictConsumers()
	s.until(func() error {
		if planted() < len(consumers) {
			return fmt.Errorf("%d faults were met", planted())
		}
		return nil
	})
	restore()
	s.expectOfEach(consumers, 0, 1, 2)
	for name := range consumers {
		if stats := s.statsWhen(name, func(stats subscriptionStats) bool { return stats.Sent >= 4 }); stats.Sent > 4 {
			t.Errorf("%s was sent an entry before its turn, and again in it: %+v", name, stats)
		}
	}
}
