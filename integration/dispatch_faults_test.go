package integration

import (
	"context"
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

var subscriptionTypes = map[string]pulsar.SubscriptionType{
	"Exclusive": pulsar.Exclusive, "Failover": pulsar.Failover, "Shared": pulsar.Shared, "Key_Shared": pulsar.KeyShared,
}

// interruptDaemon ends or freezes the daemon, and returns what brings it back. The test's end does too.
func (s *scene) interruptDaemon(signal syscall.Signal) (restore func()) {
	s.Helper()
	restored := false
	restore = func() {
		if restored {
			return
		}
		if restored = true; signal == syscall.SIGSTOP {
			s.check(cluster.SignalDaemon(syscall.SIGCONT))
		} else {
			s.check(cluster.StartDaemon(context.Background()))
		}
		awaitFiltering(s.T)
	}
	s.Cleanup(restore)
	if signal == syscall.SIGSTOP {
		s.check(cluster.SignalDaemon(signal))
	} else {
		s.check(cluster.StopDaemon(s.ctx, signal))
	}
	return restore
}

// awaitFiltering returns once the hook is in touch with the daemon, since until then a plain Shared consumer gets nothing.
func awaitFiltering(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared, SubscriptionProperties: selecting(inEU)})
	s.publish(eu)
	s.expect(consumer, 0)
}

func TestADaemonThatIsAwayLosesNothing(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL, syscall.SIGSTOP} {
		t.Run(signal.String(), func(t *testing.T) {
			s := newScene(t)
			consumers := s.strictConsumers()
			bystander := s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "bystander"})
			s.publish(eu, us)
			s.expectOfEach(consumers, 0)

			restore := s.interruptDaemon(signal)
			s.publish(everyNth(2, 1000)...)
			s.expect(bystander, steps(0, 1002, 1)...)
			for name := range consumers {
				s.awaitLog("[" + name + "] delivery is paused")
				if stats := s.statsWhen(name, func(stats subscriptionStats) bool { return stats.Rejected == 1 }); stats.Backlog != 1000 || stats.Sent != 1 {
					t.Errorf("while held, %s has %+v", name, stats)
				}
			}
			restore()
			s.expectOfEach(consumers, steps(2, 1002, 2)...)
		})
	}
}

func TestRestartsAndUnloadsUnderLoadLoseNothing(t *testing.T) {
	s := newScene(t)
	const total, every = 30_000, 20
	s.publish(everyNth(every, total)...)
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU), ReceiverQueueSize: 10})
	// A message may come again after an unload, but the first arrivals must be whole and in order.
	for next := 0; next < total; {
		messages, numbers := s.receive(consumer, 1)
		if numbers[0] > next || numbers[0]%every != 0 {
			t.Fatalf("got %d, want %d", numbers[0], next)
		}
		s.check(consumer.Ack(messages[0]))
		if numbers[0] < next {
			continue
		}
		switch next += every; next % 10_000 {
		case 3000:
			s.unload()
		case 7000:
			s.interruptDaemon(syscall.SIGKILL)()
		}
	}
	s.until(func() error {
		for len(consumer.Chan()) > 0 {
			s.check(consumer.Ack(<-consumer.Chan()))
		}
		stats, err := cluster.Stats(s.ctx, s.topic)
		if stats["sub"].Backlog > 0 {
			return errors.New("a backlog is left")
		}
		return err
	})
}

func TestAStoredSelectorThatDoesNotCompileHolds(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting("region == 'eu'")})
	s.publish(us, eu, us, eu)
	s.awaitLog(`delivery is paused, and resumes by itself: the subscription's selector:1:8: unexpected "=="`)
	s.setSelector("sub", inEU)
	s.expect(consumer, 1, 3)
	s.expectCounts("sub", 2, 2)
	if said := s.logLines("delivery is paused"); said != 1 {
		t.Errorf("the hold was logged %d times", said)
	}
}

func TestTakingTheSelectorAwayEndsAHold(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting("(")})
	s.publish(us, eu)
	s.awaitLog("delivery is paused")
	s.setProperties("sub", props{})
	s.publish(us)
	s.expect(consumer, 0, 1, 2)
	s.drained("sub")
}

func TestOffSharedAMessageToLeaveHoldsUntilItsConsumerComes(t *testing.T) {
	s := newScene(t)
	europe := s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Failover, Properties: selecting(inEU)})
	s.publish(eu, us, eu)
	messages, _ := s.receive(europe, 1)
	s.check(europe.AckCumulative(messages[0]))
	s.awaitLog("only a Shared subscription can pass it on")
	s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Backlog == 2 })
	europe.Close()
	s.expect(s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Failover}), 1, 2)
}

func TestAHoldForAnotherConsumerEndsWhenTheMessageExpires(t *testing.T) {
	s := newScene(t)
	europe := s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Failover, Properties: selecting(inEU)})
	s.publish(expiringIn(time.Second), eu)
	s.expect(europe, 1)
	s.drained("sub")
}

func TestWithTheDaemonAwayHarmlessEntriesStillFlow(t *testing.T) {
	s := newScene(t)
	onlyTTL := s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "ttl", Properties: selecting("")})
	checking := s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "checks", Properties: selecting(inEU, "filterd.checks", "true")})
	s.interruptDaemon(syscall.SIGKILL)
	s.publish(us, eu)
	s.expect(onlyTTL, 0, 1)
	s.expect(checking, 0, 1)
	s.awaitLog("delivered unfiltered")
}
