package integration

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

// readAll is the usual loop of a Go Reader.
func (s *scene) readAll(options pulsar.ReaderOptions) func() []int {
	return s.loopOf(s.readerWith(options))
}

func (s *scene) readerWith(options pulsar.ReaderOptions) pulsar.Reader {
	options.Topic = s.topic
	reader, err := library.CreateReader(options)
	s.check(err)
	s.Cleanup(reader.Close)
	return reader
}

func (s *scene) loopOf(reader pulsar.Reader) func() []int {
	return func() (numbers []int) {
		for reader.HasNext() {
			message, err := reader.Next(s.ctx)
			s.check(err)
			number, err := strconv.Atoi(strings.TrimSpace(string(message.Payload())))
			s.check(err)
			numbers = append(numbers, number)
		}
		return numbers
	}
}

func TestAReadersLoopEndsAfterTheLastMatch(t *testing.T) {
	root := newScene(t).declaring()
	root.apply(0, `{topic: NS/*, subscription: billing*, selector: "region = 'eu'"}`)
	type opener func(*scene) (readAll func() []int, seek func(time.Time))
	inProgram := func(p *program) opener {
		return func(s *scene) (func() []int, func(time.Time)) {
			reader := s.open(p, consumerOptions{subscription: "billing", kind: "NamedReader"}).library.(programConsumer)
			return func() []int { return p.ask(s, "read-all", reader.number) }, func(to time.Time) { p.ask(s, string(seekToTime), reader.number, to.UnixMilli()) }
		}
	}
	for name, open := range map[string]opener{
		"Go": func(s *scene) (func() []int, func(time.Time)) {
			reader := s.readerWith(pulsar.ReaderOptions{StartMessageID: pulsar.EarliestMessageID(), Properties: selecting(inEU), ReceiverQueueSize: 2})
			return s.loopOf(reader), func(to time.Time) { s.check(reader.SeekByTime(to)) }
		},
		"Java":   inProgram(root.javaClient("broker.classpath", cluster.ServiceURL)),
		"Python": inProgram(root.pythonProgram("plain_consumer.py")),
	} {
		t.Run(name, func(t *testing.T) {
			s := root.in(t).sibling(name)
			s.publish(us, us)
			readAll, _ := open(s)
			batches := s.producer(pulsar.ProducerOptions{BatchingMaxMessages: 10})
			s.same(readAll(), nil)
			s.publish(everyNth(2, 10)...)
			s.publish(slices.Repeat([]props{us}, 1500)...) // over three ledgers
			s.same(readAll(), steps(2, 12, 2))
			from := s.sent
			s.send(batches, everyNth(4, 20)...)
			s.send(batches, us, us)
			s.same(readAll(), steps(from, from+20, 4))
			s.sendChunked(350, eu, us)
			s.same(readAll(), []int{s.sent - 2})
			s.publish(us)
			s.same(readAll(), nil)
		})
		t.Run(name+" after a seek by time", func(t *testing.T) {
			s, start := root.in(t).sibling(name+"-sought"), time.Now().Add(-time.Hour)
			s.createSubscription("keep", nil)
			s.publish(slices.Repeat([]props{us}, 1500)...)
			readAll, seek := open(s)
			seek(start)
			s.same(readAll(), nil)
			s.send(s.producer(pulsar.ProducerOptions{BatchingMaxMessages: 10}), everyNth(4, 20)...)
			s.publish(us)
			s.same(readAll(), steps(1500, 1520, 4))
		})
	}
}

func TestAReaderThatIncludesTheLatestMessageStartsAtTheLastMatch(t *testing.T) {
	s := newScene(t)
	s.publish(eu, eu, us, us)
	s.same(s.readAll(pulsar.ReaderOptions{StartMessageID: pulsar.LatestMessageID(), StartMessageIDInclusive: true, Properties: selecting(inEU)})(), []int{1})
	s.same(s.readAll(pulsar.ReaderOptions{StartMessageID: pulsar.LatestMessageID(), Properties: selecting(inEU)})(), nil)
}

// A non-durable consumer that has sought names a start id, as a Reader does.
func TestExactBatchesComeAgainToANonDurableConsumerNamedLikeAReader(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribe(pulsar.ConsumerOptions{
		SubscriptionName: "log-reader-1", SubscriptionMode: pulsar.NonDurable, Properties: selecting(inEU), NackRedeliveryDelay: 10 * time.Millisecond,
	})
	s.check(consumer.Seek(pulsar.NewMessageID(-1, -1, -1, 0)))
	want := s.sendBatches(1)
	for range 2 {
		messages, got := s.receive(consumer, len(want))
		s.same(got, want)
		consumer.Nack(messages[0])
	}
}
