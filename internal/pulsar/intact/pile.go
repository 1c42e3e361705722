package intact

import (
	"hash/maphash"
	"maps"
	"slices"
	"time"
)

type chunk struct {
	position position
	command  fields
	entry    entry
	*trace
}

func (c *chunk) isLast() bool { return c.entry.chunkIndex == c.entry.chunkCount-1 }

// sending is the same for all chunks of a message, unless its producer reads the clock for each.
type sending struct {
	traits    string
	published uint64
}

// trace is what we know of a stored chunk. It outlasts our hold on the chunk by a minute.
type trace struct {
	sending
	index     int32
	digest    uint64    // equal for a copy that its producer sent again
	since     time.Time // when it first came, or first came again after a delivery
	released  time.Time // zero while it is held
	handBacks int
	delivered bool
}

// pile is what has come under one uuid. That may be several messages, since
// a producer that keeps its name numbers its messages from 0 at each start.
type pile struct {
	chunks []chunk // by position
	lasts  int     // how many of those end a message
	traces map[position]*trace
	ends   map[uint64]position // by digest, where the message ends in which a chunk was delivered
	times  map[int32]uint64    // by index, the publish time last seen
	reused bool                // two messages have been seen
	heard  time.Time
	wait   time.Duration
}

func newPile() *pile {
	return &pile{traces: map[position]*trace{}, ends: map[uint64]position{}, times: map[int32]uint64{}, wait: firstHandBack}
}

var digestSeed = maphash.MakeSeed()

// traceOf is told of each chunk that comes.
func (p *pile) traceOf(at position, e *entry, now time.Time) *trace {
	t := p.traces[at]
	if t == nil {
		t = &trace{sending: sending{e.traits(), e.published}, index: e.chunkIndex}
		var digest maphash.Hash
		digest.SetSeed(digestSeed)
		maphash.WriteComparable(&digest, t.sending)
		maphash.WriteComparable(&digest, t.index)
		_, _ = digest.Write(e.body) // it never fails
		t.digest, p.traces[at] = digest.Sum64(), t
	}
	if t.since.IsZero() {
		t.since = now
	}
	if earlier, seen := p.times[t.index]; seen && earlier != t.published {
		p.reused = true
	}
	p.times[t.index], t.released, p.heard = t.published, now, now
	return t
}

// hasDelivered reports whether a chunk only repeats one of a message that ended before it, and is no part of a whole copy.
func (p *pile) hasDelivered(c chunk) bool {
	end, found := p.ends[c.digest]
	if !found || c.delivered || c.position.compare(end) <= 0 {
		return false
	}
	for at, t := range p.traces {
		if t.index == 0 && t.traits == c.traits && at.compare(end) > 0 && at.compare(c.position) < 0 {
			return false
		}
	}
	return true
}

func (p *pile) add(next chunk) {
	next.released = time.Time{}
	at, redelivered := slices.BinarySearchFunc(p.chunks, next.position, func(c chunk, p position) int { return c.position.compare(p) })
	if redelivered {
		p.chunks[at] = next
		return
	}
	if p.chunks = slices.Insert(p.chunks, at, next); next.isLast() {
		p.lasts++
	}
}

// findWhole gives a chunk of each index of one message, if all have come.
func (p *pile) findWhole(areOneMessage func(a, b *chunk) bool) []chunk {
	if p.lasts == 0 {
		return nil
	}
	for i := range p.chunks {
		if last := &p.chunks[i]; last.isLast() && int(last.index) <= i {
			if whole := endingWith(p.chunks[:i+1], areOneMessage); whole != nil {
				return whole
			}
		}
	}
	return nil
}

// endingWith goes back from the last of some chunks to the nearest first chunk with its traits.
func endingWith(chunks []chunk, areOneMessage func(a, b *chunk) bool) []chunk {
	next := &chunks[len(chunks)-1]
	whole := []chunk{*next}
	for i := len(chunks) - 2; i >= 0; i-- {
		each := &chunks[i]
		if each.traits != next.traits {
			continue
		}
		if each.index == next.index-1 && areOneMessage(each, next) {
			whole, next = append(whole, *each), each
		}
		if each.index == 0 {
			break
		}
	}
	if next.index > 0 {
		return nil
	}
	slices.Reverse(whole)
	return whole
}

// deliver takes out a message, and gives the other copies of its chunks that are stored before its last.
func (p *pile) deliver(whole []chunk, now time.Time) (repeated []chunk) {
	end := whole[len(whole)-1].position
	own := map[uint64]position{}
	for _, each := range whole {
		own[each.digest], p.ends[each.digest] = each.position, end
		each.delivered, each.since, each.handBacks = true, time.Time{}, 0
	}
	p.wait = firstHandBack
	taken := p.take(now, func(c *chunk) bool {
		at, found := own[c.digest]
		return found && (at == c.position || !c.delivered && c.position.compare(end) < 0)
	})
	return slices.DeleteFunc(taken, func(c chunk) bool { return c.delivered })
}

// takeStoppedBefore takes out the messages of which nothing new has come since then.
func (p *pile) takeStoppedBefore(limit time.Time) []chunk {
	moving := map[sending]bool{}
	for _, each := range p.chunks {
		moving[each.sending] = moving[each.sending] || !each.since.Before(limit)
	}
	return p.take(limit, func(c *chunk) bool { return !moving[c.sending] })
}

func (p *pile) takeAll(now time.Time) []chunk {
	return p.take(now, func(*chunk) bool { return true })
}

func (p *pile) take(now time.Time, wanted func(*chunk) bool) (taken []chunk) {
	p.chunks = slices.DeleteFunc(p.chunks, func(c chunk) bool {
		if !wanted(&c) {
			return false
		}
		if taken, c.released = append(taken, c), now; c.isLast() {
			p.lasts--
		}
		return true
	})
	if len(p.chunks) == 0 {
		p.chunks = nil
	}
	return taken
}

func (p *pile) forgetBefore(limit time.Time) {
	maps.DeleteFunc(p.traces, func(_ position, t *trace) bool {
		old := !t.released.IsZero() && t.released.Before(limit)
		if old && t.delivered {
			delete(p.ends, t.digest)
		}
		return old
	})
}
