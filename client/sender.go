package client

import (
	"cmp"
	"context"
	"fmt"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/connection"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
)

var compressionTypes = [...]pulsar.CompressionType{pulsar.NoCompression, pulsar.LZ4, pulsar.ZLib, pulsar.ZSTD, pulsar.SNAPPY}

// sender is the library's producer, kept from writing what a plain Go consumer misreads:
// it shows an empty, compressed, unbatched body as the codec's own bytes.
type sender struct {
	connection *Connection
	topic      string
	options    producerOptions
	stamp      *intact.Stamp // nil outside atomic commits
	pulsar     pulsar.Producer
}

func (o *producerOptions) isUnbatched() bool {
	return o.chunking || o.batchSize == 1 && o.codec == Uncompressed
}

func (c *Connection) openSender(ctx context.Context, topic string, o producerOptions, stamp *intact.Stamp) (*sender, error) {
	settings := pulsar.ProducerOptions{
		Topic:                           topic,
		CompressionType:                 compressionTypes[o.codec],
		DisableBatching:                 o.isUnbatched(),
		BatchingMaxMessages:             uint(o.batchSize),
		BatchingMaxSize:                 uint(o.batchBytes),
		BatchingMaxPublishDelay:         o.batchDelay,
		EnableChunking:                  o.chunking,
		ChunkMaxMessageSize:             uint(o.chunkBytes),
		SendTimeout:                     cmp.Or(o.timeout, -1),
		MaxPendingMessages:              o.maxPending,
		PartitionsAutoDiscoveryInterval: c.config.DiscoveryPeriod,
	}
	route := c.router(o)
	settings.MessageRouter = func(m *pulsar.ProducerMessage, topic pulsar.TopicMetadata) int {
		return route(m, topic.NumPartitions())
	}
	if o.batchByGroup {
		settings.BatcherBuilderType = pulsar.KeyBasedBatchBuilder
	}
	if o.keys != nil {
		settings.Encryption = &pulsar.ProducerEncryptionInfo{KeyReader: o.keys, Keys: o.keyNames}
	}
	library, err := connection.Create(ctx, c.cluster, func() (pulsar.Producer, error) {
		if stamp != nil {
			return stamp.CreateProducer(c.cluster.Library, settings)
		}
		return c.cluster.Library.CreateProducer(settings)
	})
	if err != nil {
		return nil, fmt.Errorf("client: open a producer on %s: %w", topic, err)
	}
	return &sender{c, topic, o, stamp, library}, nil
}

func (s *sender) wouldBeMisread(m *pulsar.ProducerMessage) bool {
	return len(m.Payload) == 0 && m.Payload != nil && s.options.codec != Uncompressed && (s.options.chunking || !m.DeliverAt.IsZero())
}

func (s *sender) send(ctx context.Context, m *pulsar.ProducerMessage) error {
	if !s.wouldBeMisread(m) {
		_, err := s.pulsar.Send(ctx, m)
		return err
	}
	return s.sendWith(ctx, m, Compression(Uncompressed))
}

// sendOn is for a message that was received, and so may be of any size.
func (s *sender) sendOn(ctx context.Context, m *pulsar.ProducerMessage) error {
	if err := s.send(ctx, m); !intact.IsTooLarge(err) {
		return err
	}
	return s.sendWith(ctx, m, Chunking(intact.ChunkBytes))
}

// sendWith sends one message, in its turn, through a producer that differs by an option.
func (s *sender) sendWith(ctx context.Context, m *pulsar.ProducerMessage, option ProducerOption) error {
	if err := s.pulsar.FlushWithCtx(ctx); err != nil {
		return err
	}
	options := s.options
	option(&options)
	other, err := s.connection.openSender(ctx, s.topic, options, s.stamp)
	if err != nil {
		return err
	}
	defer other.pulsar.Close()
	return other.send(ctx, m)
}

func (s *sender) sendAsync(ctx context.Context, m *pulsar.ProducerMessage, done func(error)) {
	if s.wouldBeMisread(m) {
		done(s.send(ctx, m))
		return
	}
	s.pulsar.SendAsync(ctx, m, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { done(err) })
}
