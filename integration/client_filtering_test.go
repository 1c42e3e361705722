package integration

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/client"
)

// checkTheSameMessagesArrive runs with the plugin, with the daemon down, and with no plugin.
func checkTheSameMessagesArrive(t *testing.T) {
	type subscribing = []client.SubscribeOption
	own, both := client.Selector(inEU), subscribing{client.SubscriptionSelector("region LIKE 'e%'"), client.Selector("region LIKE '%u'")}
	regions := slices.Repeat([]props{eu, us, {"region": "es"}, {"region": "ru"}, us, us, us, us, us, us}, 3)
	for name, c := range map[string]struct {
		queue      string
		partitions int
		options    subscribing
	}{
		"queue":                      {queue: ":jms-queue", options: subscribing{own}},
		"topic":                      {options: subscribing{own}},
		"durable":                    {options: subscribing{own, client.Durable("d")}},
		"shared":                     {options: subscribing{own, client.Shared("d")}},
		"shared durable":             {options: subscribing{own, client.SharedDurable("d")}},
		"by group":                   {options: subscribing{own, client.SharedDurable("d"), client.ShareBy(client.ByGroup)}},
		"failover":                   {options: subscribing{own, client.SharedDurable("d"), client.ShareBy(client.Failover)}},
		"stored on a queue":          {queue: ":mine", options: subscribing{client.SubscriptionSelector(inEU)}},
		"stored, partitioned queue":  {queue: ":mine", partitions: 4, options: subscribing{client.SubscriptionSelector(inEU)}},
		"stored, partitioned topic":  {partitions: 4, options: subscribing{client.SubscriptionSelector(inEU), client.Shared("d")}},
		"both selectors":             {options: append(subscribing{client.Durable("d")}, both...)},
		"both selectors, on a queue": {queue: ":mine", options: both},
	} {
		for _, onBroker := range []bool{true, false} {
			t.Run(fmt.Sprint(name, " ", onBroker), func(t *testing.T) {
				s := newScene(t)
				if c.partitions > 0 {
					s.call(http.MethodPut, "/partitions", c.partitions)
				}
				destination := client.Topic(s.topic)
				if c.queue != "" {
					destination = client.Queue(s.topic + c.queue)
				}
				session := s.session(client.Config{UseServerSideFiltering: onBroker, EnableClientSideEmulation: !onBroker})
				consumer := s.consume(session, destination, c.options...)
				s.sendRegions(session, destination, 1, regions)
				s.sendRegions(session, destination, 5, regions, client.Compression(client.LZ4))
				s.same(sorted(s.take(consumer, 6)), steps(0, 60, 10))
				s.sendRegions(session, destination, 1, []props{eu}) // anything else would come before it
				s.same(s.take(consumer, 1), []int{60})
			})
		}
	}
}

func TestClientGetsTheSameMessagesWhoeverFilters(t *testing.T) { checkTheSameMessagesArrive(t) }

func TestClientGetsTheSameMessagesWithTheDaemonDown(t *testing.T) {
	newScene(t).interruptDaemon(syscall.SIGKILL)
	checkTheSameMessagesArrive(t)
}

func TestClientIsSentOnlyBatchesWithAMatch(t *testing.T) {
	s := newScene(t)
	session, topic := s.session(serverSide), client.Topic(s.topic)
	consumer := s.consume(session, topic, client.Durable("d"), client.Selector(inEU))
	s.sendRegions(session, topic, 5, slices.Concat(everyNth(5, 10), slices.Repeat([]props{us}, 10), slices.Repeat([]props{eu}, 5)))
	s.same(s.take(consumer, 7), []int{0, 5, 20, 21, 22, 23, 24})
	s.expectCounts("test_d", 15, 10)
}

func TestClientForcedDropLeavesNoHoles(t *testing.T) {
	for _, onBroker := range []bool{true, false} {
		s := newScene(t)
		session, queue := s.session(client.Config{UseServerSideFiltering: onBroker, AcknowledgeRejectedMessages: true}), client.Queue(s.topic)
		consumer := s.consume(session, queue, client.Selector(inEU), client.NoLocal())
		s.sendRegions(session, queue, 1, []props{eu})
		s.sendRegions(s.session(serverSide), queue, 1, everyNth(10, 20))
		s.sendRegions(s.session(serverSide), queue, 5, everyNth(10, 20))
		s.same(sorted(s.take(consumer, 4)), steps(1, 41, 10))
		s.drained("jms-queue")
	}
}

func TestClientLeavesItsOwnMessagesInAQueue(t *testing.T) {
	for _, config := range []client.Config{serverSide, {}} {
		s := newScene(t)
		mine, theirs, queue := s.session(config), s.session(config), client.Queue(s.topic)
		consumer, onTopic := s.consume(mine, queue, client.NoLocal()), s.consume(mine, client.Topic(s.topic), client.NoLocal())
		s.sendText(mine, queue, nil)
		s.sendText(theirs, queue, nil)
		s.same(append(s.take(consumer, 1), s.take(onTopic, 1)...), []int{1, 1})
		s.same(s.take(s.consume(theirs, queue), 1), []int{0})
		s.drained("jms-queue")
	}
}

func TestClientFiltersChunkedMessagesWhole(t *testing.T) {
	for _, config := range []client.Config{serverSide, {}} {
		s := newScene(t)
		session, topic := s.session(config), client.Topic(s.topic)
		consumer := s.consume(session, topic, client.Durable("d"), client.Selector(inEU))
		producer, err := session.NewProducer(s.ctx, topic, client.Chunking(100<<10))
		s.check(err)
		body := bytes.Repeat([]byte("0123456789"), 100<<10)
		for _, region := range []string{"us", "eu", "us"} {
			s.check(producer.Send(s.ctx, &client.Message{Body: body, Properties: map[string]any{"region": region}}))
		}
		if got := s.receiveAll(consumer, 1)[0]; !bytes.Equal(got.Body, body) || got.Properties["region"] != "eu" {
			t.Errorf("got %d bytes with %v", len(got.Body), got.Properties)
		}
		s.drained("test_d")
	}
}

func TestClientWithASelectorTooLongForConsumerMetadata(t *testing.T) {
	long := "region IN ('eu'" + strings.Repeat(", 'nowhere'", 1000) + ")"
	s := newScene(t)
	session, topic, queue := s.session(serverSide), client.Topic(s.topic), client.Queue(s.topic)
	consumers := []*client.Consumer{
		s.consume(session, topic, client.Selector(long)),
		s.consume(session, topic, client.Selector(long), client.Durable("own")),
		s.consume(session, topic, client.SubscriptionSelector(long), client.Durable("stored")),
		s.consume(session, queue, client.Selector(long)),
	}
	s.sendRegions(session, topic, 1, everyNth(2, 4))
	s.sendRegions(session, topic, 4, everyNth(2, 4))
	for _, consumer := range consumers {
		s.same(sorted(s.take(consumer, 4)), steps(0, 8, 2))
	}
	s.same(sorted(s.take(s.consume(session, queue, client.Selector("region = 'us'")), 4)), steps(1, 8, 2))
	s.drained("jms-queue")
	s.expectCounts("test_own", 8, 0)
	s.expectCounts("test_stored", 6, 2)
	all, err := cluster.Stats(s.ctx, s.topic)
	s.check(err)
	for name, stats := range all {
		if len(name) == len("b304fb39-605c-48b6-9768-42fc0589ddd7") && stats.Rejected != 2 {
			t.Errorf("the broker did not filter the unnamed subscription: %+v", stats)
		}
	}
}

func TestClientFiltersEncryptedBatches(t *testing.T) {
	for _, config := range []client.Config{serverSide, {}} {
		s := newScene(t)
		keys, session, queue := s.newKeys(), s.session(config), client.Queue(s.topic)
		decrypting := client.Decryption(keys)
		stored := s.consume(session, client.Topic(s.topic), client.Durable("d"), client.SubscriptionSelector(inEU), decrypting)
		s.sendRegions(session, queue, 4, []props{us, eu, us, eu, us, us, us, us}, client.Encryption(keys, "key"))
		s.same(s.browse(session, queue, decrypting, client.Selector(inEU)), []int{1, 3})
		for _, err := range session.Browse(s.ctx, queue) {
			s.failsWith(err, "pass Decryption")
		}
		europe, america := s.consume(session, queue, client.Selector(inEU), decrypting), s.consume(session, queue, client.Selector("region = 'us'"), decrypting)
		s.same(s.take(stored, 2), []int{1, 3})
		s.concurrently(
			func() { s.same(sorted(s.take(europe, 2)), []int{1, 3}) },
			func() { s.same(sorted(s.take(america, 6)), []int{0, 2, 4, 5, 6, 7}) })
		s.drained("test_d")
		s.drained("jms-queue")
	}
}

func TestClientReportsItsSelectors(t *testing.T) {
	s := newScene(t)
	session := s.session(client.Config{SubscriptionProperties: selecting(inEU)})
	s.sendText(session, client.Queue(s.topic), map[string]any{"region": "us"}) // its producer creates the subscription
	s.sendText(session, client.Queue(s.topic), map[string]any{"region": "eu"})
	plain := s.session(client.Config{})
	if got := s.consume(session, client.Topic(s.topic)).Selector(); got != inEU {
		t.Errorf("a topic's consumer selects by %q", got)
	}
	consumer := s.consume(plain, client.Queue(s.topic), client.Selector("TRUE"))
	if got := consumer.Selector(); got != "("+inEU+") AND (TRUE)" {
		t.Errorf("a queue's consumer selects by %q", got)
	}
	s.same(s.take(consumer, 1), []int{1})
	s.expectCounts("jms-queue", 1, 1)
}

func TestClientNoticesADisabledSelectorAndADryRun(t *testing.T) {
	s := newScene(t)
	consumer := s.consume(s.session(serverSide), client.Queue(s.topic), client.SubscriptionSelector(inEU))
	batches := s.producer(pulsar.ProducerOptions{})
	for _, properties := range []props{{"jms.filtering": "false", "jms.selector": inEU}, selecting(inEU, "filterd.dryRun", "true")} {
		s.setSelector("jms-queue", inEU)
		s.until(func() error { // a narrower selector takes a moment
			s.send(batches, eu, us, eu)
			if got := s.take(consumer, 2); got[1] != got[0]+2 {
				s.take(consumer, 1)
				return fmt.Errorf("got %v", got)
			}
			return nil
		})
		s.unload()
		s.setProperties("jms-queue", properties)
		s.send(batches, us, eu)
		s.until(func() error { // what the unload left unacknowledged comes first
			if got := s.take(consumer, 1)[0]; got != s.sent-2 {
				return fmt.Errorf("got %d", got)
			}
			return nil
		})
		s.same(s.take(consumer, 1), []int{s.sent - 1})
	}
}

// adminProxy stands before the broker's admin API, and answers with a status of its own while that is not 0.
type adminProxy struct {
	url                       string
	status, refused, requests atomic.Int32
}

const neverAnswers = -1

func (s *scene) adminProxy() *adminProxy {
	target, err := url.Parse(cluster.Admin.URL)
	s.check(err)
	p, forward := new(adminProxy), httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status := int(p.status.Load())
		if p.requests.Add(1); status == 0 || !strings.HasSuffix(r.URL.Path, "/properties") && !strings.HasSuffix(r.URL.Path, "/stats") {
			forward.ServeHTTP(w, r)
			return
		}
		p.refused.Add(1)
		if status == neverAnswers {
			<-r.Context().Done()
			return
		}
		w.WriteHeader(status)
	}))
	s.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func TestClientWaitsOutATopicWithoutAnOwner(t *testing.T) {
	s := newScene(t)
	proxy := s.adminProxy()
	proxy.status.Store(http.StatusPreconditionFailed)
	s.concurrently(
		func() { s.consume(s.session(client.Config{AdminURL: proxy.url}), client.Queue(s.topic)) },
		func() {
			s.until(func() error { return atLeast(2, proxy.refused.Load()) })
			proxy.status.Store(0)
		})
}

func atLeast[N int | int32](want, got N) error {
	if got < want {
		return fmt.Errorf("%d of %d", got, want)
	}
	return nil
}

func TestClientDeliversMatchesAndKeepsMissesWhileTheAdminAPIIsAway(t *testing.T) {
	for _, status := range []int32{http.StatusBadGateway, neverAnswers} {
		s := newScene(t)
		proxy := s.adminProxy()
		session := s.session(client.Config{AdminURL: proxy.url, SelectorRefresh: time.Nanosecond})
		consumer := s.consume(session, client.Queue(s.topic), client.SubscriptionSelector(inEU))
		proxy.status.Store(status)
		s.setSelector("jms-queue", "region IN ('eu', 'us')")
		s.send(s.producer(pulsar.ProducerOptions{}), us, eu, props{"region": "ru"}, eu)
		s.same(s.take(consumer, 2), []int{1, 3})
		if proxy.status.Store(0); status == neverAnswers {
			s.check(consumer.Close())
			consumer = s.consume(session, client.Queue(s.topic))
		}
		s.same(s.take(consumer, 1), []int{0})
		s.drained("jms-queue")
	}
}

func TestClientWithoutAdminAccess(t *testing.T) {
	s := newScene(t)
	proxy, queue := s.adminProxy(), client.Queue(s.topic)
	proxy.status.Store(http.StatusForbidden)
	_, err := s.session(client.Config{AdminURL: proxy.url}).Subscribe(s.ctx, client.Queue(s.topic+":refused"))
	s.failsWith(err, "for a role with the consume permission, or set Config.NoAdmin")

	session := s.session(client.Config{AdminURL: proxy.url, NoAdmin: true, SubscriptionProperties: selecting("region <> 'ru'")})
	s.sendRegions(session, queue, 1, []props{{"region": "ru"}, us, eu})
	s.same(s.take(s.consume(session, queue, client.Selector(inEU)), 1), []int{2})
	s.same(s.take(s.consume(session, queue), 1), []int{1})
	s.drained("jms-queue")
	s.failsWith(session.Unsubscribe(s.ctx, client.Topic(s.topic), "d"), "Config.NoAdmin is set")
	if got := proxy.refused.Load(); got != 1 {
		t.Error("the admin API was asked " + strconv.Itoa(int(got)) + " times")
	}
}

func TestClientsWithDisjointSelectorsShareBatches(t *testing.T) {
	for _, config := range []client.Config{serverSide, {RedeliveryDelay: time.Millisecond}} {
		s := newScene(t)
		queue, regions := client.Queue(s.topic), []props{eu, us, {"region": "ru"}}
		var workers []func()
		for i, region := range regions {
			consumer := s.consume(s.session(config), queue, client.Selector("region = '"+region["region"]+"'"),
				client.DeadLetters(client.DeadLetterPolicy{MaxDeliveries: 1}))
			workers = append(workers, func() { s.same(sorted(s.take(consumer, 100)), steps(i, 300, 3)) })
		}
		s.sendRegions(s.session(config), queue, 10, slices.Repeat(regions, 100))
		s.concurrently(workers...)
		s.statsWhen("jms-queue", func(stats subscriptionStats) bool { return stats.Backlog == 0 && stats.Unacknowledged == 0 })
		if s.on(s.topic+"-jms-queue-DLQ").queueBacklog() != 0 {
			t.Error("a message that only missed selectors became a dead letter")
		}
	}
}

// The broker can lose acknowledgements at an unload, and a seek takes them back at will.
// The consumers still remember having finished their members.
func TestClientsFinishASharedBatchWhoseAcknowledgementsAreLost(t *testing.T) {
	s := newScene(t)
	config, queue := client.Config{RedeliveryDelay: time.Millisecond}, client.Queue(s.topic)
	regions := []props{eu, us, {"region": "ru"}, {"region": "cn"}}
	var workers []func()
	join := func(number int) {
		consumer := s.consume(s.session(config), queue, client.Selector("region = '"+regions[number]["region"]+"'"))
		workers = append(workers, func() { s.same(s.take(consumer, 1), []int{number}) })
	}
	for number := range 3 {
		join(number)
	}
	s.sendRegions(s.session(config), queue, len(regions), regions)
	s.concurrently(workers...)
	s.statsWhen("jms-queue", func(stats subscriptionStats) bool { return stats.Unacknowledged == 1 })
	s.call(http.MethodPost, "/subscription/jms-queue/resetcursor/0", nil)
	s.concurrently(workers...)
	join(3)
	workers[3]()
	s.drained("jms-queue")
}

// checkAMissIsJudgedAgain is for a broker without batch-index acknowledgement, where a miss stays until its batch is finished.
func checkAMissIsJudgedAgain(t *testing.T) {
	s := newScene(t)
	session, queue := s.session(client.Config{RedeliveryDelay: time.Millisecond, SubscriptionProperties: selecting(inEU)}), client.Queue(s.topic)
	consumer := s.consume(session, queue)
	s.sendRegions(session, queue, 2, []props{us, eu})
	first := s.next(consumer, 1, 1)
	s.setSelector("jms-queue", "region IS NOT NULL")
	s.check(first.Nack(s.ctx))
	s.same(s.take(consumer, 2), []int{0, 1})
	s.drained("jms-queue")
}

// checkAMixedBatchRepeatsNothing is for a broker without batch-index acknowledgement, which sends a batch again whole.
func checkAMixedBatchRepeatsNothing(t *testing.T) {
	s := newScene(t)
	session, queue := s.session(client.Config{RedeliveryDelay: time.Millisecond}), client.Queue(s.topic)
	europe := s.consume(session, queue, client.Selector(inEU))
	s.sendRegions(session, queue, 4, everyNth(2, 4))
	s.same(s.take(europe, 2), []int{0, 2})
	s.statsWhen("jms-queue", func(stats subscriptionStats) bool { return stats.Sent >= 12 })
	s.sendRegions(session, queue, 2, []props{eu, eu})
	s.check(s.next(europe, 4, 1).Ack(s.ctx))
	s.check(s.next(europe, 5, 1).Nack(s.ctx))
	s.check(s.next(europe, 5, 2).Nack(s.ctx))
	s.check(s.next(europe, 5, 3).Ack(s.ctx))
	s.statsWhen("jms-queue", func(stats subscriptionStats) bool { return stats.Backlog == 1 })
}
