package integration

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/client"
)

// checkAtomicCommits needs a broker with transactions.
func checkAtomicCommits(t *testing.T) {
	t.Run("rollback", TestClientRollbackIsNeverSeenAndCommitIs)
	t.Run("sticky", TestClientStickyTransactions)
	t.Run("a failure", checkAFailedCommitStoresNothing)
	t.Run("crashes", checkCommitsSurviveCrashesWhole)
	t.Run("unloads", checkCommitsSurviveUnloadsWhole)
	t.Run("every kind of message", checkACommitTakesEveryKindOfMessage)
}

func checkAFailedCommitStoresNothing(t *testing.T) {
	s := newScene(t)
	out := s.on(s.topic + "-out")
	java := out.open(out.javaClient("broker.classpath", cluster.ServiceURL), consumerOptions{})
	session, queue := s.session(serverSide, client.Transacted), client.Queue(s.topic)
	s.sendText(s.session(serverSide), queue, nil)
	consumer := s.consume(session, queue)
	producer, err := session.NewProducer(s.ctx, client.Topic(out.topic), client.Batching(1, 0))
	s.check(err)
	if !session.IsAtomic() || s.session(client.Config{EmulateTransactions: true}, client.Transacted).IsAtomic() {
		t.Fatal("only the first session should be atomic")
	}
	s.next(consumer, 0, 1)
	s.check(errors.Join(producer.Send(s.ctx, client.NewText("-1", nil)), producer.Send(s.ctx, &client.Message{Body: make([]byte, 6<<20)})))
	s.failsWith(session.Commit(s.ctx), client.ErrCommitFailed)
	s.next(consumer, 0, 2)
	s.check(errors.Join(producer.Send(s.ctx, client.NewText("7", nil)), session.Commit(s.ctx)))
	java.expect(7)
	s.drained("jms-queue")
}

func checkCommitsSurviveCrashesWhole(t *testing.T) {
	s := newScene(t)
	const count, crashes = 400, 12
	out := s.on(s.topic + "-out")
	out.call(http.MethodPut, "/partitions", 2)
	s.sendRegions(s.session(serverSide), client.Queue(s.topic), 7, everyNth(1, count))
	random := rand.New(rand.NewPCG(2, 5))
	for range crashes {
		s.crashRelay(1+random.IntN(3), time.Duration(random.IntN(40_000))*time.Microsecond)
	}
	s.relayTheRest(func() {})
	out.expectEachOnce(count)
}

func checkCommitsSurviveUnloadsWhole(t *testing.T) {
	s := newScene(t)
	const count = 600
	out := s.on(s.topic + "-out")
	s.sendRegions(s.session(serverSide), client.Queue(s.topic), 7, everyNth(1, count))
	commits, unloading := 0, make(chan *scene, 1)
	s.concurrently(func() {
		defer close(unloading)
		s.relayTheRest(func() {
			if commits++; commits%6 == 0 && commits <= 48 {
				unloading <- []*scene{s, out}[commits/6%2]
			}
		})
	}, func() {
		for topic := range unloading {
			topic.unload()
		}
	})
	out.expectEachOnce(count)
}

// relayTheRest copies the queue in transactions, until it is empty.
func (s *scene) relayTheRest(beforeCommit func()) {
	s.Helper()
	session := s.session(serverSide, client.Transacted)
	consumer := s.consume(session, client.Queue(s.topic))
	producer, err := session.NewProducer(s.ctx, client.Queue(s.topic+"-out"))
	s.check(err)
	s.until(func() error {
		for taken := 0; ; taken++ {
			message, err := consumer.TryReceive()
			if s.check(err); message != nil {
				s.check(producer.Send(s.ctx, message))
			}
			if message == nil || taken%10 == 9 {
				beforeCommit()
				if err := session.Commit(s.ctx); err != nil {
					s.failsWith(err, client.ErrCommitFailed)
				}
			}
			if message == nil {
				stats, err := cluster.Admin.Stats(s.ctx, s.topic)
				return errors.Join(err, atLeast(0, -int(stats.Subscriptions["jms-queue"].Backlog)))
			}
		}
	})
}

// expectEachOnce reads the queue with Pulsar's Java client, up to a last message that it adds to each partition.
func (s *scene) expectEachOnce(count int) {
	s.Helper()
	partitions, err := cluster.Admin.Partitions(s.ctx, s.topic)
	s.check(err)
	var want []int
	for _, partition := range partitions {
		s.on(partition).sendValues(s.on(partition).producer(pulsar.ProducerOptions{}), &pulsar.ProducerMessage{Payload: []byte("-7")})
		want = append(want, -7)
	}
	java := s.open(s.javaClient("broker.classpath", cluster.ServiceURL), consumerOptions{subscription: "jms-queue", kind: "Shared"})
	var got []int
	java.collect(acknowledge, func(numbers []int) int {
		got = slices.Sorted(slices.Values(numbers))
		if len(got) >= len(want) && slices.Equal(got[:len(want)], want) {
			return 0
		}
		return count
	})
	s.same(got, append(want, steps(0, count, 1)...))
}

func checkACommitTakesEveryKindOfMessage(t *testing.T) {
	s := newScene(t)
	sending, receiving, queue := s.session(serverSide, client.Transacted), s.session(serverSide, client.Transacted), client.Queue(s.topic)
	consumer := s.consume(receiving, queue, client.SubscriptionSelector(inEU), client.Prefetch(3))
	for number, options := range [][]client.ProducerOption{{client.Chunking(1000)}, {client.Compression(client.Zstd)}, {client.Batching(1, 0)}, {client.BatchByGroup()}} {
		producer, err := sending.NewProducer(s.ctx, queue, options...)
		s.check(err)
		for _, region := range []string{"us", "eu", "eu"} {
			s.check(producer.Send(s.ctx, client.NewText(fmt.Sprintf("%05000d", number), map[string]any{"region": region})))
		}
	}
	s.check(sending.Commit(s.ctx))
	var got []int
	for range 8 { // so that a batch is acknowledged in two transactions
		message, err := consumer.Receive(s.ctx)
		s.check(errors.Join(err, receiving.Commit(s.ctx)))
		number, err := strconv.Atoi(string(message.Body))
		s.check(err)
		got = append(got, number)
	}
	slices.Sort(got)
	s.same(got, []int{0, 0, 1, 1, 2, 2, 3, 3})
	s.drained("jms-queue")
}
