package target

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
)

// closePatience is how long a route that stops waits for the instances that are behind.
const closePatience = 2 * time.Second

// catchUpRetry paces the requests to an instance that has missed alerts.
var catchUpRetry = spec.Retry{First: 250 * time.Millisecond, Longest: 10 * time.Second}

type postedAlert struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	StartsAt    time.Time         `json:"startsAt"`
	EndsAt      time.Time         `json:"endsAt"`
}

// notification has no end until an instance has accepted it, so that it cannot end while it waits.
type notification struct {
	postedAlert
	lasts time.Duration
}

func (n *notification) isDelivered() bool { return !n.EndsAt.IsZero() }

// instances posts each alert to every instance of an Alertmanager. As in Prometheus, an alert is delivered
// once one of them has it. The others are tried for as long as it fires, and hold nothing up.
type instances struct {
	all     []*instance
	report  func(error)
	closing chan struct{}
	abandon context.CancelFunc
	running sync.WaitGroup

	mutex  sync.Mutex               // also guards the notifications, and each instance from owed on
	firing map[string]*notification // the last that was delivered, by label set
}

type instance struct {
	*web
	number   int
	address  string
	wake     chan struct{}
	owed     map[string]*notification // by label set
	answer   chan<- error             // gets its first failure at the latest offer, and its success, after which it is nil
	hasTried bool                     // the latest offer
}

func newInstances(t *spec.Target, report func(error)) (*instances, error) {
	g := &instances{report: report, closing: make(chan struct{}), firing: map[string]*notification{}}
	for i, address := range t.Instances {
		w, err := newWeb(t)
		if err != nil {
			return nil, err
		}
		const api = "/api/v2/alerts"
		g.all = append(g.all, &instance{
			web: w, number: i + 1, address: strings.TrimSuffix(strings.TrimRight(address.String(), "/"), api) + api,
			wake: make(chan struct{}, 1), owed: map[string]*notification{},
		})
	}
	var ctx context.Context
	ctx, g.abandon = context.WithCancel(context.Background())
	for _, in := range g.all {
		g.running.Go(func() { g.serve(ctx, in) })
	}
	return g, nil
}

// deliver returns when one instance has accepted the alerts, or all have failed. Calls must not overlap.
func (g *instances) deliver(ctx context.Context, alerts map[string]*notification) error {
	answers := g.offer(alerts)
	defer g.settle(alerts)
	var failure error
	var busy *BusyError
	for range g.all {
		select {
		case failure = <-answers:
		case <-ctx.Done():
			return ctx.Err()
		}
		if failure == nil {
			return nil
		}
		if b, isBusy := errors.AsType[*BusyError](failure); isBusy && (busy == nil || b.Pause < busy.Pause) {
			busy = b
		}
	}
	if busy != nil { // that one will take them later
		return busy
	}
	return forAll{failure}
}

// forAll is the error of a request that had every parcel in it.
type forAll struct{ error }

func (forAll) Is(sort error) bool { return sort == ErrUnreachable }

func (g *instances) offer(alerts map[string]*notification) <-chan error {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for key, n := range alerts {
		if last := g.firing[key]; last != nil && n.StartsAt.Before(last.EndsAt) {
			n.StartsAt = last.StartsAt
		}
	}
	answers := make(chan error, 2*len(g.all))
	for _, in := range g.all {
		maps.Copy(in.owed, alerts)
		in.answer, in.hasTried = answers, false
		select {
		case in.wake <- struct{}{}:
		default:
		}
	}
	return answers
}

// settle takes back what no instance has accepted, since the route decides whether that is tried again.
func (g *instances) settle(alerts map[string]*notification) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for key, n := range alerts {
		if n.isDelivered() {
			g.firing[key] = n
			continue
		}
		for _, in := range g.all {
			delete(in.owed, key)
		}
	}
	dropEnded(g.firing, time.Now())
}

func dropEnded(alerts map[string]*notification, now time.Time) {
	maps.DeleteFunc(alerts, func(_ string, n *notification) bool { return n.isDelivered() && n.EndsAt.Before(now) })
}

func (g *instances) serve(ctx context.Context, in *instance) {
	defer in.Close()
	var again <-chan time.Time
	for failures, isLast := 0, false; !isLast; {
		select {
		case <-in.wake:
		case <-again:
		case <-g.closing:
			isLast = true
		}
		if again = nil; g.postOwed(ctx, in) == nil {
			failures = 0
		} else if len(g.all) > 1 {
			failures++
			again = time.After(catchUpRetry.After(failures))
		}
	}
}

func (g *instances) postOwed(ctx context.Context, in *instance) error {
	if err := in.pause.await(ctx); err != nil {
		return err
	}
	g.mutex.Lock()
	now := time.Now()
	dropEnded(in.owed, now)
	owed, alerts := maps.Clone(in.owed), make([]postedAlert, 0, len(in.owed))
	answer, isFirst := in.answer, !in.hasTried
	in.hasTried = true
	for _, n := range owed {
		alert := n.postedAlert
		if !n.isDelivered() {
			alert.EndsAt = now.Add(n.lasts)
		}
		alerts = append(alerts, alert)
	}
	g.mutex.Unlock()
	if len(alerts) == 0 {
		return nil
	}

	body, err := json.Marshal(alerts)
	if err == nil {
		err = in.post(ctx, in.address, http.Header{"Content-Type": {"application/json"}}, nil, body)
	}
	if err == nil {
		g.noteAccepted(in, owed, now, answer)
	} else if len(g.all) > 1 && ctx.Err() == nil {
		g.report(fmt.Errorf("instance %d: %w", in.number, err))
	}
	if answer != nil && (err == nil || isFirst) {
		answer <- err
	}
	return err
}

func (g *instances) noteAccepted(in *instance, alerts map[string]*notification, posted time.Time, answer chan<- error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if in.answer == answer {
		in.answer = nil
	}
	for key, n := range alerts {
		if !n.isDelivered() {
			n.EndsAt = posted.Add(n.lasts)
		}
		if in.owed[key] == n {
			delete(in.owed, key)
		}
	}
}

// Close gives each instance a last chance at what it lacks.
func (g *instances) Close() {
	close(g.closing)
	defer g.abandon()
	defer time.AfterFunc(closePatience, g.abandon).Stop()
	g.running.Wait()
}
