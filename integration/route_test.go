package integration

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/client"
)

func TestRouteKeepsWhatAMessageHas(t *testing.T) {
	s := newRouteScene(t)
	// The second address is another spelling of this cluster, and is used as another cluster would be.
	r := s.route(fmt.Sprintf(`
targets: {other: {pulsar: %q}}
routes:
  - name: r
    from: IN
    rules:
      - forward: {to: other, topic: IN-plain}
      - annotate: {twice: total * 2, big: twice > 100, code: "'007'", same: total, gone: NULL}
        forward: IN-marked`, strings.Replace(cluster.ServiceURL, "127.0.0.1", "localhost", 1)))
	sent := []*pulsar.ProducerMessage{
		{Payload: []byte("0"), Key: "k", OrderingKey: "o", EventTime: time.UnixMilli(1234), Properties: props{"total": "250", "gone": "x", "gone_jsmtype": "int"}},
		{Payload: []byte{}},
		{},
		{Payload: bytes.Repeat([]byte("large"), 1_200_000), Key: "k"},
		{Payload: []byte("4"), Key: "k"},
	}
	s.sendValues(s.producer(pulsar.ProducerOptions{DisableBatching: true, EnableChunking: true, ChunkMaxMessageSize: 1 << 20}), sent...)
	plain := s.reader("-plain")
	for i, want := range sent {
		got := s.first(plain)
		if !bytes.Equal(got.Payload(), want.Payload) || got.IsNullValue() != (want.Payload == nil) || got.Key() != want.Key || got.OrderingKey() != want.OrderingKey ||
			got.EventTime().UnixMilli() != max(0, want.EventTime.UnixMilli()) || !maps.Equal(got.Properties(), want.Properties) || len(got.SchemaVersion()) > 0 {
			t.Errorf("message %d arrived as %.200v", i, fmt.Sprintf("%+v", got))
		}
	}
	want := props{"n": "0", "total": "250", "twice": "500", "twice_jsmtype": "long", "big": "true", "big_jsmtype": "boolean", "code": "007", "code_jsmtype": "string", "same": "250"}
	if got := s.first(s.reader("-marked")).Properties(); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}

	session := s.session(serverSide)
	downstream := s.consume(session, client.Topic(s.topic+"-marked"), client.Selector("big AND twice = 5E2 AND code = '007' AND JMSType = 'order'"))
	producer, err := session.NewProducer(s.ctx, client.Topic(s.topic))
	s.check(err)
	order := client.NewText("order", map[string]any{"total": 250.0, "small": int8(3)})
	order.Type = "order"
	s.check(producer.Send(s.ctx, order))
	got, err := downstream.Receive(s.ctx)
	s.check(err)
	if want := (map[string]any{"total": 250.0, "small": int8(3), "twice": 500.0, "big": true, "code": "007", "same": 250.0}); !maps.Equal(got.Properties, want) || got.BodyType != client.TextBody {
		t.Errorf("the JMS message arrived as %+v", got)
	}
	r.stop()
	s.drained("r")
}

func TestRouteKeepsEachVersionOfASchema(t *testing.T) {
	s := newRouteScene(t)
	const one = `{"type": "record", "name": "R", "fields": [{"name": "temp", "type": "int"}]}`
	const two = `{"type": "record", "name": "R", "fields": [{"name": "note", "type": "string", "default": ""}, {"name": "temp", "type": "int"}]}`
	producers := []pulsar.Producer{
		s.producer(pulsar.ProducerOptions{Schema: pulsar.NewAvroSchema(one, nil)}), s.producer(pulsar.ProducerOptions{Schema: pulsar.NewAvroSchema(two, nil)}),
	}
	for n := range 8 {
		s.sendValues(producers[n%2], &pulsar.ProducerMessage{Value: map[string]any{"note": "text", "temp": n}})
	}
	s.on(s.topic + "-strings").producer(pulsar.ProducerOptions{Schema: pulsar.NewStringSchema(nil)})
	s.on(s.topic + "-dead").producer(pulsar.ProducerOptions{Schema: pulsar.NewStringSchema(nil)})
	s.route(`routes: {name: r, from: IN, position: earliest, deadLetters: IN-dead,
		rules: [{when: temp > 0, forward: IN-out}, {when: temp = 7, forward: IN-strings}]}`)
	s.expectValues(s.on(s.topic+"-out").subscribeTo("temp <> 4 AND temp <> 5"), 1, 2, 3, 6, 7)
	if letter := s.first(s.reader("-dead")).Properties(); letter["n"] != "7" || letter["filterd.attempts"] != "1" || !strings.Contains(letter["filterd.reason"], "IncompatibleSchema") {
		t.Errorf("the dead letter has %v", letter)
	}
	s.drained("r")
}

func TestRouteKeepsTheSchemasOfJavaProducers(t *testing.T) {
	s := newRouteScene(t)
	kinds, routes := strings.Fields("inline separated native int32"), "routes:\n"
	producer := s.javaProgram("clients.SchemaProducer", "broker.classpath", cluster.ServiceURL)
	for _, kind := range kinds {
		producer.ask(s, s.topic+"-"+kind, kind, "-")
		routes += fmt.Sprintf("- {name: %s, from: IN-%[1]s, position: earliest, rules: {forward: IN-%[1]s-out}}\n", kind)
	}
	s.route(routes).awaitMetric("sent_total", "", len(kinds)*readings)
	for _, kind := range kinds {
		want, err := cluster.Admin.Schema(s.ctx, s.topic+"-"+kind, "")
		s.check(err)
		out, q := s.on(s.topic+"-"+kind+"-out"), questionsFor(kind)[0]
		if got, err := cluster.Admin.Schema(s.ctx, out.topic, ""); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v; want %+v", kind, got, err, want)
		}
		out.expectValues(out.subscribeTo(q.selector), q.wanted()...)
	}
	jars, err := os.ReadFile(s.built("broker.classpath"))
	s.check(err)
	read := s.execute("", "java", "-XX:TieredStopAtLevel=1", "-cp", string(jars), "integration/clients/PairConsumer.java", cluster.ServiceURL, "10", s.topic+"-inline-out", s.topic+"-separated-out")
	if strings.Count(read.stdout, "keys: k0 k1 k2 k3 k4 k5 k6 k7 k8 k9.") != 2 {
		t.Error("Java does not read the pairs' keys")
	}
}

func TestRouteHasTheBrokerHoldBackWhatItWouldDrop(t *testing.T) {
	s := newRouteScene(t)
	file := func(when, unmatched string) string {
		return fmt.Sprintf(`routes: {name: r, from: IN, unmatched: %s, rules: [{when: n = 3, drop: true},
			{when: n = 1, annotate: {wanted: TRUE}}, {when: wanted OR %s, forward: IN-out}]}`, unmatched, when)
	}
	out, narrow, wide := s.reader("-out"), file("n < 0 OR n > 7", "drop"), file("n > 2", "drop")
	round := func(want ...int) (travelled int) {
		t.Helper()
		before, first := s.drained("r").Sent, s.sent
		s.publish(keyed(10, 1)...)
		for i := range want {
			want[i] += first
		}
		s.expect(out, want...)
		return s.drained("r").Sent - before
	}
	r := s.route(narrow)
	if travelled := round(1, 8, 9); travelled != 3 {
		t.Errorf("%d messages travelled", travelled)
	}
	r.reload(wide, reloaded)
	if travelled := round(1, 4, 5, 6, 7, 8, 9); travelled != 8 {
		t.Errorf("%d messages travelled", travelled)
	}
	r.reload(strings.Replace(narrow, "drop: true", "drop: ture", 1), notReloaded)
	s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "taken"})
	r.reload(strings.Replace(narrow, "name: r", "name: r, subscription: taken", 1), notReloaded)
	r.logs("msg=reading", 3)
	round(1, 4, 5, 6, 7, 8, 9)
	r.reload(narrow, reloaded)
	round(1, 8, 9)
	s.publish(props{"n": "x", "n_jsmtype": "int"})
	s.expect(s.reader("-r-DLQ"), s.sent-1)
	if r.metric("reloads_total", "refused") != 2 || r.metric("reloads_total", "applied") != 2 {
		t.Error("the reloads are miscounted")
	}

	t.Log("In Starlight's dialect, text is no number.")
	s.setProperties("r", props{"filterd.dialect": "starlight"})
	round(1, 8, 9)
	s.setProperties("r", props{"jms.destination.type": "topic"})

	t.Log("Nothing is left on the subscription, to drop what a new file wants.")
	r.stop()
	s.publish(keyed(3, 1)...)
	r = s.route(file("n > 7", "{forward: IN-out}"))
	s.expect(out, s.sent-3, s.sent-2, s.sent-1)
	r.stop()

	t.Log("A selector that the broker does not take changes nothing.")
	r = s.route(file("n > 7 OR key = '"+strings.Repeat("x", 2000)+"'", "drop"))
	if travelled := round(1, 8, 9); travelled != 10 {
		t.Errorf("%d messages travelled", travelled)
	}
	r.logs("maxConsumerMetadataSize", 1)
}

func TestRouteWithAnOldFileDropsNothingForANewOne(t *testing.T) {
	s := newRouteScene(t)
	partitions := s.partitioned(2)
	const file = "routes: {name: r, from: IN, rules: [{when: n > %d, annotate: {by: %[1]d}, forward: IN-out}]}"
	out, fresh := s.reader("-out"), s.route(fmt.Sprintf(file, 4))
	s.route(fmt.Sprintf(file, 8))
	var counts []int
	for _, partition := range partitions {
		partition.publish(keyed(10, 1)...)
		first := s.first(out)
		want := map[string][]int{"4": {6, 7, 8, 9}, "8": nil}[first.Properties()["by"]]
		s.expect(out, want...)
		counts = append(counts, 1+len(want))
	}
	s.same(sorted(counts), []int{1, 5})
	fresh.awaitMetric("sent_total", "", 5)
}

func TestRouteRefusesToFeedItself(t *testing.T) {
	s := newRouteScene(t)
	file := s.routesFile(fmt.Sprintf("targets: {far: {pulsar: %q}}\nroutes: {name: r, from: IN, rules: {forward: {to: far, topic: IN}}}", cluster.ServiceURL))
	s.says(s.filterd(2, "route", "--check", file), "routes.yaml:2: the route r would feed itself")
	onlyWeb := "webServiceUrl=" + cluster.Admin.URL // so that no address shows it
	s.filterdWith(onlyWeb, 0, "route", "--check", file)
	s.says(s.filterdWith(onlyWeb, 2, "route", file), "routes.yaml:2: the route r would feed itself", "far is another address of this cluster")

	t.Log("A target that is away at the start cannot be asked.")
	address, open := s.lateProxy(strings.TrimPrefix(cluster.ServiceURL, "pulsar://"))
	r := s.route(fmt.Sprintf("targets: {far: {pulsar: pulsar://%s}}\nroutes: {name: r, from: IN, rules: {forward: {to: far, topic: IN}}}", address))
	r.logs("cannot tell whether a target is this cluster", 1)
	open()
	s.publish(props{})
	if letter := s.first(s.reader("-r-DLQ")).Properties(); !strings.Contains(letter["filterd.reason"], "has come back") {
		t.Errorf("the dead letter has %v", letter)
	}
	if s.drained("r"); r.metric("messages_total", "") != 2 {
		t.Error("the message went round more than once")
	}
}

func TestRouteKeepsAMessagesTextInItsTopicsName(t *testing.T) {
	s := newRouteScene(t)
	s.route(`routes: {name: r, from: IN, rules: {forward: "IN-by-${site}"}}`)
	s.publish(props{"site": "a/b #1"}, props{"site": "x-partition-0"}, props{}, props{"site": "../é"})
	s.expect(s.reader("-by-a=2Fb=20=231"), 0)
	s.expect(s.reader("-by-..=2F=C3=A9"), 3)
	s.expect(s.reader("-r-DLQ"), 1, 2)
}

func TestRouteAnnotatesWithAModelsScore(t *testing.T) {
	s := newRouteScene(t)
	models, table := t.TempDir(), "@relation line\n@attribute x numeric\n@attribute y numeric\n@data\n"
	for x := range 20 {
		table += fmt.Sprintf("%d,%d\n", x, 3*x+1)
	}
	const file = `routes: {name: r, from: IN, rules: [{when: x > 0, annotate: {score: "ols(predict, line.arff)"}}, {when: score > 30, forward: IN-out}]}`
	s.says(s.filterd(1, "route", s.routesFile(file)), "rule 1 of the route r", "no directory of models")
	r := s.route(file, "--models", models)
	s.publish(props{"x": "20"}, props{"x": "2"}, props{"x": "-1"}, props{"x": "10"})
	r.logs("the route waits", 1)
	if backlog := s.statsWhen("r", func(stats subscriptionStats) bool { return stats.Sent == 3 }).Backlog; backlog < 3 {
		t.Errorf("the backlog is %d with no model", backlog)
	}
	s.check(os.WriteFile(filepath.Join(models, "line.arff"), []byte(table), 0o600))
	got := s.expect(s.on(s.topic+"-out").subscribe(pulsar.ConsumerOptions{}), 0, 3)[0].Properties()
	if !slices.ContainsFunc([]string{"61.0", "60.9999"}, func(start string) bool { return strings.HasPrefix(got["score"], start) }) || got["score_jsmtype"] != "double" {
		t.Errorf("got %v", got)
	}
	s.drained("r")
}

func TestRouteDryRunChangesNothing(t *testing.T) {
	s := newRouteScene(t)
	s.partitioned(2)[0].publish(keyed(30, 4)...)
	address := s.endpoint(func(*http.Request, []byte) int {
		t.Error("the endpoint was called")
		return http.StatusOK
	})
	var report struct {
		Routes []struct {
			Messages []struct {
				Outcome string
				Actions []string
			}
		}
	}
	s.filterdJSON(&report, "route", "--dry-run", "--last", "12", s.routesFile(fmt.Sprintf(`
targets: {hook: {http: "%s/${n}"}}
routes:
  - {name: a, from: IN, rules: [{when: n = 29, forward: [IN-out, {to: hook}]}, {when: "n = 28 AND EXTENSION('xml', 'a') = 1", drop: true}]}
  - {name: b, from: IN-out, rules: {drop: true}}`, address)))
	var actions []string
	for _, m := range report.Routes[0].Messages {
		actions = append(actions, m.Actions...)
	}
	all := strings.Join(actions, "\n")
	if len(actions) != 13 || strings.Count(all, "unmatched: drop") != 10 || !strings.Contains(all, "rule 1: forward to hook "+address+"/29") || !strings.Contains(all, "rule 2: dead letter: undecided") {
		t.Errorf("got %s", all)
	}
	if stats, err := cluster.Stats(s.ctx, s.topic+"-partition-0"); err != nil || len(stats) > 0 || s.exists(s.topic+"-out") || s.exists(s.topic+"-a-DLQ") {
		t.Errorf("something was created: %v, %v", stats, err)
	}
}

func TestRouteTellsOfAMistakeAndRunsAllTheSame(t *testing.T) {
	s := newRouteScene(t)
	s.publish(props{"region": "eu"})
	const file = "routes: {name: r, from: IN, rules: {when: regoin = 'eu', forward: IN-out}}"
	s.says(s.filterd(2, "route", "--dry-run", s.routesFile(file)), "unmatched: drop", "route r, rule 1:1:1: error: regoin occurs nowhere", "write region")
	s.route(file).logs("write region", 1)
}

func TestRouteWithNoBrokerFilterJudgesAllAndDropsWhatHasExpired(t *testing.T) {
	s := newRouteScene(t)
	out, r := s.reader("-out"), s.route("routes: {name: r, from: IN, rules: {when: n > 0, forward: IN-out}}", "--no-broker-filter")
	r.logs("filtering there is switched off", 1)
	expiring := func(n string, in time.Duration) props {
		return props{"n": n, "JMSExpiration": fmt.Sprint(time.Now().Add(in).UnixMilli())}
	}
	s.publish(props{"n": "0"}, expiring("1", -time.Hour), expiring("2", time.Hour))
	s.expect(out, 2)
	if s.drained("r"); r.metric("messages_total", "unmatched") != 1 {
		t.Error("the miss did not travel")
	}

	t.Log("Members of a batch expire one by one.")
	s.send(s.producer(pulsar.ProducerOptions{BatchingMaxPublishDelay: time.Hour}), expiring("3", time.Hour), expiring("4", -time.Hour), props{"n": "5"}, expiring("6", -time.Hour))
	s.expect(out, 3, 5)
	if s.drained("r"); r.metric("messages_total", "matched") != 3 || s.on(s.topic+"-r-DLQ").queueBacklog() != 0 {
		t.Error("an expired message was routed, or is a dead letter")
	}
}

func TestRouteBatchesByKeyIfAsked(t *testing.T) {
	const count = 500
	s := newRouteScene(t)
	s.send(s.producer(pulsar.ProducerOptions{}), keyed(count, 5)...)
	s.route("routes: {name: r, from: IN, position: earliest, batchBy: keys, rules: {forward: IN-out}}")
	messages, _ := s.receive(s.reader("-out"), count)
	keys, arrived := map[[2]int64]string{}, newArrivals()
	for _, m := range messages {
		entry := [2]int64{m.ID().LedgerID(), m.ID().EntryID()}
		if key, seen := keys[entry]; seen && key != m.Key() {
			t.Fatalf("a batch has both %s and %s", key, m.Key())
		}
		keys[entry] = m.Key()
		arrived.note(m.Key(), m.Payload())
	}
	if arrived.await(s, count); len(keys) == count {
		t.Error("nothing was batched")
	}
}
