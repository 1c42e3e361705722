package receive

import (
	"context"
	"errors"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
)

// redeliversSingly is false where asking the broker for one message would rewind the whole subscription, or do nothing.
func (p *partition) redeliversSingly() bool {
	return p.consumer.competes() && jms.IsPersistent(p.topic)
}

// settle tells the broker what has become of a message. The last member of a batch speaks for the whole entry.
func (d *Delivery) settle(end ackState, delay time.Duration) {
	p, b := d.partition, d.batch
	if d.chunks != nil {
		d.from.ForgetChunks(d.chunks.id)
	}
	switch {
	case p.closed.Load():
	case b != nil:
		b.mutex.Lock()
		defer b.mutex.Unlock()
		if end == acknowledged && b.acknowledge(int(d.index)) {
			p.outbox.acknowledgePart(d.entry)
		}
		if b.settle(d.index, end, delay) {
			p.finish(d.entry)
		}
	case end.comesBack():
		p.handBack(d.entry, delay)
	case end != committed:
		p.outbox.acknowledge(d.entry)
	}
}

// finish needs the batch's mutex.
func (p *partition) finish(e *entry) {
	b := e.batch
	// Members may be missing because another consumer's transaction holds them, and may yet abort.
	// Such a batch is acknowledged by member, as it is without the admin API, which leaves the broker's unackedMessages too low.
	if !b.comesBack && (b.isWhole() || p.consumer.noTransactions.Load()) {
		p.history.forget(e)
		b.isDue = false // or the broker would count those members off twice
		p.outbox.acknowledge(e)
		return
	}
	again := b.noteRepeats(p.history.of(e))
	for index, each := range b.states {
		if (each == dropped || each.isRepeat() && again) && b.acknowledge(index) {
			p.outbox.acknowledgePart(e)
		}
	}
	// Only now, since Pulsar redelivers whole entries. A batch with nothing left does not
	// come again, but the broker would go on counting it against this consumer.
	p.history.remember(e)
	p.handBack(e, b.delay)
}

// handBack leaves the entry unacknowledged where it cannot be asked for singly. The next active consumer gets it.
func (p *partition) handBack(e *entry, delay time.Duration) {
	if p.redeliversSingly() {
		time.AfterFunc(delay, func() { p.outbox.redeliver(e) })
	}
}

// Confirm returns when the brokers have read all acknowledgements so far, on the partitions of some deliveries.
func Confirm(ctx context.Context, deliveries []*Delivery) (err error) {
	for p := range byPartition(deliveries) {
		if jms.IsPersistent(p.topic) {
			err = errors.Join(err, p.confirm(ctx))
		}
	}
	return err
}

func byPartition(deliveries []*Delivery) map[*partition][]*Delivery {
	groups := map[*partition][]*Delivery{}
	for _, d := range deliveries {
		groups[d.partition] = append(groups[d.partition], d)
	}
	return groups
}

func (p *partition) confirm(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, p.consumer.connection.OperationTimeout)
	defer cancel()
	for !p.closed.Load() {
		to, err := p.outbox.flush(ctx)
		if err == nil {
			err = to.Sync(ctx)
		}
		if !errors.Is(err, intact.ErrLost) { // what was lost with it comes again
			return err
		}
	}
	return ErrClosed
}
