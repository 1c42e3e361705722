package client

import (
	"context"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/wait"
)

// open closes what opens too late.
func open[T interface{ Close() }](ctx context.Context, c *Connection, create func() (T, error)) (T, error) {
	return reach(ctx, c, create, T.Close)
}

func pause(ctx context.Context, d time.Duration) error { return wait.For(ctx, d) }

// signal wakes whoever waits on a channel with room for one, now or later.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
