package integration

import (
	"net/http"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
)

// The broker of these tests has dispatchThrottlingForFilteredEntriesEnabled.
func TestDropsCountAgainstADispatchRate(t *testing.T) {
	for _, policy := range []string{"dispatchRate", "subscriptionDispatchRate"} {
		t.Run(policy, func(t *testing.T) {
			s := newScene(t)
			const perHour, nth = 500, 100
			s.publish(everyNth(nth, backlog)...)
			s.setPolicy(policy, map[string]int{"dispatchThrottlingRateInMsg": perHour, "dispatchThrottlingRateInByte": -1, "ratePeriodInSecond": 3600})
			dropped := s.counting(swept, "dropped")
			consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEUAlwaysAsked)})
			stats := s.statsWhen("sub", func(stats subscriptionStats) bool {
				return stats.Throttled+stats.TopicThrottled > 0 || stats.Rejected > perHour
			})
			if stats.Rejected > perHour {
				t.Errorf("with %d entries an hour, the broker counts %+v", perHour, stats)
			}
			s.call(http.MethodDelete, "/"+policy, nil)
			s.expect(consumer, steps(0, backlog, nth)...)
			if s.drained("sub"); dropped() == 0 {
				t.Error("the sweep did not take over when the limit was lifted")
			}
		})
	}
}

func TestParkedEntriesWaitAtTheLimitOfUnacknowledgedMessages(t *testing.T) {
	s := newScene(t)
	const total, most = 3000, 200
	europe := s.worker(inEU, 0)
	s.setPolicy("maxUnackedMessagesOnSubscription", most)
	s.publish(append(everyNth(total, total)[1:], eu)...)
	s.expectOnce(europe, total-1)

	america := s.worker("region = 'us'", total)
	messages, _ := s.receive(america, most)
	s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Blocked })
	// A second subscription's parked entries show that there has been time to release these.
	witness := newScene(t)
	other := witness.worker(inEU, 0)
	witness.publish(append(everyNth(total, total)[1:], eu)...)
	witness.expectOnce(other, total-1)
	witness.receive(witness.worker("region = 'us'", total), total-1)
	if stats := s.statsWhen("sub", func(subscriptionStats) bool { return true }); stats.Unacknowledged > total/2 {
		t.Errorf("with a limit of %d, the broker counts %+v", most, stats)
	}
	for _, message := range messages {
		s.check(america.Ack(message))
	}
	s.check(takeOwn(s.ctx, america, total-1-most, func(n int) bool { return n < total-1 }))
	s.drained("sub")
}
