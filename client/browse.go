package client

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/receive"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/registry"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// Browse yields the messages that wait in a queue, one partition after another, and takes none.
// It obeys the queue's own selector, [Selector], [NoLocal] and [Decryption], and leaves out what has expired.
// A queue that does not exist is empty.
//
// The broker does not tell which members of a batch are acknowledged, so a batch shows whole until they all are.
func (s *Session) Browse(ctx context.Context, queue Destination, options ...SubscribeOption) iter.Seq2[*Message, error] {
	return func(yield func(*Message, error) bool) {
		if err := s.browse(ctx, queue, options, func(m *Message) bool { return yield(m, nil) }); err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	}
}

var errEnough = errors.New("the loop has ended")

type browser struct {
	connection *Connection
	plan       *plan
	visit      func(*Message) bool
}

func (s *Session) browse(ctx context.Context, queue Destination, options []SubscribeOption, visit func(*Message) bool) (err error) {
	c := s.connection
	if s.members.isClosed() {
		return ErrClosed
	}
	if !queue.queue {
		return fmt.Errorf("client: only a queue can be browsed, not %v", queue)
	}
	if err := own(c.cluster.RequireAdmin("browse a queue")); err != nil {
		return err
	}
	b := browser{connection: c, visit: visit}
	if b.plan, err = c.plan(queue, options); err != nil {
		return err
	}
	if !b.plan.allPersistent() {
		return errors.New("client: a non-persistent queue keeps nothing to browse")
	}
	topics, err := c.topicsOf(ctx, &b.plan.address)
	for i := 0; err == nil && i < len(topics); i++ {
		err = b.topic(ctx, topics[i])
	}
	return err
}

// ask treats a topic that does not exist as no error, so that browsing creates nothing.
func (b *browser) ask(ctx context.Context, call func() error) error {
	return b.connection.administer(ctx, "browse "+b.plan.destination.String(), func() error { return ignoring(http.StatusNotFound, call()) })
}

func (b *browser) topic(ctx context.Context, topic string) error {
	var partitions []string
	err := b.ask(ctx, func() (err error) {
		partitions, err = b.connection.cluster.Admin.Partitions(ctx, topic)
		return err
	})
	for i := 0; err == nil && i < len(partitions); i++ {
		err = b.partition(ctx, partitions[i])
	}
	return err
}

// waiting gives no log if there is no topic. Without a subscription, the first consumer will start at the first message.
func (b *browser) waiting(ctx context.Context, partition string) (log *stored.Log, backlog stored.Backlog, properties map[string]string, err error) {
	client := *b.connection.cluster.Admin
	err = b.ask(ctx, func() (err error) {
		if log, err = stored.Describe(ctx, client, partition); err != nil {
			return err
		}
		if properties, err = client.SubscriptionProperties(ctx, partition, b.plan.name); admin.HasStatus(err, http.StatusNotFound) {
			backlog, properties = stored.Backlog{{End: log.Len()}}, b.plan.path.Properties
		} else if err == nil {
			backlog, err = log.Backlog(b.plan.name)
		}
		return err
	})
	return log, backlog, properties, err
}

func (b *browser) partition(ctx context.Context, partition string) error {
	log, backlog, properties, err := b.waiting(ctx, partition)
	if err != nil || log == nil {
		return err
	}
	var ended error
	selects, err := b.plan.path.Selects(ctx, partition, properties, b.schemas(ctx, partition, func(err error) { ended = err }))
	if err != nil {
		return fmt.Errorf("client: browse %s: %w", partition, err)
	}
	c := b.connection
	reader := stored.Reader{Admin: *c.cluster.Admin, Client: c.cluster.Library, Patience: c.config.OperationTimeout, Keys: b.plan.keys}
	for _, stretch := range backlog.Stretches() {
		err := reader.Read(ctx, log, stretch, func(m stored.Message) bool {
			first, _ := log.Place(m.First) // without which no consumer gets a chunked message
			if last, _ := log.Place(m.ID.Position); !backlog.Has(first) || !backlog.Has(last) {
				return true
			}
			if m.Received.GetEncryptionContext() != nil {
				ended = fmt.Errorf("client: browse %s: message %v is encrypted; pass Decryption with its key", partition, m.ID)
			} else if selects(m.Received) && ended == nil && !b.visit(c.decode(m.Received, Queue(jms.WithoutPartition(partition)), m.ID.Partition)) {
				ended = errEnough
			}
			return ended == nil
		})
		if err := errors.Join(ended, err); err != nil {
			return err
		}
	}
	return nil
}

// schemas waits for each fetch, and reports one that fails for now but does not stop failing.
func (b *browser) schemas(ctx context.Context, partition string, failed func(error)) subscription.Schemas {
	c := b.connection
	source := registry.Source{Topic: partition, Admin: c.cluster.Admin, Client: c.cluster.Library}
	return registry.OnDemand(func(version string) (fetched registry.Copy) {
		if err := c.administer(ctx, "browse "+partition, func() error {
			if fetched = source.Fetch(ctx, version); fetched.Lasting {
				return nil
			}
			return fetched.Err
		}); err != nil {
			failed(err)
		} else if fetched.Err != nil {
			c.config.Logger.Warn(receive.SchemaWarning, "topic", partition, "error", fetched.Err)
		}
		return fetched
	})
}
