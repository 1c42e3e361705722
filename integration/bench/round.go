package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// sample is one contestant's round.
type sample struct {
	rate      float64 // messages judged a second
	cpu       float64 // seconds of the broker and the daemon, for the whole workload
	sentBytes float64 // likewise
	seconds   float64
	writing   float64 // seconds to publish a catch-up's backlog
	p50, p99  time.Duration
	cut       bool    // stopped at the limit
	share     float64 // of the workload that was done; cpu and sentBytes are scaled up by it

	daemonBytes, hookBytes float64
}

func (s sample) headline(w workload) string {
	switch w.mode {
	case tail:
		return fmt.Sprintf("p50 %v, p99 %v", s.p50.Round(10*time.Microsecond), s.p99.Round(10*time.Microsecond))
	case queue:
		return fmt.Sprintf("%.0f%% in %.1f s", 100*s.share, s.seconds)
	case catchUp:
		return fmt.Sprintf("%.0f ms (%.2f CPU s), written in %.1f s", 1000*s.seconds/s.share, s.cpu, s.writing)
	case reply, wide:
		return fmt.Sprintf("%.0f ms (%.2f CPU s)", 1000*s.seconds, s.cpu)
	case memory:
		return fmt.Sprintf("daemon %.0f MB, hook %.0f MB", s.daemonBytes/1e6, s.hookBytes/1e6)
	}
	return fmt.Sprintf("%.0fk/s (%.1f CPU s)", s.rate/1000, s.cpu)
}

// round is one contestant's turn at a workload.
type round struct {
	*bench
	workload  workload
	topic     string
	readers   []*reader
	timed     []*reader  // the round ends when these have finished
	publisher *publisher // nil if there is a backlog
}

func (b *bench) round(ctx context.Context, w workload, c contestant, backlog string, limit time.Duration) (s sample, err error) {
	switch w.mode {
	case queue:
		return b.queueRound(ctx, w, c, limit)
	case reply, wide:
		return b.steeringRound(ctx, w, c, limit)
	}
	r := &round{bench: b, workload: w, topic: backlog}
	defer func() { err = errors.Join(err, r.cleanUp(context.WithoutCancel(ctx))) }()
	if err := r.prepare(ctx, c); err != nil {
		return s, err
	}
	var writing time.Duration
	if w.mode == catchUp {
		if writing, err = r.publishDuringOutage(ctx); err != nil {
			return s, err
		}
	}
	cpuBefore, cpuErr := b.cpuSeconds()
	bytesBefore, bytesErr := bytesRead()
	if err := errors.Join(cpuErr, bytesErr); err != nil {
		return s, err
	}
	if s, err = r.measure(ctx, limit); err != nil {
		return s, err
	}
	if w.mode == memory {
		s.daemonBytes, s.hookBytes, err = b.memory(ctx)
	}
	s.writing = writing.Seconds()
	s.cpu, s.sentBytes = (s.cpu-cpuBefore)/s.share, (s.sentBytes-bytesBefore)/s.share
	return s, err
}

func (r *round) prepare(ctx context.Context, c contestant) (err error) {
	w := r.workload
	if err := r.install(ctx, c); err != nil {
		return err
	}
	if w.mode == memory { // a new daemon, so that its peak is this round's
		if err := errors.Join(r.cluster.StopDaemon(ctx, syscall.SIGTERM), r.cluster.StartDaemon(ctx)); err != nil {
			return err
		}
	}
	if r.topic != "" {
		// Unloading also empties the broker's cache and the contestant's.
		err = r.cluster.Admin.Call(ctx, http.MethodPut, admin.TopicPath(r.topic)+"/unload", nil, nil)
	} else {
		r.topic = r.newTopic()
		r.publisher, err = r.newPublisher(w, r.topic)
	}
	if err != nil {
		return err
	}
	for i := range w.subscriptions {
		r.readers = append(r.readers, &reader{
			workload: w, name: fmt.Sprint("sub-", i), lane: w.lane(i), member: i, getsAll: c.filter == "", getsExact: c.name == ours, ofOracle: c.name == oracle,
		})
	}
	if r.timed = r.readers; w.mode == bystander {
		r.timed = []*reader{{workload: w, name: "bystander", lane: w.lane(0), getsAll: true}}
		r.readers = append(r.readers, r.timed...)
	}
	for _, each := range r.readers {
		err := harness.Until(ctx, func() error { // the topic may still be closing
			return r.cluster.Admin.EnsureSubscription(ctx, r.topic, each.name, each.subscriptionProperties())
		})
		if err == nil && r.publisher != nil && w.mode != catchUp {
			err = each.subscribe(r.library, r.topic)
		}
		if err != nil {
			return err
		}
	}
	if w.neighbours > 0 && c.name == ours {
		return r.crowdCache(ctx)
	}
	return nil
}

// outage is how long after the last write a catch-up's consumer connects.
const outage = 2 * time.Second

func (r *round) publishDuringOutage(ctx context.Context) (time.Duration, error) {
	start := time.Now()
	err := r.publisher.publish(ctx)
	writing := time.Since(start)
	if !r.smoke {
		time.Sleep(outage)
	}
	return writing, err
}

// measure gives rate, cpu and sentBytes as they stood at the end or at the limit.
func (r *round) measure(ctx context.Context, limit time.Duration) (s sample, err error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	group, running := errgroup.WithContext(running)
	finished := make(chan struct{}, len(r.timed))
	var clock *publisher
	if r.workload.mode == tail {
		clock = r.publisher
	}
	start := time.Now()
	for _, each := range r.readers {
		group.Go(func() (err error) {
			if each.consumer == nil {
				err = each.subscribe(r.library, r.topic)
			}
			if err == nil {
				err = each.read(running, clock)
			}
			if err == nil && slices.Contains(r.timed, each) {
				finished <- struct{}{}
			}
			return err
		})
	}
	if r.publisher != nil && r.workload.mode != catchUp {
		group.Go(func() error { return r.publisher.publish(running) })
	}
	deadline := time.After(limit)
	for left := len(r.timed); left > 0 && !s.cut && running.Err() == nil; {
		select {
		case <-finished:
			left--
		case <-deadline:
			s.cut = true
		case <-running.Done():
		}
	}
	err = r.takeReadings(ctx, start, &s)
	stop()
	if failure := group.Wait(); failure != nil && !errors.Is(failure, context.Canceled) {
		return s, failure
	}
	if latencies := slices.Sorted(slices.Values(r.timed[0].latencies)); len(latencies) > 0 {
		s.p99 = latencies[len(latencies)*99/100]
		s.p50 = latencies[len(latencies)/2]
	}
	return s, errors.Join(err, ctx.Err())
}

func (r *round) takeReadings(ctx context.Context, start time.Time, s *sample) error {
	elapsed := time.Since(start)
	cpu, cpuErr := r.cpuSeconds()
	received, bytesErr := bytesRead()
	stats, statsErr := r.cluster.Stats(ctx, r.topic)
	judged := r.workload.messages() * len(r.timed)
	if s.cut { // it has gone on while the broker answered
		var laterErr error
		received, bytesErr = bytesRead()
		cpu, laterErr = r.cpuSeconds()
		elapsed, judged, cpuErr = time.Since(start), 0, errors.Join(cpuErr, laterErr)
	}
	for _, each := range r.timed {
		counts := stats[each.name]
		switch {
		case s.cut && each.getsAll:
			judged += int(each.received.Load())
		case s.cut:
			judged += counts.Accepted + counts.Rejected
		}
	}
	share := float64(judged) / float64(r.workload.messages()*len(r.timed))
	s.rate, s.cpu, s.sentBytes, s.share = float64(judged)/elapsed.Seconds(), cpu, received, share
	s.seconds = elapsed.Seconds()
	return errors.Join(cpuErr, bytesErr, statsErr)
}

func (r *round) cleanUp(ctx context.Context) error {
	var group errgroup.Group
	for _, each := range r.readers {
		group.Go(func() error {
			if each.consumer != nil {
				each.consumer.Close()
			}
			return r.cluster.Admin.Call(ctx, http.MethodDelete, admin.TopicPath(r.topic)+"/subscription/"+each.name+"?force=true", nil, nil)
		})
	}
	err := group.Wait()
	if r.publisher != nil && r.publisher.producer != nil {
		r.publisher.producer.Close()
		err = errors.Join(err, r.deleteTopic(ctx, r.topic))
	}
	return err
}
