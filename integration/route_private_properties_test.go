package integration

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/client"
	"github.com/pulsar-filter/pulsar-filter/integration/harness"
)

const sourcePosition = "__MSG_PROP_REPL_SOURCE_POSITION"

// A broker that deduplicates takes a replicated message's first source position for its highest. If that is
// a copy of another message's, it discards the copy or what follows.
func checkPrivatePropertiesStayBehind(s *scene, far *harness.Cluster) {
	s.topic = "persistent://" + replicatedNamespace + "/in"
	farLibrary, copies := s.libraryOf(far), map[string]pulsar.Consumer{}
	for _, suffix := range []string{"-forwarded", "-annotated", "-r-DLQ", "-jms-queue-DLQ", "-sent-again", "-passed-on"} {
		var err error
		copies[suffix], err = farLibrary.Subscribe(pulsar.ConsumerOptions{Topic: s.topic + suffix, SubscriptionName: "far"})
		s.check(err)
	}
	hide := func(where string, shown any) {
		s.Helper()
		if text := fmt.Sprint(shown); strings.Contains(text, "__MSG_PROP") || strings.Contains(text, "999999") {
			s.Errorf("%s has %s", where, text)
		}
	}
	mosquitto, alertmanager := s.server(harness.StartMosquitto(s.ctx, s.TempDir(), "")), s.server(harness.StartAlertmanager(s.ctx, s.TempDir()))
	published := s.mqttSubscriber(mosquitto.Address)
	hook := s.endpoint(func(r *http.Request, _ []byte) int {
		hide("the request", r.Header)
		return http.StatusBadRequest
	})
	s.route(fmt.Sprintf(`
targets:
  hook: {http: %q, headers: {X-From: "${%[4]s}"}}
  plant: {mqtt: "mqtt://%[2]s"}
  oncall: {alertmanager: "http://%[3]s"}
routes:
  name: r
  from: IN
  rules:
    - forward: [IN-forwarded, {to: hook}, {to: plant, topic: t}]
      alert: {name: A, to: oncall, labels: {from: "${%[4]s}"}}
    - annotate: {from: %[4]s, %[4]s: "'999999:1'"}
      forward: IN-annotated`, hook, mosquitto.Address, alertmanager.Address, sourcePosition))
	session, queue, plain := s.session(serverSide), client.Queue(s.topic), s.subscribe(pulsar.ConsumerOptions{})
	consumer := s.consume(session, queue, client.DeadLetters(client.DeadLetterPolicy{MaxDeliveries: 1}))

	s.Log("The first message has a position far ahead, and the second gets one by being replicated.")
	ahead := props{"region": "eu", sourcePosition: "999999:0", "__MSG_PROP_IS_REPL_MARKER": ""}
	s.sendValues(s.producer(pulsar.ProducerOptions{DisableBatching: true}), &pulsar.ProducerMessage{Payload: []byte("0"), Properties: ahead, DisableReplication: true})
	farProducer, err := farLibrary.CreateProducer(pulsar.ProducerOptions{Topic: s.topic, DisableBatching: true})
	s.check(err)
	s.sent = 1
	s.send(farProducer, eu)
	s.expect(plain, 0, 1)

	for message, err := range session.Browse(s.ctx, queue) {
		s.check(err)
		hide("the browser", message.Properties)
	}
	hide("try", s.filterd(0, "try", s.topic, inEU, "--json").stdout)
	again, err := session.NewProducer(s.ctx, client.Topic(s.topic+"-sent-again"))
	s.check(err)
	for n := range 2 {
		message := s.next(consumer, n, 1)
		hide("the client's message", message.Properties)
		s.check(again.Send(s.ctx, message))
		s.check(message.Nack(s.ctx))
		hide("the MQTT message", published().Properties.User)
	}
	passing := s.on(s.topic + "-passed-on")
	passing.sent = 0
	for range 2 { // as from a message of the plain library
		passing.sendText(session, client.Topic(passing.topic), map[string]any{sourcePosition: "999999:0"})
	}
	s.drained("r")
	hide("the alert", s.firing(alertmanager))

	for suffix, farConsumer := range copies {
		near := s.on(s.topic + suffix)
		near.publish(make([]props, 10)...)
		ctx, cancel := context.WithTimeout(s.ctx, 15*time.Second)
		for arrived := range 12 {
			message, err := farConsumer.Receive(ctx)
			if err != nil {
				s.Errorf("%d of the 12 messages of %s were replicated", arrived, near.topic)
				break
			}
			if from, has := message.Properties()["from"]; has {
				s.Errorf("an annotation has read %s", from)
			}
		}
		cancel()
	}
	s.says(s.filterd(1, "model", "sample", s.topic, sourcePosition), "2 with none of the features")
}
