package integration

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

type (
	props             = map[string]string
	subscriptionStats = harness.SubscriptionStats
)

var (
	eu = props{"region": "eu"}
	us = props{"region": "us"}
)

const inEU = "region = 'eu'"

func selecting(source string, more ...string) props {
	settings := props{"jms.filtering": "true", "jms.selector": source}
	for i := 0; i < len(more); i += 2 {
		settings[more[i]] = more[i+1]
	}
	return settings
}

// everyNth gives count messages, of which every nth is in the EU.
func everyNth(n, count int) []props {
	messages := make([]props, count)
	for i := range messages {
		if messages[i] = us; i%n == 0 {
			messages[i] = eu
		}
	}
	return messages
}

// steps lists from, from+step and so on, below end.
func steps(from, end, step int) (numbers []int) {
	for n := from; n < end; n += step {
		numbers = append(numbers, n)
	}
	return numbers
}

func sorted(numbers []int) []int { return slices.Sorted(slices.Values(numbers)) }

func (s *scene) producer(options pulsar.ProducerOptions) pulsar.Producer {
	s.Helper()
	options.Topic, options.BatchingMaxPublishDelay = s.topic, time.Hour
	producer, err := library.CreateProducer(options)
	s.check(err)
	s.Cleanup(producer.Close)
	return producer
}

// send numbers the messages in their payloads, from the scene's count, and flushes them.
func (s *scene) send(producer pulsar.Producer, messages ...props) {
	s.Helper()
	outcomes := make(chan error, len(messages))
	for _, properties := range messages {
		message := &pulsar.ProducerMessage{Payload: []byte(strconv.Itoa(s.sent)), Properties: properties, Key: properties["key"]}
		producer.SendAsync(s.ctx, message, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { outcomes <- err })
		s.sent++
	}
	s.check(producer.FlushWithCtx(s.ctx))
	for range messages {
		s.check(<-outcomes)
	}
}

// publish sends each message as an entry of its own.
func (s *scene) publish(messages ...props) {
	s.Helper()
	producer := s.producer(pulsar.ProducerOptions{DisableBatching: true})
	s.send(producer, messages...)
	producer.Close()
}

// subscribe opens a plain consumer, named "sub" unless the options say otherwise, from the first message.
func (s *scene) subscribe(options pulsar.ConsumerOptions) pulsar.Consumer {
	s.Helper()
	options.Topic, options.SubscriptionInitialPosition = s.topic, pulsar.SubscriptionPositionEarliest
	options.AckGroupingOptions = &pulsar.AckGroupingOptions{MaxSize: 1}
	if options.SubscriptionName == "" {
		options.SubscriptionName = "sub"
	}
	consumer, err := library.Subscribe(options)
	s.check(err)
	s.Cleanup(consumer.Close)
	return consumer
}

func (s *scene) receive(consumer pulsar.Consumer, count int) (messages []pulsar.Message, numbers []int) {
	s.Helper()
	for range count {
		message, err := consumer.Receive(s.ctx)
		if err != nil {
			s.Fatalf("after %d of %d messages: %v", len(numbers), count, err)
		}
		number, err := strconv.Atoi(strings.TrimSpace(string(message.Payload())))
		s.check(err)
		messages, numbers = append(messages, message), append(numbers, number)
	}
	return messages, numbers
}

func (s *scene) same(got, want []int) {
	s.Helper()
	if !slices.Equal(got, want) {
		at := 0
		for at < min(len(got), len(want)) && got[at] == want[at] {
			at++
		}
		from := max(0, at-5)
		s.Fatalf("from place %d on:\n got %.300s\nwant %.300s", from, fmt.Sprint(got[from:]), fmt.Sprint(want[from:]))
	}
}

// expect receives exactly these messages next, in order, and acknowledges them.
func (s *scene) expect(consumer pulsar.Consumer, want ...int) []pulsar.Message {
	s.Helper()
	messages, got := s.receive(consumer, len(want))
	s.same(got, want)
	for _, message := range messages {
		s.check(consumer.Ack(message))
	}
	return messages
}

// drained waits until the subscription has no backlog. Since tests acknowledge
// only what they expect, that shows that nothing else was delivered.
func (s *scene) drained(subscription string) subscriptionStats {
	s.Helper()
	return s.statsWhen(subscription, func(stats subscriptionStats) bool { return stats.Backlog == 0 })
}

func (s *scene) statsWhen(subscription string, holds func(subscriptionStats) bool) (stats subscriptionStats) {
	s.Helper()
	s.until(func() error {
		all, err := cluster.Stats(s.ctx, s.topic)
		var exists bool
		if stats, exists = all[subscription]; err == nil && (!exists || !holds(stats)) {
			return fmt.Errorf("subscription %s has %+v", subscription, all)
		}
		return err
	})
	return stats
}

// awaitPermits waits until so many consumers can be sent to, since a non-persistent topic drops what comes before.
func (s *scene) awaitPermits(consumers int) {
	s.Helper()
	s.until(func() error {
		var stats struct {
			Subscriptions map[string]struct {
				Consumers []struct{ AvailablePermits int }
			}
		}
		err := cluster.Admin.Call(s.ctx, http.MethodGet, admin.TopicPath(s.topic)+"/stats", nil, &stats)
		ready := 0
		for _, subscription := range stats.Subscriptions {
			for _, consumer := range subscription.Consumers {
				ready += min(1, consumer.AvailablePermits)
			}
		}
		if err == nil && ready < consumers {
			return fmt.Errorf("%d consumers have permits, want %d", ready, consumers)
		}
		return err
	})
}

// expectCounts checks the broker's own filter counters, once the backlog is gone.
func (s *scene) expectCounts(subscription string, accepted, rejected int) {
	s.Helper()
	// The broker reads the counters and the backlog at different moments.
	stats := s.statsWhen(subscription, func(stats subscriptionStats) bool { return stats.Backlog == 0 && stats.Rejected >= rejected })
	if stats.Accepted != accepted || stats.Rejected != rejected {
		s.Errorf("the broker counts %+v, want %d accepted and %d rejected", stats, accepted, rejected)
	}
}

func (s *scene) call(method, path string, body any) {
	s.Helper()
	s.check(cluster.Admin.Call(s.ctx, method, admin.TopicPath(s.topic)+path, body, nil))
}

func (s *scene) unload() { s.call(http.MethodPut, "/unload", nil) }

func (s *scene) setSelector(subscription, source string) {
	s.Helper()
	s.setProperties(subscription, selecting(source))
}

// setProperties tries again, since the broker refuses an update that races with its own write of the cursor.
func (s *scene) setProperties(subscription string, properties props) {
	s.Helper()
	s.until(func() error { return cluster.Admin.SetSubscriptionProperties(s.ctx, s.topic, subscription, properties) })
}

func (s *scene) logLines(text string) int {
	count := 0
	for line := range strings.Lines(cluster.Log()) {
		if strings.Contains(line, "["+s.topic+"]") && strings.Contains(line, text) {
			count++
		}
	}
	return count
}

// awaitLog waits until the broker has logged text about the scene's topic.
func (s *scene) awaitLog(text string) {
	s.Helper()
	s.until(func() error {
		if s.logLines(text) == 0 {
			return fmt.Errorf("the broker has not logged %q", text)
		}
		return nil
	})
}

// counter reads one of the hook's counters by the value of its label, if it has one.
func (s *scene) counter(name, label string) int {
	s.Helper()
	page, err := cluster.Metrics(s.ctx)
	s.check(err)
	labels := `\S*`
	if label != "" {
		labels = `\{.*"` + label + `".*\}`
	}
	match := regexp.MustCompile(`(?m)^` + name + labels + ` (\S+)`).FindStringSubmatch(page)
	if match == nil {
		return 0
	}
	value, err := strconv.ParseFloat(match[1], 64)
	s.check(err)
	return int(value)
}
