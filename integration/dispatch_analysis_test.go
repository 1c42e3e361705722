package integration

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

type backlogAnalysis struct{ Entries, FilterAcceptedEntries, FilterRejectedEntries, FilterRescheduledEntries int }

func (s *scene) analyse(ctx context.Context) (analysis backlogAnalysis, err error) {
	err = cluster.Admin.Call(ctx, http.MethodPost, admin.TopicPath(s.topic)+"/subscription/sub/analyzeBacklog", nil, &analysis)
	return analysis, err
}

func TestAnalysingABacklogChangesNothing(t *testing.T) {
	s := newScene(t)
	s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU)}).Close()
	s.publish(everyNth(10, 300)...)
	analysis, err := s.analyse(s.ctx)
	s.check(err)
	stats := s.statsWhen("sub", func(subscriptionStats) bool { return true })
	if analysis.FilterAcceptedEntries != 30 || analysis.FilterRejectedEntries != 270 || stats.Backlog != 300 {
		t.Errorf("the analysis is %+v, and leaves %+v", analysis, stats)
	}
}

// Whether the two meet in one entry is luck. checkARefilledContext leaves nothing to it.
func TestAnalysingAQueueAsItDrainsMisleadsNeither(t *testing.T) {
	s := newScene(t)
	const total = 30_000
	workers := []pulsar.Consumer{s.worker("lane < 5", 0), s.worker("lane >= 5", 0)}
	s.publish(inLanes(total)...)

	analysing, stop := context.WithCancel(s.ctx)
	var analysts, consumers sync.WaitGroup
	for range 4 {
		analysts.Go(func() {
			for analysing.Err() == nil {
				if analysis, err := s.analyse(analysing); err == nil && analysis.FilterAcceptedEntries != analysis.Entries {
					t.Errorf("the subscription has no selector, and its analysis is %+v", analysis)
					return
				}
			}
		})
	}
	for half, worker := range workers {
		consumers.Go(func() {
			if err := takeOwn(analysing, worker, total/2, func(n int) bool { return n%lanes/5 == half }); err != nil {
				t.Errorf("consumer %d: %v", half, err)
				stop()
			}
		})
	}
	consumers.Wait()
	stop()
	analysts.Wait()
}

// takeOwn receives and acknowledges so many messages, each of which must be the consumer's own and come for the first time.
func takeOwn(ctx context.Context, consumer pulsar.Consumer, count int, isOwn func(n int) bool) error {
	seen := map[int]bool{}
	for len(seen) < count {
		message, err := consumer.Receive(ctx)
		if err != nil {
			return fmt.Errorf("after %d of %d messages: %w", len(seen), count, err)
		}
		n, err := strconv.Atoi(string(message.Payload()))
		if err != nil || !isOwn(n) || seen[n] {
			return fmt.Errorf("got message %s", message.Payload())
		}
		seen[n] = true
		if err := consumer.Ack(message); err != nil {
			return err
		}
	}
	return nil
}
