package integration

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

const (
	maxHoles         = 100
	maxBytesInFlight = 6 << 20
	largestRead      = 5 << 20 // Pulsar's default
	bytesInFlight    = "pulsar_ml_reads_inflight_bytes"
)

func TestUnderTightLimitsAndAMeddlingFilter(t *testing.T) {
	s := newSceneOnAnyBroker(t)
	s.restartBroker(props{
		"managedLedgerMaxUnackedRangesToPersist": fmt.Sprint(maxHoles), "managedLedgerMaxReadsInFlightSizeInMB": fmt.Sprint(maxBytesInFlight >> 20),
		"entryFiltersDirectory": s.filtersWith("meddling", "MeddlingFilter"), "allowOverrideEntryFilters": "true",
	})
	s.checkABacklogIsCountedBeforeAnyDispatch()
	awaitFiltering(t)
	t.Run("another filter", checkAnotherFiltersBacklogIsLeftAlone)
	t.Run("holes after an outage", checkARecordLeavesFewHoles)
	t.Run("holes ahead", checkTheSweepLeavesFewHoles)
	for _, name := range []string{"Shared", "Key_Shared"} {
		t.Run("the pause on "+name, func(t *testing.T) { checkThePauseAtTheLimitOfHoles(t, subscriptionTypes[name]) })
		t.Run("holes from before the pause on "+name, func(t *testing.T) { checkHolesFromBeforeThePause(t, subscriptionTypes[name]) })
	}
	t.Run("parked entries past the limit", checkParkedEntriesPastTheLimitOfHoles)
	t.Run("reads in flight", checkReadsInFlight)
	t.Run("a refilled context", checkARefilledContext)
	t.Run("a hold", checkNothingOvertakesAHeldEntry)
	t.Run("a repeat during an acknowledgement", checkNoRepeatDuringAnAcknowledgement)
	t.Run("a replay passed over", checkKeySharedReturnsToItsReplays)
}

func checkTheSweepLeavesFewHoles(t *testing.T) {
	s := newScene(t)
	const total, nth = 8000, 20
	s.publish(everyNth(nth, total)...)
	dropped := s.counting(swept, "dropped")
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEUAlwaysAsked), ReceiverQueueSize: 2 * total / nth})
	messages, got := s.receive(consumer, total/nth)
	s.same(got, steps(0, total, nth))
	// With nothing acknowledged, each run of drops is a hole.
	if holes := dropped() / (nth - 1); holes == 0 || holes > maxHoles*3/4 {
		t.Errorf("the sweep made %d holes, and Pulsar persists %d", holes, maxHoles)
	}
	s.check(consumer.AckCumulative(messages[len(messages)-1]))
	s.drained("sub")
}

func checkARecordLeavesFewHoles(t *testing.T) {
	s := newScene(t)
	const total, nth = 8000, 20
	s.createSubscription("sub", selecting(inEU))
	s.publish(everyNth(nth, total)...)
	s.awaitMatching("sub", total/nth)
	dropped := s.counting(swept, "dropped")
	_, got := s.receive(s.subscribe(pulsar.ConsumerOptions{}), total/nth)
	s.same(got, steps(0, total, nth))
	if holes := dropped() / (nth - 1); holes > maxHoles*3/4 {
		t.Errorf("the sweep made %d holes, and Pulsar persists %d", holes, maxHoles)
	}
	s.awaitMatching("sub", total/nth)
}

// setPolicy sets one of a topic's policies, which Pulsar takes only for a topic that exists.
func (s *scene) setPolicy(name string, value any) {
	s.Helper()
	s.call(http.MethodPost, "/"+name, value)
	s.until(func() error {
		var stored any
		if err := cluster.Admin.Call(s.ctx, http.MethodGet, admin.TopicPath(s.topic)+"/"+name, nil, &stored); err != nil || stored == nil || stored == false {
			return fmt.Errorf("the policy %s is %v: %w", name, stored, err)
		}
		return nil
	})
}

func checkThePauseAtTheLimitOfHoles(t *testing.T, kind pulsar.SubscriptionType) {
	skipOnPulsar(t, "3.0", "there is no such pause")
	s := newScene(t)
	const total, nth = 10_000, 20
	s.publish(everyNth(nth, total)...)
	s.setPolicy("dispatcherPauseOnAckStatePersistent", nil)
	options := pulsar.ConsumerOptions{Type: kind, SubscriptionProperties: selecting(inEUAlwaysAsked)}

	// What a consumer leaves unacknowledged lies ahead of the next, where Pulsar's pause would never end.
	leaving := s.subscribe(options)
	s.receive(leaving, 1)
	s.statsWhen("sub", func(stats subscriptionStats) bool {
		return stats.Holes > maxHoles || s.logLines("waits for acknowledgements") > 0
	})
	leaving.Close()
	if stats := s.statsWhen("sub", func(subscriptionStats) bool { return true }); stats.Holes > maxHoles*4/5 {
		t.Fatalf("the cursor has %d holes, and Pulsar stops reading after %d", stats.Holes, maxHoles)
	}
	s.check(takeOwn(s.ctx, s.subscribe(options), total/nth, func(n int) bool { return n%nth == 0 }))
	s.drained("sub")
}

// The pause spares an Exclusive subscription, as it does one whose policy comes later.
func checkHolesFromBeforeThePause(t *testing.T, kind pulsar.SubscriptionType) {
	skipOnPulsar(t, "3.0", "there is no such pause")
	s := newScene(t)
	const total, nth = 10_000, 20
	s.publish(everyNth(nth, total)...)
	s.setPolicy("dispatcherPauseOnAckStatePersistent", nil)
	leaving := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU)})
	s.receive(leaving, total/nth)
	s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Holes > 4*maxHoles })
	leaving.Close()
	s.check(takeOwn(s.ctx, s.subscribe(pulsar.ConsumerOptions{Type: kind, ReceiverQueueSize: 10}), total/nth, func(n int) bool { return n%nth == 0 }))
	s.drained("sub")
}

func checkParkedEntriesPastTheLimitOfHoles(t *testing.T) {
	skipOnPulsar(t, "3.0", "there is no such pause")
	s := newScene(t)
	const total = 4000
	s.publish(everyNth(2, total)...)
	s.setPolicy("dispatcherPauseOnAckStatePersistent", nil)
	join := func(source string) pulsar.Consumer {
		return s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared, Properties: selecting(source), ReceiverQueueSize: 10})
	}
	const early = maxHoles + 1
	leaving := join(inEU)
	s.expect(leaving, steps(0, 2*(early+1), 2)...)
	s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Holes == early })
	s.awaitLog("keep nearly as many holes open")
	s.until(func() error {
		if ratio := s.subscriptionGauge("filterd_hook_parked_holes_ratio", "sub"); ratio != float64(early)/maxHoles {
			return fmt.Errorf("the ratio of holes is %g", ratio)
		}
		return nil
	})
	leaving.Close()

	rest := make(chan error, 1)
	european := join(inEU)
	go func() { rest <- takeOwn(s.ctx, european, total/2-early-1, func(n int) bool { return n%2 == 0 }) }()
	s.check(errors.Join(takeOwn(s.ctx, join("region = 'us'"), total/2, func(n int) bool { return n%2 == 1 }), <-rest))
	s.drained("sub")
}

func checkReadsInFlight(t *testing.T) {
	s := newScene(t)
	const total, nth = 14_000, 100
	messages := everyNth(nth, total)
	for i, each := range messages {
		messages[i] = props{"region": each["region"], "padding": strings.Repeat("x", 1000)}
	}
	s.publish(messages...)
	s.unload()
	unfiltered := newScene(t)
	unfiltered.createSubscription("sub", nil)
	unfiltered.publish(props{"padding": strings.Repeat("x", largestRead*9/10)})
	unfiltered.unload()
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEUAlwaysAsked), ReceiverQueueSize: 2})
	s.expect(consumer, steps(0, 10*nth, nth)...)

	const sessionLost = "no session with the daemon"
	lost := strings.Count(cluster.Log(), sessionLost)

	// The windows that the sweep reads from now on stay in its hands, and the dispatcher's reads do not.
	restore := s.interruptDaemon(syscall.SIGSTOP)
	taken := make(chan error)
	go func() { taken <- takeOwn(s.ctx, consumer, total/nth-10, func(n int) bool { return n%nth == 0 }) }()
	s.awaitLog("delivery is paused")
	if bytes := s.counter(bytesInFlight, ""); bytes < maxBytesInFlight/10 || bytes > maxBytesInFlight-largestRead {
		t.Errorf("the broker counts %d bytes in flight, of %d", bytes, maxBytesInFlight)
	}
	unfiltered.expect(unfiltered.subscribe(pulsar.ConsumerOptions{}), 0)
	if strings.Count(cluster.Log(), sessionLost) > lost {
		t.Error("a large read on another topic waited until the daemon was given up")
	}
	restore()
	s.check(<-taken)
	s.until(func() error {
		if bytes := s.counter(bytesInFlight, ""); bytes != 0 {
			return fmt.Errorf("%d bytes are still in flight", bytes)
		}
		return nil
	})
}
