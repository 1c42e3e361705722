package integration

import (
	"net/http"
	"strconv"
	"syscall"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/client"
)

func onExclusiveAndShared(t *testing.T, test func(s *scene, options pulsar.ConsumerOptions)) {
	for _, kind := range []string{"Exclusive", "Shared"} {
		t.Run(kind, func(t *testing.T) { test(newScene(t), pulsar.ConsumerOptions{Type: subscriptionTypes[kind]}) })
	}
}

func TestExactBatchesKeepWhatIsUndecided(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribe(declared(pulsar.ConsumerOptions{SubscriptionProperties: exactly("n = 1")}))
	s.send(s.producer(pulsar.ProducerOptions{}), props{"n": "2"}, props{"n": "one", "n_jsmtype": "int"}, props{"n": "1", "JMSExpiration": "1"}, props{"n": "1"})
	s.expect(consumer, 1, 3)
	s.settled("sub")
}

func TestExactBatchesKeepWhatIsLeftForOthers(t *testing.T) {
	s := newScene(t)
	s.check(cluster.Admin.EnsureSubscription(s.ctx, s.topic, "jms-queue", exactly("region <> 'mars'")))
	dropped := s.countingExactDrops()
	europe := s.consume(s.session(serverSide), client.Queue(s.topic), client.Selector(inEU))
	s.send(s.producer(pulsar.ProducerOptions{}), props{"region": "mars"}, eu, us, eu, us)
	s.same(s.take(europe, 2), []int{1, 3})
	s.same(s.take(s.consume(s.session(serverSide), client.Queue(s.topic), client.Selector("region = 'us'")), 2), []int{2, 4})
	if s.settled("jms-queue"); dropped() != 1 {
		t.Errorf("%d members were acknowledged, want 1", dropped())
	}
}

func TestExactBatchesWithOurClient(t *testing.T) {
	s := newScene(t)
	s.underPolicy("max_unacked_messages_per_consumer", unackedLimit)
	s.check(cluster.Admin.EnsureSubscription(s.ctx, s.topic, "jms-queue", exactly(inEU)))
	s.check(cluster.Admin.EnsureSubscription(s.ctx, s.topic, "test_d", props{"filterd.exact": "true"}))
	dropped, want, session := s.countingExactDrops(), s.sendBatches(40), s.session(serverSide)
	s.same(sorted(s.take(s.consume(session, client.Queue(s.topic)), len(want))), want)
	s.same(s.take(s.consume(session, client.Topic(s.topic), client.Durable("d"), client.Selector(inEU)), len(want)), want)
	s.settled("jms-queue")
	if s.settled("test_d"); dropped() != 2*(s.sent-len(want)) {
		t.Errorf("%d members were acknowledged, want %d", dropped(), 2*(s.sent-len(want)))
	}
}

// The client hands its misses back, so only the plugin can finish the batch.
func checkOurClientFinishesASharedBatch(s trial) {
	consumer := s.consume(s.session(serverSide), client.Topic(s.topic), client.SharedDurable("d"), client.Selector(inEU))
	want := s.sendBatches(3)
	s.same(sorted(s.take(consumer, len(want))), want)
	s.drained("test_d")
}

func TestExactBatchesLeaveNoSurplusPermitsOnAnyQueue(t *testing.T) {
	s := newScene(t)
	s.check(cluster.Admin.EnsureSubscription(s.ctx, s.topic, "jms-queue", nil))
	others := s.consume(s.session(serverSide), client.Queue(s.topic), client.Selector("region = 'us'"))
	want := s.sendBatches(40)
	s.take(others, s.sent-len(want))
	s.check(others.Close())
	s.same(sorted(s.take(s.consume(s.session(serverSide), client.Queue(s.topic), client.Selector(inEU)), len(want))), want)
	s.settled("jms-queue")
}

// The library returns permits once it has 500. The hidden members of eight batches give it 448, and it takes the rest during the hold.
func TestExactBatchesLeaveNoSurplusPermitsAfterAHold(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribe(declared(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEUAlwaysAsked)}))
	want := s.sendBatches(8)
	s.booksWhen("sub", func(books subscriptionBooks) bool {
		return books.Consumers[0].AvailablePermits == receiverQueue-len(want)
	})
	restore := s.interruptDaemon(syscall.SIGKILL)
	s.publish(eu)
	s.awaitLog("[sub] delivery is paused")
	s.expect(consumer, want...)
	s.awaitBacklog(1)
	restore()
	s.expect(consumer, s.sent-1)
	s.settled("sub")
}

func TestExactBatchesComeAgainExact(t *testing.T) {
	onExclusiveAndShared(t, func(s *scene, options pulsar.ConsumerOptions) {
		thin, deliveries := s.countingThin(), 0
		consumer, want := s.subscribeExactly(options), s.sendBatches(30)
		again := func() []pulsar.Message {
			s.Helper()
			messages, got := s.receive(consumer, len(want))
			s.same(sorted(got), want)
			if deliveries++; thin() < deliveries*30 {
				s.Errorf("%d batches were thin in %d deliveries of 30", thin(), deliveries)
			}
			return messages
		}
		again()
		s.unload()
		again()
		consumer.Close()
		consumer = s.subscribeExactly(options)
		for _, message := range again() {
			s.check(consumer.Ack(message))
		}
		s.settled("sub")
		s.call(http.MethodPost, "/subscription/sub/resetcursor/0", nil)
		for _, message := range again() {
			s.check(consumer.Ack(message))
		}
		s.settled("sub")
	})
}

// A dead-letter policy depends on that count, and any acknowledgement in a batch resets it.
func TestExactBatchesCountRedeliveries(t *testing.T) {
	s := newScene(t)
	defer s.expectingThin()(26)
	consumer, want := s.subscribeExactly(pulsar.ConsumerOptions{Type: pulsar.Shared}), s.sendBatches(1)
	for round := range 25 {
		messages, got := s.receive(consumer, len(want))
		if s.same(got, want); int(messages[0].RedeliveryCount()) != round {
			t.Fatalf("redelivery %d is counted as %d", round, messages[0].RedeliveryCount())
		}
		consumer.Nack(messages[0])
	}
	s.expect(consumer, want...)
	s.settled("sub")
}

func TestExactBatchesUnderCumulativeAcknowledgement(t *testing.T) {
	s := newScene(t)
	consumer, want := s.subscribeExactly(pulsar.ConsumerOptions{}), s.sendBatches(2)
	messages, _ := s.receive(consumer, len(want))
	s.check(consumer.AckCumulative(messages[len(want)-3]))
	s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Backlog == 1 })
	consumer.Close()
	consumer = s.subscribeExactly(pulsar.ConsumerOptions{})
	messages, got := s.receive(consumer, 2)
	s.same(got, want[len(want)-2:])
	s.check(consumer.AckCumulative(messages[1]))
	s.settled("sub")
}

// A key moves to a new consumer only when the broker has no record of it at the old one.
func TestExactBatchesLeaveNoRecordBehindAnUnacknowledgedMessage(t *testing.T) {
	skipOnPulsar(t, "3", "there a new Key_Shared consumer waits for all earlier messages, with or without a filter")
	s := newScene(t)
	first, producer := s.subscribeExactly(pulsar.ConsumerOptions{Type: pulsar.KeyShared}), s.producer(pulsar.ProducerOptions{})
	s.send(producer, props{"key": "never acknowledged", "region": "eu"})
	s.receive(first, 1)
	const keys = 40
	sendRound := func() []int {
		for key := range keys {
			s.send(producer, props{"key": strconv.Itoa(key), "region": "eu"}, props{"key": strconv.Itoa(key), "region": "us"})
		}
		return steps(s.sent-2*keys, s.sent, 2)
	}
	s.expect(first, sendRound()...)
	s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Backlog == 1 })
	second := s.subscribeExactly(pulsar.ConsumerOptions{Type: pulsar.KeyShared})
	for arrived := range sendRound() {
		select {
		case <-first.Chan():
		case <-second.Chan():
		case <-s.ctx.Done():
			t.Fatalf("only %d of %d keys still flow", arrived, keys)
		}
	}
}

func TestExactBatchesOnANonDurableSubscription(t *testing.T) {
	s := newScene(t)
	want := s.sendBatches(30)
	s.expect(s.subscribeExactly(pulsar.ConsumerOptions{SubscriptionMode: pulsar.NonDurable}), want...)
	s.settled("sub")
}

func TestExactBatchesResumeAfterAHold(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribeExactly(pulsar.ConsumerOptions{Type: pulsar.Shared})
	s.expect(consumer, s.sendBatches(20)...)
	restore := s.interruptDaemon(syscall.SIGKILL)
	want := s.sendBatches(20)
	s.awaitLog("delivery is paused")
	restore()
	messages, got := s.receive(consumer, len(want))
	s.same(sorted(got), want)
	for _, message := range messages {
		s.check(consumer.Ack(message))
	}
	s.drained("sub")
}

func TestUnacknowledgedExactBatchesAreBounded(t *testing.T) {
	s := newScene(t)
	s.underPolicy("max_unacked_messages_per_subscription", 3)
	consumer, want := s.subscribeExactly(pulsar.ConsumerOptions{}), s.sendBatches(3)
	s.sendBatches(1)
	s.expect(consumer, append(want, steps(3*exactBatch, s.sent, 1)...)...)
	s.awaitLog("maxUnackedMessagesPerSubscription")
	s.drained("sub")
	s.expect(consumer, s.sendBatches(1)...)
	s.settled("sub")
}

func TestWhichSubscriptionsAreExact(t *testing.T) {
	for name, c := range map[string]struct {
		properties props
		step       int // between the messages that come
		logged     string
	}{
		"switched off":                       {properties: selecting(inEU, "filterd.exact", "false"), step: 1},
		"the starlight dialect":              {properties: selecting(inEU, dialect, "starlight"), step: 1},
		"the starlight dialect, switched on": {properties: selecting(inEU, dialect, "starlight", "filterd.exact", "true"), step: 5},
		"a mistake":                          {properties: selecting(inEU, "filterd.exact", "no"), step: 5, logged: "neither true nor false"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: c.properties})
			s.sendBatches(2)
			s.expect(consumer, steps(0, s.sent, c.step)...)
			if s.settled("sub"); c.logged != "" {
				s.awaitLog(c.logged)
			}
		})
	}
}

func TestExactBatchesForAConsumerOfTheCompactedTopic(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU), ReadCompacted: true})
	s.expect(consumer, s.sendBatches(2)...)
	s.settled("sub")
}

func TestExactBatchesWhileAnotherKindOfConsumerStandsBy(t *testing.T) {
	s := newScene(t)
	active := s.subscribeExactly(pulsar.ConsumerOptions{Type: pulsar.Failover, Name: "a"})
	standby := s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Failover, Name: "b", PriorityLevel: 1})
	s.expect(active, s.sendBatches(1)...)
	s.drained("sub")
	want := s.sendBatches(2)
	s.receive(active, len(want))
	active.Close()
	s.expect(standby, want...)
	s.settled("sub")
}
