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
	case acknowledge:
		err = d.consumer.pulsar.Ack(d.received)
	}
	id := d.received.ID()
	switch d.consumer.batches.settle(id, acknowledge && err == nil) {
	case handBack:
		d.consumer.pulsar.NackID(id)
	case acknowledgeWhole:
		err = d.consumer.pulsar.AckID(pulsar.NewMessageID(id.LedgerID(), id.EntryID(), -1, id.PartitionIdx()))
	}
	return err
}

// discard settles a message that the application never sees. If that fails, it comes again.
func (d *delivery) discard(acknowledge bool) { _ = d.settle(acknowledge) }
