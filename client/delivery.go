package client

import (
	"sync/atomic"

	"github.com/apache/pulsar-client-go/pulsar"
)

// delivery is one arrival of a message, which is settled once.
type delivery struct {
	consumer *Consumer
	received pulsar.Message
	settled  atomic.Bool
}

func (d *delivery) settle(acknowledge bool) (err error) {
	switch {
	case d.consumer.isClosed():
		return ErrClosed
	case d.settled.Swap(true):
		return ErrSettled
	}
	id := d.received.ID()
	next := d.consumer.batches.settle(id, acknowledge)
	if next == acknowledgeWhole {
		// In place of the member's own: after that, the broker would count the whole batch off again.
		return d.consumer.pulsar.AckID(pulsar.NewMessageID(id.LedgerID(), id.EntryID(), -1, id.PartitionIdx()))
	}
	if acknowledge {
		err = d.consumer.pulsar.Ack(d.received)
	}
	if next == handBack || err != nil {
		d.consumer.pulsar.NackID(id)
	}
	return err
}

// discard settles a message that the application never sees. If that fails, it comes again.
func (d *delivery) discard(acknowledge bool) { _ = d.settle(acknowledge) }
