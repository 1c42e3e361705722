package client

import (
	"slices"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/registry"
)

// These bound what waits for a fetch of the subscription's selector.
const (
	maxHeld      = 20_000
	maxHeldBytes = 16 << 20
)

// screen judges a partition's messages in order, by the latest copy of the subscription's selector.
// The selector may have been widened, so a miss is dropped only by a copy asked for since it arrived.
// A match needs only a copy that is not too old. One goroutine uses it.
type screen struct {
	rules   *rules    // nil while the stored selector does not compile
	askedAt time.Time // when the copy's fetch began
	fixed   bool      // nobody can have changed the selector
	maxAge  time.Duration
	schemas schemaSource
	emit    func(*delivery, outcome)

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
	delivery *delivery
	arrived  time.Time
	outcome  outcome
	presumed string // see [registry.Presumed]
}

func (s *screen) add(d *delivery, now time.Time) {
	s.newestArrival = now
	c := candidate{delivery: d, arrived: now}
	s.judge(&c, now)
	if s.rules != nil && (c.outcome == drop || len(s.line) == 0 && s.isVouchedFor(&c)) {
		s.pass(&c)
		return
	}
	s.line = append(s.line, c)
	s.tally(&c, +1)
}

func (s *screen) judge(c *candidate, now time.Time) {
	if c.outcome = deliver; s.rules != nil {
		m := c.delivery.received
		schemas := s.schemas(m.ProducerName(), m.Properties(), c.arrived)
		c.outcome, c.delivery.expiresAt = s.rules.judge(m, schemas, now.UnixMilli())
		c.presumed = registry.Presumed(schemas)
	}
}

func (s *screen) tally(c *candidate, sign int) {
	s.bytes += sign * len(c.delivery.received.Payload())
	if c.outcome == deliver || c.outcome == postpone {
		s.matches += sign
	}
}

func (s *screen) isVouchedFor(c *candidate) bool {
	switch {
	case c.outcome == postpone:
		return false
	case s.fixed, c.outcome == drop:
		return true
	case c.outcome == miss:
		return s.askedAt.After(c.arrived)
	}
	return s.impatient || c.arrived.Sub(s.askedAt) <= s.maxAge
}

func (s *screen) pass(c *candidate) {
	if c.outcome == miss {
		c.outcome = drop
	}
	if c.outcome == drop && c.presumed != "" {
		s.doubt(c)
		return
	}
	s.emit(c.delivery, c.outcome)
}

// release passes on what need wait no longer.
func (s *screen) release() {
	done := 0
	for ; s.rules != nil && done < len(s.line); done++ {
		c := &s.line[done]
		if s.isVouchedFor(c) {
			s.tally(c, -1)
			s.pass(c)
			continue
		}
		if !s.impatient && (!s.schemasAway || c.outcome != postpone) {
			break
		}
		if c.outcome == postpone {
			s.matches--
			s.postponed++
		}
		s.aside = append(s.aside, *c)
	}
	s.line = slices.Delete(s.line, 0, done)
}

// adopt takes a new copy, or nil for one that does not compile: an old one must not stand in for it.
func (s *screen) adopt(r *rules, askedAt, now time.Time) {
	changed := r != s.rules
	s.rules, s.askedAt, s.impatient = r, askedAt, false
	s.rejoin()
	for i := 0; changed && i < len(s.line); i++ {
		s.tally(&s.line[i], -1)
		s.judge(&s.line[i], now)
		s.tally(&s.line[i], +1)
	}
}

// rejoin puts what was overtaken back at the head of the line.
func (s *screen) rejoin() {
	if len(s.aside) > 0 {
		s.line, s.aside = append(s.aside, s.line...), nil
		s.matches, s.postponed = s.matches+s.postponed, 0
	}
}

// wantsCopy asks early while messages flow, so that a match seldom waits.
func (s *screen) wantsCopy() bool {
	awaitsSchema := len(s.line) > 0 && s.line[0].outcome == postpone
	return !s.fixed && (len(s.line) > 0 && !awaitsSchema || len(s.aside) > s.postponed || s.newestArrival.Sub(s.askedAt) > s.maxAge/2)
}

func (s *screen) isFull() bool {
	return len(s.line)+len(s.aside)+len(s.doubted) >= maxHeld || s.bytes >= maxHeldBytes
}
