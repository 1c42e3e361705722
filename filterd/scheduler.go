package filterd

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// scheduler shares the cores among tenants, and bounds the jobs that have begun,
// since each of those may hold a decompressed batch.
//
// A free core goes to the tenant with the fewest jobs running. A tenant with none
// running does not wait for a core: it runs beside the others, which make way when
// they next yield. So a job that never yields holds up only its own tenant.
type scheduler struct {
	cores int
	// onSharing, if set, is called when a tenant gets work while another has some.
	onSharing func()
	// contested is false while yielding would change nothing.
	contested atomic.Bool

	mutex          sync.Mutex
	shares         map[string]*share // of the tenants that have jobs
	waiting        []*share          // with a job that is not running, longest wait first
	begun, running int
}

type share struct {
	tenant         string
	begun, running int
	paused, queued []*job
}

func (t *share) waits() bool { return len(t.paused)+len(t.queued) > 0 }

// job is one request's claim on a core.
type job struct {
	scheduler      *scheduler
	share          *share
	begun, running bool
	resumed        chan struct{} // made when it has to wait
}

func newScheduler(cores int) *scheduler {
	return &scheduler{cores: cores, shares: map[string]*share{}}
}

// begin waits for the tenant's turn. It gives nil if ctx ends first.
func (s *scheduler) begin(ctx context.Context, tenant string) *job {
	s.mutex.Lock()
	j := s.newJob(tenant)
	s.enqueue(j, &j.share.queued)
	if !j.unlockAndWait(ctx) {
		j.end()
		return nil
	}
	return j
}

// beginBrief lets a job that should end before its first yield pass the queue. It gives nil rather than wait.
func (s *scheduler) beginBrief(tenant string) *job {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	j := s.newJob(tenant)
	defer s.settle(j.share)
	if !s.mayBegin(j.share, s.cores+1) {
		return nil
	}
	s.run(j)
	return j
}

// yield pauses the job if another has a better claim. It gives false if ctx has ended.
func (j *job) yield(ctx context.Context) bool {
	s := j.scheduler
	if !s.contested.Load() {
		return ctx.Err() == nil
	}
	runtime.Gosched() // for the jobs that run beyond the number of cores
	s.mutex.Lock()
	s.halt(j)
	s.enqueue(j, &j.share.paused)
	return j.unlockAndWait(ctx)
}

// end must be called once for each job.
func (j *job) end() {
	s, t := j.scheduler, j.share
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if j.running {
		s.halt(j)
	} else if t.paused, t.queued = without(t.paused, j), without(t.queued, j); !t.waits() {
		s.waiting = without(s.waiting, t)
	}
	if j.begun {
		t.begun, s.begun = t.begun-1, s.begun-1
	}
	s.settle(t)
}

func (j *job) unlockAndWait(ctx context.Context) bool {
	s := j.scheduler
	if s.settle(j.share); j.running {
		s.mutex.Unlock()
		return ctx.Err() == nil
	}
	resumed := make(chan struct{})
	j.resumed = resumed
	s.mutex.Unlock()
	select {
	case <-resumed:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// The rest need the mutex.

func (s *scheduler) newJob(tenant string) *job {
	if s.shares[tenant] == nil {
		s.shares[tenant] = &share{tenant: tenant}
		if len(s.shares) > 1 && s.onSharing != nil {
			s.onSharing()
		}
	}
	return &job{scheduler: s, share: s.shares[tenant]}
}

func (s *scheduler) enqueue(j *job, queue *[]*job) {
	if !j.share.waits() {
		s.waiting = append(s.waiting, j.share)
	}
	*queue = append(*queue, j)
}

func (s *scheduler) mayBegin(t *share, tenantLimit int) bool {
	unreserved := 2 * (s.cores + 1)
	if t.begun == 0 {
		return s.begun < unreserved+reservedJobs
	}
	return t.begun < tenantLimit && s.begun < unreserved
}

// settle follows each change to a share, and runs every job that may now run.
func (s *scheduler) settle(changed *share) {
	for t := s.next(); t != nil; t = s.next() {
		queue := &t.paused
		if len(t.paused) == 0 {
			queue = &t.queued
		}
		s.run((*queue)[0])
		*queue = slices.Delete(*queue, 0, 1)
		if s.waiting = without(s.waiting, t); t.waits() {
			s.waiting = append(s.waiting, t)
		}
	}
	if changed.begun == 0 && !changed.waits() {
		delete(s.shares, changed.tenant)
	}
	s.contested.Store(len(s.shares) > 1 || s.begun > s.cores)
}

func (s *scheduler) next() (best *share) {
	for _, t := range s.waiting {
		mayRun := (t.running == 0 || s.running < s.cores) && (len(t.paused) > 0 || s.mayBegin(t, s.cores))
		if mayRun && (best == nil || t.running < best.running) {
			best = t
		}
	}
	return best
}

func (s *scheduler) run(j *job) {
	if !j.begun {
		j.begun, j.share.begun, s.begun = true, j.share.begun+1, s.begun+1
	}
	j.running, j.share.running, s.running = true, j.share.running+1, s.running+1
	if j.resumed != nil {
		close(j.resumed)
		j.resumed = nil
	}
}

func (s *scheduler) halt(j *job) {
	j.running, j.share.running, s.running = false, j.share.running-1, s.running-1
}

func without[T comparable](list []T, item T) []T {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}
