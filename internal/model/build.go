package model

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"runtime"
	"time"
)

type buildKey struct {
	sighting
	function string
}

// build is the making of a function's model from one state of the files. Tenants that see the same files share it.
type build struct {
	buildKey
	askedBy string // the tenant whose turn it takes
	ctx     context.Context
	cancel  context.CancelFunc

	content *content
	err     error
	retryAt time.Time // zero unless the failure may pass with no change to the files
	lacks   int       // the memory that its model was refused
}

type contentKey struct {
	digest             [sha256.Size]byte
	function, settings string
}

// content is a model, shared by all files that hold the same bytes.
type content struct {
	product
	digest [sha256.Size]byte
	origin buildKey      // the files that its memory counts against
	done   chan struct{} // closed when it has a model, or has been given up
}

func (s *Store) buildOf(src *source, function string) *build {
	key := buildKey{src.seen, function}
	b := s.builds[key]
	if b == nil {
		b = &build{buildKey: key, askedBy: src.tenant}
		b.ctx, b.cancel = context.WithCancel(s.ctx)
		s.builds[key] = b
		s.queue.add(b)
	} else if !b.retryAt.IsZero() && time.Now().After(b.retryAt) && s.checkRoom(key, b.lacks) == nil {
		b.retryAt = time.Time{}
		s.queue.add(b)
	}
	return b
}

func (s *Store) startBuilds() {
	for s.ctx.Err() == nil {
		b := s.queue.take(s.workers)
		if b == nil {
			return
		}
		s.running.Go(func() { s.run(b) })
	}
}

func (s *Store) run(b *build) {
	c, err := contained(func() (*content, error) { return s.obtain(b) })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue.finish(b)
	b.content, b.err = c, err
	full, isFull := errors.AsType[noRoom](err)
	switch _, isUnread := errors.AsType[unreadable](err); {
	case b.ctx.Err() != nil:
		b.err = nil
	case errors.Is(err, errChanging):
		b.err, b.retryAt = nil, time.Now().Add(s.poll/2)
	case isFull, isUnread:
		b.retryAt, b.lacks = time.Now().Add(s.retry), full.bytes
	}
	s.advance()
}

// obtain makes the model, unless another file with the same content has given it or is about to.
func (s *Store) obtain(b *build) (*content, error) {
	m, err := gather(s.dir, b.sighting)
	if err != nil {
		return nil, err
	}
	key := contentKey{m.digest, b.function, fmt.Sprintf("%q", m.settings.of(b.function))}
	for {
		s.mu.Lock()
		c, isKnown := s.contents[key]
		if !isKnown {
			c = &content{digest: sha256.Sum256(fmt.Appendf(key.digest[:], "%s", key.settings)), origin: b.buildKey, done: make(chan struct{})}
			s.contents[key] = c
		} else if c.model != nil {
			b.content = c // under the lock, or a sweep could take it
		}
		isMade := c.model != nil
		s.mu.Unlock()
		if !isKnown {
			return s.fill(b, key, c, m)
		} else if isMade {
			return c, nil
		}
		select {
		case <-c.done:
		case <-b.ctx.Done():
			return nil, b.ctx.Err()
		}
	}
}

func (s *Store) fill(b *build, key contentKey, c *content, m *material) (*content, error) {
	defer close(c.done)
	ctx, cancel := context.WithTimeout(b.ctx, s.training)
	defer cancel()
	made, err := contained(func() (product, error) { return s.produce(ctx, m, b.function) })
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%s: training took longer than %v", b.file(), s.training)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		err = s.makeRoom(b.buildKey, made.description.Bytes)
	}
	if err != nil {
		delete(s.contents, key)
		return nil, err
	}
	c.product, b.content = made, c
	return c, nil
}

// noRoom refuses a model that would pass a bound on memory.
type noRoom struct {
	error
	bytes int
}

// makeRoom lets go of the unused models if it must.
func (s *Store) makeRoom(key buildKey, bytes int) error {
	if s.checkRoom(key, bytes) == nil {
		return nil
	}
	s.mu.Unlock()
	runtime.GC() // only a collection shows which bindings are unused
	s.mu.Lock()
	s.forgetIdle(time.Now(), 0)
	s.sweep()
	return s.checkRoom(key, bytes)
}

// checkRoom does not count the model that the new one replaces.
func (s *Store) checkRoom(key buildKey, bytes int) error {
	all, inFolder := bytes, bytes
	for _, c := range s.contents {
		if c.origin.file() != key.file() || c.origin.function != key.function {
			if all += c.description.Bytes; c.origin.folder == key.folder {
				inFolder += c.description.Bytes
			}
		}
	}
	refuse := func(whose string, limit int) error {
		return noRoom{fmt.Errorf("%s: its %d kB would take %s past %d MiB of memory", key.file(), bytes>>10, whose, limit>>20), bytes}
	}
	if key.folder != commonFolder && inFolder > s.memoryOfEachTenant {
		return refuse("the tenant's models", s.memoryOfEachTenant)
	} else if all > s.memory {
		return refuse("all models", s.memory)
	}
	return nil
}
