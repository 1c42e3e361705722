package integration

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/client"
	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/modeltest"
)

// scoredAbove9 needs x from 5 under a slope of 2, and from 1 under a slope of 10.
func scoredAbove9(model string) string { return "ols(predict, " + model + ", x) > 9" }

// withX gives message n the x n % 6, and every other one the EU.
func withX(count int) []props {
	messages := make([]props, count)
	for i := range messages {
		messages[i] = props{"x": strconv.Itoa(i % 6), "region": []string{"eu", "us"}[i%2]}
	}
	return messages
}

func TestModelsOnTheBroker(t *testing.T) {
	s, dir := newScene(t), t.TempDir()
	s.check(cluster.RestartDaemon(s.ctx, harness.DaemonOptions{Flags: []string{"--models", dir}}))
	t.Cleanup(func() { s.check(cluster.RestartDaemon(context.Background(), harness.DaemonOptions{})) })
	for name, check := range map[string]func(*scene, string){
		"anomalies":                   (*scene).checkAnomalies,
		"a model that comes late":     (*scene).checkALateModel,
		"a swap behind a backlog":     (*scene).checkASwapBehindABacklog,
		"a queue":                     (*scene).checkModelsOnAQueue,
		"the client":                  (*scene).checkModelsInTheClient,
		"a client with another model": (*scene).checkAClientWithAnotherModel,
		"a client that lacks a model": (*scene).checkAClientThatLacksAModel,
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.topic = fmt.Sprint("persistent://public/default/models-", topicCount)
			check(s, dir)
		})
	}
}

func TestParkedEntriesAreJudgedAgainByTheNextDaemon(t *testing.T) {
	s, dir := newScene(t), t.TempDir()
	s.check(cluster.RestartDaemon(s.ctx, harness.DaemonOptions{Flags: []string{"--models", dir}}))
	t.Cleanup(func() { s.check(cluster.RestartDaemon(context.Background(), harness.DaemonOptions{})) })
	modeltest.Write(s, dir, "replaced.arff", modeltest.Line("x", 1))
	lacking := s.worker("region = 'us' AND "+scoredAbove9("missing.arff"), 0)
	unmatched := s.worker("region = 'mars' AND "+scoredAbove9("replaced.arff"), 0)
	europe := s.worker(inEU, 0)
	s.publish(props{"region": "us", "x": "1"}, props{"region": "mars", "x": "1"}, eu)
	s.expectOnce(europe, 2)

	dir = t.TempDir()
	modeltest.Write(s, dir, "missing.arff", modeltest.Line("x", 10))
	modeltest.Write(s, dir, "replaced.arff", modeltest.Line("x", 10))
	s.check(cluster.RestartDaemon(s.ctx, harness.DaemonOptions{Flags: []string{"--models", dir}}))
	s.expectOnce(lacking, 0)
	s.expectOnce(unmatched, 1)
	s.drained("sub")
}

func (s *scene) checkAnomalies(dir string) {
	modeltest.Write(s, dir, "pumps.arff", modeltest.Readings(false, "temp", "vib"))
	const schema = `{"type": "record", "name": "Pump", "fields": [{"name": "temp", "type": "double"}, {"name": "vib", "type": "double"},
		{"name": "engine", "type": {"type": "record", "name": "Engine", "fields": [{"name": "temp", "type": "int"}]}}]}`
	producer := s.producer(pulsar.ProducerOptions{Schema: pulsar.NewJSONSchema(schema, nil), DisableBatching: true})
	var want []int
	for n := range 60 {
		temp, vib, engine := 70, 5, 80+10*(n%2)
		if n%5 == 0 {
			temp, vib = 99, 9
		}
		if n%10 == 5 {
			want = append(want, n)
		}
		_, err := producer.Send(s.ctx, &pulsar.ProducerMessage{
			Value: map[string]any{"temp": temp, "vib": vib, "engine": map[string]int{"temp": engine}}, Properties: props{"n": strconv.Itoa(n)},
		})
		s.check(err)
	}
	for name, features := range map[string]string{"listed": ", temp, vib", "implied": ""} {
		source := "isolation_forest(is_anomaly, pumps.arff" + features + ") = 1 AND engine.temp > 85"
		s.expectValues(s.subscribe(pulsar.ConsumerOptions{SubscriptionName: name, SubscriptionProperties: selecting(source)}), want...)
		s.drained(name)
	}
	s.says(s.filterd(0, "try", s.topic, "--models", dir, "isolation_forest(is_anomaly, pumps.arff) = 1"), "12")
	s.says(s.filterd(2, "try", s.topic, "isolation_forest(is_anomaly, pumps.arff) = 1"), "--models")
}

func (s *scene) checkALateModel(dir string) {
	consumers := map[string]pulsar.Consumer{}
	for name, kind := range subscriptionTypes {
		consumers[name] = s.subscribe(pulsar.ConsumerOptions{
			SubscriptionName: name, Type: kind, SubscriptionProperties: selecting(scoredAbove9("late.arff")),
			DLQ: &pulsar.DLQPolicy{MaxDeliveries: 1, DeadLetterTopic: s.topic + "-dead"},
		})
	}
	guarded := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(scoredAbove9("late.arff") + " OR NOT model_exists(late.arff)")})
	s.publish(withX(60)...)
	s.expect(guarded, steps(0, 60, 1)...)
	for name := range consumers {
		s.awaitLog("[" + name + "] delivery is paused")
		s.statsWhen(name, func(stats subscriptionStats) bool { return stats.Backlog == 60 })
	}
	if s.logLines("late.arff") == 0 || s.counter(undecided, "no_model") == 0 {
		s.Error("neither the log nor the metric may be silent about a missing model")
	}
	modeltest.Write(s, dir, "late.arff", modeltest.Line("x", 2))
	s.expectOfEach(consumers, steps(5, 60, 6)...)
}

// A stopped consumer's backlog may have been judged, and must be judged again.
func (s *scene) checkASwapBehindABacklog(dir string) {
	modeltest.Write(s, dir, "swapped.arff", modeltest.Line("x", 2))
	properties := selecting(scoredAbove9("swapped.arff"))
	s.publish(withX(1200)...)
	slow := s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "slow", SubscriptionProperties: properties, ReceiverQueueSize: 1})
	s.expect(slow, 5)
	fast := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: properties})
	s.expect(fast, steps(5, 1200, 6)...)

	// Only the new model lets the witness have x = 4, and until then the entry is parked.
	witness := s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "witness", Type: pulsar.Shared, Properties: selecting(scoredAbove9("swapped.arff") + " AND x = 4")})
	modeltest.Write(s, dir, "swapped.arff", "@relation broken\n@attribute x numeric\n@data\nnot a number\n")
	s.awaitIn(cluster.DaemonLog, "swapped.arff:4")
	s.publish(withX(6)...)
	s.expect(fast, 1205)
	modeltest.Write(s, dir, "swapped.arff", modeltest.Line("x", 3))
	s.expectOnce(witness, steps(4, 1206, 6)...)

	var got, want []int
	for len(got) == 0 || got[len(got)-1] != 1205 {
		_, next := s.receive(slow, 1)
		if next[0] >= 150 { // the earlier ones may have been on their way
			got = append(got, next[0])
		}
	}
	for n := 150; n < 1206; n += 6 {
		want = append(want, n+4, n+5)
	}
	s.same(got, want)
}

func (s *scene) checkModelsOnAQueue(dir string) {
	scoring, europe := s.worker("region = 'us' AND "+scoredAbove9("queue.arff"), 0), s.worker(inEU, 0)
	s.publish(withX(120)...)
	s.expectOnce(europe, steps(0, 120, 2)...)
	modeltest.Write(s, dir, "queue.arff", modeltest.Line("x", 10))
	s.expectOnce(scoring, steps(1, 120, 2)...)
	s.drained("sub")
}

func (s *scene) checkModelsInTheClient(dir string) {
	modeltest.Write(s, dir, "client.arff", modeltest.Line("x", 2))
	source, topic := scoredAbove9("client.arff"), client.Topic(s.topic)
	var consumers []*client.Consumer
	for _, onBroker := range []bool{false, true} {
		consumers = append(consumers, s.consume(s.session(client.Config{ModelsDirectory: dir, UseServerSideFiltering: onBroker}), topic, client.Selector(source)))
	}
	consumers = append(consumers, s.consume(s.session(client.Config{ModelsDirectory: dir}), client.Queue(s.topic+":stored"), client.SubscriptionSelector(source)))
	s.send(s.producer(pulsar.ProducerOptions{}), withX(60)...)
	for _, consumer := range consumers {
		s.same(s.take(consumer, 10), steps(5, 60, 6))
	}
	s.drained("stored")
}

// Whole batches show what the client drops by itself.
func (s *scene) checkAClientWithAnotherModel(dir string) {
	own, source := s.TempDir(), "ols(predict, differs.arff, x) > 9.5"
	modeltest.Write(s, dir, "differs.arff", modeltest.Line("x", 3))
	modeltest.Write(s, own, "differs.arff", modeltest.Line("x", 2))
	other := s.session(client.Config{ModelsDirectory: own, UseServerSideFiltering: true})
	alike := s.session(client.Config{ModelsDirectory: dir, SubscriptionProperties: props{"filterd.exact": "false"}})
	consumers := []*client.Consumer{
		s.consume(other, client.Queue(s.topic+":stored"), client.SubscriptionSelector(source)),
		s.consume(other, client.Topic(s.topic), client.Durable("own"), client.Selector(source)),
		s.consume(alike, client.Queue(s.topic+":whole"), client.SubscriptionSelector(source)),
	}
	s.send(s.producer(pulsar.ProducerOptions{}), withX(12)...)
	for _, consumer := range consumers {
		s.same(s.take(consumer, 4), []int{4, 5, 10, 11})
	}
	s.drained("whole")
}

func (s *scene) checkAClientThatLacksAModel(dir string) {
	modeltest.Write(s, dir, "lacked.arff", modeltest.Line("x", 2))
	own, source := s.TempDir(), scoredAbove9("lacked.arff")
	s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "stored", Type: pulsar.Shared, SubscriptionProperties: selecting(source)}).Close()
	for _, models := range []string{"", own} {
		session := s.session(client.Config{ModelsDirectory: models, UseServerSideFiltering: true})
		for destination, source := range map[client.Destination]string{
			client.Topic(s.topic): source, client.Queue(s.topic): "model_exists(lacked.arff)", client.Queue(s.topic + ":stored"): "",
		} {
			_, err := session.Subscribe(s.ctx, destination, client.Selector(source))
			s.failsWith(err, "lacked.arff")
			s.failsWith(err, "Config.ModelsDirectory")
		}
	}

	// The selector comes to name a model only after the client has subscribed.
	warnings, err := os.Create(filepath.Join(s.TempDir(), "log"))
	s.check(err)
	defer warnings.Close()
	consumer := s.consume(s.session(client.Config{ModelsDirectory: own, Logger: slog.New(slog.NewTextHandler(warnings, nil)), SelectorRefresh: 1}), client.Queue(s.topic+":later"))
	s.setSelector("later", source)
	s.send(s.producer(pulsar.ProducerOptions{}), withX(60)...)
	s.awaitIn(func() string {
		text, _ := os.ReadFile(warnings.Name())
		return string(text)
	}, "messages wait for a model")
	s.statsWhen("later", func(stats subscriptionStats) bool { return stats.Backlog == 1 })
	text, err := os.ReadFile(filepath.Join(dir, "lacked.arff"))
	s.check(err)
	modeltest.Write(s, own, "lacked.arff", string(text))
	s.same(s.take(consumer, 10), steps(5, 60, 6))
	s.drained("later")
}
