package client

import (
	"context"
	"time"
)

// await gives a context to a call of the Pulsar library that takes none. tooLate gets a result that nobody waits for.
func await[T any](ctx context.Context, call func() (T, error), tooLate func(T)) (T, error) {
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

// open closes what opens too late.
func open[T interface{ Close() }](ctx context.Context, c *Connection, create func() (T, error)) (T, error) {
	return reach(ctx, c, create, T.Close)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// signal wakes whoever waits on a channel with room for one, now or later.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
