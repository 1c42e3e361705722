package intact

import (
	"bytes"
	"crypto/rand"
	"slices"
	"time"

	"github.com/apache/pulsar-client-go/pulsar/log"
)

const (
	// patience is how long a producer may take between two chunks. Pulsar's clients give a send up after 30 seconds.
	patience = 5 * time.Minute
	// maxSkew is how far ahead of ours a producer's clock may be, and still be believed.
	maxSkew = time.Minute
	// The wait before chunks are handed back doubles between these, so that a slow link gets there in the end.
	firstHandBack, longestHandBack = 2 * time.Second, time.Minute
	// vainHandBacks is how often chunks must come back with no better match before their publish times may differ.
	vainHandBacks = 4
	// maxRestampers bounds the producers' names that a consumer keeps.
	maxRestampers = 1000
)

// consumer holds one consumer's chunks until their message is complete. The library then gets them in a
// row, so it never holds part of a message, and never applies its limits on the number and age of those.
type consumer struct {
	id, request uint64 // the latter subscribed it
	durable     bool
	shared      bool // so it gets only some entries, and in any order
	send        func(frame)
	log         log.Logger
	owner       *Consumer // nil for one of the library's own

	piles      map[string]*pile // by uuid
	restampers map[string]bool  // producers that give each chunk a publish time of its own
	advance    uint64           // permits that we have returned, and that the library will return again
	newest     time.Time        // the latest publish time of an entry that came while chunks waited
}

// note is told when each entry was published.
func (c *consumer) note(published time.Time) {
	if len(c.piles) > 0 && published.After(c.newest) && time.Until(published) < maxSkew {
		c.newest = published
	}
}

// take gives the frames of the message that a chunk completes, if it does.
func (c *consumer) take(f frame, now time.Time) (frames [][]byte) {
	e, _ := parseEntry(bytes.Clone(f.entry))
	p := c.pileOf(string(e.uuid))
	next := chunk{f.position(), bytes.Clone(f.command), e, p.traceOf(f.position(), &e, now)}
	// A producer that reconnects sends chunks again, and a reader may start in the middle of a message.
	if e.chunkIndex > 0 && (p.hasDelivered(next) || !c.durable && !c.shared && len(p.chunks) == 0) {
		c.send(acknowledge(c.id, []chunk{next}))
		c.send(flow(c.id, 1))
		return nil
	}
	p.add(next)
	whole := p.findWhole(func(a, b *chunk) bool { return c.areOneMessage(p, a, b) })
	if whole == nil {
		c.send(flow(c.id, 1)) // or a message with more chunks than the consumer has permits would never come
		return nil
	}
	if repeated := p.deliver(whole, now); len(repeated) > 0 {
		c.send(acknowledge(c.id, repeated))
	}
	c.noteRestamper(p, whole)
	if c.shared && len(p.chunks) > 0 { // at a last chunk the broker forgets who gets this uuid
		c.send(redeliver(c.id, p.takeAll(now)))
	}
	c.advance += uint64(len(whole) - 1)
	return c.framesOf(whole)
}

func (c *consumer) pileOf(uuid string) *pile {
	if c.piles == nil {
		c.piles = map[string]*pile{}
	}
	if c.piles[uuid] == nil {
		c.piles[uuid] = newPile()
	}
	return c.piles[uuid]
}

// areOneMessage judges two chunks with the same traits, of which b has the next index, and no first chunk is held between.
//
// Java, Go and C++ give all chunks one publish time, so different times suggest two runs of a producer. But
// Pulsar.Client for .NET reads the clock for each. What counts then is whether a first chunk may lie between, unseen.
func (c *consumer) areOneMessage(p *pile, a, b *chunk) bool {
	noRoom := a.position.ledger == b.position.ledger && b.position.entry-a.position.entry <= uint64(b.entry.chunkIndex)
	return a.entry.published == b.entry.published || !c.shared || noRoom ||
		min(a.handBacks, b.handBacks) >= vainHandBacks || !p.reused && c.restampers[string(a.entry.producer)]
}

// noteRestamper spares a producer's later messages the hand-backs.
func (c *consumer) noteRestamper(p *pile, whole []chunk) {
	first, last := whole[0].entry, whole[len(whole)-1].entry
	if !c.shared || p.reused || first.published == last.published {
		return
	}
	if c.restampers == nil || len(c.restampers) >= maxRestampers {
		c.restampers = map[string]bool{}
	}
	c.restampers[string(first.producer)] = true
}

// framesOf gives the message a new uuid. A minute after each delivery, the library acknowledges whatever it holds under that name.
func (c *consumer) framesOf(whole []chunk) (frames [][]byte) {
	var size int
	var note fields
	for _, each := range whole {
		size, note = size+len(each.entry.body), note.withBytes(fieldNoteChunk, each.position.id())
	}
	replacements := fields{}.withBytes(fieldUUID, []byte(rand.Text())).withVarint(fieldChunkedSize, uint64(size))
	for i, each := range whole {
		if c.owner != nil && i == len(whole)-1 { // the library shows the last chunk's properties
			each.entry.metadata = slices.Concat(each.entry.metadata, noteProperty(note))
		}
		frames = append(frames, frame{commandMessage, each.command, each.entry.rewritten(replacements)}.encode())
	}
	return frames
}

// review deals with the messages that have stopped coming.
func (c *consumer) review(now time.Time) {
	for uuid, p := range c.piles {
		if len(p.chunks) > 0 && (!c.shared || now.Sub(p.heard) >= p.wait) {
			c.giveUp(uuid, p, now)
			c.handBack(p, now)
		}
		if p.forgetBefore(now.Add(-longestHandBack)); len(p.traces) == 0 {
			delete(c.piles, uuid)
		}
	}
}

// giveUp goes by a later entry as well as by the time, since the rest of a message may wait at the broker.
func (c *consumer) giveUp(uuid string, p *pile, now time.Time) {
	limit := now
	if c.newest.Before(now) {
		limit = c.newest
	}
	if abandoned := p.takeStoppedBefore(limit.Add(-patience)); len(abandoned) > 0 {
		c.log.Warnf("acknowledging %d chunks of message %q, since its producer never sent the rest", len(abandoned), uuid)
		c.send(acknowledge(c.id, abandoned))
	}
}

// handBack lets the rest come. On Key_Shared the key may have moved to another consumer, who gets the rest only once we have
// let go. On Shared the broker may have forgotten who gets this uuid. It then sends no more of it until it has sent a first chunk.
func (c *consumer) handBack(p *pile, now time.Time) {
	if !c.shared || len(p.chunks) == 0 {
		return
	}
	for _, each := range p.chunks {
		each.handBacks++
	}
	c.send(redeliver(c.id, p.takeAll(now)))
	p.wait = min(2*p.wait, longestHandBack)
}
