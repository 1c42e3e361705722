package client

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
	lanes [maxPriority + 1][]*delivery // the most urgent first
}

func (q *readyQueue) laneOf(d *delivery) *[]*delivery {
	if !q.byPriority {
		return &q.lanes[0]
	}
	return &q.lanes[maxPriority-jms.ReadPriority(d.received.Properties()[jms.Priority])]
}

func (q *readyQueue) pushBack(deliveries []*delivery) {
	if len(deliveries) == 0 {
		return
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for _, d := range deliveries {
		lane := q.laneOf(d)
		*lane = append(*lane, d)
		d.feed.queued.Add(1)
	}
	signal(q.filled)
}

// pushFront keeps the order of the deliveries.
func (q *readyQueue) pushFront(deliveries ...*delivery) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	heads := map[*[]*delivery][]*delivery{}
	for _, d := range deliveries {
		lane := q.laneOf(d)
		heads[lane] = append(heads[lane], d)
		d.feed.queued.Add(1)
	}
	for lane, head := range heads {
		*lane = slices.Insert(*lane, 0, head...)
	}
	signal(q.filled)
}

// pop returns nil if the queue is empty.
func (q *readyQueue) pop() *delivery {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for i := range q.lanes {
		if lane := q.lanes[i]; len(lane) > 0 {
			d := lane[0]
			lane[0], q.lanes[i] = nil, lane[1:]
			d.feed.left()
			signal(q.filled) // for another goroutine that waits
			return d
		}
	}
	return nil
}
