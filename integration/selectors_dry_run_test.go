package integration

import (
	"syscall"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
)

const dryRun = "filterd.dryRun"

func asDryRun(counts tally) tally {
	dry := tally{}
	for name, count := range counts {
		dry["dry "+name] = count
	}
	return dry
}

// checkNothingIsHeldBack gives subscriptions in a dry run all that is otherwise swept, steered, parked or made exact.
func checkNothingIsHeldBack(s *scene, dry ...string) {
	s.publish(everyNth(100, backlog)...)
	s.sendBatches(2)
	total := s.sent
	handled := []func() int{s.counting(swept, "dropped"), s.counting(steered, "no_taker"), s.counting(steered, "handed_over"), s.countingExactDrops()}

	s.expect(s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU, dry...)}), steps(0, total, 1)...)
	s.expectCounts("sub", total, 0)
	const matches, members = backlog / 100, 2 * exactBatch
	got := s.tallyOf(s.topic, "sub")
	s.expectTally("sub", asDryRun(tally{
		"accept": matches, "partial": 2, "reject": backlog - matches, "saved": max(1, got["dry saved"]),
		"selected": matches + members/5, "selector": total - matches - members/5,
	}))

	for name, kind := range map[string]pulsar.SubscriptionType{"queue": pulsar.Shared, "no taker": pulsar.Failover} {
		options := pulsar.ConsumerOptions{SubscriptionName: name, Type: kind, Properties: selecting(inEU), SubscriptionProperties: selecting("", dry...)}
		consumer := s.subscribe(options)
		s.expectOnce(consumer, steps(0, total, 1)...)
		consumer.Close()
	}
	s.awaitCount("queue", "dry reschedule", backlog-matches+2)
	s.awaitCount("no taker", "dry undecided", backlog-matches+2)
	s.awaitLog("must stay for another")
	if said, again := s.logLines("must stay for another"), s.logLines("filtering again"); said != 1 || again != 0 {
		s.Errorf("the lack of a taker was logged %d times, and its end %d times", said, again)
	}
	for i, count := range handled {
		if count() != 0 {
			s.Errorf("counter %d of swept, parked, handed over and exact has moved by %d", i, count())
		}
	}
}

func TestADryRunHoldsNothingBack(t *testing.T) { checkNothingIsHeldBack(newScene(t), dryRun, "true") }

func TestADryRunWithAMisspeltValueOrKeyAndThenForReal(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU, dryRun, "ture")})
	s.publish(us, eu)
	s.expect(consumer, 0, 1)
	s.awaitLog("filterd.dryRun is neither true nor false; this is a dry run")
	s.setProperties("sub", selecting(inEU, dryRun, "false", "filterd.dryrun", "true"))
	s.publish(us, eu)
	s.expect(consumer, 2, 3)
	s.setProperties("sub", selecting(inEU, dryRun, "False", "filterd.Exact", "true"))
	s.publish(us, eu)
	s.expect(consumer, 5)
	s.awaitLog("filterd.Exact is ignored, since keys are case-sensitive")
	s.awaitCount("sub", "dry reject", 2)
	s.awaitCount("sub", "reject", 1)
}

func TestADryRunReleasesWhatIsParked(t *testing.T) {
	s := newScene(t)
	worker, parked := s.worker(inEU, 0), s.counting(steered, "no_taker")
	s.publish(us, us)
	s.sendChunked(700, us)
	s.publish(eu)
	if s.expectOnce(worker, 3); parked() != 3 {
		t.Fatalf("%d messages were parked", parked())
	}
	s.setProperties("sub", props{dryRun: "true"})
	s.expectOnce(worker, 0, 1, 2)
	s.drained("sub")
}

func TestADryRunEndsAHoldAndBeginsNone(t *testing.T) {
	s := newScene(t)
	consumers := s.strictConsumers()
	delete(consumers, "Failover")
	broken := s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "broken", SubscriptionProperties: selecting("region ==")})
	s.publish(eu)
	s.expectOfEach(consumers, 0)
	s.awaitCount("broken", "held", 1)
	s.setProperties("broken", selecting("region ==", dryRun, "true"))
	s.expect(broken, 0)
	s.awaitCount("broken", "held", 0)
	s.awaitCount("broken", "dry undecided", 1)

	s.interruptDaemon(syscall.SIGKILL)
	s.publish(us, eu)
	for name := range consumers {
		s.awaitCount(name, "held", 1)
		s.setProperties(name, selecting(inEUAlwaysAsked, dryRun, "true"))
	}
	s.publish(us)
	s.expectOfEach(consumers, 1, 2, 3)
	s.expect(broken, 1, 2, 3)
	s.awaitCount("Shared", "dry undecided", 3)
	s.awaitCount("Failover", "held", 1) // which is not in a dry run
}
