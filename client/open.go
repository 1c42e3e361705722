package client

import "context"

// open gives a context to a call of the Pulsar library that takes none. What opens too late is closed.
func open[T interface{ Close() }](ctx context.Context, create func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	opened := make(chan outcome)
	go func() {
		value, err := create()
		select {
		case opened <- outcome{value, err}:
		case <-ctx.Done():
			if err == nil {
				value.Close()
			}
		}
	}()
	select {
	case o := <-opened:
		return o.value, o.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}
