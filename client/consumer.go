package client

import (
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

const (
	// maxGroup bounds the messages that are taken in together, and that one download of the selector vouches for.
	maxGroup = 1000
	// screenedQueue lets screening run a little ahead of the application.
	screenedQueue = 128
)

// Consumer receives from one subscription. It is safe for concurrent use.
type Consumer struct {
	session  *Session
	pulsar   pulsar.Consumer
	filters  *filters
	batches  *batchTracker
	screened chan *delivery
	closing  <-chan struct{}
	stop     context.CancelFunc
	stopped  sync.WaitGroup
	once     sync.Once
}

func startConsumer(s *Session, library pulsar.Consumer, f *filters, batches *batchTracker) *Consumer {
	ctx, stop := context.WithCancel(context.Background())
	c := &Consumer{session: s, pulsar: library, filters: f, batches: batches, screened: make(chan *delivery, screenedQueue), closing: ctx.Done(), stop: stop}
	c.stopped.Go(func() {
		for group := c.gather(nil); len(group) > 0; group = c.gather(group[:0]) {
			c.screen(ctx, group)
		}
	})
	return c
}

// gather waits for a message, and adds those that are there already. It gives none once the consumer closes.
func (c *Consumer) gather(group []pulsar.Message) []pulsar.Message {
	incoming := c.pulsar.Chan()
	select {
	case m := <-incoming:
		group = append(group, m.Message)
	case <-c.closing:
	}
	for len(group) < maxGroup && len(incoming) > 0 {
		group = append(group, (<-incoming).Message)
	}
	if c.isClosed() {
		return nil
	}
	return group
}

func (c *Consumer) screen(ctx context.Context, group []pulsar.Message) {
	arrivedBy := time.Now()
	for _, m := range group {
		d := &delivery{consumer: c, received: m}
		result, err := c.filters.judge(ctx, d.received, arrivedBy)
		switch {
		case err != nil:
			return
		case result != deliver:
			d.discard(result == drop)
		default:
			select {
			case c.screened <- d:
			case <-c.closing:
				return
			}
		}
	}
}

// Receive waits for the next message that the selectors select and that has not expired.
func (c *Consumer) Receive(ctx context.Context) (*Message, error) {
	for !c.isClosed() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		select {
		case d := <-c.screened:
			m := decode(d.received)
			// It may have expired while it waited here. Dead letters are exempt.
			if _, isCopy := m.Properties[jms.RealTopic]; !isCopy && !m.Expiration.IsZero() && !time.Now().Before(m.Expiration) {
				d.discard(true)
				continue
			}
			m.delivery = d
			return m, nil
		case <-ctx.Done():
		case <-c.closing:
		}
	}
	return nil, ErrClosed
}

// Messages yields what [Consumer.Receive] gives. It ends quietly when the
// consumer is closed, and with the context's error when that ends.
func (c *Consumer) Messages(ctx context.Context) iter.Seq2[*Message, error] {
	return func(yield func(*Message, error) bool) {
		for {
			m, err := c.Receive(ctx)
			if errors.Is(err, ErrClosed) || !yield(m, err) || err != nil {
				return
			}
		}
	}
}

func (c *Consumer) isClosed() bool {
	select {
	case <-c.closing:
		return true
	default:
		return false
	}
}

// Close sends the pending acknowledgements and closes the consumer. On a queue or
// a durable subscription, whatever is unacknowledged is delivered again.
func (c *Consumer) Close() error {
	c.once.Do(func() {
		c.stop()
		c.stopped.Wait()
		c.pulsar.Close()
		c.session.members.release(c)
	})
	return nil
}
