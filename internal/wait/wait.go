// Package wait has ways to wait that end with a context.
package wait

import (
	"context"
	"time"
)

// Call gives a context to a call of the Pulsar library that takes none. tooLate gets a result that nobody waits for.
func Call[T any](ctx context.Context, call func() (T, error), tooLate func(T)) (T, error) {
	var none T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	type outcome struct {
		value T
		err   error
	}
	ended := make(chan outcome)
	go func() {
		value, err := call()
		select {
		case ended <- outcome{value, err}:
		case <-ctx.Done():
			if err == nil && tooLate != nil {
				tooLate(value)
			}
		}
	}()
	select {
	case o := <-ended:
		return o.value, o.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// For sleeps, unless the context ends first.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
