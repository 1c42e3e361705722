package model

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
)

// Why a binding has no model. Each may pass.
var (
	ErrMissing  = errors.New("the model is missing")
	ErrLoading  = errors.New("the model is not ready yet")
	ErrUnusable = errors.New("the model cannot be used")
)

// Ready is one generation of a model, with an operation bound.
type Ready struct {
	scoring.Operation
	Features []scoring.Feature
	Digest   [sha256.Size]byte // of its file and settings; zero for model_exists
}

// Binding follows a call's model as its file comes, changes and goes.
type Binding struct {
	state atomic.Pointer[state]
}

type state struct {
	ready    *Ready
	err      error
	replaced chan struct{}
}

func newBinding(first *state) *Binding {
	b := &Binding{}
	b.state.Store(first)
	return b
}

func succeeded(ready *Ready) *state { return &state{ready: ready, replaced: make(chan struct{})} }

func failed(kind, why error) *state {
	return &state{err: fmt.Errorf("%w: %w", kind, why), replaced: make(chan struct{})}
}

// Current gives the very same pointer, or the very same error, until something changes. It does not allocate.
// The error wraps ErrMissing, ErrLoading or ErrUnusable, and names files relative to the directory.
func (b *Binding) Current() (*Ready, error) {
	now := b.state.Load()
	return now.ready, now.err
}

// Wait is Current once the model is no longer loading. If ctx ends first, the error wraps ErrLoading and the cause.
func (b *Binding) Wait(ctx context.Context) (*Ready, error) {
	for {
		now := b.state.Load()
		if !errors.Is(now.err, ErrLoading) {
			return now.ready, now.err
		}
		select {
		case <-now.replaced:
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: %w", now.err, context.Cause(ctx))
		}
	}
}

var present, absent = constant(1), constant(0)

func constant(value float64) *Ready {
	return &Ready{Operation: scoring.Operation{Score: func(_, _ []float64) float64 { return value }, Most: 1, Whole: true}}
}

func (s *Store) publishAll() {
	for _, src := range s.sources {
		for _, u := range src.uses {
			for c, known := range u.calls {
				s.publish(src, u, c, known)
			}
		}
	}
}

// publish gives a call a new state, if it has changed.
func (s *Store) publish(src *source, u *use, c Call, known *call) {
	var next *state
	kind, why := s.obstacle(src, u)
	switch {
	case kind != nil && errors.Is(why, known.why):
		return
	case kind != nil:
		next = failed(kind, why)
	case u.function == exists && src.isThere:
		next = succeeded(present)
	case u.function == exists:
		next = succeeded(absent)
	case known.from == u.held:
		return
	default:
		next = bindOperation(u, c)
	}
	last := known.state
	known.from, known.why = u.held, why
	if last != nil && last.ready == next.ready && (next.err == nil || next.err.Error() == last.err.Error()) {
		return
	}
	known.state = next
	if binding := known.binding.Value(); binding != nil {
		binding.state.Store(next)
	}
	if last != nil {
		close(last.replaced)
	}
}

// obstacle says why a use has no model, or gives nil.
func (s *Store) obstacle(src *source, u *use) (kind, why error) {
	switch {
	case u.held != nil, u.function == exists && src.isLookedAt && !src.isDoubtful:
		return nil, nil
	case src.seen.fault != "":
		return ErrUnusable, errors.New(src.seen.fault)
	case src.isLookedAt && !src.isThere:
		return ErrMissing, src.absence
	case u.fault != nil && u.wanted != nil && u.wanted.err != nil && u.wanted.sighting == src.seen:
		return ErrUnusable, u.fault
	case s.ctx.Err() != nil:
		return ErrUnusable, fmt.Errorf("the model directory was closed before %s was read", src.name)
	}
	return ErrLoading, fmt.Errorf("%s is being written, read or trained", src.name)
}

func whereNot(tenant, name string) error {
	if hasFolder(tenant) {
		return fmt.Errorf("%s is neither in the model directory nor in its %s/%s", name, tenantsFolder, tenant)
	}
	return fmt.Errorf("%s is not in the model directory", name)
}

func bindOperation(u *use, c Call) *state {
	operation, err := contained(func() (scoring.Operation, error) { return u.held.model.Operation(c.Operation, c.Index) })
	if err != nil {
		return failed(ErrUnusable, fmt.Errorf("%s: %w", u.heldAs, err))
	}
	return succeeded(&Ready{operation, u.held.description.Features, u.held.digest})
}

// contained turns a panic into an error, since one tenant's file must not end the daemon.
func contained[T any](work func() (T, error)) (result T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a fault in filterd: %v", cause)
		}
	}()
	return work()
}
