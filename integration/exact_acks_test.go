package integration

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

func (s *scene) awaitBacklog(entries int) {
	s.Helper()
	s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Backlog == entries })
}

// beginBatch has a consumer acknowledge all of two batches but the last three of the first, which it returns.
// It also returns what a redelivery of that batch should hold.
func (s trial) beginBatch(c setup) (consumer *plainConsumer, open []delivery, again []int) {
	s.Helper()
	s.selectEU()
	consumer = s.start(c)
	held := consumer.hold(s.sendBatches(2)...)
	open = held[matchesPerBatch-3 : matchesPerBatch]
	consumer.do(acknowledge, slices.Concat(held[:matchesPerBatch-3], held[matchesPerBatch:])...)
	s.awaitBacklog(1)
	if c.tellsEachAck() && s.keepsAckSets() {
		return consumer, open, numbersOf(open)
	}
	return consumer, open, numbersOf(held[:matchesPerBatch])
}

func checkNegativeAck(s trial, c setup) {
	consumer, open, again := s.beginBatch(c)
	consumer.do(refuse, open[0])
	s.checkIndexes(consumer.expect(again...), c.acks == byDeclaredIndex)
	s.settled("sub")
}

func checkHalfDoneBatch(s trial, c setup) {
	consumer, _, again := s.beginBatch(c)
	consumer.do(closeConsumer)
	s.checkIndexes(s.start(c).expect(again...), c.acks == byDeclaredIndex)
	s.settled("sub")
}

// checkBatchBegunByAnother is for a consumer that can only finish a batch of which it has every member.
func checkBatchBegunByAnother(s trial, c setup) {
	first, open, _ := s.beginBatch(with(inGo, c.kind, byIndex))
	if c.kind == "Shared" && s.keepsAckSets() { // Pulsar 5, with no filter too, subtracts twice what it is still storing as its consumer leaves
		s.unacknowledged(len(open))
	}
	first.do(closeConsumer)
	s.between(numbersOf(open), s.finish(s.start(c))[0], steps(0, exactBatch, 5))
	s.settled("sub")
}

// The plugin takes the batch back to show all of it, which must not count against the one delivery that the policy allows.
func TestExactBatchesThatAnotherBeganMakeNoDeadLetters(t *testing.T) {
	s := trial{scene: newScene(t), clients: map[string]plainClient{inGo: goClient{}}}
	first, open, _ := s.beginBatch(with(inGo, "Shared", byIndex))
	first.do(closeConsumer)
	consumer := s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared, DLQ: &pulsar.DLQPolicy{MaxDeliveries: 1, DeadLetterTopic: s.topic + "-dead"}})
	s.expect(consumer, numbersOf(open)...)
	s.expect(consumer, steps(0, exactBatch, 5)...)
	s.drained("sub")
}

func checkCumulativeAck(s trial, c setup) {
	s.selectEU()
	const through = matchesPerBatch + 5
	consumer, want := s.start(c), s.sendBatches(3)
	consumer.do(acknowledgeUpTo, consumer.hold(want...)[through])
	s.awaitBacklog(2)
	consumer.do(closeConsumer)
	consumer = s.start(c)
	rest := consumer.holdAtLeast(want[len(want)-1])
	s.between(want[through+1:], numbersOf(rest), want[matchesPerBatch:])
	s.same(numbersOf(rest), want[len(want)-len(rest):])
	consumer.do(acknowledgeUpTo, rest[len(rest)-1])
	s.settled("sub")
}

// checkAckTimeout keeps one batch under way, which a needless timeout would have sent again, until a later timeout has struck elsewhere.
func checkAckTimeout(s trial, c setup) {
	const timeout = 4 * time.Second
	s.selectEU()
	c.ackTimeout = timeout
	prompt := s.start(c)
	held := prompt.hold(s.sendBatches(1)...)

	elsewhere := s
	elsewhere.scene = s.on(s.topic + "-idle")
	elsewhere.selectEU()
	c.ackTimeout += time.Second
	idle, want := elsewhere.start(c), elsewhere.sendBatches(2)
	idle.hold(want...)
	var again []delivery
	s.until(func() error {
		next := prompt.hold(s.sendBatches(1)...)
		prompt.do(acknowledge, held...)
		if held, again = next, append(again, idle.poll(len(want)-len(again))...); len(again) < len(want) {
			return fmt.Errorf("only %v timed out", numbersOf(again))
		}
		return nil
	})
	prompt.do(acknowledge, held...)
	idle.do(acknowledge, idle.checked(again, want)...)
	elsewhere.settled("sub")
	if s.settled("sub"); s.drained("sub").Sent > s.sent {
		s.Errorf("the broker sent %d messages of %d", s.drained("sub").Sent, s.sent)
	}
}

// refuseUntilDead has a consumer refuse its messages, and requires that each is delivered twice and then becomes a dead letter.
func (s trial) refuseUntilDead(consumer *plainConsumer, want []int) {
	s.Helper()
	dead := s.on(consumer.options.deadLetterTopic)
	dead.check(cluster.Admin.EnsureSubscription(s.ctx, dead.topic, "sub", nil))
	letters := dead.open(goClient{}, consumerOptions{kind: "Shared"})
	for range 2 {
		// One refusal returns a whole batch. A second that the library sends later would be taken for the next delivery's.
		firsts := slices.DeleteFunc(consumer.hold(want...), func(each delivery) bool { return each.id.BatchIdx() > 0 })
		consumer.do(refuse, firsts...)
	}
	letters.expect(want...)
}

func checkDeadLetters(s trial, c setup) {
	s.selectEU()
	c.deadLetterTopic = s.topic + "-dead"
	s.refuseUntilDead(s.start(c), s.sendBatches(2))
	s.settled("sub")
}

// The next broker cannot tell how an earlier one numbered the batch, and so cannot place the first acknowledgements.
func TestExactBatchesDeadLetterOnlyWhatFailsAfterAMove(t *testing.T) {
	m := newMatrix(newScene(t), brokerTraits{})
	onAQueue := with(inJava42, "Shared", byDefault)
	onAQueue.selector = inEU
	for _, c := range []setup{with(inJava40, "Shared", byIndex), with(inJava42, "Key_Shared", byDefault), onAQueue, with(inPython, "Shared", byIndex), with(inGo, "Shared", byIndex)} {
		m.each("after a move", checkOnlyWhatFailsIsDeadLettered, c)
		m.wait() // it reads a counter of the whole broker
	}
}

func checkOnlyWhatFailsIsDeadLettered(s trial, c setup) {
	s.selectEU()
	dead := s.on(s.topic + "-dead")
	dead.check(cluster.Admin.EnsureSubscription(s.ctx, dead.topic, "sub", nil))
	c.deadLetterTopic = dead.topic
	consumer, want := s.start(c.onItsOwnConnection()), s.sendBatches(1)
	consumer.hold(want...)
	consumer.do(closeConsumer)
	s.unload()

	unplaced := s.counting("filterd_hook_unplaced_acks_total", "standalone")
	consumer = s.start(c.onItsOwnConnection())
	held := consumer.hold(want...)
	consumer.do(acknowledge, slices.Concat(held[:1], held[2:])...)
	s.until(func() error {
		if unplaced() == 0 {
			return errors.New("no acknowledgement has come")
		}
		return nil
	})
	consumer.do(refuse, held[1])

	held = consumer.hold(want...)
	consumer.do(acknowledge, slices.Concat(held[:1], held[2:])...)
	s.unacknowledged(1)
	consumer.do(refuse, held[1])
	consumer.do(refuse, consumer.hold(want[1])...)
	dead.open(goClient{}, consumerOptions{kind: "Shared"}).expect(want[1])
	s.drained("sub")
	dead.drained("sub")
}

func checkRetryTopic(s trial, c setup) {
	s.selectEU()
	c.retries = true
	consumer := s.start(c)
	held := consumer.hold(s.sendBatches(2)...)
	consumer.do(retryLater, held[3:5]...)
	consumer.do(acknowledge, slices.Concat(held[:3], held[5:])...)
	consumer.expect(numbersOf(held[3:5])...)
	s.settled("sub")
}

func (m *matrix) runAcknowledgements() {
	m.each("timeout", checkAckTimeout, with(inJava40, "Failover", byDefault), with(inJava30, "Shared", byIndex))
	m.each("begun by another", checkBatchBegunByAnother, with(inPython, "Shared", byDefault), with(inJava40, "Exclusive", byDefault))
	m.each("negative", checkNegativeAck,
		with(inGo, "Shared", byDefault), with(inGo, "Key_Shared", byIndex), with(inPython, "Shared", byIndex), with(inJava30, "Shared", byDefault),
		with(inJava40, "Shared", byIndex), with(inJava42, "Failover", byDefault), with(inWebSocket, "Shared", byDefault))
	m.each("half done", checkHalfDoneBatch,
		with(inGo, "Exclusive", byIndex), with(inPython, "Failover", byDefault), with(inJava30, "Shared", byIndex),
		with(inJava42, "Shared", byDefault), with(inJava40, "Shared", byDeclaredIndex))
	m.each("cumulative", checkCumulativeAck,
		with(inGo, "Exclusive", byDefault), with(inGo, "Failover", byIndex), with(inPython, "Failover", byDefault), with(inPython, "Exclusive", byIndex),
		with(inJava30, "Exclusive", byIndex), with(inJava40, "Failover", byDefault), with(inJava42, "Exclusive", byDefault), with(inJava40, "Exclusive", byDeclaredIndex))
	m.each("dead letters", checkDeadLetters,
		with(inGo, "Shared", byDefault), with(inPython, "Shared", byDefault), with(inJava40, "Shared", byDefault),
		with(inJava42, "Shared", byDefault), with(inWebSocket, "Shared", byDefault))
	m.each("retry topic", checkRetryTopic, with(inGo, "Shared", byIndex), with(inJava40, "Shared", byDefault))
}
