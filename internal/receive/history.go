package client

import (
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"
)

// maxRecalled bounds the batches that one partition's consumer remembers.
const maxRecalled = 10_000

// recall remembers the fates of the members of batches that were handed back. A broker
// without batch-index acknowledgement sends the finished ones again with the rest.
type recall struct {
	mutex   sync.Mutex
	batches map[entryID][]fate
}

func (r *recall) remember(id pulsar.MessageID, fates []fate) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.batches == nil {
		r.batches = map[entryID][]fate{}
	}
	for other := range r.batches {
		if len(r.batches) < maxRecalled {
			break
		}
		delete(r.batches, other)
	}
	r.batches[entryOf(id)] = fates
}

func (r *recall) forget(id pulsar.MessageID) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.batches, entryOf(id))
}

// of gives nothing unless the broker counts a redelivery. A seek starts the count again, and is meant to repeat.
// Nor does it for a part of a batch: a broker that sends one knows best which members are finished.
func (r *recall) of(m pulsar.Message, a *arrival) []fate {
	if a == nil || !a.isWhole() {
		return nil
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if fates := r.batches[entryOf(m.ID())]; m.RedeliveryCount() > 0 && len(fates) == int(m.ID().BatchSize()) {
		return fates
	}
	return nil
}
