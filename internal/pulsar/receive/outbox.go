package receive

import (
	"context"
	"sync"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
	"github.com/pulsar-filter/pulsar-filter/internal/wait"
)

// ackGroupTime is how long a grouped acknowledgement may wait for others.
const ackGroupTime = 50 * time.Millisecond

// outbox sends a partition's acknowledgements, and after them what is handed back. Adding never waits.
// While the broker is away nothing arrives, so what was prefetched bounds it.
type outbox struct {
	link    *link
	delay   time.Duration
	sending sync.Mutex

	mutex sync.Mutex
	due   due
	isSet bool // a timer will send it
}

type due struct {
	whole            []intact.Ack
	parts, handBacks []*entry
}

func (o *outbox) acknowledge(e *entry) {
	o.add(func() {
		for _, position := range e.positions() {
			o.due.whole = append(o.due.whole, intact.Ack{Position: position})
		}
	})
}

func (o *outbox) acknowledgePart(e *entry) { o.add(func() { o.due.parts = append(o.due.parts, e) }) }
func (o *outbox) redeliver(e *entry)       { o.add(func() { o.due.handBacks = append(o.due.handBacks, e) }) }

func (o *outbox) add(change func()) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if change(); o.isSet {
		return
	}
	o.isSet = true
	time.AfterFunc(o.delay, func() {
		if to, err := o.link.live(context.Background()); err == nil {
			o.send(to)
		}
	})
}

// flush returns the consumer through which all has been sent.
func (o *outbox) flush(ctx context.Context) (*intact.Consumer, error) {
	to, err := o.link.live(ctx)
	if err != nil {
		return nil, err
	}
	return wait.Call(ctx, func() (*intact.Consumer, error) { o.send(to); return to, nil }, nil)
}

// send fails only with the connection, and then all of it comes again.
func (o *outbox) send(to *intact.Consumer) {
	o.sending.Lock()
	defer o.sending.Unlock()
	o.mutex.Lock()
	taken := o.due
	o.due, o.isSet = due{}, false
	o.mutex.Unlock()

	var acks []intact.Ack
	for _, e := range taken.parts {
		if pending := e.batch.takeDue(); pending != nil {
			acks = append(acks, intact.Ack{Position: e.position, Pending: pending})
		}
	}
	var again []intact.Position
	for _, e := range taken.handBacks {
		if e.from == to {
			again = append(again, e.positions()...)
		}
	}
	if to.Acknowledge(append(acks, taken.whole...)) == nil {
		_ = to.Redeliver(again)
	}
}
