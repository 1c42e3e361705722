package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pulsar-filter/pulsar-filter/client"
)

// queuePatience is how many times the limit a queue's round may take, since its end is what matters.
const queuePatience = 3

// queueRound lets consumers with disjoint selectors share one backlog, and times the last message.
func (b *bench) queueRound(ctx context.Context, w workload, c contestant, limit time.Duration) (s sample, err error) {
	if err := b.install(ctx, c); err != nil {
		return s, err
	}
	topic, err := b.publishBacklog(ctx, w)
	if err != nil {
		return s, err
	}
	defer func() { err = errors.Join(err, b.deleteTopic(context.WithoutCancel(ctx), topic)) }()
	connection, err := client.Connect(client.Config{
		ServiceURL: b.cluster.ServiceURL, AdminURL: b.cluster.Admin.URL, UseServerSideFiltering: true, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return s, err
	}
	defer func() { err = errors.Join(err, connection.Close()) }()
	session, err := connection.NewSession()
	if err != nil {
		return s, err
	}

	running, stop := context.WithTimeout(ctx, queuePatience*limit)
	defer stop()
	group, running := errgroup.WithContext(running)
	var arrived atomic.Int64
	start := time.Now()
	for lane := range w.period {
		group.Go(func() error { return workLane(running, session, topic, w, lane, &arrived) })
	}
	err = group.Wait()
	s.seconds, s.share = time.Since(start).Seconds(), float64(arrived.Load())/float64(w.messages())
	if s.cut = errors.Is(err, context.DeadlineExceeded); s.cut {
		return s, nil
	}
	return s, err
}

// workLane returns when each of a lane's messages has arrived, and fails on any other or on a repeat.
func workLane(ctx context.Context, session *client.Session, topic string, w workload, lane int, arrived *atomic.Int64) error {
	consumer, err := session.Subscribe(ctx, client.Queue(topic), client.Selector(w.selector(lane)))
	if err != nil {
		return err
	}
	for seen := map[int]bool{}; len(seen) < w.messages()/w.period; arrived.Add(1) {
		message, err := consumer.Receive(ctx)
		if err != nil {
			return err
		}
		number, err := strconv.Atoi(string(numberField(message.Body)))
		if err != nil || number%w.period != lane || seen[number] {
			return errors.Join(fmt.Errorf("lane %d got message %d, which is not its own or came before", lane, number), err)
		}
		seen[number] = true
		if err := message.Ack(ctx); err != nil {
			return err
		}
	}
	return nil
}
