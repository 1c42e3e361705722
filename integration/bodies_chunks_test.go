package integration

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/client"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

// halves makes so many documents, and the first and second chunk of each. Each has a key of its own.
func halves(count int) (bodies, firsts, seconds [][]byte) {
	for n := range count {
		body := document(100)
		chunks := entrytest.Chunks(fmt.Sprint("producer-", n), body, 2, entrytest.Bytes(6, fmt.Append(nil, "key-", n)), entrytest.Varint(9, 100))
		bodies, firsts, seconds = append(bodies, body), append(firsts, chunks[0]), append(seconds, chunks[1])
	}
	return bodies, firsts, seconds
}

func TestClientJoinsTheChunksOfManyProducers(t *testing.T) {
	s := newRouteScene(t)
	bodies, firsts, seconds := halves(150) // the library keeps 100
	s.producer(pulsar.ProducerOptions{})
	s.storeEntries(slices.Concat(firsts, seconds)...)
	s.within("browser", func(s *scene) { s.expectBrowsing(bodies) })
	s.within("consumer", func(s *scene) { s.expectQueue(s.topic, bodies, client.Prefetch(10)) })
}

func TestClientAcknowledgesChunksThatWereSentTwice(t *testing.T) {
	s := newRouteScene(t)
	body := document(100)
	var entries, bodies [][]byte
	for n, order := range [][]int{{0, 1, 0, 1, 2}, {0, 1, 1, 2}, {0, 1, 2, 1, 2}} {
		chunks := entrytest.Chunks(fmt.Sprint("producer-", n), body, 3, entrytest.Varint(9, 100))
		for _, index := range order {
			entries = append(entries, chunks[index])
		}
		bodies = append(bodies, body)
	}
	consumer := s.consume(s.session(serverSide), client.Topic(s.topic), client.Durable("sub"))
	s.storeEntries(entries...)
	s.expectBodies(consumer, bodies, (*client.Message).Ack)
	s.drained("test_sub")
}

func TestClientGetsAChunkedMessageWhoseKeyMovesHalfway(t *testing.T) {
	skipOnPulsar(t, "3", "there a new Key_Shared consumer waits for all earlier messages, with or without a filter")
	s := newRouteScene(t)
	bodies, firsts, seconds := halves(20)
	arrived := make(chan []byte, len(bodies))
	join := func() {
		consumer := s.consume(s.session(serverSide), client.Topic(s.topic), client.SharedDurable("sub"), client.ShareBy(client.ByGroup))
		go func() {
			_ = consumer.Listen(s.ctx, func(ctx context.Context, m *client.Message) error { // it ends with the test
				arrived <- m.Body
				return m.Ack(ctx)
			})
		}()
	}
	join()
	s.storeEntries(firsts...)
	s.statsWhen("test_sub", func(stats subscriptionStats) bool { return stats.Unacknowledged == len(firsts) })
	join()
	s.storeEntries(seconds...)
	var got [][]byte
	for len(got) < len(bodies) && s.ctx.Err() == nil {
		select {
		case body := <-arrived:
			got = append(got, body)
		case <-s.ctx.Done():
		}
	}
	s.sameBodies(got, bodies)
	s.drained("test_sub")
}

func TestClientRequestorGetsAChunkedReply(t *testing.T) {
	s := newRouteScene(t)
	session, python := s.session(serverSide), s.bodyProducer("Python")
	requests := s.consume(session, client.Queue(s.topic))
	requestor, err := session.NewRequestor(s.ctx, client.Queue(s.topic))
	s.check(err)
	answer := [][]byte{document(python.chunkedBytes)}
	s.concurrently(func() {
		request, err := requests.Receive(s.ctx)
		s.check(err)
		python.send(s.on(request.ReplyTo.Name()), entrytest.None, "chunked", nil, answer)
	}, func() {
		reply, err := requestor.Request(s.ctx, client.NewText("?", nil))
		s.check(err)
		s.sameBodies([][]byte{reply.Body}, answer)
	})
}
