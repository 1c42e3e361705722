package client

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

// Codec is a way to compress batches.
type Codec uint8

// The codecs. Pulsar's Go library reads them all.
const (
	Uncompressed Codec = iota
	LZ4
	Zlib
	Zstd
	Snappy
)

var compressionTypes = [...]pulsar.CompressionType{pulsar.NoCompression, pulsar.LZ4, pulsar.ZLib, pulsar.ZSTD, pulsar.SNAPPY}

// ProducerOption configures [Session.NewProducer].
type ProducerOption func(*producerOptions)

type producerOptions struct {
	codec      Codec
	batchSize  int
	batchDelay time.Duration
}

// Compression compresses each batch. The default is none.
func Compression(codec Codec) ProducerOption { return func(o *producerOptions) { o.codec = codec } }

// Batching lets [Producer.SendAsync] gather up to size messages, for up to delay.
// The default is 1000 and 10 ms. A size of 1 turns batching off.
func Batching(size int, delay time.Duration) ProducerOption {
	return func(o *producerOptions) { o.batchSize, o.batchDelay = size, delay }
}

// SendOption configures one send.
type SendOption func(*sendOptions)

type sendOptions struct {
	timeToLive time.Duration
	priority   int
}

// TimeToLive has the message dropped if it is not received within that time. The default, 0, is for ever.
func TimeToLive(d time.Duration) SendOption { return func(o *sendOptions) { o.timeToLive = d } }

// Priority sets JMSPriority, from 0 to 9, which selectors can read. It does not change the order. The default is 4.
func Priority(priority int) SendOption { return func(o *sendOptions) { o.priority = priority } }

// Producer sends to one destination. It is safe for concurrent use.
type Producer struct {
	session *Session
	pulsar  pulsar.Producer
	closed  atomic.Bool
}

// NewProducer opens a producer. For a queue it first creates the subscription,
// so that messages wait for a consumer.
func (s *Session) NewProducer(ctx context.Context, destination Destination, options ...ProducerOption) (*Producer, error) {
	o := producerOptions{batchSize: 1000, batchDelay: 10 * time.Millisecond}
	for _, option := range options {
		option(&o)
	}
	if int(o.codec) >= len(compressionTypes) || o.batchSize < 1 || o.batchDelay < 0 {
		return nil, errors.New("client: a producer needs a known codec, a batch size from 1 and a delay from 0")
	}
	if s.members.isClosed() {
		return nil, ErrClosed
	}
	c := s.connection
	topic, queueSubscription, err := destination.resolve(c.config.Namespace)
	if err != nil {
		return nil, err
	}
	if destination.queue && isPersistent(topic) {
		if err := c.requireAdmin("send to a queue"); err != nil {
			return nil, err
		}
		properties := map[string]string{jms.KeyDestinationType: destination.kind()}
		if err := c.admin.EnsureSubscription(ctx, topic, queueSubscription, properties); err != nil {
			return nil, fmt.Errorf("client: create queue %s: %w", destination.name, err)
		}
	}
	library, err := open(ctx, func() (pulsar.Producer, error) {
		return c.pulsar.CreateProducer(pulsar.ProducerOptions{
			Topic:           topic,
			CompressionType: compressionTypes[o.codec],
			// The library's consumer would show an empty, compressed, unbatched body as the codec's own bytes.
			DisableBatching:         o.batchSize == 1 && o.codec == Uncompressed,
			BatchingMaxMessages:     uint(o.batchSize),
			BatchingMaxPublishDelay: o.batchDelay,
		})
	})
	if err != nil {
		return nil, fmt.Errorf("client: open a producer on %s: %w", topic, err)
	}
	p := &Producer{session: s, pulsar: library}
	if err := s.members.adopt(p); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Producer) prepare(m *Message, options []SendOption) (*pulsar.ProducerMessage, error) {
	o := sendOptions{priority: jms.DefaultPriority}
	for _, option := range options {
		option(&o)
	}
	switch {
	case p.closed.Load():
		return nil, ErrClosed
	case m == nil:
		return nil, errors.New("client: the message is nil")
	case o.priority < 0 || o.priority > 9:
		return nil, fmt.Errorf("client: priority %d is not from 0 to 9", o.priority)
	case o.timeToLive < 0:
		return nil, fmt.Errorf("client: time to live %v is negative", o.timeToLive)
	}
	return p.session.connection.encode(m, o, time.Now())
}

// Send returns when the broker has stored the message.
func (p *Producer) Send(ctx context.Context, m *Message, options ...SendOption) error {
	encoded, err := p.prepare(m, options)
	if err == nil {
		_, err = p.pulsar.Send(ctx, encoded)
	}
	return err
}

// SendAsync adds the message to a batch, and calls done once with the outcome.
// Leave the body unchanged until then, and do not block in done.
func (p *Producer) SendAsync(ctx context.Context, m *Message, done func(error), options ...SendOption) {
	encoded, err := p.prepare(m, options)
	if err != nil {
		done(err)
		return
	}
	p.pulsar.SendAsync(ctx, encoded, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { done(err) })
}

// Flush sends the open batch, and waits until everything sent so far is stored.
func (p *Producer) Flush(ctx context.Context) error {
	if p.closed.Load() {
		return ErrClosed
	}
	return p.pulsar.FlushWithCtx(ctx)
}

// Close flushes the producer and closes it.
func (p *Producer) Close() error {
	if p.closed.Swap(true) {
		return nil
	}
	err := p.pulsar.FlushWithCtx(context.Background())
	p.pulsar.Close()
	p.session.members.release(p)
	return err
}
