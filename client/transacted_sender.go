package client

import (
	"context"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/transaction"
)

// abortPatience is short, since a transaction's timeout does the same.
const abortPatience = 2 * time.Second

// transactedSender sends to one topic in atomic commits. It picks the partitions itself,
// since the coordinator must know each before it gets a message. One commit at a time uses it.
type transactedSender struct {
	connection *Connection
	topic      string
	options    producerOptions
	route      router

	partitions int // 0 if the topic has none
	countedAt  time.Time
	stamp      *intact.Stamp
	senders    map[string]*sender // by partition
}

func (c *Connection) openTransactedSender(ctx context.Context, topic string, o producerOptions) (*transactedSender, error) {
	s := &transactedSender{connection: c, topic: topic, options: o, route: c.router(o), stamp: new(intact.Stamp), senders: map[string]*sender{}}
	partition, err := s.partitionFor(ctx, &pulsar.ProducerMessage{})
	if err == nil { // so that a topic which is closed to the role fails now
		_, err = s.senderTo(ctx, partition)
	}
	return s, err
}

func (s *transactedSender) partitionFor(ctx context.Context, m *pulsar.ProducerMessage) (string, error) {
	if time.Since(s.countedAt) > s.connection.config.DiscoveryPeriod {
		names, err := s.connection.cluster.Partitions(ctx, s.topic)
		if err != nil {
			return "", own(err)
		}
		if s.countedAt = time.Now(); names[0] != s.topic {
			s.partitions = len(names)
		}
	}
	if s.partitions == 0 {
		return s.topic, nil
	}
	return jms.PartitionName(s.topic, s.route(m, uint32(s.partitions))), nil
}

func (s *transactedSender) senderTo(ctx context.Context, partition string) (*sender, error) {
	if known := s.senders[partition]; known != nil {
		return known, nil
	}
	opened, err := s.connection.openSender(ctx, partition, s.options, s.stamp)
	if err == nil {
		s.senders[partition] = opened
	}
	return opened, err
}

func (s *transactedSender) join(t *transaction.Transaction) { s.stamp.Begin(t.ID) }

func (s *transactedSender) senderFor(ctx context.Context, t *transaction.Transaction, m *pulsar.ProducerMessage) (*sender, error) {
	partition, err := s.partitionFor(ctx, m)
	if err != nil {
		return nil, err
	}
	to, err := s.senderTo(ctx, partition)
	if err != nil {
		return nil, err
	}
	return to, t.AddPartition(ctx, partition)
}

// leave gives the producers up after a failure, since what they still hold would go into the next transaction.
func (s *transactedSender) leave(hasFailed bool) error {
	err := s.stamp.End()
	if hasFailed || err != nil {
		for _, each := range s.senders {
			go each.pulsar.Close()
		}
		s.stamp, s.senders = new(intact.Stamp), map[string]*sender{}
	}
	return err
}

func (s *transactedSender) close() {
	for _, each := range s.senders {
		each.pulsar.Close()
	}
}
