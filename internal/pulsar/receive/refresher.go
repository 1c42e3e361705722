package receive

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// A broker that limits its admin API allows all clients together 100 requests a second.
const fetchesPerSecond, fetchesAtOnce = 4, 8

// refresher has a consumer's partitions take turns at the admin API. A selector is nearly always changed on all of them,
// so what one finds is news to the others: that their matches may go on, or that each should ask at once.
type refresher struct {
	limiter *rate.Limiter

	mutex       sync.Mutex
	unchangedAt time.Time     // when the last fetch began that found no change
	changedAt   time.Time     // and the first that found the last change
	changed     chan struct{} // closed at the next
}

func newRefresher() *refresher {
	return &refresher{limiter: rate.NewLimiter(fetchesPerSecond, fetchesAtOnce), changed: make(chan struct{})}
}

// awaitTurn takes the time at which a partition's copy was asked for.
func (r *refresher) awaitTurn(ctx context.Context, askedAt time.Time) error {
	r.mutex.Lock()
	isBehind, changed := askedAt.Before(r.changedAt), r.changed
	r.mutex.Unlock()
	if isBehind {
		return nil
	}
	turn := r.limiter.Reserve()
	select {
	case <-time.After(turn.Delay()):
	case <-changed:
		turn.Cancel()
	case <-ctx.Done():
	}
	return ctx.Err()
}

// note takes the times at which a partition's last copy and its new one were asked for.
func (r *refresher) note(last, now time.Time, differs bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	switch {
	case last.Before(r.changedAt): // it has only caught up
	case differs:
		close(r.changed)
		r.changedAt, r.changed = now, make(chan struct{})
	case now.After(r.unchangedAt):
		r.unchangedAt = now
	}
}

// unchangedFor gives the time up to which a copy that was asked for then is probably right.
func (r *refresher) unchangedFor(askedAt time.Time) time.Time {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if askedAt.Before(r.changedAt) {
		return time.Time{}
	}
	return r.unchangedAt
}
