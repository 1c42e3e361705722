package integration

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/pulsar-filter/pulsar-filter/client"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// sendRegions sends numbered texts, in batches of the size.
func (s *scene) sendRegions(session *client.Session, to client.Destination, batchSize int, regions []props, options ...client.ProducerOption) {
	s.Helper()
	var messages []*client.Message
	for _, properties := range regions {
		messages = append(messages, client.NewText(strconv.Itoa(s.sent), map[string]any{"region": properties["region"]}))
		s.sent++
	}
	producer := s.batchingProducer(session, to, batchSize, options...)
	s.sendAll(producer, messages)
	s.check(producer.Close())
}

func (s *scene) numberOf(message *client.Message) int {
	s.Helper()
	number, err := strconv.Atoi(string(message.Body))
	s.check(err)
	return number
}

// next receives one message, checks its number and delivery count, and settles nothing.
func (s *scene) next(consumer *client.Consumer, number, deliveries int) *client.Message {
	s.Helper()
	message, err := consumer.Receive(s.ctx)
	s.check(err)
	if s.numberOf(message) != number || message.DeliveryCount != deliveries || message.Redelivered() != (deliveries > 1) {
		s.Fatalf("got delivery %d of message %s, want delivery %d of message %d", message.DeliveryCount, message.Body, deliveries, number)
	}
	return message
}

func (s *scene) browse(session *client.Session, queue client.Destination, options ...client.SubscribeOption) (numbers []int) {
	s.Helper()
	for message, err := range session.Browse(s.ctx, queue, options...) {
		s.check(err)
		numbers = append(numbers, s.numberOf(message))
	}
	return numbers
}

// on returns the scene of another topic, which numbers its messages by itself.
func (s *scene) on(topic string) *scene {
	other := *s
	other.topic = topic
	return &other
}

// drainedEverywhere waits for each partition.
func (s *scene) drainedEverywhere(subscription string) {
	s.Helper()
	partitions, err := cluster.Admin.Partitions(s.ctx, s.topic)
	s.check(err)
	for _, partition := range partitions {
		s.on(partition).drained(subscription)
	}
}

func (s *scene) exists(topic string) bool {
	s.Helper()
	err := cluster.Admin.Call(s.ctx, http.MethodGet, admin.TopicPath(topic)+"/stats", nil, nil)
	if !admin.HasStatus(err, http.StatusNotFound) {
		s.check(err)
	}
	return err == nil
}

func (s *scene) failsWith(err error, want any) {
	s.Helper()
	if target, isError := want.(error); isError && !errors.Is(err, target) || !isError && (err == nil || !strings.Contains(err.Error(), fmt.Sprint(want))) {
		s.Errorf("got the error %v, want %q", err, want)
	}
}

func (s *scene) concurrently(tasks ...func()) {
	s.Helper()
	var running sync.WaitGroup
	for _, task := range tasks {
		running.Go(task)
	}
	if running.Wait(); s.Failed() {
		s.FailNow()
	}
}
