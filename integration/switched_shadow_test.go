package integration

import (
	"errors"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/client"
	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// shadow creates the scene's topic and a shadow topic of it, each with so many partitions, and returns the shadow's scene.
func (s *scene) shadow(partitions int) *scene {
	s.Helper()
	shadow := s.on(s.topic + "-shadow")
	properties := props{"PULSAR.SHADOW_SOURCE": strings.TrimPrefix(s.topic, "persistent://")} // Pulsar reads any form of the name
	if partitions == 0 {
		s.call(http.MethodPut, "", nil)
		shadow.call(http.MethodPut, "", properties)
	} else {
		s.partitioned(partitions)
		s.producer(pulsar.ProducerOptions{}).Close() // a shadow needs its source's ledgers
		web := admin.Client{URL: cluster.Admin.URL, HTTP: &http.Client{Transport: contentType("application/vnd.partitioned-topic-metadata+json")}}
		s.check(web.Call(s.ctx, http.MethodPut, admin.TopicPath(shadow.topic)+"/partitions", map[string]any{"partitions": partitions, "properties": properties}, nil))
	}
	s.call(http.MethodPut, "/shadowTopics", []string{shadow.topic})
	names, err := cluster.Admin.Partitions(s.ctx, shadow.topic)
	s.check(err)
	for _, name := range names {
		s.until(s.on(name).hasProducer)
	}
	return shadow
}

type contentType string

func (c contentType) RoundTrip(request *http.Request) (*http.Response, error) {
	request.Header.Set("Content-Type", string(c))
	return http.DefaultTransport.RoundTrip(request)
}

func (s *scene) hasProducer() error {
	var stats struct {
		Publishers  []any
		Replication map[string]any
	}
	err := cluster.Admin.Call(s.ctx, http.MethodGet, admin.TopicPath(s.topic)+"/stats", nil, &stats)
	if err == nil && len(stats.Publishers)+len(stats.Replication) == 0 {
		return errors.New("the source's replicator has not connected")
	}
	return err
}

// Pulsar 4's ShadowReplicator retains each entry's buffer and then sends an empty one, so it leaks them all,
// with or without a filter. A report does not show whose fault it is, so this broker has no leak detector.
func TestOnShadowTopics(t *testing.T) {
	newSceneOnAnyBroker(t).restartBrokerAs(
		harness.Variant{JavaFlags: []string{"-Dio.netty.leakDetection.level=disabled"}}, props{"enableShadowTopics": "true"})
	t.Run("schema", checkAShadowTopicHasItsSourcesSchema)
	t.Run("changed schema", checkAShadowTopicFollowsItsSourcesSchema)
	t.Run("backlog", checkABacklogOnAShadowTopicIsNotSwept)
}

func checkAShadowTopicHasItsSourcesSchema(t *testing.T) {
	for name, partitions := range map[string]int{"whole": 0, "partitioned": 2} {
		for producer, options := range map[string]pulsar.ProducerOptions{"unnamed": {DisableBatching: true}, "named": {BatchingMaxMessages: 1}} {
			t.Run(name+" "+producer, func(t *testing.T) {
				if partitions > 0 {
					skipOnPulsar(t, "3", "a partition's replicator does not connect to its shadow")
				}
				s := newRouteScene(t)
				shadow := s.shadow(partitions)
				s.check(cluster.Admin.EnsureSubscription(s.ctx, shadow.topic, "keep", nil))
				plain := shadow.subscribeTo(isHot)
				ours := shadow.consume(s.session(client.Config{EnableClientSideEmulation: true}), client.Queue(shadow.topic), client.Selector(isHot))
				options.Schema = pulsar.NewAvroSchema(tempFirst, nil)
				options.MessageRouter = func(*pulsar.ProducerMessage, pulsar.TopicMetadata) int { return 1 }
				s.sendValues(s.producer(options), engines(cold, hot)...)
				last := engine(hot, props{"temp": "99"}) // it arrives without a schema too, so that a loss shows at once
				s.sendValues(s.producer(options), last)

				t.Run("plugin", func(t *testing.T) { shadow.in(t).expectValues(plain, 1, 2) })
				t.Run("client", func(t *testing.T) {
					for _, want := range []int{1, 2} {
						shadow.in(t).same(shadow.in(t).takeValues(ours, 1), []int{want})
					}
				})
				t.Run("try", func(t *testing.T) {
					var trial struct{ Selected, Missed struct{ Count int } }
					if shadow.in(t).filterdJSON(&trial, "try", shadow.topic, isHot); trial.Selected.Count != 2 || trial.Missed.Count != 1 {
						t.Errorf("try counts %+v", trial)
					}
				})
				t.Run("route", func(t *testing.T) {
					shadow := shadow.in(t)
					shadow.route(`routes: {name: r, from: IN, position: earliest, rules: {when: temp > 50, forward: IN-out}}`)
					out := shadow.on(shadow.topic + "-out")
					out.expectValues(out.subscribe(pulsar.ConsumerOptions{}), 1, 2)
					want, err := cluster.Admin.Schema(s.ctx, s.topic, "")
					out.check(err)
					if got, err := cluster.Admin.Schema(s.ctx, out.topic, ""); err != nil || !reflect.DeepEqual(got, want) {
						t.Errorf("the target has the schema %+v, %v; want %+v", got, err, want)
					}
				})
			})
		}
	}
}

func checkAShadowTopicFollowsItsSourcesSchema(t *testing.T) {
	s := newScene(t)
	shadow := s.shadow(0)
	consumer := shadow.subscribeTo(isHot)
	s.sendPlain()
	shadow.expectValues(consumer, 1)
	s.publishEngines(tempFirst, cold, hot)
	shadow.expectValues(consumer, 3)
	s.deleteSchema(true)
	s.sendPlain() // the source has had a schema, so these are undecided
	shadow.expectValues(consumer, 4, 5)
	s.publishEngines(rpmFirst, cold, hot) // under the first one's number
	shadow.expectValues(consumer, 7)
}

// A shadow topic reads ledgers that its source writes, and must not fence them.
func checkABacklogOnAShadowTopicIsNotSwept(t *testing.T) {
	s := newScene(t)
	shadow := s.shadow(0)
	shadow.subscribeTo(inEU).Close()
	producer := s.producer(pulsar.ProducerOptions{DisableBatching: true})
	const total = 600 // one ledger, since Pulsar's shadow can miss one that is closed while it follows
	s.send(producer, everyNth(50, total)...)
	shadow.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Backlog >= total })
	before := s.counter(swept, "judged")
	consumer := shadow.subscribeTo(inEU)
	shadow.expect(consumer, steps(0, total, 50)...)
	s.send(producer, us, eu)
	shadow.expect(consumer, total+1)
	if judged := s.counter(swept, "judged") - before; judged > 0 {
		t.Errorf("the sweep read %d entries", judged)
	}
}
