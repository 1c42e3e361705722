package client

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

// delivery is one showing of a message to the application, which is settled once.
type delivery struct {
	feed      *feed
	received  pulsar.Message
	batch     *arrival // nil for a message that is an entry by itself
	expiresAt int64    // Unix milliseconds, or 0
	repeats   int32    // redeliveries that the broker has not seen
	settled   atomic.Bool
	borrowing atomic.Bool // its consumer's lease
}

func (d *delivery) count() int { return int(d.received.RedeliveryCount()) + int(d.repeats) + 1 }

func (d *delivery) again() *delivery {
	return &delivery{feed: d.feed, received: d.received, batch: d.batch, expiresAt: d.expiresAt, repeats: d.repeats + 1}
}

func (d *delivery) hasExpired() bool { return d.expiresAt > 0 && time.Now().UnixMilli() >= d.expiresAt }

// claim gives the caller the right to settle the delivery.
func (d *delivery) claim() error {
	switch {
	case d.feed.closed.Load():
		return ErrClosed
	case d.settled.Swap(true):
		return ErrSettled
	}
	return nil
}

func (d *delivery) release() {
	if d.borrowing.Load() && d.borrowing.Swap(false) {
		d.feed.consumer.lease.giveBack()
	}
}

// isOver says that the session need not remember the delivery.
func (d *delivery) isOver() bool {
	return !d.borrowing.Load() && (d.settled.Load() || d.feed.closed.Load())
}

func (d *delivery) acknowledge() error { return d.feed.settle(d, acknowledged, 0) }

// fail has a message that the application could not handle come again later, or buries it.
func (d *delivery) fail(ctx context.Context) error {
	defer d.release()
	buried, err := d.buryIfSpent(ctx)
	if buried {
		return err
	}
	c := d.feed.consumer
	delay := c.plan.backoff.after(d.count())
	if d.feed.redeliversSingly() && d.repeats == 0 { // the broker's count would start below ours
		d.feed.discard(d, handedBack, delay)
	} else {
		time.AfterFunc(delay, func() { c.ready.pushFront(d.again()) })
	}
	return err
}

// buryIfSpent makes a dead letter of a message that has failed its last delivery, unless a shutdown may be the cause.
func (d *delivery) buryIfSpent(ctx context.Context) (buried bool, err error) {
	graveyard := d.feed.consumer.deadLetters
	if graveyard == nil || d.count() < graveyard.policy.MaxDeliveries || d.feed.closed.Load() || ctx.Err() != nil {
		return false, nil
	}
	if err := graveyard.send(ctx, d.received); err != nil {
		return false, err
	}
	return true, d.acknowledge()
}
