package route

import (
	"context"
	"errors"
	"hash/maphash"
	"sync"
	"sync/atomic"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
	"github.com/pulsar-filter/pulsar-filter/internal/app/route/target"
	"github.com/pulsar-filter/pulsar-filter/internal/wait"
)

// A route takes no more while this much is under way.
const maxPending, maxPendingBytes = 10_000, 32 << 20

// job takes a message to one target or, if it has a fault, to the dead letters.
type job struct {
	target.Parcel
	ticket   *ticket
	rule     *spec.Rule
	to       *spec.Target // nil for a message that is undecided
	topic    string       // where there, if it has topics
	fault    error
	attempts int
	deferred int // how often the target has asked to slow down, and named no time
}

// lane names jobs that are done in order: those of one Pulsar topic, of some keys, or of one Alertmanager.
type lane struct {
	to     *spec.Target
	topic  string
	number uint64
}

// sinks does a route's jobs. Each lane that has any has a goroutine.
type sinks struct {
	*reporter
	route       *spec.Route
	senders     map[*spec.Target]target.Sender
	deadLetters *deadLetterProducer
	working     context.Context // when it ends, jobs are given up and their messages come again
	seed        maphash.Seed
	turn        uint64 // for messages with no key
	running     sync.WaitGroup
	room        chan struct{}

	deadLetterCount atomic.Int64

	mutex          sync.Mutex
	lanes          map[lane]*[]*job
	pending, bytes int
}

// admit waits for room, and is false if the work is given up first.
func (s *sinks) admit(t *ticket, jobs int) bool {
	t.jobs.Store(int32(jobs))
	for {
		s.mutex.Lock()
		fits := s.pending < maxPending && s.bytes < maxPendingBytes
		if fits {
			s.pending, s.bytes = s.pending+1, s.bytes+t.charge()
			s.counters.pending.Inc()
		}
		s.mutex.Unlock()
		if fits {
			return true
		}
		select {
		case <-s.room:
		case <-s.working.Done():
			return false
		}
	}
}

func (s *sinks) laneOf(j *job) lane {
	switch {
	case j.fault != nil:
		return lane{}
	case j.to.Kind == spec.Pulsar:
		return lane{to: j.to, topic: j.Address}
	case j.to.Kind == spec.Alertmanager:
		return lane{to: j.to}
	case orderKey(j.Message) == "":
		s.turn++
		return lane{to: j.to, number: s.turn % target.Lanes}
	}
	return lane{to: j.to, number: maphash.String(s.seed, orderKey(j.Message)) % target.Lanes}
}

func (s *sinks) enqueue(j *job) {
	name := s.laneOf(j)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if queue := s.lanes[name]; queue != nil {
		*queue = append(*queue, j)
		return
	}
	s.lanes[name] = &[]*job{j}
	s.running.Go(func() { s.serve(name) })
}

// refill appends what waits in a lane. If there is then nothing to do, the lane ends.
func (s *sinks) refill(name lane, jobs []*job) []*job {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	queue := s.lanes[name]
	if len(jobs) == 0 {
		jobs = *queue
	} else {
		jobs = append(jobs, *queue...)
	}
	if *queue = nil; len(jobs) == 0 {
		delete(s.lanes, name)
	}
	return jobs
}

func (s *sinks) serve(name lane) {
	for jobs := s.refill(name, nil); len(jobs) > 0 && s.working.Err() == nil; jobs = s.refill(name, jobs) {
		var err error
		if name.to != nil {
			if jobs, err = s.send(name.to, jobs); err == nil || s.working.Err() != nil {
				continue
			}
			if busy, isBusy := errors.AsType[*target.BusyError](err); isBusy {
				s.slowDown(jobs[0], busy)
				continue
			}
			s.charge(jobs, err)
		}
		spent := 0
		for spent < len(jobs) && jobs[spent].fault != nil {
			spent++
		}
		// The lane waits for its dead letters. After a crash one could else come again, and succeed, behind later messages.
		if spent == 0 {
			_ = wait.For(s.working, s.route.Retry.After(jobs[0].attempts)) // the loop looks again
		} else if s.storeDeadLetters(jobs[:spent]) {
			jobs = s.finish(jobs, spent)
		}
	}
}

// send returns the jobs that are left. The error is about the first of them.
func (s *sinks) send(to *spec.Target, jobs []*job) (_ []*job, err error) {
	total, parcels := len(jobs), make([]*target.Parcel, len(jobs))
	for i, j := range jobs {
		parcels[i] = &j.Parcel
	}
	for sent := 0; len(jobs) > 0 && err == nil; parcels = parcels[sent:] {
		sent, err = s.senders[to].Send(s.working, parcels)
		s.counters.sent[to].Add(float64(sent))
		jobs = s.finish(jobs, sent)
		clear(parcels[:sent])
	}
	if len(jobs) < total { // so the target could be reached, and the rest start afresh
		for _, j := range jobs {
			j.attempts = 0
		}
	}
	return jobs, err
}

// slowDown counts no attempt, so the job never becomes a dead letter for this.
func (s *sinks) slowDown(j *job, busy *target.BusyError) {
	s.counters.failures[j.to].Inc()
	s.complain("a target asks the route to slow down", "target", j.to.Name, "answer", busy)
	if busy.Pause == 0 {
		j.deferred++
		_ = wait.For(s.working, s.route.Retry.After(j.deferred)) // the lane looks again
	}
}

// charge counts a failed attempt against the jobs that it concerns.
func (s *sinks) charge(jobs []*job, err error) {
	s.targetFails(jobs[0].to, err)
	if errors.Is(err, target.ErrUnattributed) {
		return
	}
	if !errors.Is(err, target.ErrUnreachable) {
		jobs = jobs[:1]
	}
	for _, j := range jobs {
		if j.attempts++; j.attempts >= s.route.Retry.Attempts || errors.Is(err, target.ErrRefused) {
			j.fault = err
		}
	}
}

// storeDeadLetters tries for as long as it takes, and is false if the work is given up first.
func (s *sinks) storeDeadLetters(jobs []*job) bool {
	s.complain("messages go to the dead-letter topic", "topic", s.deadLetters.topic, "reason", jobs[0].fault)
	letters := s.deadLetters.letters(jobs)
	for failures := 0; len(letters) > 0; {
		sent, err := s.deadLetters.store(s.working, letters)
		s.counters.deadLetters.Add(float64(sent))
		s.deadLetterCount.Add(int64(sent))
		if letters = letters[sent:]; err == nil {
			continue
		}
		if failures++; s.working.Err() == nil {
			s.counters.deadLetterFailures.Inc()
			s.complain("the dead-letter topic fails, so the route waits", "topic", s.deadLetters.topic, "error", err)
		}
		if wait.For(s.working, s.route.Retry.After(failures)) != nil {
			return false
		}
	}
	return true
}

// finish ends the first jobs, and returns the rest.
func (s *sinks) finish(jobs []*job, count int) []*job {
	ended := jobs[:0]
	for _, j := range jobs[:count] {
		if j.ticket.jobs.Add(-1) == 0 {
			j.ticket.delivery.Drop()
			ended = append(ended, j)
		}
	}
	defer clear(jobs[:count])
	s.mutex.Lock()
	for _, j := range ended {
		s.pending, s.bytes = s.pending-1, s.bytes-j.ticket.refund()
	}
	s.counters.pending.Sub(float64(len(ended)))
	s.mutex.Unlock()
	select {
	case s.room <- struct{}{}:
	default:
	}
	return jobs[count:]
}
