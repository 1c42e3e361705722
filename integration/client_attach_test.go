package integration

import (
	"errors"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/client"
)

func TestClientAttachesToASubscriptionByItsName(t *testing.T) {
	s := newScene(t)
	session, topic := s.session(client.Config{}), client.Topic(s.topic)
	_, err := session.Subscribe(s.ctx, topic, client.Subscription("billing"))
	s.failsWith(err, client.ErrNoSubscription)
	s.createSubscription("billing", selecting(inEU))
	_, err = session.Subscribe(s.ctx, topic, client.Durable("billing"))
	s.failsWith(err, `attach with Subscription("billing")`)
	s.publish(us, eu)
	consumer := s.consume(session, topic, client.Subscription("billing"))
	s.same(s.take(consumer, 1), []int{1})
	s.check(consumer.Close())

	s.consume(session, topic, client.Subscription("billing"), client.ShareBy(client.RoundRobin))
	s.consume(session, topic, client.Subscription("billing"), client.ShareBy(client.RoundRobin))
	s.createSubscription("test_billing", nil)
	s.consume(session, topic, client.Durable("billing"))
	s.drained("billing")
}

const orderSchema = `{"type": "record", "name": "Order", "fields": [{"name": "id", "type": "int"}, {"name": "tags", "type": {"type": "array", "items": "string"}}]}`

func TestClientGivesAPayloadAsJSON(t *testing.T) {
	s := newScene(t)
	session, queue := s.session(client.Config{}), client.Queue(s.topic)
	consumer := s.consume(session, queue)
	s.sendValues(s.avroProducer(orderSchema), &pulsar.ProducerMessage{Value: map[string]any{"id": 7, "tags": []string{"new"}}})
	producer, err := session.NewProducer(s.ctx, queue)
	s.check(err)
	mapped, err := client.NewMap(map[string]any{"id": 8}, nil)
	s.check(errors.Join(err, producer.Send(s.ctx, mapped)))
	for i, want := range []string{`{"id":7,"tags":["new"]}`, `{"id":8}`} {
		message, err := consumer.Receive(s.ctx)
		s.check(err)
		text, err := message.JSON(s.ctx)
		if version, isNamed := message.SchemaVersion(); err != nil || string(text) != want || version != 0 || isNamed != (i == 0) {
			t.Errorf("got %s, %v, of version %d, %v", text, err, version, isNamed)
		}
	}
}

// checkTheClientFollowsTheBrokersDryRun needs a broker with filterdDryRun.
func checkTheClientFollowsTheBrokersDryRun(t *testing.T) {
	s := newScene(t)
	consumer := s.consume(s.session(client.Config{}), client.Queue(s.topic), client.SubscriptionSelector(inEU))
	s.publish(us, eu)
	s.same(s.take(consumer, 2), []int{0, 1})
}
