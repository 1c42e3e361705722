package client

import (
	"context"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/wait"
)

const (
	// ackGroupTime is how long an acknowledgement may wait for others.
	ackGroupTime = 50 * time.Millisecond
	// closePatience is how long Close waits to send acknowledgements to a broker that is away.
	closePatience = 2 * time.Second
	// libraryNackDelay lets the grouped acknowledgements of a batch's other members go first. Longer delays are our own.
	libraryNackDelay = 150 * time.Millisecond
)

// redeliversSingly is false where asking the broker for one message would rewind the whole subscription, or do nothing.
func (f *feed) redeliversSingly() bool {
	return f.consumer.plan.competes() && isPersistent(f.topic)
}

// settle tells the broker a message's fate. The last member of a batch speaks for the whole entry.
func (f *feed) settle(d *delivery, end fate, delay time.Duration) error {
	id, a := d.received.ID(), d.batch
	switch {
	case f.closed.Load():
		return ErrClosed
	case a == nil && end.comesBack():
		f.handBack(id, delay)
		return nil
	case a == nil:
		return f.ack(id)
	case !a.settle(id.BatchIdx(), end, delay):
		if end == acknowledged {
			return f.ack(id)
		}
		return nil
	// Members may be missing because another consumer's transaction holds them, and may yet abort.
	case !a.comesBack && (a.isWhole() || f.consumer.noTransactions.Load()):
		f.recall.forget(id)
		// In place of the member's own: after that, the broker would count the whole batch off again.
		return f.ack(pulsar.NewMessageID(id.LedgerID(), id.EntryID(), -1, id.PartitionIdx()))
	}
	var err error
	again := a.noteRepeats(f.recall.of(d.received, a))
	for i, each := range a.fates {
		if err == nil && (each == dropped || each.isRepeat() && again || each == acknowledged && i == int(id.BatchIdx())) {
			err = f.ack(a.members[i])
		}
	}
	// Only now, since Pulsar redelivers whole entries. A batch with nothing left does not
	// come again, but the broker would go on counting it against this consumer.
	f.recall.remember(id, a.fates)
	f.handBack(id, a.delay)
	return err
}

func (f *feed) ack(id pulsar.MessageID) error {
	if f.consumer.session.mode.groupsAcks() {
		return f.pulsar.AckID(id)
	}
	f.outbox.add(f.pulsar, id)
	return nil
}

// discard is settle where nobody waits for the outcome. If it fails, the message comes again.
func (f *feed) discard(d *delivery, end fate, delay time.Duration) { _ = f.settle(d, end, delay) }

// handBack leaves the message unacknowledged where it cannot be asked for singly. The next active consumer gets it.
func (f *feed) handBack(id pulsar.MessageID, delay time.Duration) {
	switch {
	case !f.redeliversSingly():
	case delay <= libraryNackDelay:
		f.pulsar.NackID(id)
	default:
		time.AfterFunc(delay-libraryNackDelay, func() { f.pulsar.NackID(id) })
	}
}

// confirm returns when the broker has read every ungrouped acknowledgement sent so far. Asking for
// a receipt would stall the consumer for the whole timeout when its topic moves, as none comes then.
func (f *feed) confirm(ctx context.Context) error {
	if !isPersistent(f.topic) {
		return nil
	}
	if f.closed.Load() {
		return ErrClosed
	}
	ctx, cancel := context.WithTimeout(ctx, f.consumer.session.connection.config.OperationTimeout)
	defer cancel()
	if err := f.outbox.flush(ctx); err != nil {
		return err
	}
	_, err := wait.Call(ctx, f.pulsar.GetLastMessageIDs, nil)
	return err
}
