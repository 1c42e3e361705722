package receive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/pulsar-filter/pulsar-filter/internal/wait"
)

// parallelOpens bounds how many partitions are subscribed to at once.
const parallelOpens = 16

// ErrClosed is the client's.
var ErrClosed = errors.New("client: closed")

// Consumer receives from one subscription, on all of its partitions. It is safe for concurrent use.
type Consumer struct {
	*Plan
	ready     readyQueue
	refresher *refresher

	// noTransactions says that a member missing from a batch has been acknowledged for good.
	noTransactions  atomic.Bool
	warnedOfSchemas atomic.Bool

	life    context.Context // its cause says why the consumer has ended
	end     context.CancelCauseFunc
	running sync.WaitGroup

	mutex      sync.Mutex
	partitions map[string]*partition // by name
}

// Subscribe returns when each partition is subscribed to, and its selectors can be applied.
func (p *Plan) Subscribe(ctx context.Context) (*Consumer, error) {
	c := &Consumer{Plan: p, partitions: map[string]*partition{}, refresher: newRefresher()}
	c.ready.byPriority, c.ready.filled = p.ByPriority, make(chan struct{}, 1)
	c.life, c.end = context.WithCancelCause(context.Background())
	if err := c.discover(ctx, false); err != nil {
		c.Close()
		return nil, err
	}
	c.running.Go(c.keepDiscovering)
	return c, nil
}

// discover opens each partition that is not open. One that has appeared is read from its first message.
func (c *Consumer) discover(ctx context.Context, haveAppeared bool) error {
	topics, err := c.Topics(ctx)
	if err != nil {
		return err
	}
	names, err := c.connection.Partitions(ctx, topics...)
	if err != nil {
		return err
	}
	c.noTransactions.Store(!c.Named || c.connection.TransactionsAreOff(ctx))
	var opening errgroup.Group
	opening.SetLimit(parallelOpens)
	known := c.openPartitions()
	for _, name := range names {
		if known[name] != nil {
			continue
		}
		opening.Go(func() error {
			p, err := c.openPartition(ctx, name, haveAppeared)
			if err == nil {
				c.start(p)
			}
			return err
		})
	}
	return opening.Wait()
}

func (c *Consumer) keepDiscovering() {
	for wait.For(c.life, c.connection.DiscoveryPeriod) == nil {
		if err := c.discover(c.life, true); err != nil && c.life.Err() == nil {
			c.connection.Log.Warn("cannot look for new partitions and topics", "subscription", c.Name, "error", err)
		}
	}
}

func (c *Consumer) start(p *partition) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.partitions[p.topic] = p
	c.running.Go(p.run)
	c.running.Go(p.keepConnected)
}

func (c *Consumer) openPartitions() map[string]*partition {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return maps.Clone(c.partitions)
}

// lose is for a partition that cannot be subscribed to again, as when its topic is deleted or its permission is withdrawn.
func (c *Consumer) lose(p *partition, cause error) {
	p.closed.Store(true)
	if !c.TopicsMayGo {
		c.end(fmt.Errorf("the consumer of %s cannot go on: %w", p.topic, cause))
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	delete(c.partitions, p.topic)
	p.stop()
}

// isFinal tells the broker's refusals that no later try would get past. ConsumerBusy is not among
// them: after a broken connection the broker may count the old consumer a while longer.
func isFinal(err error) bool {
	return slices.ContainsFunc([]string{
		"TopicNotFound", "TopicTerminated", "SubscriptionNotFound", "AuthorizationError", "InvalidTopicName", "IncompatibleSchema",
		"ConsumerAssignError", "NotAllowedError",
	}, func(code string) bool { return strings.Contains(err.Error(), code) })
}

// Partitions lists those that are open, in order.
func (c *Consumer) Partitions() []string { return slices.Sorted(maps.Keys(c.openPartitions())) }

// StoredSelector gives the subscription's, as it was last fetched for the first partition.
func (c *Consumer) StoredSelector() string {
	partitions := c.openPartitions()
	if len(partitions) == 0 {
		return ""
	}
	return *partitions[slices.Min(slices.Collect(maps.Keys(partitions)))].stored.Load()
}

// Next waits for a message that the selectors select and that has not expired.
func (c *Consumer) Next(ctx context.Context) (*Delivery, error) {
	for c.life.Err() == nil {
		if err := ctx.Err(); err != nil {
			signal(c.ready.filled) // this call may have taken the signal from another that waits
			return nil, err
		}
		if d := c.Poll(); d != nil {
			return d, nil
		}
		select {
		case <-c.ready.filled:
		case <-ctx.Done():
		case <-c.life.Done():
		}
	}
	return nil, c.Err()
}

// Poll gives nil at once if no message is ready.
func (c *Consumer) Poll() *Delivery {
	for {
		switch d := c.ready.pop(); {
		case d == nil:
			return nil
		case d.hasExpired():
			d.Drop()
		case !d.IsVoid():
			return d
		}
	}
}

// Repeat has messages given again, at once and in order. The broker does not learn of it.
func (c *Consumer) Repeat(deliveries ...*Delivery) {
	again := make([]*Delivery, len(deliveries))
	for i, d := range deliveries {
		again[i] = new(*d)
		again[i].repeats++
	}
	c.ready.pushFront(again...)
}

// Done is closed when no more messages will be given.
func (c *Consumer) Done() <-chan struct{} { return c.life.Done() }

// Err says why it is done, and is nil until then.
func (c *Consumer) Err() error { return context.Cause(c.life) }

// Stop gives no more messages. Those that were given can be settled until Close.
func (c *Consumer) Stop() {
	c.end(ErrClosed)
	c.running.Wait()
}

// Close sends the pending acknowledgements, and leaves the broker.
func (c *Consumer) Close() {
	c.Stop()
	var closing sync.WaitGroup
	for _, p := range c.openPartitions() {
		closing.Go(p.close)
	}
	closing.Wait()
}

// signal wakes whoever waits on a channel with room for one, now or later.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
