package integration

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

const backlog = 3000

// cacheScenarios each tempt a cache to give a stale answer. They run with the caches on and off.
var cacheScenarios = map[string]func(*scene){
	"selector change and seek": func(s *scene) {
		s.publish(everyNth(50, backlog)...)
		consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU)})
		first := s.expect(consumer, steps(0, backlog, 50)...)[0]
		s.drained("sub")
		consumer.Close()
		s.setSelector("sub", "region IS NOT NULL")
		s.call(http.MethodPost, "/subscription/sub/resetcursor", map[string]int64{"ledgerId": first.ID().LedgerID(), "entryId": 0})
		s.expect(s.subscribe(pulsar.ConsumerOptions{}), steps(0, backlog, 1)...)
		s.drained("sub")
	},
	"seek": func(s *scene) {
		s.publish(everyNth(50, backlog)...)
		consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU)})
		middle := s.expect(consumer, steps(0, backlog, 50)...)[backlog/100].ID()
		s.drained("sub")
		consumer.Close()
		s.call(http.MethodPost, "/subscription/sub/resetcursor", map[string]int64{"ledgerId": middle.LedgerID(), "entryId": middle.EntryID()})
		s.expect(s.subscribe(pulsar.ConsumerOptions{}), steps(backlog/2, backlog, 50)...)
		s.drained("sub")
	},
	"selector widened in mid-backlog": func(s *scene) {
		const total = 20_000
		s.publish(everyNth(20, total)...)
		consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU), ReceiverQueueSize: 2})
		s.expect(consumer, 0, 20)
		s.setSelector("sub", "TRUE")
		// Little was settled ahead of so slow a consumer, and from some point on everything comes.
		next := 40
		for widened := false; next < total; {
			messages, numbers := s.receive(consumer, 1)
			if widened && numbers[0] != next || numbers[0] > next || !widened && next > total/2 {
				s.Fatalf("got %d, want %d", numbers[0], next)
			}
			if widened = widened || numbers[0]%20 != 0; widened {
				next = numbers[0] + 1
			} else {
				next += 20
			}
			s.check(consumer.Ack(messages[0]))
		}
	},
	"redelivery": func(s *scene) {
		s.publish(everyNth(50, backlog)...)
		consumer := s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared, SubscriptionProperties: selecting(inEU), NackRedeliveryDelay: time.Millisecond})
		messages, got := s.receive(consumer, backlog/50)
		s.same(sorted(got), steps(0, backlog, 50))
		for _, message := range messages {
			consumer.Nack(message)
		}
		_, got = s.receive(consumer, backlog/50)
		s.same(sorted(got), steps(0, backlog, 50))
		s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Backlog == backlog/50 })
	},
	"expiry while cached": func(s *scene) {
		awaitFiltering(s.T) // a cold broker could use up the message's life
		early := s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "early", Properties: selecting("")})
		soon := expiringIn(2 * time.Second)
		s.publish(soon, eu)
		s.expect(early, 0, 1)
		s.awaitExpiry(soon)
		s.publish(soon, eu)
		s.expect(early, 3)
		s.expect(s.subscribe(pulsar.ConsumerOptions{Properties: selecting("")}), 1, 3)
		s.expectCounts("sub", 2, 2)
	},
	"topic unload": func(s *scene) {
		consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU)})
		s.publish(us, eu)
		s.expect(consumer, 1)
		s.drained("sub")
		consumer.Close()
		s.publish(everyNth(50, backlog)...)
		s.unload()
		s.expect(s.subscribe(pulsar.ConsumerOptions{}), steps(2, backlog, 50)...)
		s.drained("sub")
	},
	"topic deleted and made again": func(s *scene) {
		for _, round := range []struct {
			source string
			nth    int
		}{{inEU, 50}, {inEU, 30}, {inEU + " AND FALSE OR region <> 'us'", 40}} {
			s.sent = 0
			s.publish(everyNth(round.nth, backlog)...)
			consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(round.source)})
			s.expect(consumer, steps(0, backlog, round.nth)...)
			s.drained("sub")
			consumer.Close()
			s.call(http.MethodDelete, "?force=true", nil)
		}
	},
	"compacted read": func(s *scene) {
		// Whole, so that the scenario is the same on a broker with exact batches off.
		whole := s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "whole", SubscriptionProperties: selecting(inEU, "filterd.exact", "false")})
		batches := s.producer(pulsar.ProducerOptions{})
		s.send(batches, props{"key": "a", "region": "eu"}, props{"key": "b", "region": "us"})
		s.publish(props{"key": "a", "region": "us"}, props{"key": "c", "region": "eu"})
		s.expect(whole, 0, 1, 3)
		s.call(http.MethodPut, "/compaction", nil)
		s.until(func() error {
			var compaction struct{ Status string }
			if err := cluster.Admin.Call(s.ctx, http.MethodGet, admin.TopicPath(s.topic)+"/compaction", nil, &compaction); err != nil || compaction.Status != "SUCCESS" {
				return fmt.Errorf("compaction is %q: %w", compaction.Status, err)
			}
			return nil
		})
		// The first entry keeps its position, and has lost its only match.
		s.expect(s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU), ReadCompacted: true}), 3)
	},
	"non-persistent topic": func(s *scene) {
		s.topic = "non-" + s.topic
		consumer := s.subscribe(pulsar.ConsumerOptions{Properties: selecting(inEU)})
		s.until(func() error { // the broker drops what comes before the consumer's permits
			var stats struct {
				Subscriptions map[string]struct {
					Consumers []struct{ AvailablePermits int }
				}
			}
			err := cluster.Admin.Call(s.ctx, http.MethodGet, admin.TopicPath(s.topic)+"/stats", nil, &stats)
			if consumers := stats.Subscriptions["sub"].Consumers; len(consumers) == 0 || consumers[0].AvailablePermits == 0 {
				return fmt.Errorf("no permits yet: %w", err)
			}
			return nil
		})
		batches := s.producer(pulsar.ProducerOptions{})
		s.publish(us, eu, us, eu) // every entry here has the position 0:0
		s.send(batches, us, us)
		s.send(batches, eu, eu)
		s.expect(consumer, 1, 3, 6, 7)
	},
	"properties that differ only in what else is read": func(s *scene) {
		consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting("n = 5 AND JMSXGroupID <> 'no'")})
		variants := []props{
			{"n": "5"}, {"n": "5", "n_jsmtype": "string"}, {"n": "5", "JMSPulsarMessageType": "text"}, {"n": "5", "key": "no"},
			{"n": "5", "JMSExpiration": "1"}, {"n": "5", "JMSExpiration": "1", "REAL_TOPIC": "t"}, {"m": "5"},
		}
		s.publish(append(variants, variants...)...)
		s.expect(consumer, 0, 5, 7, 12)
		s.expectCounts("sub", 4, 10)
	},
	"subscriptions far apart, of every type": func(s *scene) {
		var messages []props
		for i := range backlog {
			messages = append(messages, props{"lane": strconv.Itoa(i % 40)})
		}
		s.publish(messages...)
		lane := 0
		for name, kind := range subscriptionTypes {
			lane++
			consumer := s.subscribe(pulsar.ConsumerOptions{
				SubscriptionName: name, Type: kind, SubscriptionProperties: selecting(fmt.Sprint("lane = ", lane)), ReceiverQueueSize: 5,
			})
			_, got := s.receive(consumer, backlog/40)
			s.same(sorted(got), steps(lane, backlog, 40))
			s.statsWhen(name, func(stats subscriptionStats) bool { return stats.Backlog == backlog/40 })
		}
	},
	"a backlog that is still being written": func(s *scene) { // and so is partly in the broker's cache
		const bursts, size = 5, 1000
		sources := map[string]string{"remembered": inEU, "asked": inEUAlwaysAsked}
		var consumers []pulsar.Consumer
		for name, source := range sources {
			consumers = append(consumers, s.subscribe(pulsar.ConsumerOptions{SubscriptionName: name, SubscriptionProperties: selecting(source), ReceiverQueueSize: 2}))
		}
		producer := s.producer(pulsar.ProducerOptions{DisableBatching: true})
		for burst := range bursts {
			s.send(producer, everyNth(50, size)...)
			for _, consumer := range consumers {
				s.expect(consumer, steps(burst*size, (burst+1)*size, 50)...)
			}
		}
		for name := range sources {
			s.drained(name)
		}
	},
	"chunks in a backlog": func(s *scene) {
		s.sendChunked(500, everyNth(20, 100)...)
		s.expect(s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU)}), steps(0, 100, 20)...)
		s.expectCounts("sub", 25, 475)
	},
}

func runCacheScenarios(t *testing.T) {
	for name, scenario := range cacheScenarios {
		t.Run(name, func(t *testing.T) { scenario(newScene(t)) })
	}
}

func TestWithCachesOn(t *testing.T) { runCacheScenarios(t) }

const (
	answers = "filterd_hook_answers_total"
	swept   = "filterd_hook_sweep_entries_total"
)

// counting returns how far a counter has moved since this call.
func (s *scene) counting(name, label string) func() int {
	before := s.counter(name, label)
	return func() int { return s.counter(name, label) - before }
}

func TestSubscriptionsShareOneAnswer(t *testing.T) {
	s := newScene(t)
	var consumers []pulsar.Consumer
	for lane := range 10 {
		consumers = append(consumers, s.subscribe(pulsar.ConsumerOptions{
			SubscriptionName: fmt.Sprint("lane", lane), SubscriptionProperties: selecting(fmt.Sprint("lane = ", lane, " OR everyone")),
		}))
	}
	batches := s.producer(pulsar.ProducerOptions{CompressionType: pulsar.LZ4})
	s.send(batches, props{})                   // which makes the plugin learn that the topic has no schema
	s.send(batches, props{"everyone": "true"}) // by its end, the daemon has every rule
	for _, consumer := range consumers {
		s.expect(consumer, 1)
	}
	asked := s.counting(answers, "daemon")
	for lane, consumer := range consumers {
		s.send(batches, props{"lane": strconv.Itoa(lane)})
		s.expect(consumer, 2+lane)
	}
	for lane := range consumers {
		s.expectCounts(fmt.Sprint("lane", lane), 2, 10)
	}
	if asked() != 10 {
		t.Errorf("10 entries for 10 subscriptions took %d calls", asked())
	}
}

func TestSubscriptionsFarApartShareOnePass(t *testing.T) {
	s := newScene(t)
	const total = 10_000
	var messages []props
	for i := range total {
		messages = append(messages, props{"lane": strconv.Itoa(i % 100)})
	}
	s.publish(messages...)
	for lane := range 2 {
		s.check(cluster.Admin.EnsureSubscription(s.ctx, s.topic, fmt.Sprint("lane", lane), selecting(fmt.Sprint("lane = ", lane))))
	}
	judged := s.counting(swept, "judged")
	for lane := range 2 { // the second starts when the first has finished
		s.expect(s.subscribe(pulsar.ConsumerOptions{SubscriptionName: fmt.Sprint("lane", lane)}), steps(lane, total, 100)...)
		s.drained(fmt.Sprint("lane", lane))
	}
	if judged() < total/2 || judged() > total*3/2 {
		t.Errorf("two subscriptions had %d of %d entries judged", judged(), total)
	}
}

func TestKnownPropertiesTakeNoCall(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU)})
	asked := s.counting(answers, "daemon")
	for i := range 20 {
		s.publish(props{"region": "us", "id": strconv.Itoa(i)}, props{"region": "eu", "id": strconv.Itoa(i)})
		s.expect(consumer, 2*i+1)
	}
	if asked() != 2 {
		t.Errorf("two values of the property took %d calls", asked())
	}
}

func TestNewEntriesAreJudgedInBursts(t *testing.T) {
	s := newScene(t)
	const bursts, size = 100, 10 // too few at a time for the sweep
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEUAlwaysAsked)})
	producer, asked := s.producer(pulsar.ProducerOptions{DisableBatching: true}), s.counting(answers, "daemon")
	for range bursts {
		s.send(producer, append(slices.Repeat([]props{us}, size-1), eu)...)
		s.expect(consumer, s.sent-1)
	}
	if asked() > bursts*size/2 {
		t.Errorf("%d entries took %d calls", bursts*size, asked())
	}
}

func TestABacklogIsSweptInBulk(t *testing.T) {
	s := newScene(t)
	const total = 20_000
	s.publish(everyNth(100, total)...)
	asked, dropped := s.counting(answers, "daemon"), s.counting(swept, "dropped")
	s.expect(s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU + " AND JMSMessageID <> ''")}), steps(0, total, 100)...)
	if stats := s.drained("sub"); asked() > total/10 || dropped() < total*8/10 || stats.Accepted != total/100 || stats.Rejected < total-total/100 {
		t.Errorf("%d calls, %d entries dropped ahead of the cursor, and the broker counts %+v", asked(), dropped(), stats)
	}
}

// Until a bookie has been tried, which recurs each minute, it is asked for 100 entries at a time.
func TestABacklogIsSweptInRanges(t *testing.T) {
	skipOnPulsar(t, "3.0", "BookKeeper reads no ranges")
	s := newScene(t)
	const total = 7000
	s.publish(everyNth(100, total)...)
	s.until(func() error {
		s.unload()
		judged, asked, requests := s.counting(swept, "judged"), s.counting(answers, "daemon"), s.counting("filterd_hook_request_duration_seconds_count", "")
		consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEUAlwaysAsked)})
		s.expect(consumer, steps(0, total, 100)...)
		s.check(consumer.Unsubscribe())
		if windows := requests() - asked(); judged() < total/2 || judged() < 200*windows {
			return fmt.Errorf("%d entries were swept in %d windows", judged(), windows)
		}
		return nil
	})
}

func TestTheSweepTakesWhatTheBrokerHasCached(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEUAlwaysAsked), ReceiverQueueSize: 2})
	producer := s.producer(pulsar.ProducerOptions{DisableBatching: true})
	// The broker keeps an entry for a second, so on a slow machine a burst can miss.
	for cached := s.counting(swept, "from_cache"); cached() == 0; {
		s.send(producer, everyNth(50, 1000)...)
		s.expect(consumer, steps(s.sent-1000, s.sent, 50)...)
	}
	s.drained("sub")
}
