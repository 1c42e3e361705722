package integration

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

// The consumers here are pulsar-client-go's own, which check nothing: what arrives is what the broker sent.

func TestWhereTheSelectorStands(t *testing.T) {
	const large = "total > 100"
	for name, c := range map[string]struct {
		options pulsar.ConsumerOptions
		want    []int
	}{
		"subscription":         {pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU)}, []int{0, 1}},
		"subscription, Shared": {pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU), Type: pulsar.Shared}, []int{0, 1}},
		"consumer":             {pulsar.ConsumerOptions{Properties: selecting(large)}, []int{1, 3}},
		"consumer that drops":  {pulsar.ConsumerOptions{Properties: selecting(large, "jms.selector.reject.action", "drop"), Type: pulsar.Shared}, []int{1, 3}},
		"both":                 {pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU), Properties: selecting(large)}, []int{1}},
		"nowhere":              {pulsar.ConsumerOptions{}, []int{0, 1, 2, 3, 4}},
		"not switched on":      {pulsar.ConsumerOptions{SubscriptionProperties: props{"jms.selector": inEU}}, []int{0, 1, 2, 3, 4}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			consumer := s.subscribe(c.options)
			s.publish(props{"region": "eu", "total": "99.5"}, props{"region": "eu", "total": "250"},
				props{"region": "us", "total": "5"}, props{"region": "us", "total": "1e3"}, props{})
			s.expect(consumer, c.want...)
			s.expectCounts("sub", len(c.want), 5-len(c.want))
		})
	}
}

func TestBatchesUnderEveryCodec(t *testing.T) { checkBatchesUnderEveryCodec(t, 8) }

// checkBatchesUnderEveryCodec ends with a batch of a miss, 7, and a match, 8.
func checkBatchesUnderEveryCodec(t *testing.T, ofTheMixed ...int) {
	for name, codec := range map[string]pulsar.CompressionType{
		"none": pulsar.NoCompression, "lz4": pulsar.LZ4, "zlib": pulsar.ZLib, "zstd": pulsar.ZSTD, "snappy": pulsar.SNAPPY,
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU)})
			producer := s.producer(pulsar.ProducerOptions{CompressionType: codec})
			s.send(producer, eu, eu, eu)
			s.send(producer, us, us, us, us)
			s.send(producer, us, eu) // Go's client copies the first member's properties onto the batch
			s.expect(consumer, append([]int{0, 1, 2}, ofTheMixed...)...)
			s.expectCounts("sub", 5, 4) // the broker counts a batch that is sent as it is stored
		})
	}
}

func TestSelectorChangedWhileRunning(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU)})
	s.publish(eu, us)
	s.expect(consumer, 0)
	s.expectCounts("sub", 1, 1)
	s.setSelector("sub", "region = 'us'")
	s.publish(eu, us)
	s.expect(consumer, 3)
	s.expectCounts("sub", 2, 2)
	s.setProperties("sub", props{})
	s.publish(eu, us)
	s.expect(consumer, 4, 5)
}

func expiringIn(d time.Duration) props {
	return props{"JMSExpiration": strconv.FormatInt(time.Now().Add(d).UnixMilli(), 10)}
}

func TestTTLAndNoLocal(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribe(pulsar.ConsumerOptions{Properties: selecting("", "jms.filter.JMSConnectionID", "mine")})
	deadLetter := expiringIn(-time.Hour)
	deadLetter["REAL_TOPIC"] = "elsewhere"
	s.publish(expiringIn(-time.Second), expiringIn(time.Hour), deadLetter, props{"JMSConnectionID": "mine"}, props{"JMSConnectionID": "theirs"})
	batches := s.producer(pulsar.ProducerOptions{})
	s.send(batches, expiringIn(-time.Second), props{"JMSConnectionID": "mine"})
	s.send(batches, props{"JMSConnectionID": "mine"}, props{"JMSConnectionID": "theirs"})
	s.expect(consumer, 1, 2, 4, 8)
	s.expectCounts("sub", 5, 4)
}

func TestAQueueLeavesMessagesForTheirConsumer(t *testing.T) {
	s := newScene(t)
	europe := s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared, Properties: selecting(inEU)})
	s.publish(us, eu, us)
	s.send(s.producer(pulsar.ProducerOptions{}), eu, us)
	s.expect(europe, 1, 3)
	s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Backlog == 3 && stats.Unacknowledged == 0 })
	s.expectOnce(s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared}), 0, 2, 4)
	if stats := s.drained("sub"); stats.Rejected > 0 || stats.Rescheduled == 0 {
		t.Errorf("the broker counts %+v", stats)
	}
}

// checkAQueueLeavesAMixedBatchWhole is for a broker on which batches cannot be exact.
func checkAQueueLeavesAMixedBatchWhole(t *testing.T) {
	s := newScene(t)
	europe := s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared, Properties: selecting(inEU)})
	s.publish(us, eu, us)
	s.send(s.producer(pulsar.ProducerOptions{}), eu, us)
	s.expect(europe, 1)
	s.awaitLog("cannot go whole to one that does not check")
	_, got := s.receive(s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared}), 4)
	s.same(sorted(got), []int{0, 2, 3, 4})
	if stats := s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Backlog == 3 }); stats.Rejected > 0 || stats.Rescheduled == 0 {
		t.Errorf("the broker counts %+v", stats)
	}
}

func TestDropSparesWhatAnotherConsumerWants(t *testing.T) {
	s := newScene(t)
	dropping := func(source string) pulsar.Consumer {
		return s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared, Properties: selecting(source, "jms.selector.reject.action", "drop")})
	}
	europe, america := dropping(inEU), dropping("region = 'us'")
	s.publish(eu, eu, us, us, props{"region": "mars"}, eu)
	_, got := s.receive(europe, 3)
	s.same(sorted(got), []int{0, 1, 5})
	_, got = s.receive(america, 2)
	s.same(sorted(got), []int{2, 3})
	s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Backlog == 5 && stats.Rejected == 1 })
	s.awaitLog("use reschedule")
}

func TestWhatCannotBeDecidedIsDelivered(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting("n = 1")})
	s.publish(props{"n": "one", "n_jsmtype": "int"}, props{"n": "2"}, props{"n": "1"})
	s.expect(consumer, 0, 2)
	s.expectCounts("sub", 2, 1)
	s.awaitLog(`property "n" is not of its stated type`)
}

func TestAnEntryPastGRPCsDefaultLimit(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU)})
	producer := s.producer(pulsar.ProducerOptions{BatchingMaxSize: 5 << 20})
	for i, properties := range []props{us, eu} {
		_, err := producer.Send(s.ctx, &pulsar.ProducerMessage{Payload: []byte(strings.Repeat(" ", 4500<<10) + strconv.Itoa(i)), Properties: properties})
		s.check(err)
	}
	s.expect(consumer, 1)
	s.expectCounts("sub", 1, 1)
}

func TestAReaderIsFiltered(t *testing.T) {
	s := newScene(t)
	s.publish(everyNth(100, 2001)...)
	reader, err := library.CreateReader(pulsar.ReaderOptions{Topic: s.topic, StartMessageID: pulsar.EarliestMessageID(), Properties: selecting(inEU)})
	s.check(err)
	defer reader.Close()
	for _, want := range steps(0, 2001, 100) {
		if message, err := reader.Next(s.ctx); err != nil || string(message.Payload()) != strconv.Itoa(want) {
			t.Fatalf("got %v, %v; want message %d", message, err, want)
		}
	}
}
