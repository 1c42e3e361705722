package receive

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestPartitionsTakeTurnsUntilOneFindsAChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := newRefresher(), time.Now()
		var asked atomic.Int64
		var partitions sync.WaitGroup
		for range 100 {
			partitions.Go(func() {
				if r.awaitTurn(t.Context(), start) == nil {
					asked.Add(1)
				}
			})
		}
		time.Sleep(5*time.Second + time.Millisecond)
		if r.note(start, time.Now(), false); asked.Load() != fetchesAtOnce+5*fetchesPerSecond || !r.unchangedFor(start).Equal(time.Now()) {
			t.Errorf("%d have asked", asked.Load())
		}
		r.note(start, time.Now(), true)
		if synctest.Wait(); asked.Load() != 100 || !r.unchangedFor(start).IsZero() {
			t.Errorf("after a change, %d have asked", asked.Load())
		}
		partitions.Wait()
	})
}
