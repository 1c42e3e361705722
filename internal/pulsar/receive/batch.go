package receive

import (
	"slices"
	"sync"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
)

// ackState is how a message was settled.
type ackState uint8

const (
	hidden ackState = iota // it did not come
	unsettled
	acknowledged
	committed    // a transaction has acknowledged it
	dropped      // to be acknowledged with the rest of its batch
	ackedEarlier // acknowledged in an earlier delivery
	droppedAgain // judged anew, since the selector may have been widened
	handedBack
	leftForAnother // handed back unseen
)

func (s ackState) comesBack() bool { return s == handedBack || s == leftForAnother }
func (s ackState) isRepeat() bool  { return s == ackedEarlier || s == droppedAgain }
func (s ackState) wasShown() bool  { return s == acknowledged || s == committed || s == ackedEarlier }

// batch holds the states of the members that came in one delivery.
type batch struct {
	came        int
	last        int32
	redelivered bool // by the broker's count

	mutex     sync.Mutex
	states    []ackState // by index
	settled   int
	comesBack bool
	delay     time.Duration
	pending   []uint64 // the members that are not to be acknowledged yet; nil for all
	isDue     bool     // the broker is yet to be told of that
}

func newBatch(e intact.Entry, redelivered bool) *batch {
	b := &batch{came: len(e.Messages), redelivered: redelivered, states: make([]ackState, e.Size)}
	for _, m := range e.Messages {
		b.last = m.ID().BatchIdx()
		b.states[b.last] = unsettled
	}
	return b
}

func (b *batch) isWhole() bool { return b.came == len(b.states) }

// settle needs the mutex, and reports whether that was the last member.
func (b *batch) settle(index int32, s ackState, delay time.Duration) bool {
	b.states[index] = s
	b.settled++
	b.comesBack, b.delay = b.comesBack || s.comesBack(), max(b.delay, delay)
	return b.settled == b.came
}

// acknowledge needs the mutex, and reports whether the batch has only now become due.
func (b *batch) acknowledge(index int) bool {
	if b.pending == nil {
		b.pending = allPending(len(b.states))
	}
	b.pending[index/64] &^= 1 << (index % 64)
	wasDue := b.isDue
	b.isDue = true
	return !wasDue
}

// takeDue gives the ack set to send, or nil.
func (b *batch) takeDue() []uint64 {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if !b.isDue {
		return nil
	}
	b.isDue = false
	return slices.Clone(b.pending)
}

func allPending(size int) []uint64 {
	words := slices.Repeat([]uint64{^uint64(0)}, (size+63)/64)
	words[len(words)-1] >>= 64*len(words) - size
	return words
}

// noteRepeats marks what a settled batch has dropped once before, and says whether to acknowledge what
// was finished before. That resets the redelivery count, which dead letters need. But the broker may have
// lost it, and two consumers that each waited for the other would pass the batch between them for ever.
func (b *batch) noteRepeats(earlier []ackState) (acknowledge bool) {
	for i, before := range earlier {
		if b.states[i] == dropped && (before == dropped || before == droppedAgain) {
			b.states[i] = droppedAgain
		}
	}
	return !b.comesBack || slices.Contains(b.states, leftForAnother) && !slices.ContainsFunc(earlier, ackState.isRepeat)
}
