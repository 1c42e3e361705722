package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// daemonDeadline is the broker's filterdTimeoutMillis.
const daemonDeadline = time.Second

// fault is one kind of trouble. One that lasts has an end, and other faults may strike before that.
type fault struct {
	name       string
	weight     int
	begin, end func(*run, context.Context) error
	lasts      time.Duration
	settings   map[string]string // in place of those three: the broker runs with them for a round of its own
}

var (
	daemonFaults = []*fault{
		{name: "daemon killed", weight: 4, begin: stopDaemon(syscall.SIGKILL), end: (*run).startDaemon, lasts: 400 * time.Millisecond},
		{name: "daemon restarted", weight: 2, begin: stopDaemon(syscall.SIGTERM), end: (*run).startDaemon},
		{name: "daemon frozen briefly", weight: 2, begin: signalDaemon(syscall.SIGSTOP), end: signalDaemon(syscall.SIGCONT), lasts: daemonDeadline / 3},
		{name: "daemon frozen past the deadline", weight: 3, begin: signalDaemon(syscall.SIGSTOP), end: signalDaemon(syscall.SIGCONT), lasts: 2 * daemonDeadline},
	}
	brokerFaults = []*fault{
		{name: "broker restarted", weight: 1, begin: (*run).restartBroker},
		{name: "broker killed", weight: 1, begin: (*run).crashBroker},
		{name: "paused at the limit of holes", weight: 1, settings: map[string]string{
			"managedLedgerMaxUnackedRangesToPersist": "20", "dispatcherPauseOnAckStatePersistentEnabled": "true",
		}},
	}
	topicFaults = []*fault{
		{name: "topics unloaded", weight: 4, begin: (*run).unloadTopics},
		{name: "consumers reconnected", weight: 4, begin: (*run).reconnectSome},
		{name: "selectors changed", weight: 4, begin: (*run).changeSelectors},
		{name: "backlogs analysed", weight: 3, begin: (*run).startAnalysing, end: (*run).endAnalysing, lasts: 600 * time.Millisecond},
	}
	// move is what a run with two brokers has in place of their restarts.
	move = &fault{name: "topics moved", weight: 4, begin: (*run).moveTopics}
)

// round is a share of the messages, and what goes wrong while they flow.
type round struct {
	backlog bool     // most are sent while the consumers are away, so that the faults meet a sweep
	faults  []*fault // each strikes while the one before it lasts
}

// settings returns those that the broker has for this round alone.
func (r round) settings() map[string]string {
	if len(r.faults) == 0 {
		return nil
	}
	return r.faults[0].settings
}

func (r round) String() string {
	var names []string
	if r.backlog {
		names = append(names, "backlog")
	}
	for _, each := range r.faults {
		names = append(names, each.name)
	}
	return cmp.Or(strings.Join(names, " + "), "no fault")
}

// drawRounds plans so many faults. Every kind comes once before any comes twice.
func drawRounds(random *rand.Rand, kinds []*fault, count int) (rounds []round) {
	deck := slices.Clone(kinds)
	random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	var weighted []*fault
	for _, kind := range kinds {
		weighted = append(weighted, slices.Repeat([]*fault{kind}, kind.weight)...)
	}
	for len(deck) < count {
		deck = append(deck, weighted[random.IntN(len(weighted))])
	}
	for deck = deck[:count]; len(deck) > 0; {
		size := 1
		if len(deck) > 1 && deck[0].end != nil && deck[1].end == nil && deck[1].settings == nil && random.IntN(3) > 0 {
			size = 2
		}
		rounds, deck = append(rounds, round{backlog: len(rounds)%3 == 1 || deck[0].settings != nil, faults: deck[:size]}), deck[size:]
	}
	return rounds
}

func (r *run) inject(ctx context.Context, faults []*fault) error {
	if len(faults) == 0 {
		return nil
	}
	f := faults[0]
	if r.injected[f.name]++; f.settings != nil {
		return nil
	}
	err := f.begin(r, ctx)
	if err == nil && f.end != nil {
		pause(ctx, f.lasts)
		err = errors.Join(r.inject(ctx, faults[1:]), f.end(r, ctx))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	return nil
}

func stopDaemon(signal syscall.Signal) func(*run, context.Context) error {
	return func(r *run, ctx context.Context) error {
		r.struck = r.owner
		return r.struck.StopDaemon(ctx, signal)
	}
}

func (r *run) startDaemon(ctx context.Context) error { return r.struck.StartDaemon(ctx) }

func signalDaemon(signal syscall.Signal) func(*run, context.Context) error {
	return func(r *run, _ context.Context) error {
		if signal == syscall.SIGSTOP {
			r.struck = r.owner
		}
		return r.struck.SignalDaemon(signal)
	}
}

func (r *run) restartBroker(ctx context.Context) error {
	return r.restartBrokerWith(ctx, nil)
}

func (r *run) restartBrokerWith(ctx context.Context, settings map[string]string) error {
	return r.replaceBroker(ctx, func() error { return r.owner.RestartBroker(ctx, settings) })
}

func (r *run) crashBroker(ctx context.Context) error {
	return r.replaceBroker(ctx, func() error { return r.owner.CrashBroker(ctx) })
}

func (r *run) replaceBroker(ctx context.Context, replace func() error) error {
	if err := replace(); err != nil {
		return err
	}
	clear(r.counted[r.owner])
	// Our client has no setting for the library's back-off, which by now is long.
	r.reconnect(func(c *consumer) bool { return c.ourClient })
	return ctx.Err()
}

func (r *run) unloadTopics(ctx context.Context) (err error) {
	for _, t := range r.topics {
		err = errors.Join(err, harness.Until(ctx, func() error {
			return r.admin.Call(ctx, http.MethodPut, admin.TopicPath(t.fullName)+"/unload", nil, nil)
		}))
	}
	return err
}

// reconnectSome takes the same consumers of a control as of the subscriptions that it stands beside.
func (r *run) reconnectSome(context.Context) error {
	spared := r.random.IntN(4)
	r.reconnect(func(c *consumer) bool { return c.index != spared || len(c.consumers) == 1 })
	return nil
}

func (r *run) changeSelectors(ctx context.Context) (err error) {
	for _, s := range r.subscriptions {
		if !s.control && r.random.IntN(3) > 0 {
			err = errors.Join(err, s.changeSelector(ctx, drawSelection(r.random)))
		}
	}
	return err
}

// moveTopics hands the topics to the other broker, and returns when a lookup of each says so.
func (r *run) moveTopics(ctx context.Context) error {
	r.owner = r.brokers[1-slices.Index(r.brokers, r.owner)]
	return harness.Until(ctx, func() error {
		for _, t := range r.topics {
			if owner, err := r.pair.Owner(ctx, t.fullName); err != nil {
				return err
			} else if owner != r.owner {
				return errors.Join(fmt.Errorf("%s is still on %s", t.name, owner.ServiceURL), r.pair.Move(ctx, r.owner))
			}
		}
		return nil
	})
}
