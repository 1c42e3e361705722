package model

import (
	"errors"
	"maps"
	"slices"
	"time"
)

// watch polls, since notifications miss network file systems and swapped links.
func (s *Store) watch() {
	for {
		timer := time.NewTimer(s.look())
		select {
		case <-s.ctx.Done():
			return
		case <-s.wake:
		case <-timer.C:
		}
	}
}

// look brings every source up to date, and says when to look again.
func (s *Store) look() (pause time.Duration) {
	s.mu.Lock()
	sources := slices.Collect(maps.Values(s.sources))
	s.mu.Unlock()

	d := newDirectory(s.dir)
	defer d.close()
	findings := make([]finding, len(sources))
	for i, src := range sources {
		findings[i] = d.find(src.tenant, src.name)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	pause, now := s.poll, time.Now()
	for i, src := range sources {
		if left := s.note(src, findings[i], now); left > 0 {
			pause = min(pause, left)
		}
	}
	linger := s.linger
	for _, b := range s.builds {
		if b.lacks > 0 && !b.retryAt.IsZero() { // it waits for memory
			linger = min(linger, s.retry)
		}
	}
	s.forgetIdle(now, linger)
	s.readmit()
	s.advance()
	return pause
}

// note records a finding, and says how much longer it must last to be believed.
func (s *Store) note(src *source, found finding, now time.Time) (left time.Duration) {
	quiet := s.settle
	if found.hasCoarseTimes {
		quiet *= 3 // FAT counts in twos of seconds, and a change within one tick would never be seen
	}
	if !src.isLookedAt || found.sighting != src.seen {
		src.seen, src.seenSince = found.sighting, now
		if !src.isLookedAt && found.modified.Before(now) { // a command need not wait for files that are old
			src.seenSince = found.modified
		}
	}
	if src.seen.fault != "" {
		src.isDoubtful = src.isDoubtful || !src.isLookedAt
	}
	left = src.seenSince.Add(quiet).Sub(now)
	src.isLookedAt, src.isSettled = true, left <= 0
	if isThere := src.seen.path != ""; src.seen.fault == "" && (isThere || src.isSettled) {
		src.isThere, src.isDoubtful = isThere, false
	}
	return left
}

// forgetIdle drops the calls that have had no binding for a while.
func (s *Store) forgetIdle(now time.Time, linger time.Duration) {
	for key, src := range s.sources {
		asker, linger := s.callers[src.tenant], linger
		if asker.refusal.Value() != nil {
			linger = min(linger, s.retry)
		}
		for function, u := range src.uses {
			isBound := false
			for c, known := range u.calls {
				if known.binding.Value() != nil {
					isBound = true
					continue
				}
				if known.idle.IsZero() {
					known.idle = now
				}
				if now.Sub(known.idle) >= linger {
					delete(u.calls, c)
					asker.calls--
				}
			}
			if len(u.calls) == 0 {
				delete(src.uses, function)
			} else if !isBound {
				u.idleSince = now
			}
		}
		if len(src.uses) == 0 {
			delete(s.sources, key)
		}
	}
}

// advance acts on what looks and builds have found.
func (s *Store) advance() {
	for _, src := range s.sources {
		for _, u := range src.uses {
			if u.function != exists {
				s.follow(src, u)
			}
		}
	}
	s.sweep()
	s.publishAll()
	s.startBuilds()
}

// follow moves a use towards its source's settled files. Only a good model, or a file's removal, ends the one held.
func (s *Store) follow(src *source, u *use) {
	switch {
	case !src.isSettled:
	case src.seen.fault != "":
		u.wanted = nil
		s.report(src, u, errors.New(src.seen.fault))
	case src.seen.path == "":
		if u.held != nil {
			s.log.Warn("a model was removed", "tenant", src.tenant, "file", u.heldAs, "function", u.function)
		}
		u.wanted, u.held, u.fault = nil, nil, nil
	default:
		u.wanted = s.buildOf(src, u.function)
	}
	switch b := u.wanted; {
	case b == nil:
	case b.err != nil:
		s.report(src, u, b.err)
	case b.content != nil:
		if u.held != b.content {
			s.log.Info("a model is ready", "tenant", src.tenant, "file", b.file(), "function", u.function, "bytes", b.content.description.Bytes)
		}
		u.held, u.heldAs, u.fault = b.content, b.file(), nil
	}
}

// report logs a fault once.
func (s *Store) report(src *source, u *use, fault error) {
	if u.fault != nil && u.fault.Error() == fault.Error() {
		return
	}
	u.fault = fault
	message := "a model cannot be used"
	if u.held != nil {
		message = "a model's new file is bad, so the old model stays in use"
	}
	s.log.Warn(message, "tenant", src.tenant, "model", src.name, "function", u.function, "error", fault)
}

// sweep frees the builds and models that no use has or wants.
func (s *Store) sweep() {
	builds, contents := map[*build]bool{}, map[*content]bool{}
	for _, src := range s.sources {
		for _, u := range src.uses {
			if contents[u.held] = true; u.wanted != nil {
				builds[u.wanted], contents[u.wanted.content] = true, true
			}
		}
	}
	maps.DeleteFunc(s.builds, func(_ buildKey, b *build) bool {
		if !builds[b] {
			b.cancel()
		}
		return !builds[b]
	})
	maps.DeleteFunc(s.contents, func(_ contentKey, c *content) bool { return c.model != nil && !contents[c] })
}
