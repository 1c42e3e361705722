package integration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"reflect"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/client"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

func (s *scene) connection(config client.Config) *client.Connection {
	s.Helper()
	config.ServiceURL, config.AdminURL, config.ClientID = cluster.ServiceURL, cmp.Or(config.AdminURL, cluster.Admin.URL), "test"
	config.RedeliveryDelay, config.Logger = cmp.Or(config.RedeliveryDelay, 300*time.Millisecond), cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	connection, err := client.Connect(config)
	s.check(err)
	s.Cleanup(func() { s.check(connection.Close()) })
	return connection
}

func (s *scene) session(config client.Config, options ...client.SessionOption) *client.Session {
	s.Helper()
	session, err := s.connection(config).NewSession(options...)
	s.check(err)
	return session
}

var serverSide = client.Config{UseServerSideFiltering: true}

func (s *scene) consume(session *client.Session, destination client.Destination, options ...client.SubscribeOption) *client.Consumer {
	s.Helper()
	consumer, err := session.Subscribe(s.ctx, destination, options...)
	s.check(err)
	return consumer
}

// take receives and acknowledges numbered messages.
func (s *scene) take(consumer *client.Consumer, count int) (numbers []int) {
	s.Helper()
	for message, err := range consumer.Messages(s.ctx) {
		if err != nil {
			s.Fatalf("after %v: %v", numbers, err)
		}
		number, err := strconv.Atoi(string(message.Body))
		s.check(errors.Join(err, message.Ack(s.ctx)))
		if numbers = append(numbers, number); len(numbers) == count {
			break
		}
	}
	return numbers
}

func (s *scene) sendText(session *client.Session, destination client.Destination, properties map[string]any, options ...client.SendOption) {
	s.Helper()
	producer, err := session.NewProducer(s.ctx, destination)
	s.check(err)
	s.check(producer.Send(s.ctx, client.NewText(strconv.Itoa(s.sent), properties), options...))
	s.sent++
	s.check(producer.Close())
}

func TestClientGetsExactlyTheMatches(t *testing.T) {
	for name, c := range map[string]struct {
		config   client.Config
		queue    bool
		options  []client.SubscribeOption
		rejected int
	}{
		"topic, consumer":           {serverSide, false, []client.SubscribeOption{client.Selector(inEU)}, 3},
		"topic, client side":        {client.Config{}, false, []client.SubscribeOption{client.Selector(inEU)}, 0},
		"topic, subscription":       {client.Config{}, false, []client.SubscribeOption{client.SubscriptionSelector(inEU)}, 3},
		"topic, both":               {serverSide, false, []client.SubscribeOption{client.SubscriptionSelector("region LIKE 'e%'"), client.Selector("region LIKE '%u'")}, 3},
		"queue, subscription":       {serverSide, true, []client.SubscribeOption{client.SubscriptionSelector(inEU)}, 3},
		"queue, subscription, both": {serverSide, true, []client.SubscribeOption{client.SubscriptionSelector(inEU), client.Selector("region <> 'mars'")}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			destination, options, subscription := client.Topic(s.topic), append(slices.Clone(c.options), client.Durable("d")), "test_d"
			if c.queue {
				destination, options, subscription = client.Queue(s.topic), c.options, "jms-queue"
			}
			consumer := s.consume(s.session(c.config), destination, options...)
			batches := s.producer(pulsar.ProducerOptions{CompressionType: pulsar.ZSTD})
			s.send(batches, eu, eu)
			s.send(batches, props{"region": "ru"}, props{"region": "es"})
			s.send(batches, us, eu, us)
			s.publish(us, eu)
			s.same(s.take(consumer, 4), []int{0, 1, 5, 8})
			s.expectCounts(subscription, 9-c.rejected, c.rejected)
		})
	}
}

func TestClientQueueSharesMixedBatches(t *testing.T) {
	for name, config := range map[string]client.Config{"server side": serverSide, "client side": {}} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			queue := client.Queue(s.topic + ":work")
			s.sendText(s.session(config), queue, map[string]any{"region": "us"}) // waits for its consumer
			europe := s.consume(s.session(config), queue, client.Selector(inEU))
			s.send(s.producer(pulsar.ProducerOptions{}), eu, us, eu, us)
			s.same(s.take(europe, 2), []int{1, 3})
			america := s.consume(s.session(config), queue, client.Selector("region = 'us'"))
			s.same(sorted(s.take(america, 3)), []int{0, 2, 4})
			s.drained("work")
			s.publish(eu) // a repeat of an earlier message would come before it
			s.same(s.take(europe, 1), []int{5})
		})
	}
}

// The broker stops sending to a consumer at this many unacknowledged messages, so it must count none too many.
func TestClientIsNotBlockedByBatchesThatCameInPart(t *testing.T) {
	s := newScene(t)
	earlier := s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "jms-queue", Type: pulsar.Shared, EnableBatchIndexAcknowledgment: true, AckWithResponse: true})
	s.send(s.producer(pulsar.ProducerOptions{BatchingMaxMessages: 10}), everyNth(2, 1000)...)
	messages, numbers := s.receive(earlier, 1000)
	for i, message := range messages {
		if numbers[i]%2 == 0 {
			s.check(earlier.Ack(message))
		}
	}
	earlier.Close()

	const limit = "/namespaces/public/default/maxUnackedMessagesPerConsumer"
	s.check(cluster.Admin.Call(s.ctx, http.MethodPost, limit, 200, nil))
	defer func() { s.check(cluster.Admin.Call(context.WithoutCancel(s.ctx), http.MethodDelete, limit, nil, nil)) }()
	s.same(sorted(s.take(s.consume(s.session(serverSide), client.Queue(s.topic)), 500)), steps(1, 1000, 2))
	s.statsWhen("jms-queue", func(stats subscriptionStats) bool { return stats.Backlog == 0 && stats.Unacknowledged == 0 })
}

func TestClientKeepsADurableSubscriptionThroughAnUnload(t *testing.T) {
	s := newScene(t)
	consumer := s.consume(s.session(serverSide), client.Topic(s.topic), client.Durable("d"), client.SubscriptionSelector(inEU))
	s.send(s.producer(pulsar.ProducerOptions{BatchingMaxMessages: 5}), everyNth(10, 10_000)...)
	seen := map[int]bool{}
	for len(seen) < 1000 {
		number := s.take(consumer, 1)[0]
		if number%10 != 0 {
			t.Fatalf("got %d", number)
		}
		if !seen[number] && number == 1000 {
			s.unload()
		}
		seen[number] = true
	}
}

func TestClientSharedSubscription(t *testing.T) {
	s := newScene(t)
	options := []client.SubscribeOption{client.SharedDurable("a b+c/d"), client.Selector(inEU)}
	if _, err := s.session(client.Config{}).Subscribe(s.ctx, client.Topic(s.topic), options...); err == nil || !strings.Contains(err.Error(), "EnableClientSideEmulation") {
		t.Errorf("with neither option, Subscribe gave %v", err)
	}
	emulating := s.consume(s.session(client.Config{EnableClientSideEmulation: true}), client.Topic(s.topic), options...)
	s.send(s.producer(pulsar.ProducerOptions{}), us, eu)
	s.same(s.take(emulating, 1), []int{1})
	s.check(emulating.Close())
	// The miss was handed back. With the broker's help it is dropped, since no consumer wants it.
	s.consume(s.session(serverSide), client.Topic(s.topic), options...)
	s.drained("test_a b+c/d")
}

func TestClientOnAPartitionedTopic(t *testing.T) {
	s := newScene(t)
	s.call(http.MethodPut, "/partitions", 3)
	consumer := s.consume(s.session(serverSide), client.Topic(s.topic), client.Durable("d"), client.SubscriptionSelector(inEU))
	whole := s.topic
	for partition := range 3 {
		s.topic = fmt.Sprintf("%s-partition-%d", whole, partition)
		if partition == 2 {
			s.setSelector("test_d", "region = 'us'") // each partition has its own copy
		}
		batches := s.producer(pulsar.ProducerOptions{CompressionType: pulsar.LZ4})
		s.send(batches, us, eu)
		s.send(batches, props{}, props{}, props{})
	}
	s.same(sorted(s.take(consumer, 3)), []int{1, 6, 10})
	for partition := range 3 {
		s.topic = fmt.Sprintf("%s-partition-%d", whole, partition)
		s.expectCounts("test_d", 2, 3)
	}
}

func TestClientFollowsAChangedSelector(t *testing.T) {
	s := newScene(t)
	session := s.session(client.Config{UseServerSideFiltering: true, SelectorRefresh: time.Hour})
	consumer := s.consume(session, client.Topic(s.topic), client.Durable("d"), client.SubscriptionSelector(inEU))
	batches := s.producer(pulsar.ProducerOptions{})
	s.send(batches, us, eu)
	s.same(s.take(consumer, 1), []int{1})
	s.setSelector("test_d", "region = 'us'")
	s.send(batches, us, eu, us) // the old copy would acknowledge the first
	s.same(s.take(consumer, 2), []int{2, 4})
	s.drained("test_d")
	s.check(consumer.Close())

	if _, err := session.Subscribe(s.ctx, client.Topic(s.topic), client.Durable("d"), client.SubscriptionSelector(inEU)); err == nil ||
		!strings.Contains(err.Error(), "region = 'us'") {
		t.Errorf("subscribing with another selector gave %v", err)
	}
	s.send(batches, eu, us)
	s.same(s.take(s.consume(session, client.Topic(s.topic), client.Durable("d")), 1), []int{6})
}

func TestClientTTLAndNoLocal(t *testing.T) {
	for name, config := range map[string]client.Config{"server side": serverSide, "client side": {}} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			mine, theirs, topic := s.session(config), s.session(config), client.Topic(s.topic)
			s.check(s.consume(mine, topic, client.Durable("d"), client.NoLocal()).Close())
			s.sendText(mine, topic, nil)
			s.sendText(theirs, topic, nil, client.TimeToLive(time.Nanosecond))
			s.sendText(theirs, topic, nil, client.TimeToLive(time.Hour))
			s.same(s.take(s.consume(mine, topic, client.Durable("d"), client.NoLocal()), 1), []int{2})
			if config.UseServerSideFiltering {
				s.expectCounts("test_d", 1, 2)
			} else {
				s.expectCounts("test_d", 3, 0)
			}
		})
	}
}

func (s *scene) awaitExpiry(message props) {
	s.Helper()
	s.until(func() error {
		if strconv.FormatInt(time.Now().UnixMilli(), 10) < message["JMSExpiration"] {
			return errors.New("not expired yet")
		}
		return nil
	})
}

func TestClientDropsWhatExpiresWhilePrefetched(t *testing.T) {
	s := newScene(t)
	consumer := s.consume(s.session(serverSide), client.Queue(s.topic))
	soon := expiringIn(time.Second)
	s.publish(soon, eu)
	s.awaitExpiry(soon)
	s.same(s.take(consumer, 1), []int{1})
	s.drained("jms-queue")
}

func TestClientWithTheDaemonAway(t *testing.T) {
	s := newScene(t)
	s.interruptDaemon(syscall.SIGKILL)
	consumer := s.consume(s.session(serverSide), client.Topic(s.topic), client.Durable("d"), client.SubscriptionSelector(inEU))
	s.publish(us, eu, us)
	s.same(s.take(consumer, 1), []int{1})
	s.expectCounts("test_d", 3, 0)
}

func TestClientCarriesHeadersAndTypes(t *testing.T) {
	for _, batchSize := range []int{1, 100} {
		s := newScene(t)
		session := s.session(serverSide)
		consumer := s.consume(session, client.Topic(s.topic), client.Selector(
			"b AND i8 = -8 AND i16 = 16 AND i32 / 5 = 6 AND i64 = 9007199254740993 AND f = 0.1f AND d > 1e308 AND s = '7' AND NOT s = 7"+
				" AND JMSPriority = 9 AND JMSCorrelationID = 'order123' AND JMSType = 'invoice' AND JMSXGroupID = 'g' AND JMSTimestamp > 0"+
				" AND JMSExpiration > JMSTimestamp AND JMSReplyTo = 'queue://persistent://public/default/answers:mine'"+
				" AND JMSMessageID LIKE 'ID:%:-1' AND JMSDestination LIKE 'topic://%'"))
		producer, err := session.NewProducer(s.ctx, client.Topic(s.topic), client.Batching(batchSize, time.Millisecond), client.Compression(client.Snappy))
		s.check(err)
		sent := &client.Message{
			Body: []byte{0, 1}, BodyType: client.BytesBody, CorrelationID: "order123", Type: "invoice", GroupID: "g",
			ReplyTo: client.Queue("persistent://public/default/answers:mine"),
			Properties: map[string]any{
				"b": true, "i8": int8(-8), "i16": int16(16), "i32": int32(32), "i64": int64(9007199254740993), "f": float32(0.1), "d": math.Inf(1), "s": "7",
			},
		}
		s.check(producer.Send(s.ctx, sent))
		s.check(producer.Send(s.ctx, sent, client.Priority(9), client.TimeToLive(time.Hour)))
		got, err := consumer.Receive(s.ctx)
		s.check(err)
		if got.Priority != 9 || got.Expiration.Sub(got.Timestamp) != time.Hour || got.DeliveryCount != 1 || !strings.HasPrefix(got.ID, "ID:") ||
			!reflect.DeepEqual([]any{got.Body, got.BodyType, got.Properties, got.CorrelationID, got.Type, got.GroupID, got.ReplyTo},
				[]any{sent.Body, sent.BodyType, sent.Properties, sent.CorrelationID, sent.Type, sent.GroupID, sent.ReplyTo}) {
			t.Errorf("got %+v\nsent %+v", got, sent)
		}
	}
}

func TestClientCarriesAnEmptyBody(t *testing.T) {
	for _, batchSize := range []int{1, 100} {
		for _, codec := range []client.Codec{client.Uncompressed, client.LZ4, client.Zlib, client.Zstd, client.Snappy} {
			s := newScene(t)
			session := s.session(serverSide)
			consumer := s.consume(session, client.Topic(s.topic))
			producer, err := session.NewProducer(s.ctx, client.Topic(s.topic), client.Batching(batchSize, time.Millisecond), client.Compression(codec))
			s.check(err)
			s.check(producer.Send(s.ctx, &client.Message{Type: "empty"}))
			s.check(producer.Send(s.ctx, &client.Message{Type: "full", Body: []byte("x")}))
			if got, err := consumer.Receive(s.ctx); err != nil || got.Type != "empty" || len(got.Body) > 0 {
				t.Errorf("batch size %d, codec %d: got %+v, %v", batchSize, codec, got, err)
			}
		}
	}
}

func TestClientSettlingAndClosing(t *testing.T) {
	s := newScene(t)
	session := s.session(serverSide)
	_, err := session.Subscribe(s.ctx, client.Queue(s.topic), client.Selector("a == 1"))
	if _, ok := errors.AsType[*selector.Error](err); !ok {
		t.Errorf("a bad selector gave %v", err)
	}
	consumer := s.consume(session, client.Queue(s.topic))
	s.publish(eu)
	first, err := consumer.Receive(s.ctx)
	s.check(errors.Join(err, first.Nack(s.ctx)))
	if err := first.Ack(s.ctx); !errors.Is(err, client.ErrSettled) {
		t.Errorf("settling twice gave %v", err)
	}
	second, err := consumer.Receive(s.ctx)
	if err != nil || second.ID != first.ID || second.DeliveryCount != 2 {
		t.Fatalf("after a Nack came %+v, %v", second, err)
	}
	ended, cancel := context.WithCancel(s.ctx)
	cancel()
	if _, err := consumer.Receive(ended); !errors.Is(err, context.Canceled) {
		t.Errorf("an ended context gave %v", err)
	}
	s.check(session.Close())
	if _, err := consumer.Receive(s.ctx); !errors.Is(err, client.ErrClosed) || !errors.Is(second.Ack(s.ctx), client.ErrClosed) {
		t.Errorf("after Close, Receive gave %v", err)
	}
	s.same(s.take(s.consume(s.session(serverSide), client.Queue(s.topic)), 1), []int{0})
}

func TestClientLeavesNoGoroutineOfItsOwn(t *testing.T) {
	s := newScene(t)
	t.Run("use", func(t *testing.T) { // its end closes the connection
		inner := *s
		inner.T = t
		session := inner.session(serverSide)
		consumer := inner.consume(session, client.Queue(s.topic), client.Selector(inEU))
		for range 200 { // more than the consumer takes in, so that it is left waiting
			inner.sendText(session, client.Queue(s.topic), map[string]any{"region": "eu"})
		}
		inner.take(consumer, 1)
	})
	s.until(func() error {
		var stacks strings.Builder
		s.check(pprof.Lookup("goroutine").WriteTo(&stacks, 1))
		if strings.Contains(stacks.String(), "pulsar-filter/client.") {
			return errors.New(stacks.String())
		}
		return nil
	})
}
