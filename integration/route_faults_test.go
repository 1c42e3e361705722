package integration

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// flakyEndpoint fails one call in fifty.
func (s *scene) flakyEndpoint() (string, *arrivals) {
	posted, calls := newArrivals(), new(atomic.Int64)
	return s.endpoint(func(r *http.Request, body []byte) int {
		if calls.Add(1)%50 == 0 {
			return http.StatusServiceUnavailable
		}
		posted.note(r.Header.Get("Pulsar-Key"), body)
		return http.StatusNoContent
	}), posted
}

func TestRouteKilledUnderLoadLosesNothingAndKeepsOrder(t *testing.T) {
	for share, batching := range map[string]pulsar.BatcherBuilderType{"partitions": pulsar.DefaultBatchBuilder, "keys": pulsar.KeyBasedBatchBuilder} {
		t.Run(share, func(t *testing.T) {
			const rounds, perRound = 7, 3000
			s := newRouteScene(t)
			partitions, targets := s.partitioned(2), s.on(s.topic+"-out").partitioned(3)
			address, posted := s.flakyEndpoint()
			file := func(version int) string {
				return fmt.Sprintf(`{targets: {hook: {http: %q}}, routes: {name: r, from: IN, share: %s, retry: {first: 1ms},
					rules: {annotate: {version: %d}, forward: [IN-out, {to: hook}]}}}`, address, share, version)
			}
			stored, producer := s.arrivalsOn("-out"), s.producer(pulsar.ProducerOptions{BatcherBuilderType: batching, BatchingMaxMessages: 200})
			a, b := s.route(file(0)), s.route(file(0))
			for round, fault := range [rounds]func(){
				func() {
					a.awaitMetric("sent_total", "", 1)
					b.awaitMetric("sent_total", "", 1)
				},
				func() { a.Kill() },
				func() { b.reload(file(1), reloaded) },
				func() { a = s.route(file(1)); b.Kill() },
				func() { targets[0].unload(); partitions[1].unload() },
				func() { a.Kill(); a = s.route(file(1)) },
				func() { a.stop(); a = s.route(file(1)) },
			} {
				s.send(producer, keyed(perRound, 40)...)
				stored.await(s, round*perRound+1) // the endpoint is still far behind
				fault()
			}
			t.Logf("%d and %d messages came again", stored.await(s, rounds*perRound), posted.await(s, rounds*perRound))
			s.drainedEverywhere("r")
			if s.on(s.topic+"-r-DLQ").queueBacklog() != 0 || strings.Contains(a.Log(), "several keys") {
				t.Error("there are dead letters, or a warning")
			}
		})
	}
}

func TestRouteDrainsAndSoRepeatsNothing(t *testing.T) {
	const count = 8000
	s := newRouteScene(t)
	address, posted := s.flakyEndpoint()
	file := func(version int) string {
		return fmt.Sprintf("{targets: {hook: {http: %q}}, routes: {name: r, from: IN, share: keys, retry: {first: 1ms}, rules: {annotate: {v: %d}, forward: {to: hook}}}}", address, version)
	}
	r, producer := s.route(file(0)), s.producer(pulsar.ProducerOptions{BatchingMaxMessages: 700})
	s.send(producer, keyed(count, 40)...)
	r.logs("a batch holds several keys", 1)
	r.reload(file(1), reloaded)
	s.send(producer, keyed(count, 40)...)
	r.stop()
	s.route(file(1))
	posted.await(s, 2*count)
	if s.drained("r"); posted.await(s, 2*count) > 0 {
		t.Errorf("%d messages came again", posted.await(s, 2*count))
	}
}

func TestRouteStoresDeadLettersThatSayWhy(t *testing.T) {
	s := newRouteScene(t)
	const secret = "hunter2"
	var calls [4]atomic.Int64
	address := s.endpoint(func(r *http.Request, body []byte) int {
		if r.Header.Get("Authorization") != "Bearer "+secret || r.URL.Path != "/"+secret {
			return http.StatusUnauthorized
		}
		n := body[0] - '0'
		calls[n].Add(1)
		return [...]int{http.StatusInternalServerError, http.StatusBadRequest, http.StatusOK, http.StatusOK}[n]
	})
	secrets := t.TempDir()
	s.check(os.WriteFile(filepath.Join(secrets, "token"), []byte(secret+"\n"), 0o600))
	t.Setenv("HOOK", address+"/"+secret)
	namespace, remove, restore := s.removableNamespace("dead")
	r := s.route(fmt.Sprintf(`
targets: {hook: {http: {env: HOOK}, token: {file: %s/token}}}
routes:
  - name: r
    from: IN
    retry: {attempts: 3, first: 5ms, longest: 100ms}
    deadLetters: %s/dead
    rules:
      - when: n = 2 AND EXTENSION('xml', 'a') = 1
        drop: true
      - annotate: {seen: TRUE}
        forward: [{to: hook}, IN-out]`, secrets, namespace))
	remove()
	s.publish(keyed(4, 1)...)
	s.expect(s.reader("-out"), 0, 1, 3)

	t.Log("The dead letters' namespace is missing.")
	r.awaitMetric("dead_letter_failures_total", "", 4)
	if backlog := s.statsWhen("r", func(subscriptionStats) bool { return true }).Backlog; backlog != 4 || calls[1].Load() > 0 {
		t.Errorf("the backlog is %d, or a message has passed one that is not yet a dead letter", backlog)
	}
	restore(map[string]any{"retention_policies": map[string]int{}})
	s.drained("r")
	letters, numbers := s.receive(s.on("persistent://"+namespace+"/dead").subscribe(pulsar.ConsumerOptions{SubscriptionName: "jms-queue"}), 3)
	s.same(sorted(numbers), []int{0, 1, 2})
	for i, letter := range letters {
		p := letter.Properties()
		got := strings.Join([]string{p["filterd.route"], p["filterd.rule"], p["filterd.target"], p["filterd.attempts"], p["filterd.reason"]}, "|")
		want := []string{"r|rule 2|hook|3|HTTP 500", "r|rule 2|hook|1|refused: HTTP 400", "r|rule 1||0|undecided: the payload cannot be read"}[numbers[i]]
		if !strings.HasPrefix(got, want) || p["REAL_TOPIC"] != s.topic || p["seen"] != "" || letter.Key() != "k0" {
			t.Errorf("dead letter %d has %v, want %s", numbers[i], p, want)
		}
	}
	s.same([]int{int(calls[0].Load()), int(calls[1].Load()), int(calls[2].Load()), int(calls[3].Load())}, []int{3, 1, 0, 1})
	s.same([]int{r.metric("dead_letters_total", ""), r.metric("failures_total", "hook"), r.metric("messages_total", "undecided"), r.metric("pending_messages", "")}, []int{3, 4, 1, 0})
	if strings.Contains(r.Log(), secret) {
		t.Error("the log has the secret")
	}
}

func TestRouteHoldsLittleWhileATargetFails(t *testing.T) {
	const count, maxPending = 50_000, 10_000
	const prefetched = 3000 + 100*100 // the broker may overshoot its permits by one read of 100 entries
	s := newRouteScene(t)
	namespace, remove, restore := s.removableNamespace("out")
	r := s.route(fmt.Sprintf("routes: {name: r, from: IN, retry: {attempts: 100000, first: 20ms, longest: 100ms}, rules: {forward: %s/out}}", namespace))
	remove()
	s.send(s.producer(pulsar.ProducerOptions{BatchingMaxMessages: 100}), keyed(count, 7)...)
	r.awaitMetric("pending_messages", "", maxPending)
	r.awaitMetric("failures_total", "", r.metric("failures_total", "")+3)
	if stats := s.statsWhen("r", func(subscriptionStats) bool { return true }); stats.Sent > maxPending+prefetched || r.metric("pending_messages", "") != maxPending {
		t.Errorf("the route has taken %d messages", stats.Sent)
	}
	restore(nil)
	s.on("persistent://"+namespace+"/out").arrivalsOn("").await(s, count)
}

func TestRouteLeavesWhatItCannotFinish(t *testing.T) {
	s := newRouteScene(t)
	const file = "routes: {name: r, from: IN, retry: {attempts: %d}, rules: {forward: IN-out}}"
	out, r := s.reader("-out"), s.route(fmt.Sprintf(file, 100), "--drain", "50ms")
	s.send(s.producer(pulsar.ProducerOptions{Encryption: &pulsar.ProducerEncryptionInfo{KeyReader: s.newKeys(), Keys: []string{"key"}}}), keyed(2, 1)...)
	s.publish(props{})
	s.expect(out, 2)
	r.logs("an encrypted message cannot be read", 1)
	r.reload("# Only a comment is new.\n"+fmt.Sprintf(file, 100), reloaded)
	if strings.Count(r.Log(), "msg=reading") != 1 {
		t.Error("a route that had not changed was restarted")
	}

	t.Log("The target stops confirming, with the producer connected.")
	s.statsWhen("r", func(stats subscriptionStats) bool { return stats.Backlog == 1 })
	s.on(s.topic+"-out").call(http.MethodPost, "/terminate", nil)
	s.publish(props{}, props{})
	r.awaitMetric("pending_messages", "", 2)
	r.stop()
	r.logs("messages unfinished, which will come again", 1)
	s.route(fmt.Sprintf(file, 1))
	if letter := s.expect(s.reader("-r-DLQ"), 3, 4)[0].Properties(); !strings.Contains(letter["filterd.reason"], "TopicTerminated") {
		t.Errorf("the dead letter has %v", letter)
	}
	s.statsWhen("r", func(stats subscriptionStats) bool { return stats.Backlog == 1 })
}

func TestRouteOfARefusedFileDropsNothing(t *testing.T) {
	s := newRouteScene(t)
	var isUp atomic.Bool
	posted := newArrivals()
	address := s.endpoint(func(_ *http.Request, body []byte) int {
		if !isUp.Load() {
			return http.StatusServiceUnavailable
		}
		posted.note(string(body), body)
		return http.StatusOK
	})
	const file = `{targets: {hook: {http: %q}}, routes: [
		{name: a, from: IN, retry: {attempts: 100000, first: 20ms, longest: 20ms}, rules: {when: n >= %d, forward: {to: hook}}}%s]}`
	refused := fmt.Sprintf(file, address, 9, ", {name: b, from: IN, rules: {forward: IN-out}}, {name: taken, from: IN, rules: {forward: IN-out}}")
	s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "taken"})
	s.check(cluster.Admin.EnsureSubscription(s.ctx, s.topic, "a", nil))
	s.publish(keyed(10, 1)...)
	s.says(s.filterd(1, "route", s.routesFile(refused)), "the route taken", "it stays and keeps messages", "subscription=b")
	r := s.route(fmt.Sprintf(file, address, 0, ""), "--drain", "10ms")
	r.awaitMetric("pending_messages", "", 10)
	r.reload(refused, notReloaded)
	isUp.Store(true)
	posted.await(s, 10)
}

// It takes 20 seconds, since the library hides each refusal and the route has to wait for an answer.
func TestRouteBuriesOnlyWhatExceedsATopicsOwnSize(t *testing.T) {
	const count, large = 200, 50
	s := newRouteScene(t)
	out := s.on(s.topic + "-out")
	stored := out.arrivalsOn("")
	out.call(http.MethodPost, "/maxMessageSize", 2000)
	s.until(func() error {
		var size int
		if err := cluster.Admin.Call(s.ctx, http.MethodGet, admin.TopicPath(out.topic)+"/maxMessageSize", nil, &size); err != nil || size == 0 {
			return errors.Join(err, errors.New("the topic has no limit yet"))
		}
		return nil
	})
	messages, producer := keyed(count, 1), s.producer(pulsar.ProducerOptions{})
	messages[large]["filler"] = strings.Repeat("x", 3000)
	s.send(producer, messages...)
	r := s.route("routes: {name: r, from: IN, position: earliest, retry: {attempts: 1}, rules: {forward: IN-out}}")
	if letter := s.expect(s.reader("-r-DLQ"), large)[0].Properties(); !strings.Contains(letter["filterd.reason"], "maxMessageSize") {
		t.Errorf("the dead letter has %v", letter)
	}
	stored.await(s, count-1)

	t.Log("Later messages are in no batch that is too large.")
	failures := r.metric("failures_total", "")
	s.send(producer, keyed(count, 1)...)
	stored.await(s, 2*count-1)
	s.drained("r")
	s.same([]int{r.metric("dead_letters_total", ""), r.metric("failures_total", "")}, []int{1, failures})
}
