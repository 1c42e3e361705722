package integration

import (
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/client"
)

// sessionOf takes the configuration as it is, addresses and all.
func (s *scene) sessionOf(config client.Config) *client.Session {
	s.Helper()
	config.Logger = slog.New(slog.DiscardHandler)
	connection, err := client.Connect(config)
	s.check(err)
	s.Cleanup(func() { s.check(connection.Close()) })
	session, err := connection.NewSession()
	s.check(err)
	return session
}

func (s *scene) configIn(format string, args ...any) client.Config {
	s.Helper()
	config, err := client.ReadConfig(strings.NewReader(fmt.Sprintf(format, args...)))
	s.check(err)
	return config
}

// With no brokerServiceUrl, topics are looked up over HTTP.
func TestInteropAPropertiesFileConfiguresTheClient(t *testing.T) {
	s := newScene(t)
	session := s.sessionOf(s.configIn(`
		webServiceUrl=%s/
		jms.queueSubscriptionName=work
		jms.useServerSideFiltering=true
		jms.filtering=true
		jms.selector=region = \
			'eu'
		producerConfig.batchingEnabled=false
		consumerConfig.negativeAckRedeliveryDelayMicros=1000
		consumerConfig.deadLetterPolicy.maxRedeliverCount=100
	`, cluster.Admin.URL))
	queue := client.Queue(s.topic)
	producer, err := session.NewProducer(s.ctx, queue)
	s.check(err)
	s.sendAll(producer, s.numberedTexts("us", "eu", "us"))
	stored, err := cluster.Admin.SubscriptionProperties(s.ctx, s.topic, "work")
	if want := selecting(inEU, "jms.destination.type", "queue"); err != nil || !maps.Equal(stored, want) {
		t.Errorf("the subscription has %v, want %v: %v", stored, want, err)
	}

	consumer := s.consume(session, client.Queue(s.topic+"?consumerConfig.deadLetterPolicy.maxRedeliverCount=1"))
	for delivery := 1; delivery <= 2; delivery++ {
		message, err := consumer.Receive(s.ctx)
		s.check(err)
		if string(message.Body) != "1" || message.DeliveryCount != delivery {
			t.Fatalf("delivery %d is %+v", delivery, message)
		}
		s.check(message.Nack(s.ctx))
	}
	s.same(s.starlight(nil).subscribe(client.Queue(s.topic+"-work-DLQ:work"), nil).take(1), []int{1})
	if stats := s.drained("work"); stats.Rejected != 2 {
		t.Errorf("the broker counts %+v, want the 2 unbatched misses rejected", stats)
	}
}
