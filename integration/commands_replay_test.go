package integration

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/app/operator"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

const mistake = "region = 'EU'"

func (s *scene) selectorHistory() string {
	s.Helper()
	properties, err := cluster.Admin.TopicProperties(s.ctx, s.topic)
	s.check(err)
	return properties["filterd.selectors"]
}

// awaitHistory waits until the partition has so many records.
func (s *scene) awaitHistory(records int) {
	s.Helper()
	s.until(func() error {
		if history := s.selectorHistory(); strings.Count(history, "\n") != records {
			return fmt.Errorf("the history is %q", history)
		}
		return nil
	})
}

func TestReplayAfterAReloadAndACorrectionByOtherMeans(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting("region <> 'us'")})
	s.publish(eu, us)
	s.expect(consumer, 0)
	s.drained("sub")
	consumer.Close()
	s.publish(eu, us) // waiting when the mistake is stored
	s.setSelector("sub", mistake)
	for range 2 {
		consumer = s.subscribe(pulsar.ConsumerOptions{})
		s.publish(eu, us)
		s.drained("sub")
		consumer.Close()
		s.awaitHistory(2)
		s.unload()
	}
	s.setSelector("sub", inEU)
	s.awaitHistory(3)

	shown := s.alike(openClientConf(), s.webProxy(cluster.Admin.URL, nil), 0, "sub", "replay", s.topic, "sub", "--dry-run")
	s.says(shown, "where selector 2 began: "+mistake, "region <> 'us'", "6 entries nothing", "come again", "Nothing was changed")
	s.drained("sub")
	if result := s.filterd(0, "sub", "replay", s.topic, "-s", "sub"); result.stderr != "" {
		t.Error("it warned")
	}
	consumer = s.subscribe(pulsar.ConsumerOptions{})
	s.expect(consumer, 2, 4, 6)
	s.drained("sub")

	s.filterd(2, "sub", "replay", s.topic, "sub", "--to", "9")
	s.filterd(2, "sub", "replay", s.topic, "sub", "--to", "0")
	s.filterd(0, "sub", "replay", s.topic, "sub", "--to", "1")
	s.expect(consumer, 0, 2, 4, 6)
	s.drained("sub")
}

func TestReplayOfPartitionsWithAConsumerConnectedAndAfterAFailure(t *testing.T) {
	s := newScene(t)
	partitions := s.partitioned(3)
	const name = "a b/é"
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionName: name, Type: pulsar.Shared, SubscriptionProperties: selecting(mistake)})
	for i, p := range partitions[:2] { // the third is idle, and loses its history
		p.sent = 10 * i
		p.send(p.producer(pulsar.ProducerOptions{}), eu, eu)
		p.publish(us, eu)
		p.drained(name)
		p.awaitHistory(1)
	}
	partitions[2].awaitHistory(1)
	partitions[2].call(http.MethodDelete, "/properties?key=filterd.selectors", nil)
	s.says(s.filterd(0, "sub", "replay", s.topic, name, "--dry-run"), "selector 1 still stands", "(no record)", "to judge again 6 entries")
	s.filterd(0, "sub", "set", s.topic, name, inEU, "--force")

	target, err := url.Parse(cluster.Admin.URL)
	s.check(err)
	failing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && strings.Contains(r.URL.Path, "-partition-0/") {
			http.Error(w, "away", http.StatusBadGateway)
		} else {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
		}
	}))
	defer failing.Close()
	s.says(s.filterd(1, "sub", "replay", s.topic, name, "--admin-url", failing.URL), "Took 1 of 3 partitions back", "run the command again")
	s.expectOnce(consumer, 10, 11, 13)
	partitions[1].drained(name)

	var report operator.Replay
	s.filterdJSON(&report, "sub", "replay", s.topic, name)
	if p := report.Partitions; report.To != 1 || len(report.Selectors) != 2 || !p[0].Reset || !p[1].Reset || p[2].Reset {
		t.Errorf("the report is %+v", report)
	}
	s.expectOnce(consumer, 0, 1, 3, 10, 11, 13)
}

func TestReplayNeverGoesForwardsAndTheHistoryFollowsAReset(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribe(pulsar.ConsumerOptions{})
	s.publish(eu, eu)
	s.expect(consumer, 0, 1)
	s.drained("sub")
	s.setSelector("sub", mistake)
	s.publish(eu)
	s.drained("sub")
	s.awaitHistory(1)
	s.says(s.filterd(0, "sub", "replay", s.topic, "sub", "--dry-run"), "1 entry nothing", "Older entries are stored too")

	s.filterd(0, "sub", "replay", s.topic, "sub", "--to", "oldest") // so the mistake drops the first two as well
	s.drained("sub")
	s.setSelector("sub", inEU)
	s.awaitHistory(2)
	s.filterd(0, "sub", "replay", s.topic, "sub")
	s.expect(consumer, 0, 1, 2)
	s.drained("sub")

	s.setSelector("sub", "region = 'us'")
	s.publish(eu)
	s.drained("sub")
	consumer.Close()
	s.setProperties("sub", props{})
	s.awaitHistory(4)
	s.call(http.MethodPost, "/subscription/sub/resetcursor", map[string]int{"ledgerId": -1, "entryId": -1})
	s.says(s.filterd(0, "sub", "replay", s.topic, "sub"), "where selector 3 began", "4 entries nothing")
	s.expect(s.subscribe(pulsar.ConsumerOptions{}), 0, 1, 2, 3)
}

func TestReplayWithNoRecordOffersTheOldestMessage(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(mistake)})
	s.publish(eu, us)
	s.drained("sub")
	consumer.Close()
	s.setProperties("sub", props{}) // a selector that stands is recorded again as soon as the topic is loaded
	s.awaitHistory(2)
	s.call(http.MethodDelete, "/properties?key=filterd.selectors", nil)
	s.unload()
	s.says(s.filterd(2, "sub", "replay", s.topic, "sub"), "no record", "--to oldest", "2 entries", "Nothing was changed")
	s.setSelector("sub", inEU)
	s.filterd(0, "sub", "replay", s.topic, "sub", "--to", "oldest")
	consumer = s.subscribe(pulsar.ConsumerOptions{})
	s.expect(consumer, 0)

	s.awaitHistory(1)
	s.check(consumer.Unsubscribe())
	s.awaitHistory(0)
}

func TestReplaySaysWhatIsGone(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(mistake)})
	s.publish(eu, eu)
	s.drained("sub")
	s.awaitHistory(1)
	s.unload()
	s.publish(eu)
	s.drained("sub")
	s.until(func() error {
		var stats struct{ Ledgers []any }
		s.call(http.MethodDelete, "/truncate", nil) // as the end of a retention would
		s.check(cluster.Admin.Call(s.ctx, http.MethodGet, admin.TopicPath(s.topic)+"/internalStats", nil, &stats))
		if len(stats.Ledgers) > 1 {
			return fmt.Errorf("%d ledgers are left", len(stats.Ledgers))
		}
		return nil
	})
	s.setSelector("sub", inEU)
	s.says(s.filterd(0, "sub", "replay", s.topic, "sub"), "1 entry all from", "no longer stores")
	s.expect(consumer, 2)
}
