package integration

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/client"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

var unloads = flag.Int("unloads", 60, "how often TestClientNeverStallsAtAReconnect unloads its topic")

// follow notes and acknowledges all that a consumer gets.
func (s *scene) follow(consumer *client.Consumer) *arrivals {
	arrived := newArrivals()
	go func() {
		for message, err := range consumer.Messages(s.ctx) {
			if err == nil {
				arrived.note(string(message.Body), message.Body)
				_ = message.Ack(s.ctx) // it fails only at the end
			}
		}
	}()
	return arrived
}

// Every few unloads it waits for all that was sent, since a later reconnect would hide a stall.
func TestClientNeverStallsAtAReconnect(t *testing.T) {
	s := newScene(t)
	var cancel context.CancelFunc
	s.ctx, cancel = context.WithTimeout(t.Context(), time.Minute+time.Duration(*unloads)*time.Second)
	defer cancel()
	session := s.session(serverSide)
	followed := []*arrivals{
		s.follow(s.consume(session, client.Queue(s.topic), client.SubscriptionSelector(inEU), client.Prefetch(10))),
		s.follow(s.consume(session, client.Topic(s.topic), client.Durable("d"), client.Selector(inEU))),
	}
	var sent atomic.Int64
	producing, stop := context.WithCancel(s.ctx)
	producer := s.producer(pulsar.ProducerOptions{BatchingMaxMessages: 4, SendTimeout: -1})
	s.concurrently(func() {
		for number := 0; producing.Err() == nil; number += 2 {
			producer.SendAsync(s.ctx, &pulsar.ProducerMessage{Payload: []byte("-1"), Properties: us}, nil)
			producer.SendAsync(s.ctx, &pulsar.ProducerMessage{Payload: []byte(strconv.Itoa(number)), Properties: eu}, nil)
			if sent.Add(1); number%40 == 0 {
				s.check(producer.FlushWithCtx(s.ctx))
				followed[0].awaitAll(s, []int{max(0, number-400)}) // so that no backlog grows
			}
		}
	}, func() {
		defer stop()
		for done := range *unloads {
			s.until(func() error {
				return cluster.Admin.Call(s.ctx, http.MethodPut, admin.TopicPath(s.topic)+"/unload", nil, nil)
			})
			for i, count := 0, int(sent.Load()); done%3 == 2 && i < len(followed); i++ { // the others come as it reconnects
				followed[i].awaitAll(s, steps(0, 2*count, 2))
			}
		}
	})
	s.check(producer.FlushWithCtx(s.ctx))
	for _, arrived := range followed {
		arrived.awaitAll(s, steps(0, 2*int(sent.Load()), 2))
	}
	s.drained("jms-queue")
	s.drained("test_d")
	t.Logf("%d unloads, under %d messages", *unloads, 2*sent.Load())
}

func (a *arrivals) awaitAll(s *scene, numbers []int) {
	s.Helper()
	s.until(func() error {
		a.mutex.Lock()
		defer a.mutex.Unlock()
		for len(numbers) > 0 && a.seen[numbers[0]] {
			numbers = numbers[1:]
		}
		if len(numbers) > 0 {
			return fmt.Errorf("%d has not come", numbers[0])
		}
		return nil
	})
}

// With whole batches, every partition has misses that wait for a copy of the selector.
func TestClientLeavesTheAdminAPIAloneOnManyPartitions(t *testing.T) {
	s := newScene(t)
	const partitions = 100
	s.call(http.MethodPut, "/partitions", partitions)
	properties := selecting(inEU)
	properties["filterd.exact"] = "false"
	s.createSubscription("billing", properties)
	proxy := s.adminProxy()
	arrived := s.follow(s.consume(s.session(client.Config{AdminURL: proxy.url}), client.Topic(s.topic), client.Subscription("billing")))
	producer := s.producer(pulsar.ProducerOptions{BatchingMaxMessages: 1000, BatchingMaxPublishDelay: time.Second})
	before, began := proxy.requests.Load(), time.Now()
	count := 0
	for range 5 {
		for range 4000 {
			producer.SendAsync(s.ctx, &pulsar.ProducerMessage{Payload: []byte(strconv.Itoa(count)), Key: strconv.Itoa(count / 2), Properties: []props{eu, us}[count%2]}, nil)
			count++
		}
		s.check(producer.FlushWithCtx(s.ctx))
		arrived.await(s, count/2)
	}
	requests, seconds := float64(proxy.requests.Load()-before), time.Since(began).Seconds()
	if t.Logf("%.0f requests in %.1f s", requests, seconds); requests > 10+4*seconds {
		t.Error("that is over 4 a second")
	}

	t.Log("A wider selector loses nothing, and 429 is no failure.")
	proxy.status.Store(http.StatusTooManyRequests)
	s.filterd(0, "sub", "set", s.topic, "billing", "region IN ('eu', 'us')", "--force")
	for number := range 2 * partitions {
		producer.SendAsync(s.ctx, &pulsar.ProducerMessage{Payload: []byte(strconv.Itoa(count + number)), Key: strconv.Itoa(number), Properties: us}, nil)
	}
	s.check(producer.FlushWithCtx(s.ctx))
	s.until(func() error { return atLeast(2, int(proxy.refused.Load())) })
	proxy.status.Store(0)
	arrived.awaitAll(s, steps(count, count+2*partitions, 1))
}
