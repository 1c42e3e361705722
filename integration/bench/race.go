package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// Each contestant repeats a workload before it is measured: for shortWarmUp, and then up to
// longWarmUp while the JIT compiler, which shares the cores, still has this share of the CPU
// time used. A share of the elapsed time would look small whenever the machine is busy.
const (
	shortWarmUp, longWarmUp = 4 * time.Second, 30 * time.Second
	busyCompiler            = 0.2
)

// result holds a workload's samples, by contestant.
type result struct {
	workload
	samples map[string][]sample
}

func (b *bench) newTopic() string {
	b.serial++
	return fmt.Sprint("persistent://public/default/bench-", b.serial)
}

func (b *bench) deleteTopic(ctx context.Context, topic string) error {
	return b.cluster.Admin.Call(ctx, http.MethodDelete, admin.TopicPath(topic)+"?force=true", nil, nil)
}

// race gives the contestants their rounds in turn, so that noise falls on all alike.
func (b *bench) race(ctx context.Context, w workload, field []contestant) (r result, err error) {
	first, rounds := 0, b.rounds // round 0 warms up
	if w.mode == memory {
		first, rounds, field = 1, 1, contestants[:1]
	}
	if w.mode == queue { // the others have no notion of a consumer's selector
		field = slices.DeleteFunc(slices.Clone(field), func(c contestant) bool { return c.name != ours && c.name != peer })
	}
	if w.mode == wide { // with no filter the consumers share the messages, which is the least that it can cost
		field = slices.DeleteFunc(slices.Clone(field), func(c contestant) bool { return c.name != ours && c.name != clientSide })
	}
	if w.alone {
		field = contestants[:1]
	}
	if w.inPayload { // the others read no payload
		field = slices.DeleteFunc(slices.Clone(field), func(c contestant) bool { return c.name != ours && c.name != clientSide })
	}
	if b.smoke {
		first, rounds, w = 1, 1, w.tiny()
	}
	defer b.dismissNeighbours()
	for range w.neighbours {
		if err := b.addNeighbour(ctx); err != nil {
			return r, err
		}
	}
	var backlog string
	if w.mode == drain || w.mode == bystander || w.mode == memory {
		progress("%s: publishing %d messages\n", w.name, w.messages())
		if backlog, err = b.publishBacklog(ctx, w); err != nil {
			return r, err
		}
		defer func() { err = errors.Join(err, b.deleteTopic(context.WithoutCancel(ctx), backlog)) }()
	}
	r = result{w, map[string][]sample{}}
	for round := first; round <= rounds; round++ {
		progress("%s, round %d of %d:", w.name, round, rounds)
		for i := range field {
			c := field[(i+round)%len(field)] // nobody always follows the same rival
			limit := b.limit
			switch {
			case w.mode == queue && b.smoke: // Starlight may never finish
				limit = time.Second
			case w.mode == memory || w.mode == tail || w.mode == reply || w.mode == wide || b.smoke:
				limit = 10 * time.Minute
			case round == 0:
				limit = min(limit, shortWarmUp)
			}
			run := b.round
			if round == 0 {
				run = b.warmUp
			}
			s, err := run(ctx, w, c, backlog, limit)
			if err != nil {
				return r, fmt.Errorf("%s: %w", c.name, err)
			}
			progress("  %s %s", c.name, s.headline(w))
			if round > 0 {
				r.samples[c.name] = append(r.samples[c.name], s)
			}
		}
		progress("\n")
	}
	return r, nil
}

func (b *bench) warmUp(ctx context.Context, w workload, c contestant, backlog string, limit time.Duration) (sample, error) {
	for began := time.Now(); ; {
		compiled := b.compilerSeconds()
		before, beforeErr := b.cpuSeconds()
		s, err := b.round(ctx, w, c, backlog, limit)
		after, afterErr := b.cpuSeconds()
		err = errors.Join(err, beforeErr, afterErr)
		compiling := b.compilerSeconds()-compiled > busyCompiler*(after-before)
		if spent := time.Since(began); err != nil || spent >= longWarmUp || spent >= shortWarmUp && !compiling {
			return s, err
		}
	}
}

func (b *bench) publishBacklog(ctx context.Context, w workload) (string, error) {
	topic := b.newTopic()
	p, err := b.newPublisher(w, topic)
	if err != nil {
		return "", err
	}
	defer p.producer.Close()
	return topic, p.publish(ctx)
}

// install makes the contestant the namespace's filter. A topic takes it up when it is next loaded.
func (b *bench) install(ctx context.Context, c contestant) error {
	const policy = "/namespaces/public/default/entryFilters"
	if c.filter == "" {
		return b.cluster.Admin.Call(ctx, http.MethodDelete, policy, nil, nil)
	}
	return b.cluster.Admin.Call(ctx, http.MethodPost, policy, map[string]string{"entryFilterNames": c.filter}, nil)
}
