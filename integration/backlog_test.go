package integration

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/prometheus/common/model"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
)

const (
	matchingBacklog = "filterd_hook_matching_backlog_messages"
	dropEarly       = "filterd.dropEarly"
)

// subscriptionGauge gives -1 if there is no such series.
func (s *scene) subscriptionGauge(name, subscription string) float64 {
	s.Helper()
	for _, sample := range s.hookMetrics() {
		if labels := sample.Metric; string(labels[model.MetricNameLabel]) == name && string(labels["topic"]) == s.topic && string(labels["subscription"]) == subscription {
			return float64(sample.Value)
		}
	}
	return -1
}

func (s *scene) awaitMatching(subscription string, want int) {
	s.Helper()
	// It ends before the scene does, so that the failure is not that of a scrape.
	ctx, cancel := context.WithTimeout(s.ctx, 30*time.Second)
	defer cancel()
	s.check(harness.Until(ctx, func() error {
		if got := s.subscriptionGauge(matchingBacklog, subscription); got != float64(want) {
			return fmt.Errorf("the matching backlog of %s is %g, want %d", subscription, got, want)
		}
		return nil
	}))
}

func (s *scene) createSubscription(name string, properties props) {
	s.Helper()
	s.check(cluster.Admin.EnsureSubscription(s.ctx, s.topic, name, properties))
}

func (s *scene) awaitEntries(subscription string, want int) {
	s.Helper()
	s.statsWhen(subscription, func(stats subscriptionStats) bool { return stats.Backlog == want })
}

// sendEveryKind sends single messages, batches, payloads and chunks, and returns those that are in the EU.
func (s *scene) sendEveryKind() (want []int) {
	s.Helper()
	want = steps(s.sent, s.sent+backlog, 100)
	s.publish(everyNth(100, backlog)...)
	want = append(want, s.sendBatches(3)...)
	batches := s.producer(pulsar.ProducerOptions{CompressionType: pulsar.LZ4})
	for size := range 40 {
		s.send(batches, slices.Repeat([]props{us}, 1+size%7)...)
	}
	want = append(want, s.sent+1)
	s.sendChunked(250, us, eu, us)
	want = append(want, s.sent+99)
	s.publish(append(slices.Repeat([]props{us}, 99), eu)...)
	return want
}

func TestTheMatchingBacklogIsCountedWithNoConsumer(t *testing.T) {
	s := newScene(t)
	s.createSubscription("sub", selecting(inEU))
	s.createSubscription("clock", selecting(inEU+" AND {time} < 0"))
	s.createSubscription("wrong", selecting("region = "))
	s.createSubscription("unfiltered", nil)
	s.awaitMatching("sub", 0)
	want := s.sendEveryKind()
	s.awaitMatching("sub", len(want))
	s.awaitMatching("clock", len(want))
	s.awaitMatching("wrong", s.sent)
	if got := s.subscriptionGauge(matchingBacklog, "unfiltered"); got >= 0 {
		t.Errorf("a subscription with no selector counts %g", got)
	}
	entries := s.statsWhen("unfiltered", func(subscriptionStats) bool { return true }).Backlog
	s.awaitEntries("sub", entries)

	s.setSelector("sub", "region = 'us'")
	s.awaitMatching("sub", s.sent-len(want))
	s.setSelector("sub", inEU)
	s.awaitMatching("sub", len(want))

	// Delivered is not acknowledged, and a batch counts member by member.
	consumer := s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared, EnableBatchIndexAcknowledgment: true})
	messages, _ := s.receive(consumer, len(want))
	s.awaitMatching("sub", len(want))
	const taken = backlog/100 + 3
	for _, message := range messages[1:taken] {
		s.check(consumer.Ack(message))
	}
	s.awaitMatching("sub", len(want)-taken+1)
	consumer.Close()
	s.call(http.MethodPost, "/subscription/sub/resetcursor/0", nil)
	s.awaitMatching("sub", len(want))
	s.unload()
	s.awaitEntries("sub", entries) // which loads the topic
	s.awaitMatching("sub", len(want))
	s.call(http.MethodPost, "/subscription/sub/skip_all", nil)
	s.awaitMatching("sub", 0)
	s.setProperties("sub", props{})
	s.awaitMatching("sub", -1)
}

func TestTheMatchingBacklogFollowsThePayloadsSchema(t *testing.T) {
	s := newScene(t)
	s.createSubscription("sub", selecting("totl > 5 OR total > 95"))
	producer := s.producer(pulsar.ProducerOptions{})
	for total := range 100 {
		producer.SendAsync(s.ctx, &pulsar.ProducerMessage{Payload: fmt.Appendf(nil, `{"total": %d}`, total)}, func(pulsar.MessageID, *pulsar.ProducerMessage, error) {})
	}
	s.check(producer.FlushWithCtx(s.ctx))
	s.awaitMatching("sub", 4)

	// Under a schema the misspelt name is undecided, and so every message is wanted.
	const schema = `{"type": "record", "name": "Order", "fields": [{"name": "total", "type": "int"}]}`
	s.check(cluster.Admin.Call(s.ctx, http.MethodPost, "/schemas/"+s.topic[len("persistent://"):]+"/schema", props{"type": "JSON", "schema": schema}, nil))
	s.awaitMatching("sub", 100)
	consumer := s.subscribe(pulsar.ConsumerOptions{})
	for range 100 {
		_, err := consumer.Receive(s.ctx)
		s.check(err)
	}
}

func TestWhatIsNotJudgedYetCountsAsWanted(t *testing.T) {
	s := newScene(t)
	s.createSubscription("sub", selecting(inEU, dropEarly, "true"))
	s.awaitMatching("sub", 0)
	restore := s.interruptDaemon(syscall.SIGKILL)
	s.publish(us, us, eu, us)
	s.awaitMatching("sub", 4)
	s.awaitEntries("sub", 4)
	restore()
	s.awaitMatching("sub", 1)
	s.awaitEntries("sub", 2)
}

// checkTheSameMessagesAfterAnOutage runs with records on and off.
func checkTheSameMessagesAfterAnOutage(t *testing.T, isRecorded bool) {
	s := newScene(t)
	for name := range subscriptionTypes {
		s.createSubscription(name, selecting(inEU))
	}
	s.createSubscription("widened", selecting("region = 'none'"))
	want := s.sendEveryKind()
	for name, kind := range subscriptionTypes {
		if isRecorded {
			s.awaitMatching(name, len(want))
		} else if got := s.subscriptionGauge(matchingBacklog, name); got >= 0 {
			t.Errorf("with no record, %s counts %g", name, got)
		}
		s.expectOnce(s.subscribe(pulsar.ConsumerOptions{SubscriptionName: name, Type: kind}), want...)
		s.drained(name)
		s.awaitCount(name, "selector", s.sent-len(want))
	}
	if isRecorded {
		s.awaitMatching("widened", 0)
	}
	s.setSelector("widened", inEU)
	s.expect(s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "widened"}), want...)
	s.drained("widened")
}

func TestARecordedBacklogGivesTheSameMessages(t *testing.T) {
	checkTheSameMessagesAfterAnOutage(t, true)
}

func TestAReturningConsumerHasOnlyItsMatchesReadFromTheBacklog(t *testing.T) {
	for _, kind := range []string{"Exclusive", "Shared"} {
		t.Run(kind, func(t *testing.T) {
			s := newScene(t)
			const total, nth = 20_000, 100
			s.createSubscription("sub", selecting(inEUAlwaysAsked))
			s.publish(everyNth(nth, total)...)
			s.awaitMatching("sub", total/nth)
			judged := s.counting(swept, "judged")
			offers := []func() int{s.counting(answers, "daemon"), s.counting(answers, "same_entry")}
			s.expect(s.subscribe(pulsar.ConsumerOptions{Type: subscriptionTypes[kind]}), steps(0, total, nth)...)
			s.expectCounts("sub", total/nth, total-total/nth)
			// On a busy machine the consumer's permits may not wait for the first plan, and one read is then of 100 entries.
			if offered := offers[0]() + offers[1](); judged() > total/nth || offered > total/nth+100 {
				t.Errorf("for %d matches, %d entries were read ahead and %d offered", total/nth, judged(), offered)
			}
			s.awaitQuickCount("sub", 0)
		})
	}
}

// awaitQuickCount reads the backlog that Pulsar keeps by a counter, which acknowledging in ranges must keep true.
func (s *scene) awaitQuickCount(subscription string, want int) {
	s.Helper()
	s.until(func() error {
		var stats struct{ Subscriptions map[string]subscriptionStats }
		err := cluster.Admin.Call(s.ctx, http.MethodGet, "/persistent/"+s.topic[len("persistent://"):]+"/stats?getPreciseBacklog=false", nil, &stats)
		if got := stats.Subscriptions[subscription].Backlog; err == nil && got != want {
			return fmt.Errorf("Pulsar's count of the backlog is %d, want %d", got, want)
		}
		return err
	})
}

func TestDroppingEarlyEmptiesPulsarsOwnBacklog(t *testing.T) {
	s := newScene(t)
	s.filterd(0, "sub", "create", s.topic, "sub", inEU, "--drop-early")
	s.says(s.filterd(0, "sub", "get", s.topic, "sub"), "drops early")
	s.createSubscription("trial", selecting(inEU, dropEarly, "true", dryRun, "true"))
	s.createSubscription("clock", selecting(inEU+" AND {time} > 0", dropEarly, "true"))
	s.publish(slices.Repeat([]props{us}, backlog)...)
	s.sendChunked(250, us)
	s.send(s.producer(pulsar.ProducerOptions{}), us, us)
	s.drained("sub")
	s.awaitCount("sub", "selector", backlog+3)

	s.publish(us, us, eu, us, us)
	s.awaitMatching("sub", 1)
	s.awaitEntries("sub", 3)
	s.awaitQuickCount("sub", 3)
	for _, name := range []string{"trial", "clock"} {
		s.awaitMatching(name, 1)
		s.awaitEntries(name, backlog+3+1+5)
	}
	s.unload()
	s.expect(s.subscribe(pulsar.ConsumerOptions{}), s.sent-3)
	s.drained("sub")
	s.says(s.filterd(0, "sub", "replay", s.topic, "sub", "--dry-run"), inEU)
}

func TestAConsumerThatJoinsAQueueHasFewParkedEntriesReplayed(t *testing.T) {
	s := newScene(t)
	const total = 10_000
	messages := make([]props, total)
	for i := range messages {
		messages[i] = props{"id": strconv.Itoa(i)}
	}
	s.publish(messages...)
	s.expectOnce(s.worker(fmt.Sprint("id = ", total-1), 0), total-1)
	parked := s.counting(steered, "no_taker")
	s.expectOnce(s.worker(fmt.Sprint("id IN (5, 5000, ", total-2, ")"), 0), 5, 5000, total-2)
	if parked() > total/10 {
		t.Errorf("of %d parked entries, %d were replayed for nothing", total, parked())
	}
	s.check(takeOwn(s.ctx, s.worker("id >= 0", 0), total-4, func(n int) bool { return n < total-2 }))
	s.drained("sub")
}

// checkABacklogIsCountedBeforeAnyDispatch is for a broker that has just started.
func (s *scene) checkABacklogIsCountedBeforeAnyDispatch() {
	s.Helper()
	s.createSubscription("idle", selecting(inEU))
	s.publish(everyNth(10, 100)...)
	s.awaitMatching("idle", 10)
}

func checkAnotherFiltersBacklogIsLeftAlone(t *testing.T) {
	theirs, ours := newScene(t).underFilters("meddling"), newScene(t)
	for _, s := range []*scene{theirs, ours} {
		s.createSubscription("sub", selecting(inEU, dropEarly, "true"))
		s.publish(us, us)
	}
	ours.drained("sub")
	theirs.awaitEntries("sub", 2)
	theirs.awaitMatching("sub", -1)
}
