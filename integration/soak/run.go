package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

const (
	roundTimeout = 5 * time.Minute
	// A round's messages are sent in steps, so that they flow before, during and after its faults.
	steps    = 30
	stepTime = 40 * time.Millisecond
)

// plan is what a run is to do. The seed fixes the messages, selectors and faults, though not how they interleave.
type plan struct {
	name     string // of its topics
	seed     uint64
	messages int
	rounds   []round
	plant    string
	progress io.Writer
}

// run is a plan under way.
type run struct {
	plan
	*cluster
	admin         admin.Client
	library       pulsar.Client
	random        *rand.Rand
	began         time.Time
	owner, struck *harness.Cluster // the broker that has the topics, and the one whose daemon is in trouble
	topics        []*topic
	subscriptions []*subscription
	consumers     []*consumer
	consuming     context.Context
	closing       sync.WaitGroup
	stopAnalysing func()
	analysed      atomic.Int64 // entries, in this round

	injected     map[string]int
	counters     []map[string]int // how far the owner's moved in each round
	stalls       []string
	discards     []string // stalls that the library or Pulsar caused
	troubleMutex sync.Mutex
	lastTrouble  error
}

// soak carries out a plan. An error means that it could not, and says nothing of the filter.
func soak(ctx context.Context, c *cluster, p plan) (*report, error) {
	library, err := pulsar.NewClient(pulsar.ClientOptions{
		URL: c.brokers[0].ServiceURL, Logger: log.DefaultNopLogger(), OperationTimeout: 5 * time.Second,
	})
	if err != nil {
		return nil, err
	}
	defer library.Close()
	r := &run{
		plan: p, cluster: c, admin: c.brokers[0].Admin, library: library, random: rand.New(rand.NewPCG(p.seed, 0)),
		began: time.Now(), owner: c.brokers[0], consuming: ctx, injected: map[string]int{},
	}
	defer func() {
		for _, t := range r.topics {
			if t.python { // the others close with the library
				t.producer.Close()
			}
		}
	}()
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	r.reconnect(everyConsumer)
	for i := 0; i < len(p.rounds) && err == nil && len(r.stalls) == 0; i++ {
		err = r.play(ctx, i)
	}
	r.disconnect(everyConsumer)
	r.closing.Wait()
	if err != nil {
		return nil, err
	}
	return r.report(), nil
}

func (r *run) prepare(ctx context.Context) (err error) {
	topics := map[*stream]*topic{}
	for _, each := range streams {
		if topics[each], err = r.openTopic(ctx, each); err != nil {
			return err
		}
		r.topics = append(r.topics, topics[each])
	}
	created := map[spec]*subscription{}
	for _, each := range withControls(filtered) {
		s, err := r.createSubscription(ctx, topics[each.stream], each)
		if err != nil {
			return err
		}
		if created[each] = s; !each.control {
			s.record.Control = &created[each.itsControl()].record
		}
		r.subscriptions, r.consumers = append(r.subscriptions, s), append(r.consumers, s.consumers...)
	}
	if r.pair != nil {
		r.owner, err = r.pair.Owner(ctx, r.topics[0].fullName)
	}
	return err
}

func (r *run) play(ctx context.Context, index int) error {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()
	this, logBefore := r.rounds[index], r.logLengths()
	sent, end := r.messages*index/len(r.rounds), r.messages*(index+1)/len(r.rounds)
	fmt.Fprintf(r.progress, "%s  round %d of %d, from message %d: %v\n", time.Now().Format("15:04:05.000"), index+1, len(r.rounds), sent, this)

	if this.settings() != nil {
		if err := r.restartBrokerWith(ctx, this.settings()); err != nil {
			return err
		}
	}
	faultAfter := stepTime*steps/6 + time.Duration(r.random.Int64N(int64(stepTime*steps/3)))
	if this.backlog {
		r.disconnect(everyConsumer)
		sent += (end - sent) * 3 / 4
		if err := errors.Join(r.send(ctx, sent, sent, nil), r.plantInBacklog(ctx)); err != nil {
			return err
		}
		r.reconnect(everyConsumer)
		faultAfter /= 8
	}
	over, sending := make(chan struct{}), make(chan error, 1)
	go func() { sending <- r.send(ctx, sent, end, over) }()
	pause(ctx, faultAfter)
	err := r.inject(ctx, this.faults)
	if err != nil {
		cancel()
	}
	close(over)
	if err := errors.Join(err, <-sending); err != nil {
		return err
	}

	stalled := r.catchUp(ctx)
	if r.reconnectAfterOthersFaults(ctx, stalled, logBefore) {
		stalled = r.catchUp(ctx)
	}
	for _, s := range stalled {
		r.stalls = append(r.stalls, r.describeStall(ctx, s))
	}
	moved, err := r.countSince(ctx, r.owner)
	if err != nil {
		return err
	}
	moved[analysedEntries] = int(r.analysed.Swap(0))
	r.counters = append(r.counters, moved)
	if this.settings() != nil {
		return r.restartBroker(ctx)
	}
	return nil
}

// send takes the run from one count of messages to another. It keeps the last fifth until the faults are over.
func (r *run) send(ctx context.Context, from, to int, over <-chan struct{}) error {
	outcomes := make(chan error, len(r.topics))
	for _, t := range r.topics {
		go func() {
			t.sendUpTo(ctx, from)
			for step := 1; step <= steps && from < to; step++ {
				if step > steps*4/5 {
					<-over
				}
				next := time.Now().Add(stepTime)
				t.sendUpTo(ctx, from+(to-from)*step/steps)
				pause(ctx, time.Until(next))
			}
			outcomes <- t.flush(ctx)
		}()
	}
	var err error
	for range r.topics {
		err = errors.Join(err, <-outcomes)
	}
	return err
}

func everyConsumer(*consumer) bool { return true }

func (r *run) disconnect(chosen func(*consumer) bool) {
	var stopping sync.WaitGroup
	for _, c := range r.consumers {
		if chosen(c) && c.stop != nil {
			stopping.Go(c.stop)
		}
	}
	stopping.Wait()
}

func (r *run) reconnect(chosen func(*consumer) bool) {
	r.disconnect(chosen)
	for _, c := range r.consumers {
		if chosen(c) {
			c.connect(r.consuming)
		}
	}
}

// noteTrouble keeps the last error of a call that is tried again, since it may explain a stall.
func (r *run) noteTrouble(err error) {
	if err != nil {
		r.troubleMutex.Lock()
		defer r.troubleMutex.Unlock()
		r.lastTrouble = fmt.Errorf("at %v: %w", r.now(), err)
	}
}

func (r *run) now() time.Duration { return time.Since(r.began) }

func (r *run) newRandom() *rand.Rand { return rand.New(rand.NewPCG(r.random.Uint64(), 0)) }

func (r *run) topicName(suffix string) string {
	return "persistent://public/default/" + r.name + "-" + suffix
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
