package filterd

import (
	"context"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheSchedulerKeepsItsBoundsAndForgetsEveryJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const cores, tenants = 3, 30
		s := newScheduler(cores)
		var all atomic.Int64
		var each [tenants]atomic.Int64
		var jobs sync.WaitGroup
		random := rand.New(rand.NewPCG(5, 6))
		for range 2000 {
			tenant, steps, brief := random.IntN(1+random.IntN(tenants)), random.IntN(20), random.IntN(3) == 0
			delay, patience := time.Duration(random.IntN(1000)), time.Duration(random.IntN(300))
			jobs.Go(func() {
				time.Sleep(delay)
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				var j *job
				if brief {
					j = s.beginBrief(strconv.Itoa(tenant))
				} else {
					j = s.begin(ctx, strconv.Itoa(tenant))
				}
				if j == nil {
					return
				}
				defer j.end()
				defer all.Add(-1)
				defer each[tenant].Add(-1)
				if total, own := all.Add(1), each[tenant].Add(1); total > 2*(cores+1)+reservedJobs || own > cores+1 {
					t.Errorf("%d jobs have begun, %d of one tenant", total, own)
				}
				for ; steps > 0 && j.yield(ctx); steps-- {
					time.Sleep(time.Nanosecond)
				}
			})
		}
		jobs.Wait()
		if s.begun != 0 || s.running != 0 || len(s.shares)+len(s.waiting) != 0 {
			t.Errorf("left are %d begun, %d running, %d shares and %d waiting", s.begun, s.running, len(s.shares), len(s.waiting))
		}
	})
}
