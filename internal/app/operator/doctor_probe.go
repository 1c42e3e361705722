package operator

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

// probe filters two messages on a topic of its own, which it then deletes.
func (c *Cluster) probe(ctx context.Context, namespace string, f findings) {
	topic := persistent + namespace + "/filterd-probe-" + rand.Text()
	if err := c.admin.CreateTopic(ctx, topic); err != nil {
		f.add("probe", Failed, "its topic cannot be created: %v", err)
		return
	}
	switch heldBack, err := c.sendMissAndMatch(ctx, topic); {
	case err != nil:
		f.add("probe", Failed, "%v", err)
	case heldBack:
		f.add("probe", OK, "a message that misses a selector was held back, and one that matches arrived")
	default:
		f.add("probe", Failed, "a message that misses a selector arrived: there is no filter, no daemon, or a dry run")
	}
	if err := c.admin.DeleteTopic(context.WithoutCancel(ctx), topic, true); err != nil {
		f.add("probe", Warning, "its topic %s was not deleted: %v", topic, err)
	}
}

func (c *Cluster) sendMissAndMatch(ctx context.Context, topic string) (heldBack bool, err error) {
	client, err := pulsar.NewClient(c.options)
	if err != nil {
		return false, err
	}
	defer client.Close()
	consumer, err := client.Subscribe(pulsar.ConsumerOptions{
		Topic: topic, SubscriptionName: "probe", SubscriptionMode: pulsar.NonDurable,
		SubscriptionProperties: map[string]string{jms.KeyFiltering: "true", jms.KeySelector: "wanted = 'yes'"},
	})
	if err != nil {
		return false, fmt.Errorf("subscribe: %w", err)
	}
	defer consumer.Close()
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: topic, DisableBatching: true})
	if err != nil {
		return false, fmt.Errorf("create a producer: %w", err)
	}
	defer producer.Close()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, wanted := range []string{"no", "yes"} {
		if _, err := producer.Send(ctx, &pulsar.ProducerMessage{Payload: []byte(wanted), Properties: map[string]string{"wanted": wanted}}); err != nil {
			return false, fmt.Errorf("send: %w", err)
		}
	}
	first, err := consumer.Receive(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return false, fmt.Errorf("nothing arrived in %v, as when the broker holds delivery for a daemon that is away", patience)
	}
	return err == nil && first.Properties()["wanted"] == "yes", err
}
