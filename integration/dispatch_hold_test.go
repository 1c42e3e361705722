package integration

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
)

const undecided = "filterd_hook_undecided_total"

// inEUAlwaysAsked names the id, which never repeats, so no remembered answer can stand in for the daemon.
const inEUAlwaysAsked = inEU + " AND JMSMessageID <> ''"

// strictConsumers opens one of each type. Each dead-letters a message at its first redelivery.
func (s *scene) strictConsumers() map[string]pulsar.Consumer {
	consumers := map[string]pulsar.Consumer{}
	for name, kind := range subscriptionTypes {
		consumers[name] = s.subscribe(pulsar.ConsumerOptions{
			SubscriptionName: name, Type: kind, SubscriptionProperties: selecting(inEUAlwaysAsked),
			DLQ: &pulsar.DLQPolicy{MaxDeliveries: 1, DeadLetterTopic: s.topic + "-dead"},
		})
	}
	return consumers
}

// expectOfEach takes these messages from each consumer, acknowledging cumulatively where the type allows it.
func (s *scene) expectOfEach(consumers map[string]pulsar.Consumer, want ...int) {
	s.Helper()
	for name, consumer := range consumers {
		if strings.HasSuffix(name, "Shared") {
			s.expect(consumer, want...)
		} else {
			messages, got := s.receive(consumer, len(want))
			s.same(got, want)
			s.check(consumer.AckCumulative(messages[len(messages)-1]))
		}
		s.drained(name)
	}
}

func TestACumulativeAckDuringAHoldSwallowsNothing(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEUAlwaysAsked)})
	reader, err := library.CreateReader(pulsar.ReaderOptions{Topic: s.topic, StartMessageID: pulsar.EarliestMessageID(), Properties: selecting(inEUAlwaysAsked)})
	s.check(err)
	defer reader.Close()
	s.publish(us, eu)
	before, _ := s.receive(consumer, 1)
	restore := s.interruptDaemon(syscall.SIGKILL)
	s.publish(everyNth(2, 300)...)
	s.awaitLog("[sub] delivery is paused")
	s.check(consumer.AckCumulative(before[0]))
	s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Backlog == 300 })
	restore()
	s.expect(consumer, steps(2, 302, 2)...)
	for _, want := range append([]int{1}, steps(2, 302, 2)...) {
		if message, err := reader.Next(s.ctx); err != nil || string(message.Payload()) != strconv.Itoa(want) {
			t.Fatalf("the reader got %v, %v; want message %d", message, err, want)
		}
	}
}

func TestASlowAnswerPausesWithoutFailing(t *testing.T) {
	s := newScene(t)
	consumers := s.strictConsumers()
	consumers["checks"] = s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "checks", Properties: selecting(inEUAlwaysAsked, "filterd.checks", "true")})
	s.publish(eu)
	s.expectOfEach(consumers, 0)
	producer, pauses := s.producer(pulsar.ProducerOptions{DisableBatching: true}), s.counting("filterd_hook_pauses_total", "")
	s.interruptDaemon(syscall.SIGSTOP)
	s.send(producer, eu, us)
	s.until(func() error {
		if pauses() < len(consumers) {
			return fmt.Errorf("%d subscriptions have let their thread go", pauses())
		}
		return nil
	})
	s.check(cluster.SignalDaemon(syscall.SIGCONT))
	s.send(producer, everyNth(2, 198)...)
	s.expectOfEach(consumers, steps(1, 201, 2)...)
}

// Were each entry to cost the deadline of 3 seconds, this would take hours.
func TestAHungDaemonCostsOneDeadline(t *testing.T) {
	s := newScene(t)
	fleeting := newScene(t)
	fleeting.topic = "non-" + fleeting.topic // where the plugin cannot pause, and must really wait
	const total = 500
	var consumers []pulsar.Consumer
	for i := range 3 {
		options := pulsar.ConsumerOptions{SubscriptionName: fmt.Sprint("sub", i), Properties: selecting(inEU+" AND n >= 0", "filterd.checks", "true")}
		consumers = append(consumers, s.subscribe(options), fleeting.subscribe(options))
	}
	numbered := func(count int) (messages []props) {
		for n := range count {
			messages = append(messages, props{"region": "eu", "n": strconv.Itoa(s.sent + n)})
		}
		return messages
	}
	send := func(messages []props) {
		s.publish(messages...)
		fleeting.publish(messages...)
	}
	fleeting.awaitPermits(len(consumers) / 2)
	send(numbered(1))
	for _, consumer := range consumers {
		s.expect(consumer, 0)
	}
	late, away := s.counting(undecided, "daemon_late"), s.counting(undecided, "daemon_away")
	s.interruptDaemon(syscall.SIGSTOP)
	send(numbered(total))
	for _, consumer := range consumers {
		s.expect(consumer, steps(1, total+1, 1)...)
	}
	if late() < 1 || late() > len(consumers) || late()+away() != total*len(consumers) {
		t.Errorf("%d entries waited for the daemon, and %d did not", late(), away())
	}
}
