package client

import (
	"sync"
	"sync/atomic"

	"github.com/apache/pulsar-client-go/pulsar"
)

// delivery is one arrival of a message, which is settled once.
type delivery struct {
	consumer *Consumer
	received pulsar.Message
	entry    *openEntry // nil unless it came in a batch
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
	d.consumer.entries.release(d.entry, d.received.ID(), !acknowledge)
	return err
}

// discard settles a message that the application never sees. If that fails, it comes again.
func (d *delivery) discard(acknowledge bool) { _ = d.settle(acknowledge) }

// entryTracker delays handing back part of a batch until its other members are
// settled. Pulsar redelivers whole entries, so those would come twice.
type entryTracker struct {
	handBack func(pulsar.MessageID)
	mutex    sync.Mutex
	open     map[entryKey]*openEntry
}

type entryKey struct {
	partition     int32
	ledger, entry int64
}

type openEntry struct {
	key       entryKey
	unsettled int
	comesBack bool
}

func (t *entryTracker) hold(m pulsar.Message) *openEntry {
	id := m.ID()
	if id.BatchSize() <= 1 {
		return nil
	}
	key := entryKey{id.PartitionIdx(), id.LedgerID(), id.EntryID()}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.open == nil {
		t.open = map[entryKey]*openEntry{}
	}
	if t.open[key] == nil {
		t.open[key] = &openEntry{key: key}
	}
	t.open[key].unsettled++
	return t.open[key]
}

func (t *entryTracker) release(entry *openEntry, id pulsar.MessageID, comesBack bool) {
	if entry != nil {
		t.mutex.Lock()
		entry.comesBack = entry.comesBack || comesBack
		entry.unsettled--
		if comesBack = entry.unsettled == 0 && entry.comesBack; entry.unsettled == 0 {
			delete(t.open, entry.key)
		}
		t.mutex.Unlock()
	}
	if comesBack {
		t.handBack(id)
	}
}
