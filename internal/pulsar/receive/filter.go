package receive

import (
	"slices"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/registry"
)

// These bound what waits for a fetch of the subscription's selector.
const (
	maxHeld      = 20_000
	maxHeldBytes = 16 << 20
)

// localFilter judges a partition's messages in order, by the latest copy of the subscription's selector.
// The selector may have been widened, so a miss is dropped only by a copy asked for since it arrived.
// A match needs only a copy that is not too old. One goroutine uses it.
type localFilter struct {
	rules    *rules    // nil while the stored selector does not compile
	askedAt  time.Time // when the copy's fetch began
	othersAt time.Time // when a fetch began that found no change on another partition
	fixed    bool      // nobody can have changed the selector
	maxAge   time.Duration
	schemas  schemaSource
	emit     func(*Delivery, outcome)

	// impatient lets matches overtake the misses and what waits for a schema, when the admin API is slow or away.
	impatient     bool
	schemasAway   bool // the last fetch of one failed, so what waits for one is overtaken
	postponed     int  // of those aside
	line, aside   []candidate
	doubted       []candidate // drops that wait for a later copy of the schema
	doubtedBy     []string    // the versions that they wait for
	matches       int         // in line, with those that wait for a schema
	bytes         int
	newestArrival time.Time
}

type candidate struct {
	delivery *Delivery
	arrived  time.Time
	outcome  outcome
	presumed string // see [registry.Presumed]
}

func (f *localFilter) add(d *Delivery, now time.Time) {
	f.newestArrival = now
	c := candidate{delivery: d, arrived: now}
	f.judge(&c, now)
	if f.rules != nil && (c.outcome == drop || len(f.line) == 0 && f.isVouchedFor(&c)) {
		f.pass(&c)
		return
	}
	f.line = append(f.line, c)
	f.tally(&c, +1)
}

func (f *localFilter) judge(c *candidate, now time.Time) {
	if c.outcome = deliver; f.rules != nil {
		m := c.delivery.message
		schemas := f.schemas(m.ProducerName(), m.Properties(), c.arrived)
		c.outcome, c.delivery.expiresAt = f.rules.judge(m, schemas, now.UnixMilli())
		c.presumed = registry.Presumed(schemas)
	}
}

func (f *localFilter) tally(c *candidate, sign int) {
	f.bytes += sign * len(c.delivery.message.Payload())
	if c.outcome == deliver || c.outcome == postpone {
		f.matches += sign
	}
}

func (f *localFilter) isVouchedFor(c *candidate) bool {
	switch {
	case c.outcome == postpone:
		return false
	case f.fixed, c.outcome == drop:
		return true
	case c.outcome == miss:
		return f.askedAt.After(c.arrived)
	}
	return f.impatient || c.arrived.Sub(f.askedAt) <= f.maxAge || c.arrived.Sub(f.othersAt) <= f.maxAge
}

func (f *localFilter) pass(c *candidate) {
	if c.outcome == miss {
		c.outcome = drop
	}
	if c.outcome == drop && c.presumed != "" {
		f.doubt(c)
		return
	}
	f.emit(c.delivery, c.outcome)
}

// release passes on what need wait no longer.
func (f *localFilter) release() {
	done := 0
	for ; f.rules != nil && done < len(f.line); done++ {
		c := &f.line[done]
		if f.isVouchedFor(c) {
			f.tally(c, -1)
			f.pass(c)
			continue
		}
		if !f.mayBeOvertaken(c) {
			break
		}
		if c.outcome == postpone {
			f.matches--
			f.postponed++
		}
		f.aside = append(f.aside, *c)
	}
	f.line = slices.Delete(f.line, 0, done)
}

// mayBeOvertaken keeps a miss in its place for as long as a wider selector is likely to make a match of it.
func (f *localFilter) mayBeOvertaken(c *candidate) bool {
	return f.impatient || c.outcome == postpone && f.schemasAway || c.outcome == miss && f.othersAt.After(c.arrived)
}

// prefetched leaves out the matches behind a miss, or only one receive queue of them would pass for each fetch.
func (f *localFilter) prefetched() int {
	if len(f.line) > 0 && f.line[0].outcome == miss {
		return 0
	}
	return f.matches
}

// adopt takes a new copy, or nil for one that does not compile: an old one must not stand in for it.
func (f *localFilter) adopt(r *rules, askedAt, now time.Time) {
	changed := r != f.rules
	f.rules, f.askedAt, f.impatient = r, askedAt, false
	f.rejoin()
	for i := 0; changed && i < len(f.line); i++ {
		f.tally(&f.line[i], -1)
		f.judge(&f.line[i], now)
		f.tally(&f.line[i], +1)
	}
}

// rejoin puts what was overtaken back at the head of the line.
func (f *localFilter) rejoin() {
	if len(f.aside) > 0 {
		f.line, f.aside = append(f.aside, f.line...), nil
		f.matches, f.postponed = f.matches+f.postponed, 0
	}
}

// wantsCopy asks early while messages flow, so that a match seldom waits.
func (f *localFilter) wantsCopy() bool {
	awaitsSchema := len(f.line) > 0 && f.line[0].outcome == postpone
	return !f.fixed && (len(f.line) > 0 && !awaitsSchema || len(f.aside) > f.postponed || f.newestArrival.Sub(f.askedAt) > f.maxAge/2)
}

func (f *localFilter) isFull() bool {
	return len(f.line)+len(f.aside)+len(f.doubted) >= maxHeld || f.bytes >= maxHeldBytes
}
