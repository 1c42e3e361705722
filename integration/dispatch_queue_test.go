package integration

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"golang.org/x/sync/errgroup"

	"github.com/pulsar-filter/pulsar-filter/client"
)

const (
	lanes   = 10
	steered = "filterd_hook_steered_entries_total"
)

// inLanes gives message n the lane n % 10.
func inLanes(count int) []props {
	messages := make([]props, count)
	for i := range messages {
		messages[i] = props{"lane": strconv.Itoa(i % lanes)}
	}
	return messages
}

func laneSelector(lane int) string { return fmt.Sprint("lane = ", lane) }

// worker is a plain queue consumer that would dead-letter a message at its first redelivery.
func (s *scene) worker(source string, queueSize int) pulsar.Consumer {
	s.Helper()
	return s.subscribe(pulsar.ConsumerOptions{
		Type: pulsar.Shared, Properties: selecting(source), ReceiverQueueSize: queueSize,
		DLQ: &pulsar.DLQPolicy{MaxDeliveries: 1, DeadLetterTopic: s.topic + "-dead"},
	})
}

// expectOnce receives exactly these messages next, in any order and none as a redelivery, and acknowledges them.
func (s *scene) expectOnce(consumer pulsar.Consumer, want ...int) {
	s.Helper()
	messages, got := s.receive(consumer, len(want))
	s.same(sorted(got), want)
	for i, message := range messages {
		if message.RedeliveryCount() > 0 {
			s.Fatalf("message %d counts as redelivered", got[i])
		}
		s.check(consumer.Ack(message))
	}
}

func TestTenConsumersShareAQueue(t *testing.T) {
	// With small queues, and one consumer read at a time, most entries find their consumer busy.
	for _, queueSize := range []int{1000, 20} {
		t.Run(fmt.Sprint("prefetch ", queueSize), func(t *testing.T) {
			s := newScene(t)
			const total = 10_000
			var workers []pulsar.Consumer
			for lane := range lanes {
				workers = append(workers, s.worker(laneSelector(lane), queueSize))
			}
			s.publish(inLanes(total)...)
			for lane, worker := range workers {
				s.expectOnce(worker, steps(lane, total, lanes)...)
			}
			if stats := s.drained("sub"); stats.Sent != total || stats.Rejected > 0 {
				t.Errorf("the broker counts %+v", stats)
			}
		})
	}
}

func TestTenConsumersShareAQueueOfMixedBatches(t *testing.T) {
	s := newScene(t)
	const total, batchSize = 10_000, 100
	// So long that only the broker can move a batch on.
	session := s.session(client.Config{UseServerSideFiltering: true, RedeliveryDelay: time.Hour})
	var consumers []*client.Consumer
	for lane := range lanes {
		consumers = append(consumers, s.consume(session, client.Queue(s.topic+":sub"), client.Selector(laneSelector(lane))))
	}
	s.send(s.producer(pulsar.ProducerOptions{BatchingMaxMessages: batchSize}), inLanes(total)...)

	type arrival struct {
		lane    int
		message *client.Message
	}
	arrivals := make(chan arrival, 2*total)
	for lane, consumer := range consumers {
		go func() {
			for message, err := range consumer.Messages(s.ctx) {
				if err == nil && message.Ack(s.ctx) == nil {
					arrivals <- arrival{lane, message}
				}
			}
		}()
	}
	var got []int
	for len(got) < total {
		select {
		case a := <-arrivals:
			number, err := strconv.Atoi(string(a.message.Body))
			if err != nil || number%lanes != a.lane || a.message.DeliveryCount > 1 {
				t.Fatalf("lane %d got %+v", a.lane, a.message)
			}
			got = append(got, number)
		case <-s.ctx.Done():
			t.Fatalf("%d of %d messages arrived", len(got), total)
		}
	}
	s.same(sorted(got), steps(0, total, 1))
	s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Backlog == 0 && stats.Unacknowledged == 0 })
	if len(arrivals) > 0 {
		t.Errorf("%d messages came twice", len(arrivals))
	}
}

func TestTenPlainConsumersShareAQueueOfMixedBatches(t *testing.T) {
	s := newScene(t)
	const total, batchSize = 10_000, 100
	var taking errgroup.Group // a batch visits each in turn, so all must receive at once
	for lane := range lanes {
		worker := s.worker(laneSelector(lane), 0)
		taking.Go(func() error { return takeOwn(s.ctx, worker, total/lanes, func(n int) bool { return n%lanes == lane }) })
	}
	s.send(s.producer(pulsar.ProducerOptions{BatchingMaxMessages: batchSize}), inLanes(total)...)
	s.check(taking.Wait())
	s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Backlog == 0 && stats.Unacknowledged == 0 })
}

func TestPlainConsumersShareAQueueOfBatchesThatAreNotMixed(t *testing.T) {
	s := newScene(t)
	const batches, batchSize = 100, 100
	var workers []pulsar.Consumer
	for lane := range lanes {
		workers = append(workers, s.worker(laneSelector(lane), 0))
	}
	var messages []props
	want := make([][]int, lanes)
	for n := range batches * batchSize {
		lane := n / batchSize % lanes
		messages, want[lane] = append(messages, props{"lane": strconv.Itoa(lane)}), append(want[lane], n)
	}
	s.send(s.producer(pulsar.ProducerOptions{BatchingMaxMessages: batchSize}), messages...)
	for lane, worker := range workers {
		s.expectOnce(worker, want[lane]...)
	}
	s.drained("sub")
}

func TestUnwantedMessagesWaitAtNoCostForTheirConsumer(t *testing.T) {
	s := newScene(t)
	const total = 5000
	europe := s.worker(inEU, 0)
	s.publish(everyNth(100, total)...)
	s.expectOnce(europe, steps(0, total, 100)...)
	for range 20 { // time for the broker's own timer, which is 20 ms here, to replay them many times
		s.publish(eu)
		s.expectOnce(europe, s.sent-1)
	}
	const unwanted = total - total/100
	if stats := s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Backlog == unwanted }); stats.Rescheduled/unwanted != 1 {
		t.Errorf("%d unwanted messages were offered %d times", unwanted, stats.Rescheduled)
	}
	var want []int
	for n := range total {
		if n%100 != 0 {
			want = append(want, n)
		}
	}
	s.expectOnce(s.worker("region = 'us'", 0), want...)
	s.drained("sub")
}

func TestParkedMessagesComeOnceAfterAnyChange(t *testing.T) {
	for name, change := range map[string]func(s *scene, europe pulsar.Consumer){
		"a consumer joins":       func(*scene, pulsar.Consumer) {},
		"all consumers replaced": func(_ *scene, europe pulsar.Consumer) { europe.Close() },
		"unload":                 func(s *scene, _ pulsar.Consumer) { s.unload() },
	} {
		for taker, metadata := range map[string]props{"selector": selecting("region = 'us'"), "no selector": nil} {
			t.Run(name+", "+taker, func(t *testing.T) {
				s := newScene(t)
				const total = 1500
				europe := s.worker(inEU, 0)
				s.publish(append(everyNth(total, total), eu)...)
				s.expectOnce(europe, 0, total)
				s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Backlog == total-1 })
				change(s, europe)
				america := s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared, Properties: metadata})
				s.expectOnce(america, steps(1, total, 1)...)
				s.drained("sub")
				s.publish(us) // a repeat would come before it
				s.expectOnce(america, total+1)
			})
		}
	}
}

func TestParkedMessagesLeaveWhenTheyExpireOrTheSelectorNarrows(t *testing.T) {
	s := newScene(t)
	europe := s.worker(inEU, 0)
	s.publish(us, expiringIn(time.Second), eu)
	s.expectOnce(europe, 2)
	s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Backlog == 1 })
	s.setSelector("sub", inEU)
	s.drained("sub")
}

func TestASeekOffersParkedMessagesOnce(t *testing.T) {
	s := newScene(t)
	europe := s.worker(inEU, 0)
	s.publish(us, eu, us, eu)
	s.expectOnce(europe, 1, 3)
	s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Backlog == 2 })
	s.call(http.MethodPost, "/subscription/sub/resetcursor/0", nil)
	s.expectOnce(europe, 1, 3)
	s.expectOnce(s.worker("region = 'us'", 0), 0, 2)
	s.drained("sub")
}

func TestARealNackStillCountsOnASteeredQueue(t *testing.T) {
	s := newScene(t)
	s.worker(inEU, 0)
	america := s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared, Properties: selecting("region = 'us'"), NackRedeliveryDelay: time.Millisecond})
	s.publish(us)
	for want := range uint32(4) {
		messages, _ := s.receive(america, 1)
		if got := messages[0].RedeliveryCount(); got != want {
			t.Fatalf("after %d negative acknowledgements the count is %d", want, got)
		}
		america.Nack(messages[0])
	}
}

func TestABatchOnAQueueCountsOnlyItsConsumersOwnNacks(t *testing.T) {
	s := newScene(t)
	europe := s.worker(inEU, 0)
	s.send(s.producer(pulsar.ProducerOptions{}), everyNth(2, 10)...)
	s.expectOnce(europe, steps(0, 10, 2)...)
	america := s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared, Properties: selecting("region = 'us'"), NackRedeliveryDelay: time.Millisecond})
	for want := range uint32(4) {
		messages, _ := s.receive(america, 5)
		if got := messages[0].RedeliveryCount(); got != want {
			t.Fatalf("after %d negative acknowledgements the count is %d", want, got)
		}
		america.Nack(messages[0])
	}
}

func TestChunkedAndDelayedMessagesFindTheirConsumer(t *testing.T) {
	s := newScene(t)
	const total = 60
	var workers []pulsar.Consumer
	for lane := range lanes {
		workers = append(workers, s.worker(laneSelector(lane), 0))
	}
	s.sendChunked(700, inLanes(total/2)...)
	producer := s.producer(pulsar.ProducerOptions{DisableBatching: true})
	for _, properties := range inLanes(total / 2) {
		_, err := producer.Send(s.ctx, &pulsar.ProducerMessage{Payload: []byte(strconv.Itoa(s.sent)), Properties: properties, DeliverAfter: 1500 * time.Millisecond})
		s.check(err)
		s.sent++
	}
	for lane, worker := range workers {
		s.expectOnce(worker, steps(lane, total, lanes)...)
	}
	s.drained("sub")
}

func TestAConsumerWithABadSelectorStopsOnlyItself(t *testing.T) {
	s := newScene(t)
	broken, europe := s.worker("region == 'us'", 0), s.worker(inEU, 0)
	s.publish(everyNth(2, 200)...)
	s.expectOnce(europe, steps(0, 200, 2)...)
	s.awaitLog("a consumer gets nothing, and the others go on: a consumer's selector:1:8")
	broken.Close()
	s.expectOnce(s.worker("region = 'us'", 0), steps(1, 200, 2)...)
	s.drained("sub")
}

func TestSkippedMessagesLeaveTheParking(t *testing.T) {
	s := newScene(t)
	europe := s.worker(inEU, 0)
	s.publish(us, us, eu)
	s.expectOnce(europe, 2)
	parkedBytes := func(wanted bool) func() error {
		return func() error {
			if bytes := s.counter("filterd_hook_memory_bytes", "steering"); bytes > 0 != wanted {
				return fmt.Errorf("steering holds %d bytes", bytes)
			}
			return nil
		}
	}
	s.until(parkedBytes(true))
	s.call(http.MethodPost, "/subscription/sub/skip_all", nil)
	s.until(parkedBytes(false))
}

func TestAConsumerMayLeaveInTheMiddleOfAnothersChunks(t *testing.T) {
	s := newScene(t)
	unthrottle := s.throttle(10)
	s.sendChunked(30_000, us)
	s.publish(eu)
	europe := s.worker(inEU, 0)
	s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Rescheduled > 0 })
	america, successor := s.worker("region = 'us'", 0), s.worker(inEU, 0)
	europe.Close()
	unthrottle()
	s.expectOnce(america, 0)
	s.expectOnce(successor, 1)
	s.drained("sub")
}

// checkAMixedBatchWaits is for a broker whose cursors keep no acknowledgement by batch index, where it would come for ever.
func checkAMixedBatchWaits(t *testing.T) {
	s := newScene(t)
	europe := s.consume(s.session(serverSide), client.Queue(s.topic+":sub"), client.Selector(inEU))
	s.send(s.producer(pulsar.ProducerOptions{}), eu, us)
	s.publish(eu)
	s.same(s.take(europe, 1), []int{2})
	s.awaitLog("waits for one that wants it all, since the broker has acknowledgmentAtBatchIndexLevelEnabled=false")
	s.expectOnce(s.worker("region <> ''", 0), 0, 1)
	s.drained("sub")
}

// checkAbortedSendsLeaveTheBacklog is for a broker that has transactions.
func checkAbortedSendsLeaveTheBacklog(t *testing.T) {
	s := newScene(t)
	const onMars = "region = 'mars'"
	consumers := map[string]pulsar.Consumer{}
	for name, kind := range subscriptionTypes {
		own := selecting(onMars, "jms.selector.reject.action", "reschedule")
		consumers[name] = s.subscribe(pulsar.ConsumerOptions{SubscriptionName: name, Type: kind, Properties: own})
	}
	s.javaClient("broker.classpath", cluster.ServiceURL, "-Dtransactions=true").ask(s, "send", s.topic, "abort", 0, 10)
	s.publish(props{"region": "mars"})
	s.expectOfEach(consumers, 0)
}
