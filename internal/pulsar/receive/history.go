package receive

import (
	"sync"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
)

// maxRemembered bounds the batches that one partition's consumer remembers.
const maxRemembered = 10_000

// history remembers the states of the members of batches that were handed back. A broker
// without batch-index acknowledgement sends the finished ones again with the rest.
type history struct {
	mutex   sync.Mutex
	batches map[intact.Position][]ackState
}

func (h *history) remember(e *entry) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.batches == nil {
		h.batches = map[intact.Position][]ackState{}
	}
	for other := range h.batches {
		if len(h.batches) < maxRemembered {
			break
		}
		delete(h.batches, other)
	}
	h.batches[e.position] = e.batch.states
}

func (h *history) forget(e *entry) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	delete(h.batches, e.position)
}

// of gives nothing unless the broker counts a redelivery. A seek starts the count again, and is meant to repeat.
// Nor does it for a part of a batch: a broker that sends one knows best which members are finished.
// A batch that others share may have been handed back since a seek, and our members of it then stay hidden.
func (h *history) of(e *entry) []ackState {
	if !e.batch.isWhole() || !e.batch.redelivered {
		return nil
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if states := h.batches[e.position]; len(states) == len(e.batch.states) {
		return states
	}
	return nil
}
