package integration

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/client"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

func (s *scene) quickToRedeliver() *client.Session {
	config := serverSide
	config.RedeliveryDelay = time.Millisecond
	return s.session(config)
}

// expectAfterNacks has the consumers refuse each body once, and then acknowledge it.
func (s *scene) expectAfterNacks(subscription string, want [][]byte, consumers ...*client.Consumer) {
	s.Helper()
	var mutex sync.Mutex
	var got [][]byte
	refused := map[string]bool{}
	for _, consumer := range consumers {
		go func() {
			_ = consumer.Listen(s.ctx, func(ctx context.Context, m *client.Message) error { // it ends with the test
				mutex.Lock()
				defer mutex.Unlock()
				if !refused[string(m.Body)] {
					refused[string(m.Body)] = true
					return m.Nack(ctx)
				}
				got = append(got, m.Body)
				return m.Ack(ctx)
			})
		}()
	}
	s.drained(subscription)
	mutex.Lock()
	defer mutex.Unlock()
	s.sameBodies(got, want)
	s.same([]int{len(refused)}, []int{len(want)})
}

// Pulsar 4.0.7 assigns a consumer more chunks than it has permits for, if another has more. It
// forgets the consumer at the last chunk, and then has nobody to give those that were left over.
func TestClientGetsChunksThatTheBrokerHasNoConsumerFor(t *testing.T) {
	s := newScene(t)
	join := func(prefetch int) *client.Consumer {
		return s.consume(s.quickToRedeliver(), client.Queue(s.topic), client.Prefetch(prefetch))
	}
	narrow, bodies := join(1), [][]byte{document(100)}
	chunks := entrytest.Chunks("producer-0", bodies[0], 6)
	s.storeEntries(chunks[0])
	for range 5 { // these fill the narrow consumer, so that the other chunks wait and are read together
		bodies = append(bodies, document(100))
		s.storeEntries(entrytest.Frame(bodies[len(bodies)-1]))
	}
	s.storeEntries(chunks[1:]...)
	s.statsWhen("jms-queue", func(stats subscriptionStats) bool { return stats.Unacknowledged > 1 })
	// Each time that the narrow one is given the first chunk again, the wait doubles. Among many that is rare.
	consumers := []*client.Consumer{narrow}
	for range 10 {
		consumers = append(consumers, join(100))
	}
	s.expectAfterNacks("jms-queue", bodies, consumers...)
}

// The broker forgets a uuid's consumer at any last chunk, here that of the earlier message.
func TestClientGetsAMessageWhoseUUIDIsRedeliveredHalfway(t *testing.T) {
	s := newRouteScene(t)
	consumer := s.consume(s.quickToRedeliver(), client.Queue(s.topic))
	earlier, later := document(100), document(100)
	chunks := entrytest.Chunks("job-0", later, 2)
	s.storeEntries(append(entrytest.Chunks("job-0", earlier, 2), chunks[0])...)
	s.statsWhen("jms-queue", func(stats subscriptionStats) bool { return stats.Unacknowledged == 3 })
	s.expectBodies(consumer, [][]byte{earlier}, (*client.Message).Nack)
	s.expectBodies(consumer, [][]byte{earlier}, (*client.Message).Ack)
	s.storeEntries(chunks[1])
	s.expectBodies(consumer, [][]byte{later}, (*client.Message).Ack)
	s.drained("jms-queue")
}

// A producer that keeps its name numbers from 0 at each start, so all these messages have one uuid.
func TestClientKeepsApartTheRunsOfANamedProducer(t *testing.T) {
	for subscription, sharing := range map[string]client.SubscribeOption{"shared": client.SharedDurable("shared"), "grouped": client.ShareBy(client.ByGroup)} {
		t.Run(subscription, func(t *testing.T) {
			s := newRouteScene(t)
			join := func() *client.Consumer {
				return s.consume(s.quickToRedeliver(), client.Topic(s.topic), client.SharedDurable(subscription), sharing, client.Prefetch(2))
			}
			first, second := join(), join()
			var bodies [][]byte
			for n := range 20 {
				producer := s.producer(pulsar.ProducerOptions{Name: "job", DisableBatching: true, EnableChunking: true, ChunkMaxMessageSize: 1000})
				bodies = append(bodies, document(3500))
				_, err := producer.Send(s.ctx, &pulsar.ProducerMessage{Payload: bodies[n], Key: fmt.Sprint(n % 2)})
				s.check(err)
				producer.Close()
			}
			s.expectAfterNacks("test_"+subscription, bodies, first, second)
		})
	}
}
