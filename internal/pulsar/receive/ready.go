package receive

import (
	"slices"
	"sync"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

// readyQueue holds the messages that have passed the rules, from all of a consumer's partitions.
type readyQueue struct {
	byPriority bool
	filled     chan struct{}

	mutex sync.Mutex
	lanes [jms.MaxPriority + 1][]*Delivery // the most urgent first
}

func (q *readyQueue) laneOf(d *Delivery) *[]*Delivery {
	if !q.byPriority {
		return &q.lanes[0]
	}
	return &q.lanes[jms.MaxPriority-jms.ReadPriority(d.message.Properties()[jms.Priority])]
}

func (q *readyQueue) pushBack(deliveries []*Delivery) {
	if len(deliveries) == 0 {
		return
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for _, d := range deliveries {
		lane := q.laneOf(d)
		*lane = append(*lane, d)
		d.partition.queued.Add(1)
	}
	signal(q.filled)
}

// pushFront keeps the order of the deliveries.
func (q *readyQueue) pushFront(deliveries ...*Delivery) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	heads := map[*[]*Delivery][]*Delivery{}
	for _, d := range deliveries {
		lane := q.laneOf(d)
		heads[lane] = append(heads[lane], d)
		d.partition.queued.Add(1)
	}
	for lane, head := range heads {
		*lane = slices.Insert(*lane, 0, head...)
	}
	signal(q.filled)
}

// pop returns nil if the queue is empty.
func (q *readyQueue) pop() *Delivery {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for i := range q.lanes {
		if lane := q.lanes[i]; len(lane) > 0 {
			d := lane[0]
			lane[0], q.lanes[i] = nil, lane[1:]
			d.partition.left()
			signal(q.filled) // for another goroutine that waits
			return d
		}
	}
	return nil
}
