package integration

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsar-filter/pulsar-filter/client"
)

func TestClientRollbackIsNeverSeenAndCommitIs(t *testing.T) {
	s := newScene(t)
	session, plain := s.session(serverSide, client.Transacted), s.session(serverSide)
	input, output := client.Queue(s.topic), client.Queue(s.topic+"-out")
	s.sendRegions(plain, input, 3, everyNth(1, 3))
	consumer, results := s.consume(session, input), s.consume(plain, output)
	work := func(deliveries int) {
		producer, err := session.NewProducer(s.ctx, output)
		s.check(err)
		body := make([]byte, 2)
		for number := range 2 {
			message := s.next(consumer, number, deliveries)
			s.check(message.Ack(s.ctx)) // which does nothing here
			copy(body, fmt.Sprint(10*deliveries+number))
			s.check(producer.Send(s.ctx, &client.Message{Body: body}))
		}
		s.check(errors.Join(producer.Flush(s.ctx), producer.Close()))
	}
	work(1)
	s.check(session.Rollback(s.ctx))
	work(2)
	s.check(consumer.Close())
	s.check(session.Commit(s.ctx))
	s.same(s.take(results, 2), []int{20, 21})

	consumer = s.consume(session, input)
	s.failsWith(s.next(consumer, 2, 1).Nack(s.ctx), "Rollback in place of Nack")
	s.sendText(session, output, nil)
	s.check(session.Close())
	s.failsWith(session.Commit(s.ctx), client.ErrClosed)
	s.same(s.take(s.consume(plain, input), 1), []int{2})
	s.sendText(plain, output, nil)
	s.same(s.take(results, 1), []int{s.sent - 1})
}

func TestClientAFailedCommitAcknowledgesNothing(t *testing.T) {
	s := newScene(t)
	session, queue := s.session(serverSide, client.Transacted), client.Queue(s.topic)
	s.sendText(s.session(serverSide), queue, nil)
	consumer := s.consume(session, queue)
	producer, err := session.NewProducer(s.ctx, client.Topic(s.topic+"-out"))
	s.check(err)
	s.next(consumer, 0, 1)
	s.check(producer.Send(s.ctx, &client.Message{Body: make([]byte, 6<<20)}))
	s.failsWith(session.Commit(s.ctx), client.ErrCommitFailed)
	s.next(consumer, 0, 2)
	s.statsWhen("jms-queue", func(stats subscriptionStats) bool { return stats.Backlog == 1 })
	s.check(session.Commit(s.ctx))
	s.drained("jms-queue")
}

func TestClientStickyTransactions(t *testing.T) {
	s := newScene(t)
	s.call(http.MethodPut, "/partitions", 4)
	session, queue := s.session(client.Config{StickyTransactions: true}, client.Transacted), client.Queue(s.topic)
	s.sendRegions(session, queue, 1, everyNth(1, 8))
	s.check(session.Commit(s.ctx))
	var partitions []string
	for _, message := range s.receiveAll(s.consume(s.session(serverSide), queue), 8) {
		partitions = append(partitions, strings.Split(message.ID, ":")[3])
	}
	if len(slices.Compact(partitions)) != 1 {
		t.Errorf("the transaction went to the partitions %v", partitions)
	}
}

const relayVariable = "FILTERD_TEST_RELAY"

// runRelay is the process that TestClientTransactionsSurviveCrashes kills. It copies five messages in
// each transaction, after a first attempt that sends poison and rolls back, and prints a line before each commit.
func runRelay(ctx context.Context, serviceURL, adminURL, topic string) error {
	connection, err := client.Connect(client.Config{ServiceURL: serviceURL, AdminURL: adminURL, CommitTimeout: 3 * time.Second})
	if err != nil {
		return err
	}
	session, err := connection.NewSession(client.Transacted)
	if err != nil {
		return err
	}
	producer, err := session.NewProducer(ctx, client.Queue(topic+"-out"), client.Batching(2, time.Millisecond))
	if err != nil {
		return err
	}
	consumer, err := session.Subscribe(ctx, client.Queue(topic))
	if err != nil {
		return err
	}
	copied := 0
	return consumer.Listen(ctx, func(ctx context.Context, message *client.Message) error {
		if copied == 0 && !message.Redelivered() {
			return errors.Join(producer.Send(ctx, client.NewText("-1", nil)), session.Rollback(ctx))
		}
		err := producer.Send(ctx, message)
		if copied++; err == nil && copied == 5 {
			fmt.Println("committing")
			copied, _ = 0, session.Commit(ctx) // which hands all five back if it fails
		}
		return err
	})
}

// crashRelay kills a relay so long after it has begun its nth commit.
func (s *scene) crashRelay(commits int, into time.Duration) {
	s.Helper()
	relay := exec.CommandContext(s.ctx, os.Args[0], "-test.run=^TestClientTransactionsSurviveCrashes$")
	relay.Env = append(os.Environ(), relayVariable+"="+cluster.ServiceURL+" "+cluster.Admin.URL+" "+s.topic)
	pipe, err := relay.StdoutPipe()
	s.check(errors.Join(err, relay.Start()))
	lines := bufio.NewScanner(pipe)
	for range commits {
		if !lines.Scan() || lines.Text() != "committing" {
			s.Fatalf("the relay said %q", lines.Text())
		}
	}
	time.Sleep(into)
	s.check(relay.Process.Kill())
	_ = relay.Wait()
}

func TestClientTransactionsSurviveCrashes(t *testing.T) {
	if arguments := strings.Fields(os.Getenv(relayVariable)); len(arguments) == 3 {
		t.Fatal(runRelay(t.Context(), arguments[0], arguments[1], arguments[2]))
	}
	s := newScene(t)
	const count, crashes = 600, 15
	session, input, output := s.session(serverSide), client.Queue(s.topic), client.Queue(s.topic+"-out")
	s.sendRegions(session, input, 7, everyNth(1, count))
	random := rand.New(rand.NewPCG(1, 5))
	for range crashes {
		s.crashRelay(1+random.IntN(4), 0)
	}

	// Each message is in the output, or still in the input.
	seen := map[int]bool{}
	copies := s.browse(session, output)
	rest := s.consume(session, input)
	for _, number := range copies {
		seen[number] = true
	}
	s.until(func() error {
		for message, err := rest.TryReceive(); message != nil; message, err = rest.TryReceive() {
			s.check(errors.Join(err, message.Ack(s.ctx)))
			seen[s.numberOf(message)] = true
		}
		return atLeast(count, len(seen))
	})
	if seen[-1] || len(copies) < 5 {
		t.Errorf("the output has %v", copies)
	}
}

// awaitCoordinator is needed since the coordinator is made after the broker is ready.
func (s *scene) awaitCoordinator() {
	s.Helper()
	s.until(func() error {
		transactional, err := pulsar.NewClient(pulsar.ClientOptions{URL: cluster.ServiceURL, Logger: log.DefaultNopLogger(), EnableTransaction: true})
		if err == nil {
			transactional.Close()
		}
		return err
	})
}

// The broker hides the members that an open transaction has acknowledged, so a batch comes in part.
func checkTheClientLeavesWhatATransactionHolds(t *testing.T) {
	s := newScene(t)
	java := s.javaClient("broker.classpath", cluster.ServiceURL, "-Dtransactions=true")
	java.subscribe(s, "jms-queue", "Shared", "declared")
	s.send(s.producer(pulsar.ProducerOptions{}), eu, eu, eu)
	s.same(java.ask(s, "hold"), []int{0})

	session := s.session(client.Config{}, client.ClientAck)
	consumer := s.consume(session, client.Queue(s.topic))
	s.next(consumer, 1, 1)
	s.check(errors.Join(s.next(consumer, 2, 1).Ack(s.ctx), consumer.Close()))
	java.ask(s, "release")
	s.same(s.take(s.consume(session, client.Queue(s.topic)), 1), []int{0})
	s.drained("jms-queue")
	t.Run("in part", TestClientIsNotBlockedByBatchesThatCameInPart)
}
