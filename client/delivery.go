package client

import (
	"context"
	"sync/atomic"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/receive"
)

// delivery is one showing of a message to the application, which is settled once.
type delivery struct {
	*receive.Delivery
	consumer  *Consumer
	settled   atomic.Bool
	borrowing atomic.Bool // its consumer's lease
}

// claim gives the caller the right to settle the delivery.
func (d *delivery) claim() error {
	switch {
	case d.IsClosed():
		return ErrClosed
	case d.settled.Swap(true):
		return ErrSettled
	}
	return nil
}

func (d *delivery) release() {
	if d.borrowing.Load() && d.borrowing.Swap(false) {
		d.consumer.lease.giveBack()
	}
}

// isOver says that the session need not remember the delivery.
func (d *delivery) isOver() bool { return !d.borrowing.Load() && (d.settled.Load() || d.IsClosed()) }

// fail has a message that the application could not handle come again later, or makes a dead letter of it.
func (d *delivery) fail(ctx context.Context) error {
	defer d.release()
	moved, err := d.moveIfSpent(ctx)
	if !moved {
		d.HandBack(d.consumer.plan.backoff.after(d.Count()))
	}
	return err
}

// moveIfSpent makes a dead letter of a message that has failed its last delivery, unless a shutdown may be the cause.
func (d *delivery) moveIfSpent(ctx context.Context) (moved bool, err error) {
	letters := d.consumer.deadLetters
	if letters == nil || d.Count() < letters.policy.MaxDeliveries || d.IsClosed() || d.IsVoid() || ctx.Err() != nil {
		return false, nil
	}
	if err := letters.send(ctx, d.Message()); err != nil {
		return false, err
	}
	d.Ack()
	return true, nil
}
