package integration

import (
	"net/http"
	"slices"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
)

// sought is the place, among the matches of three batches, of the message that the seeks name.
const sought = matchesPerBatch + 5

// beforeSeek has a consumer finish three batches.
func (s trial) beforeSeek(c setup) (*plainConsumer, []delivery) {
	s.Helper()
	s.selectEU()
	consumer := s.start(c.onItsOwnConnection())
	finished := consumer.expect(s.sendBatches(3)...)
	s.settled("sub")
	return consumer, finished
}

// afterSeek requires the matches in order and once each, from a place between earliest and latest to the end.
func (s trial) afterSeek(consumer *plainConsumer, earliest, latest int) {
	s.Helper()
	want := steps(0, s.sent, 5)
	got := consumer.holdAtLeast(want[len(want)-1])
	s.between(want[latest:], numbersOf(got), want[earliest:])
	s.same(numbersOf(got), want[max(0, len(want)-len(got)):])
	consumer.do(acknowledgeUpTo, got[len(got)-1]) // Java and C++ have no other way to finish the first batch
	s.settled("sub")
}

func checkSeekToReceivedID(s trial, c setup) {
	consumer, finished := s.beforeSeek(c)
	s.check(consumer.library.act(seekToID, formatID(finished[sought].id)))
	earliest := sought
	if c.library == inPython { // it sends no index, so the id could be the producer's
		earliest = matchesPerBatch
	}
	s.afterSeek(consumer, earliest, sought+1)
}

func checkSeekToProducersID(s trial, c setup) {
	consumer, finished := s.beforeSeek(c)
	s.check(consumer.library.act(seekToID, formatID(s.storedMessages()[finished[sought].number].ID())))
	s.afterSeek(consumer, matchesPerBatch, sought+1)
}

// Such an id has no batch size, and Java then does not tell the broker its index.
func checkSeekToProducersIDBuiltByHand(s trial, c setup) {
	consumer, finished := s.beforeSeek(c)
	id := s.storedMessages()[finished[sought].number].ID()
	s.check(consumer.library.act(seekToID, formatID(pulsar.NewMessageID(id.LedgerID(), id.EntryID(), id.BatchIdx(), id.PartitionIdx()))))
	s.afterSeek(consumer, matchesPerBatch, sought+1)
}

func checkSeekByTime(s trial, c setup) {
	consumer, _ := s.beforeSeek(c)
	stored := s.storedMessages()
	published := stored[exactBatch].PublishTime()
	first := slices.IndexFunc(stored, func(m pulsar.Message) bool { return !m.PublishTime().Before(published) }) / 5
	s.check(consumer.library.act(seekToTime, published.UnixMilli()))
	s.afterSeek(consumer, first, first)
}

// After a seek, pulsar-client-go skips and acknowledges at each reconnect what is up to the id that it had last.
func TestAGoConsumerThatHasSoughtLosesNothingWhenItsSelectorIsNarrowed(t *testing.T) {
	for name, reconnect := range map[string]func(*scene){
		"the topic moves": (*scene).unload,
		"the topic stays": func(s *scene) { s.call(http.MethodPost, "/subscription/sub/resetcursor/0", nil) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting("region IN ('eu', 'uk')"), ReceiverQueueSize: 1})
			s.publish(eu)
			s.check(consumer.Seek(s.expect(consumer, 0)[0].ID()))
			const members = 40
			s.send(s.producer(pulsar.ProducerOptions{}), slices.Concat(slices.Repeat([]props{{"region": "uk"}}, 5), everyNth(2, members))...)
			s.receive(consumer, 5)
			s.setSelector("sub", inEU)
			reconnect(s)
			s.publish(eu)
			missing := steps(6, 6+members, 2)
			for last := 0; last != s.sent-1; {
				_, numbers := s.receive(consumer, 1)
				last = numbers[0]
				missing = slices.DeleteFunc(missing, func(n int) bool { return n == last })
			}
			s.same(missing, nil)
		})
	}
}

func (m *matrix) runSeeks() {
	m.each("seek to a received id", checkSeekToReceivedID,
		with(inGo, "Exclusive", byDefault), with(inPython, "Exclusive", byIndex), with(inJava30, "Failover", byDefault),
		with(inJava40, "Exclusive", byIndex), with(inJava42, "Exclusive", byDefault), with(inJava40, "Failover", byDeclaredIndex))
	m.each("seek to the producer's id", checkSeekToProducersID,
		with(inGo, "Failover", byIndex), with(inPython, "Exclusive", byDefault), with(inJava30, "Exclusive", byIndex),
		with(inJava40, "Exclusive", byDefault), with(inJava42, "Failover", byDefault))
	m.each("seek to an id built by hand", checkSeekToProducersIDBuiltByHand,
		with(inGo, "Exclusive", byDefault), with(inJava30, "Exclusive", byDefault), with(inJava42, "Failover", byIndex))
	m.each("seek by time", checkSeekByTime, with(inGo, "Exclusive", byIndex), with(inPython, "Failover", byDefault), with(inJava40, "Exclusive", byDefault))
}
