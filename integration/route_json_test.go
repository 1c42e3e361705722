package integration

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/access"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/testcert"
)

func order(id int) *pulsar.ProducerMessage {
	return &pulsar.ProducerMessage{Value: map[string]any{"id": id, "tags": []string{"new"}}}
}

func TestRouteSendsAvroAsJSON(t *testing.T) {
	s := newRouteScene(t)
	folder := t.TempDir()
	files, err := testcert.Write(folder)
	s.check(err)
	secured, err := harness.FreeAddress()
	s.check(err)
	host, port, _ := net.SplitHostPort(secured)
	mosquitto := s.server(harness.StartMosquitto(s.ctx, folder, "", "listener "+port+" "+host,
		"cafile "+files.CA, "certfile "+files.ServerCert, "keyfile "+files.ServerKey, "require_certificate true"))
	published, posted := s.mqttSubscriber(mosquitto.Address), make(chan string, 1)
	hook := s.endpoint(func(r *http.Request, body []byte) int {
		posted <- r.Header.Get("Content-Type") + " " + string(body)
		return http.StatusOK
	})
	s.route(fmt.Sprintf(`{targets: {hook: {http: %q}, m: {mqtt: "mqtts://%s", tls: {trust: %q, cert: %q, key: %q}}, stranger: {mqtt: "mqtts://%[2]s"}},
		routes: {name: r, from: IN, retry: {attempts: 1}, rules: {forward: [{to: hook, payload: json}, {to: m, topic: in/a, payload: [tags]},
		{topic: IN-out, payload: {twice: id * 2}}, {to: stranger, topic: in/b}]}}}`, hook, secured, files.CA, files.ClientCert, files.ClientKey))
	s.sendValues(s.avroProducer(orderSchema), order(7))
	if got := <-posted; got != `application/json {"id":7,"tags":["new"]}` {
		t.Errorf("the endpoint got %s", got)
	}
	if p := published(); string(p.Payload) != `{"tags":["new"]}` || p.Properties.ContentType != "application/json" {
		t.Errorf("MQTT got %+v", p)
	}
	if m := s.first(s.reader("-out")); string(m.Payload()) != `{"twice":14}` || len(m.SchemaVersion()) > 0 {
		t.Errorf("the topic got %s", m.Payload())
	}
	if letter := s.first(s.reader("-r-DLQ")).Properties(); !strings.Contains(letter["filterd.reason"], "certificate") {
		t.Errorf("the dead letter has %v", letter)
	}
	s.drained("r")
}

func TestRouteTakesItsDeadLettersAgain(t *testing.T) {
	s := newRouteScene(t)
	var takes atomic.Value
	takes.Store("none")
	posted := make(chan string, 10)
	hook := s.endpoint(func(r *http.Request, body []byte) int {
		if !strings.Contains(string(body), takes.Load().(string)) {
			return http.StatusBadRequest
		}
		posted <- string(body) + " " + r.Header.Get("Pulsar-Topic") + " " + r.Header.Get("Pulsar-Properties")
		return http.StatusOK
	})
	r := s.route(fmt.Sprintf(`{targets: {hook: {http: %q}}, routes: {name: r, from: IN, rules: {when: id > 0, forward: [IN-out, {to: hook, payload: [id]}]}}}`, hook))
	out, letters := s.reader("-out"), s.on(s.topic+"-r-DLQ")
	s.sendValues(s.avroProducer(orderSchema), order(1), order(2))
	r.awaitMetric("dead_letters_total", "r", 2)
	letters.publish(eu)
	expect := func(id int) {
		t.Helper()
		if got, want := <-posted, fmt.Sprintf(`{"id":%d} %s n=%d`, id, strings.NewReplacer(":", "%3A", "/", "%2F").Replace(s.topic), id-1); got != want || len(posted) > 0 {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	takes.Store("2")
	s.says(s.filterd(1, "route", r.file, "--redrive", "r"), "again: 2,", "new dead letters: 1", "left there: 1")
	expect(2)
	takes.Store("id")
	s.says(s.filterd(0, "route", r.file, "--redrive", "r"), "again: 1,")
	expect(1)
	s.says(s.filterd(0, "route", r.file, "--redrive", "r"), "again: 0,")
	letters.awaitEntries("jms-queue", 1)
	s.says(s.filterd(2, "route", r.file, "--redrive", "other"), "no route")

	s.sendValues(s.avroProducer(orderSchema), order(3))
	s.expectValues(out, 0, 1, 2) // what had succeeded was not repeated
}

func checkARouteToAnotherCluster(s *scene, far *harness.Cluster) {
	// The same name there closes no loop.
	routes := fmt.Sprintf(`{targets: {far: {pulsar: %q}}, routes: {name: r, from: IN, rules: {when: id > 1, forward: {to: far, topic: IN}}}}`, far.ServiceURL)
	consumer, err := s.libraryOf(far).Subscribe(pulsar.ConsumerOptions{Topic: s.topic, SubscriptionName: "far", SubscriptionProperties: selecting("id = 3")})
	s.check(err)
	defer consumer.Close()
	s.route(routes)
	s.sendValues(s.avroProducer(orderSchema), order(1), order(2), order(3))
	s.expectValues(consumer, 2) // its selector reads the payload, and so the schema has come too
	s.drained("r")
}

func checkARouteOnASecuredBroker(t *testing.T, secured *harness.Secured) {
	s := newRouteScene(t)
	token := filepath.Join(t.TempDir(), "token")
	s.check(os.WriteFile(token, []byte(secured.UserToken), 0o600))
	const routes = `{targets: {same: {pulsar: %q, token: {file: %q}, tls: {trust: %q}}},
		routes: {name: r, from: IN, position: earliest, rules: {when: "region = 'eu'", forward: [IN-a, {to: same, topic: IN-b}]}}}`
	text := fmt.Sprintf(routes, secured.ServiceURL, token, secured.TrustFile)
	flags := []string{"--admin-url", secured.Admin.URL, "--url", secured.ServiceURL, "--tls-trust-cert-path", secured.TrustFile}
	s.says(s.filterdWith("", 1, append([]string{"route", s.routesFile(text), "--token", secured.ForgedToken}, flags...)...), "--token-file")
	s.route(text, append(flags, "--token-file", token)...)

	options, err := access.Settings{Token: secured.UserToken, TLS: access.TLS{TrustFile: secured.TrustFile}}.ClientOptions(secured.ServiceURL)
	s.check(err)
	options.Logger = log.DefaultNopLogger()
	user, err := pulsar.NewClient(options)
	s.check(err)
	defer user.Close()
	producer, err := user.CreateProducer(pulsar.ProducerOptions{Topic: s.topic})
	s.check(err)
	s.send(producer, us, eu)
	for _, suffix := range []string{"-a", "-b"} {
		consumer, err := user.Subscribe(pulsar.ConsumerOptions{Topic: s.topic + suffix, SubscriptionName: "s", SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest})
		s.check(err)
		s.expect(consumer, 1)
	}
}
