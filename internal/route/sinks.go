package route

import (
	"context"
	"errors"
	"hash/maphash"
	"sync"

	"github.com/pulsar-filter/pulsar-filter/internal/route/spec"
	"github.com/pulsar-filter/pulsar-filter/internal/route/target"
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

// outlets does a route's jobs. Each lane that has any has a goroutine.
type outlets struct {
	*reporter
	route   *spec.Route
	senders map[*spec.Target]target.Sender
	graves  *graveyard
	working context.Context // when it ends, jobs are given up and their messages come again
	seed    maphash.Seed
	turn    uint64 // for messages with no key
	running sync.WaitGroup
	room    chan struct{}

	mutex          sync.Mutex
	lanes          map[lane]*[]*job
	pending, bytes int
}

// admit waits for room, and is false if the work is given up first.
func (o *outlets) admit(t *ticket, jobs int) bool {
	t.jobs.Store(int32(jobs))
	for {
		o.mutex.Lock()
		fits := o.pending < maxPending && o.bytes < maxPendingBytes
		if fits {
			o.pending, o.bytes = o.pending+1, o.bytes+t.charge()
			o.counters.pending.Inc()
		}
		o.mutex.Unlock()
		if fits {
			return true
		}
		select {
		case <-o.room:
		case <-o.working.Done():
			return false
		}
	}
}

func (o *outlets) laneOf(j *job) lane {
	switch {
	case j.fault != nil:
		return lane{}
	case j.to.Kind == spec.Pulsar:
		return lane{to: j.to, topic: j.Address}
	case j.to.Kind == spec.Alertmanager:
		return lane{to: j.to}
	case orderKey(j.Message) == "":
		o.turn++
		return lane{to: j.to, number: o.turn % target.Lanes}
	}
	return lane{to: j.to, number: maphash.String(o.seed, orderKey(j.Message)) % target.Lanes}
}

func (o *outlets) enqueue(j *job) {
	name := o.laneOf(j)
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if queue := o.lanes[name]; queue != nil {
		*queue = append(*queue, j)
		return
	}
	o.lanes[name] = &[]*job{j}
	o.running.Go(func() { o.serve(name) })
}

// refill appends what waits in a lane. If there is then nothing to do, the lane ends.
func (o *outlets) refill(name lane, jobs []*job) []*job {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	queue := o.lanes[name]
	if len(jobs) == 0 {
		jobs = *queue
	} else {
		jobs = append(jobs, *queue...)
	}
	if *queue = nil; len(jobs) == 0 {
		delete(o.lanes, name)
	}
	return jobs
}

func (o *outlets) serve(name lane) {
	for jobs := o.refill(name, nil); len(jobs) > 0 && o.working.Err() == nil; jobs = o.refill(name, jobs) {
		var err error
		if name.to != nil {
			if jobs, err = o.send(name.to, jobs); err == nil || o.working.Err() != nil {
				continue
			}
			if busy, isBusy := errors.AsType[*target.BusyError](err); isBusy {
				o.slowDown(jobs[0], busy)
				continue
			}
			o.charge(jobs, err)
		}
		spent := 0
		for spent < len(jobs) && jobs[spent].fault != nil {
			spent++
		}
		// The lane waits for its dead letters. After a crash one could else come again, and succeed, behind later messages.
		if spent == 0 {
			_ = wait.For(o.working, o.route.Retry.After(jobs[0].attempts)) // the loop looks again
		} else if o.bury(jobs[:spent]) {
			jobs = o.finish(jobs, spent)
		}
	}
}

// send returns the jobs that are left. The error is about the first of them.
func (o *outlets) send(to *spec.Target, jobs []*job) (_ []*job, err error) {
	total, parcels := len(jobs), make([]*target.Parcel, len(jobs))
	for i, j := range jobs {
		parcels[i] = &j.Parcel
	}
	for sent := 0; len(jobs) > 0 && err == nil; parcels = parcels[sent:] {
		sent, err = o.senders[to].Send(o.working, parcels)
		o.counters.sent[to].Add(float64(sent))
		jobs = o.finish(jobs, sent)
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
func (o *outlets) slowDown(j *job, busy *target.BusyError) {
	o.counters.failures[j.to].Inc()
	o.complain("a target asks the route to slow down", "target", j.to.Name, "answer", busy)
	if busy.Pause == 0 {
		j.deferred++
		_ = wait.For(o.working, o.route.Retry.After(j.deferred)) // the lane looks again
	}
}

// charge counts a failed attempt against the jobs that it concerns.
func (o *outlets) charge(jobs []*job, err error) {
	o.targetFails(jobs[0].to, err)
	if errors.Is(err, target.ErrUnattributed) {
		return
	}
	if !errors.Is(err, target.ErrUnreachable) {
		jobs = jobs[:1]
	}
	for _, j := range jobs {
		if j.attempts++; j.attempts >= o.route.Retry.Attempts || errors.Is(err, target.ErrRefused) {
			j.fault = err
		}
	}
}

// bury tries for as long as it takes, and is false if the work is given up first.
func (o *outlets) bury(jobs []*job) bool {
	o.complain("messages go to the dead-letter topic", "topic", o.graves.topic, "reason", jobs[0].fault)
	letters := o.graves.letters(jobs)
	for failures := 0; len(letters) > 0; {
		sent, err := o.graves.store(o.working, letters)
		o.counters.deadLetters.Add(float64(sent))
		if letters = letters[sent:]; err == nil {
			continue
		}
		if failures++; o.working.Err() == nil {
			o.counters.deadLetterFailures.Inc()
			o.complain("the dead-letter topic fails, so the route waits", "topic", o.graves.topic, "error", err)
		}
		if wait.For(o.working, o.route.Retry.After(failures)) != nil {
			return false
		}
	}
	return true
}

// finish ends the first jobs, and returns the rest.
func (o *outlets) finish(jobs []*job, count int) []*job {
	ended := jobs[:0]
	for _, j := range jobs[:count] {
		if j.ticket.jobs.Add(-1) == 0 {
			j.ticket.delivery.Ack()
			ended = append(ended, j)
		}
	}
	defer clear(jobs[:count])
	o.mutex.Lock()
	for _, j := range ended {
		o.pending, o.bytes = o.pending-1, o.bytes-j.ticket.refund()
	}
	o.counters.pending.Sub(float64(len(ended)))
	o.mutex.Unlock()
	select {
	case o.room <- struct{}{}:
	default:
	}
	return jobs[count:]
}
