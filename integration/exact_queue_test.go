package integration

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar"
)

const queueBatches = 20

// laneRange is the lanes of [oneInEachLane] from one, and below another.
type laneRange struct{ from, below int }

func (r laneRange) selector() string {
	if r == everyLane {
		return ""
	}
	return fmt.Sprintf("lane >= %d AND lane < %d", r.from, r.below)
}

// among lists its messages in so many.
func (r laneRange) among(sent int) []int {
	return slices.DeleteFunc(steps(0, sent, 1), func(number int) bool { return number%exactBatch < r.from || number%exactBatch >= r.below })
}

var (
	everyLane = laneRange{0, exactBatch}
	lowLanes  = laneRange{0, 10}
	highLanes = laneRange{10, exactBatch}
)

// queueTrial has plain consumers with their own selectors on one Shared subscription.
type queueTrial struct {
	trial
	setups []setup // for one consumer after another
}

func (s *queueTrial) next(lanes laneRange) setup {
	c := s.setups[0]
	s.setups = append(slices.Clone(s.setups[1:]), c)
	c.selector = lanes.selector()
	return c
}

func (s *scene) sendLanes(batches int) {
	s.Helper()
	producer := s.producer(pulsar.ProducerOptions{})
	defer producer.Close()
	for range batches {
		s.send(producer, oneInEachLane()...)
	}
}

// shareAmong requires that each message goes once, to a consumer that selects it.
func (s *queueTrial) shareAmong(selections ...laneRange) {
	var consumers []*plainConsumer
	for _, lanes := range selections {
		consumers = append(consumers, s.start(s.next(lanes)))
	}
	s.awaitPermits(len(consumers))
	s.sendLanes(queueBatches)
	got := s.finish(consumers...)
	for i, lanes := range selections {
		s.between(nil, got[i], lanes.among(s.sent))
	}
	s.same(sorted(slices.Concat(got...)), everyLane.among(s.sent))
	s.settled("sub")
}

func (s *queueTrial) checkOneAway() {
	present, returning := s.start(s.next(lowLanes)), s.next(highLanes)
	s.sendLanes(5)
	held := present.hold(lowLanes.among(s.sent)...)
	s.unacknowledged(s.sent) // those that wait for others count too
	present.do(acknowledge, held...)
	s.unacknowledged(0)
	s.awaitBacklog(5)

	visitor := s.start(returning)
	s.unacknowledged(len(visitor.hold(highLanes.among(s.sent)...)))
	visitor.do(closeConsumer)
	s.sendLanes(5)
	present.expect(lowLanes.among(s.sent)[len(held):]...)
	got := s.finish(present, s.start(returning))
	s.same(got[0], nil)
	s.same(got[1], highLanes.among(s.sent))
	s.settled("sub")
}

// checkDeadLetters has one consumer's redeliveries come before the other, which has the same policy, is sent anything.
func (s *queueTrial) checkDeadLetters() {
	failing, sound := s.next(lowLanes), s.next(highLanes)
	failing.deadLetterTopic, sound.deadLetterTopic = s.topic+"-dead", s.topic+"-dead"
	first := s.start(failing)
	s.sendLanes(2)
	s.refuseUntilDead(first, lowLanes.among(s.sent))
	second := s.start(sound)
	second.do(refuse, second.hold(highLanes.among(s.sent)...)...)
	second.expect(highLanes.among(s.sent)...)
	s.settled("sub")
	s.on(failing.deadLetterTopic).drained("sub")
}

const taggedLedgers = 1_000_000_000_000_000_000

// checkSharesByTheClockAfterAMove has a selector whose earlier shares the next broker cannot work out.
func checkSharesByTheClockAfterAMove(s trial, c setup) {
	start := func(lanes laneRange) *plainConsumer {
		c.selector = lanes.selector() + " AND {time} > 0"
		return s.start(c.onItsOwnConnection())
	}
	low := start(lowLanes)
	s.sendLanes(1)
	low.hold(lowLanes.among(s.sent)...)
	low.do(closeConsumer)
	s.sendLanes(2)
	s.unload()

	low = start(lowLanes)
	held := low.hold(lowLanes.among(s.sent)...)
	if held[0].id.LedgerID() < taggedLedgers {
		s.Fatalf("%v is the stored id", held[0].id)
	}
	if c.library == inJava40 {
		if err := low.library.act(seekToID, formatID(held[0].id)); err == nil || !strings.Contains(err.Error(), "seek to its stored position") {
			s.Errorf("a seek to a tagged id gives %v", err)
		}
	}
	low.do(refuse, held...)
	low.expect(lowLanes.among(s.sent)...)
	s.unacknowledged(0)
	got := s.finish(low, start(highLanes))
	s.same(got[0], nil)
	s.same(got[1], highLanes.among(s.sent))
	s.settled("sub")
}

// checkTwoOldSharesPassForNoMore acknowledges one share twice, after a dry run has sent the whole batch.
func checkTwoOldSharesPassForNoMore(s trial, c setup) {
	c.selector = lowLanes.selector()
	low := s.start(c.onItsOwnConnection())
	s.sendLanes(1)
	first := low.hold(lowLanes.among(s.sent)...)
	s.unload()
	second := low.hold(lowLanes.among(s.sent)...)
	s.setProperties("sub", props{"filterd.dryRun": "true"})
	s.unload()
	low.hold(everyLane.among(s.sent)...)
	for _, old := range [][]delivery{first, second} {
		low.do(acknowledge, old...)
		s.publish(props{"lane": "0"}) // once this is acknowledged, so is what came before
		marker := low.holdAtLeast(s.sent - 1)
		low.do(acknowledge, marker[len(marker)-1])
		s.awaitBacklog(1)
	}
	low.do(closeConsumer)
	c.selector = ""
	s.between(highLanes.among(exactBatch), s.finish(s.start(c))[0], everyLane.among(s.sent))
}

func (m *matrix) runQueues() {
	if !m.keepsAckSets() {
		return
	}
	m.each("queue/by the clock after a move", checkSharesByTheClockAfterAMove,
		with(inJava30, "Shared", byDefault), with(inJava40, "Shared", byDefault), with(inJava42, "Shared", byDefault), with(inJava40, "Shared", byDeclaredIndex),
		with(inGo, "Shared", byDefault), with(inGo, "Shared", byIndex), with(inPython, "Shared", byDefault))
	m.each("queue/two old shares", checkTwoOldSharesPassForNoMore, with(inJava40, "Shared", byDefault))
	for group, setups := range map[string][]setup{
		"defaults": {with(inJava40, "Shared", byDefault), with(inGo, "Shared", byDefault), with(inPython, "Shared", byDefault)},
		"mixed":    {with(inGo, "Shared", byIndex), with(inJava42, "Shared", byDefault), with(inJava30, "Shared", byDefault)},
	} {
		for name, test := range map[string]func(*queueTrial){
			"disjoint":     func(s *queueTrial) { s.shareAmong(lowLanes, laneRange{10, 66}, laneRange{66, exactBatch}) },
			"overlapping":  func(s *queueTrial) { s.shareAmong(laneRange{0, 40}, laneRange{20, 60}, laneRange{30, exactBatch}) },
			"a catch-all":  func(s *queueTrial) { s.shareAmong(lowLanes, laneRange{30, 40}, everyLane) },
			"one away":     (*queueTrial).checkOneAway,
			"dead letters": (*queueTrial).checkDeadLetters,
		} {
			m.run("queue/"+name+"/"+group, func(s trial) { test(&queueTrial{s, setups}) })
		}
	}
}
