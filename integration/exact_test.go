package integration

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/admin"
)

const (
	exactBatch    = 70 // so that an ack set has two words
	receiverQueue = 1000
	unackedLimit  = 150
	sentWhole     = "batches are sent whole, not exact: "
)

func exactly(source string) props { return selecting(source, "filterd.exact", "true") }

// declared turns batch-index acknowledgement on, and says so.
func declared(options pulsar.ConsumerOptions) pulsar.ConsumerOptions {
	options.EnableBatchIndexAcknowledgment, options.Properties = true, props{"filterd.batchIndexAck": "true"}
	return options
}

// subscribeExactly opens a declared consumer on an exact subscription for the EU.
func (s *scene) subscribeExactly(options pulsar.ConsumerOptions) pulsar.Consumer {
	s.Helper()
	options.SubscriptionProperties, options.NackRedeliveryDelay = exactly(inEU), 10*time.Millisecond
	return s.subscribe(declared(options))
}

// sendBatches sends batches in which every fifth message is in the EU, and returns the numbers of those.
func (s *scene) sendBatches(count int) []int {
	s.Helper()
	from, producer := s.sent, s.producer(pulsar.ProducerOptions{})
	for range count {
		s.send(producer, everyNth(5, exactBatch)...)
	}
	return steps(from, s.sent, 5)
}

// underPolicy moves the scene's topic to a namespace that has one policy.
func (s *scene) underPolicy(policy string, value int) {
	s.Helper()
	namespace := "public/" + policy
	err := cluster.Admin.Call(s.ctx, http.MethodPut, "/namespaces/"+namespace, map[string]any{policy: value}, nil)
	if !admin.HasStatus(err, http.StatusConflict) {
		s.check(err)
	}
	s.topic = strings.Replace(s.topic, "public/default", namespace, 1)
}

// settled waits until the broker holds nothing for a subscription, and each consumer has the permits that it
// means to have: its receiver queue, less the half that a client may keep back.
func (s *scene) settled(subscription string) {
	s.Helper()
	s.drained(subscription)
	s.until(func() error {
		var stats struct {
			Subscriptions map[string]struct {
				UnackedMessages int
				Consumers       []struct {
					AvailablePermits, UnackedMessages int
					BlockedConsumerOnUnackedMsgs      bool
				}
			}
		}
		if err := cluster.Admin.Call(s.ctx, http.MethodGet, admin.TopicPath(s.topic)+"/stats", nil, &stats); err != nil {
			return err
		}
		books := stats.Subscriptions[subscription]
		clean := books.UnackedMessages == 0 && len(books.Consumers) > 0
		for _, c := range books.Consumers {
			clean = clean && c.UnackedMessages == 0 && !c.BlockedConsumerOnUnackedMsgs &&
				c.AvailablePermits >= receiverQueue/2 && c.AvailablePermits <= receiverQueue
		}
		if !clean {
			return fmt.Errorf("subscription %s has %+v", subscription, books)
		}
		return nil
	})
}

func (s *scene) countingExactDrops() func() int {
	return s.counting("filterd_hook_exact_dropped_messages_total", "standalone") // the broker adds its cluster's name
}

func TestExactBatchesWithPlainClients(t *testing.T) {
	twoTypes := []string{"Exclusive", "Shared"}
	for name, c := range map[string]struct {
		start        func(*scene) plainClient
		types        []string
		exact, whole []string // the options that get each kind of batch
	}{
		"Go": {
			func(*scene) plainClient { return new(goClient) },
			append(twoTypes, "Failover", "Key_Shared"), []string{"declared"}, []string{"defaults"},
		},
		"Python": {(*scene).pythonClient, twoTypes, []string{"declared"}, []string{"defaults"}},
		"Java": {
			func(s *scene) plainClient { return s.javaClient("broker.classpath", cluster.ServiceURL) },
			twoTypes, []string{"declared"}, []string{"defaults"},
		},
		"new Java": {
			func(s *scene) plainClient { return s.javaClient("clients/new-java.classpath", cluster.ServiceURL) },
			twoTypes, []string{"defaults", "whole-acks"}, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.underPolicy("max_unacked_messages_per_consumer", unackedLimit)
			plain, topic := c.start(s), s.topic
			for _, kind := range c.types {
				for _, options := range slices.Concat(c.exact, c.whole) {
					s.topic, s.sent = topic+"-"+kind+"-"+options, 0
					s.checkPlainClient(plain, kind, options, slices.Contains(c.exact, options))
				}
			}
		})
	}
}

func (s *scene) checkPlainClient(plain plainClient, kind, options string, isExact bool) {
	s.Logf("%s with %s", kind, options)
	s.check(cluster.Admin.EnsureSubscription(s.ctx, s.topic, "sub", exactly(inEU)))
	dropped, expectThin := s.countingExactDrops(), s.expectingThin()
	var want []int
	var wantNotices, wantThin int
	if isExact {
		want, wantThin = s.sendBatches(40), 40 // more matches than the unacknowledged limit, and more misses than the receiver queue
	} else {
		s.sendBatches(4)
		want, wantNotices = steps(0, s.sent, 1), 1
	}
	plain.subscribe(s, "sub", kind, options)
	got := plain.take(s, len(want))
	if strings.HasSuffix(kind, "Shared") {
		got = sorted(got)
	}
	s.same(got, want)
	s.settled("sub")
	expectThin(wantThin)
	if got := dropped(); got != s.sent-len(want) {
		s.Errorf("%d members were acknowledged, want %d", got, s.sent-len(want))
	}
	if got := s.logLines(sentWhole + "consumer"); got != wantNotices {
		s.Errorf("the log blames the consumer %d times, want %d", got, wantNotices)
	}
}
