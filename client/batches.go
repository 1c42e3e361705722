package client

import (
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"
)

// batchTracker knows when every member of a batch has been settled. As the
// library's interceptor, it hears of all members before any is queued.
type batchTracker struct {
	mutex sync.Mutex
	open  map[entryKey]*arrival
}

type entryKey struct {
	partition     int32
	ledger, entry int64
}

// arrival is one delivery of a batch, less the members acknowledged before it.
type arrival struct {
	members            []pulsar.MessageID // by index
	lastIndex          int32
	arrived, unsettled int
	comesBack          bool
}

// sequel is what remains to be done for the whole entry.
type sequel uint8

const (
	nothing sequel = iota
	// handBack waits for the last member, since Pulsar redelivers whole entries and the others would come twice.
	handBack
	// acknowledgeWhole is for a batch that came with members missing. The library
	// waits for those for ever, and so the broker would count the entry as unacknowledged.
	acknowledgeWhole
)

func keyOf(id pulsar.MessageID) entryKey {
	return entryKey{id.PartitionIdx(), id.LedgerID(), id.EntryID()}
}

func (t *batchTracker) BeforeConsume(m pulsar.ConsumerMessage) {
	id := m.ID()
	if id.BatchSize() <= 1 {
		return
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	a := t.open[keyOf(id)]
	if a == nil || id.BatchIdx() <= a.lastIndex {
		a = &arrival{members: make([]pulsar.MessageID, id.BatchSize())}
		t.open[keyOf(id)] = a
	}
	a.members[id.BatchIdx()], a.lastIndex = id, id.BatchIdx()
	a.arrived++
	a.unsettled++
}

func (*batchTracker) OnAcknowledge(pulsar.Consumer, pulsar.MessageID)        {}
func (*batchTracker) OnNegativeAcksSend(pulsar.Consumer, []pulsar.MessageID) {}

func (t *batchTracker) settle(id pulsar.MessageID, acknowledged bool) sequel {
	if id.BatchSize() <= 1 {
		if acknowledged {
			return nothing
		}
		return handBack
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	a := t.open[keyOf(id)]
	if a == nil || a.members[id.BatchIdx()] != id { // the batch has come again since, and that arrival decides
		return nothing
	}
	a.comesBack = a.comesBack || !acknowledged
	if a.unsettled--; a.unsettled > 0 {
		return nothing
	}
	delete(t.open, keyOf(id))
	switch {
	case a.comesBack:
		return handBack
	case a.arrived < len(a.members):
		return acknowledgeWhole
	}
	return nothing
}
