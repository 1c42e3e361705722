package integration

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pulsar-filter/pulsar-filter/client"
)

func TestClientConsumesAndBrowsesSeveralTopics(t *testing.T) {
	for _, kind := range []string{"multi", "regex"} {
		for _, config := range []client.Config{serverSide, {}} {
			s := newScene(t)
			plain, partitioned, other := s.topic+"-a", s.topic+"-b", s.topic+"-ab"
			s.on(partitioned).call(http.MethodPut, "/partitions", 3)
			queue := client.Queue("multi:" + plain + "," + partitioned + ":work")
			if kind == "regex" {
				queue = client.Queue("regex:" + s.topic + "-.:work")
			}
			session := s.session(config)
			for _, topic := range []string{plain, partitioned, other} {
				s.sendRegions(session, client.Queue(topic+":work"), 1, everyNth(2, 4))
				s.sendRegions(session, client.Queue(topic+":work"), 4, everyNth(2, 4))
			}
			s.same(sorted(s.browse(session, queue, client.Selector(inEU))), steps(0, 16, 2))
			europe := s.consume(session, queue, client.Selector(inEU))
			var numbers []int
			for _, message := range s.receiveAll(europe, 8) {
				numbers = append(numbers, s.numberOf(message))
				if want := client.Queue([]string{plain, partitioned}[s.numberOf(message)/8]); message.Destination != want {
					t.Errorf("message %s came from %v, want %v", message.Body, message.Destination, want)
				}
			}
			s.same(sorted(numbers), steps(0, 16, 2))
			s.check(europe.Close())
			s.same(sorted(s.take(s.consume(session, queue), 8)), steps(1, 16, 2))
			s.on(plain).drained("work")
			s.on(partitioned).drainedEverywhere("work")
			_, err := session.NewProducer(s.ctx, queue)
			s.failsWith(err, "are for consumers")
		}
	}
}

func TestClientFindsLaterTopicsAndPartitions(t *testing.T) {
	s := newScene(t)
	session := s.session(client.Config{DiscoveryPeriod: 50 * time.Millisecond})
	grown, later := s.on(s.topic+"-grown"), s.on(s.topic+"-later")
	grown.call(http.MethodPut, "/partitions", 1)
	s.check(cluster.Admin.EnsureSubscription(s.ctx, later.topic+"x", "jms-queue", nil))
	consumer := s.consume(session, client.Queue("regex:"+s.topic+"-(grown|later)"))

	// A topic that appears later brings its own selector.
	s.sendRegions(s.session(client.Config{SubscriptionProperties: selecting(inEU)}), client.Queue(later.topic), 3, []props{us, eu, us})
	s.same(s.take(consumer, 1), []int{1})
	later.drained("jms-queue")

	grown.call(http.MethodPost, "/partitions", 2)
	s.sendRegions(session, client.Topic(grown.topic+"-partition-1"), 1, []props{us})
	s.same(s.take(consumer, 1), []int{3})
}

func TestClientBrowsesTheBacklog(t *testing.T) {
	s := newScene(t)
	session, queue := s.session(serverSide), client.Queue(s.topic)
	s.same(s.browse(session, queue), nil)
	if s.exists(s.topic) {
		t.Error("browsing created the topic")
	}
	s.sendRegions(session, queue, 1, nil)
	s.same(s.browse(session, queue), nil)
	s.sendRegions(session, queue, 1, everyNth(2, 10))
	s.sendText(session, queue, nil, client.TimeToLive(time.Nanosecond))
	s.same(s.browse(session, queue), steps(0, 10, 1))
	s.same(s.browse(session, queue, client.Selector(inEU)), steps(0, 10, 2))
	s.same(s.browse(session, client.Queue(s.topic+":new")), steps(0, 10, 1))
	for message, err := range session.Browse(s.ctx, queue) {
		s.check(err)
		s.failsWith(message.Ack(s.ctx), "only a message from a consumer")
		break
	}

	europe := s.consume(session, queue, client.Selector(inEU))
	s.same(s.take(europe, 5), steps(0, 10, 2))
	s.statsWhen("jms-queue", func(stats subscriptionStats) bool { return stats.Backlog == 5 })
	s.same(s.browse(session, queue), steps(1, 10, 2))
	s.same(sorted(s.take(s.consume(session, queue), 5)), steps(1, 10, 2))
	s.drained("jms-queue")
	s.same(s.browse(session, queue), nil)
}

func TestClientBrowserObeysTheQueuesSelector(t *testing.T) {
	for _, partitions := range []int{0, 4} {
		s := newScene(t)
		if partitions > 0 {
			s.call(http.MethodPut, "/partitions", partitions)
		}
		queue := client.Queue(s.topic + ":mine")
		s.sendRegions(s.session(client.Config{SubscriptionProperties: selecting(inEU)}), queue, 5, everyNth(10, 40))
		s.same(sorted(s.browse(s.session(client.Config{}), queue)), steps(0, 40, 10))
	}
}

func TestClientUnsubscribes(t *testing.T) {
	s := newScene(t)
	s.call(http.MethodPut, "/partitions", 2)
	session, topic, elsewhere := s.session(serverSide), client.Topic(s.topic), s.on(s.topic+"-elsewhere")
	s.check(s.consume(session, client.Topic(elsewhere.topic), client.Durable("d")).Close())
	consumer := s.consume(session, topic, client.Durable("d"))
	s.sendText(session, topic, nil)
	s.failsWith(session.Unsubscribe(s.ctx, topic, "d"), "connected consumers")
	s.check(consumer.Close())
	s.check(session.Unsubscribe(s.ctx, topic, "d"))
	s.failsWith(session.Unsubscribe(s.ctx, topic, "d"), client.ErrNoSubscription)
	elsewhere.drained("test_d")

	consumer = s.consume(session, topic, client.Durable("d"))
	s.sendText(session, topic, nil)
	s.same(s.take(consumer, 1), []int{1})
}

func TestClientSharedSubscriptionEndsWithItsConsumers(t *testing.T) {
	s := newScene(t)
	session, topic := s.session(serverSide), client.Topic(s.topic)
	first, second := s.consume(session, topic, client.Shared("s"), client.Prefetch(1)), s.consume(session, topic, client.Shared("s"), client.Prefetch(1))
	s.sendRegions(session, topic, 1, everyNth(1, 20))
	numbers := append(s.take(first, 5), s.take(second, 5)...)
	if len(slices.Compact(sorted(numbers))) != 10 {
		t.Errorf("the consumers got %v", numbers)
	}
	s.check(errors.Join(first.Close(), second.Close()))
	s.until(func() error {
		if all, err := cluster.Stats(s.ctx, s.topic); err != nil || len(all) > 0 {
			return fmt.Errorf("the topic has %v: %w", all, err)
		}
		return nil
	})
}

func TestClientTemporaryDestinations(t *testing.T) {
	s := newScene(t)
	connection, stranger := s.connection(serverSide), s.session(serverSide)
	session, err := connection.NewSession()
	s.check(err)
	queue, err := connection.NewTemporaryQueue(s.ctx)
	s.check(err)
	topic, err := connection.NewTemporaryTopic(s.ctx)
	s.check(err)

	s.sendText(stranger, queue, nil)
	fromQueue, fromTopic := s.consume(session, queue), s.consume(session, topic)
	s.sendText(stranger, topic, nil)
	s.same(append(s.take(fromQueue, 1), s.take(fromTopic, 1)...), []int{0, 1})
	_, err = stranger.Subscribe(s.ctx, queue)
	s.failsWith(err, "only the connection that made it")

	s.failsWith(connection.DeleteTemporary(s.ctx, queue), "HTTP 412")
	s.check(fromQueue.Close())
	s.check(connection.DeleteTemporary(s.ctx, queue))
	s.failsWith(connection.DeleteTemporary(s.ctx, client.Queue(s.topic)), "not a temporary destination")

	held, err := connection.NewTemporaryQueue(s.ctx)
	s.check(err)
	_, err = stranger.NewProducer(s.ctx, held)
	s.check(errors.Join(err, connection.Close()))
	if all, err := cluster.Stats(s.ctx, held.Name()); s.exists(queue.Name()) || s.exists(topic.Name()) || len(all) > 0 || err != nil {
		t.Errorf("a temporary destination outlived its connection; the one with a producer has %v, %v", all, err)
	}
}

func TestClientRequestAndReply(t *testing.T) {
	s := newScene(t)
	server, queue := s.session(serverSide, client.AutoAck), client.Queue(s.topic)
	requests := s.consume(server, queue)
	requestor, err := s.session(client.Config{SubscriptionProperties: selecting("FALSE")}, client.Transacted).NewRequestor(s.ctx, queue)
	s.check(err)
	var replyTo client.Destination
	serve := func() {
		s.check(requests.Listen(s.ctx, func(ctx context.Context, request *client.Message) error {
			if replyTo = request.ReplyTo; string(request.Body) == "ignored" {
				return nil
			}
			return server.Reply(ctx, request, client.NewText(strings.ToUpper(string(request.Body)), nil))
		}))
	}
	ask := func(text, correlationID string) func() {
		return func() {
			reply, err := requestor.Request(s.ctx, &client.Message{Body: []byte(text), CorrelationID: correlationID})
			if err != nil || string(reply.Body) != strings.ToUpper(text) {
				t.Errorf("%s was answered by %+v, %v", text, reply, err)
			}
		}
	}
	s.concurrently(serve, func() {
		defer requests.Close()
		s.concurrently(ask("a", ""), ask("b", ""), ask("c", "mine"), ask("d", "\xff\x00"))
		hurried, cancel := context.WithTimeout(s.ctx, 50*time.Millisecond)
		defer cancel()
		_, err := requestor.Request(hurried, client.NewText("ignored", nil))
		s.failsWith(err, context.DeadlineExceeded)
		ask("e", "")()
	})
	if s.check(requestor.Close()); s.exists(replyTo.Name()) {
		t.Errorf("%v outlived its requestor", replyTo)
	}
}

func TestClientOnANonPersistentTopic(t *testing.T) {
	s := newScene(t)
	s.topic = "non-" + s.topic
	session, topic := s.session(client.Config{UseServerSideFiltering: true, RedeliveryDelay: time.Millisecond}), client.Topic(s.topic)
	consumer := s.consume(session, topic, client.Selector(inEU))
	s.awaitPermits(1)
	s.sendRegions(session, topic, 2, []props{us, eu, eu, us})
	s.check(s.next(consumer, 1, 1).Ack(s.ctx))
	s.check(s.next(consumer, 2, 1).Nack(s.ctx))
	s.next(consumer, 2, 2)
}

func TestClientTakesALaterPartitionWhateverItsSelector(t *testing.T) {
	s := newScene(t)
	s.call(http.MethodPut, "/partitions", 1)
	session := s.session(client.Config{DiscoveryPeriod: 50 * time.Millisecond})
	consumer := s.consume(session, client.Queue(s.topic), client.SubscriptionSelector(inEU))
	s.setSelector("jms-queue", "region = 'us'")
	s.call(http.MethodPost, "/partitions", 2)
	s.sendRegions(session, client.Topic(s.topic+"-partition-1"), 2, []props{eu, us})
	s.same(s.take(consumer, 1), []int{1})
}
