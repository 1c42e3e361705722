package client

import (
	"slices"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

// fate is how a message was settled.
type fate uint8

const (
	unsettled    fate = iota
	acknowledged      // and the library knows
	dropped           // to be acknowledged with the rest of its batch
	recalled          // acknowledged in an earlier arrival
	droppedAgain      // judged anew, since the selector may have been widened
	handedBack
	leftForAnother // handed back unseen
)

func (f fate) comesBack() bool { return f == handedBack || f == leftForAnother }
func (f fate) isRepeat() bool  { return f == recalled || f == droppedAgain }
func (f fate) wasShown() bool  { return f == acknowledged || f == recalled }

// arrival is one delivery of a batch, less the members acknowledged before it.
type arrival struct {
	members []pulsar.MessageID // by index
	arrived int
	last    int32

	mutex     sync.Mutex
	fates     []fate // by index
	settled   int
	comesBack bool
	delay     time.Duration
}

// settle reports whether that was the last member. From then on the arrival is the caller's alone.
func (a *arrival) settle(index int32, f fate, delay time.Duration) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.fates[index] = f
	a.settled++
	a.comesBack, a.delay = a.comesBack || f.comesBack(), max(a.delay, delay)
	return a.settled == a.arrived
}

func (a *arrival) isWhole() bool { return a.arrived == len(a.members) }

// noteRepeats marks what a settled arrival has dropped once before, and says whether to acknowledge what
// was finished before. That resets the redelivery count, which dead letters need. But the broker may have
// lost it, and two consumers that each waited for the other would pass the batch between them for ever.
func (a *arrival) noteRepeats(earlier []fate) (acknowledge bool) {
	for i, before := range earlier {
		if a.fates[i] == dropped && (before == dropped || before == droppedAgain) {
			a.fates[i] = droppedAgain
		}
	}
	return !a.comesBack || slices.Contains(a.fates, leftForAnother) && !slices.ContainsFunc(earlier, fate.isRepeat)
}

// arrivals learns which members of each batch came. As the interceptor of one
// partition's consumer, it hears of all of them before any is queued.
type arrivals struct {
	mutex  sync.Mutex
	queued []*arrival
	closed func(cause error)
}

func (t *arrivals) BeforeConsume(m pulsar.ConsumerMessage) {
	id := m.ID()
	if id.BatchSize() <= 1 {
		return
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	var a *arrival
	if n := len(t.queued); n > 0 {
		a = t.queued[n-1]
	}
	if a == nil || id.BatchIdx() <= a.last || entryOf(id) != entryOf(a.members[a.last]) {
		a = &arrival{members: make([]pulsar.MessageID, id.BatchSize()), fates: make([]fate, id.BatchSize())}
		t.queued = append(t.queued, a)
	}
	a.members[id.BatchIdx()], a.last = id, id.BatchIdx()
	a.arrived++
}

func (*arrivals) OnAcknowledge(pulsar.Consumer, pulsar.MessageID)        {}
func (*arrivals) OnNegativeAcksSend(pulsar.Consumer, []pulsar.MessageID) {}

func (t *arrivals) OnConsumerClose(_ pulsar.Consumer, cause error) {
	if cause != nil {
		t.closed(cause)
	}
}

func (a *arrival) has(id pulsar.MessageID) bool {
	return int(id.BatchIdx()) < len(a.members) && a.members[id.BatchIdx()] == id
}

// take returns a member's arrival. Those before it are ones that the library dropped when it reconnected.
func (t *arrivals) take(id pulsar.MessageID) *arrival {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for len(t.queued) > 0 {
		a := t.queued[0]
		t.queued[0], t.queued = nil, t.queued[1:]
		if a.has(id) {
			return a
		}
	}
	return nil
}

type entryID struct{ ledger, entry int64 }

func entryOf(id pulsar.MessageID) entryID { return entryID{id.LedgerID(), id.EntryID()} }
