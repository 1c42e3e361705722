package integration

import (
	"time"

	"github.com/pulsar-filter/pulsar-filter/client"
)

// batchingProducer closes a batch only when it is full or flushed.
func (s *scene) batchingProducer(session *client.Session, to client.Destination, size int, options ...client.ProducerOption) *client.Producer {
	s.Helper()
	producer, err := session.NewProducer(s.ctx, to, append(options, client.Batching(size, time.Hour))...)
	s.check(err)
	return producer
}

func (s *scene) sendAll(producer *client.Producer, messages []*client.Message, options ...client.SendOption) {
	s.Helper()
	outcomes := make(chan error, len(messages))
	for _, message := range messages {
		producer.SendAsync(s.ctx, message, func(err error) { outcomes <- err }, options...)
	}
	s.check(producer.Flush(s.ctx))
	for range messages {
		s.check(<-outcomes)
	}
}

// receiveAll receives and acknowledges so many messages.
func (s *scene) receiveAll(consumer *client.Consumer, count int) (messages []*client.Message) {
	s.Helper()
	for range count {
		message, err := consumer.Receive(s.ctx)
		if err != nil {
			s.Fatalf("after %d of %d messages: %v", len(messages), count, err)
		}
		s.check(message.Ack(s.ctx))
		messages = append(messages, message)
	}
	return messages
}
