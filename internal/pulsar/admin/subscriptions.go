package admin

import (
	"context"
	"maps"
	"math"
	"net/http"
	"strings"
	"time"
)

// Subscription is one partition's statistics of a subscription.
type Subscription struct {
	Type       string            // Exclusive, Shared, Failover or Key_Shared, once a consumer has said
	Properties map[string]string `json:"subscriptionProperties"`
	Backlog    int64             `json:"msgBacklog"` // in entries
	Durable    bool              `json:"isDurable"`
	Consumers  []Consumer
}

// Consumer is a connected consumer.
type Consumer struct {
	Name     string `json:"consumerName"`
	Metadata map[string]string
}

// Stats is the part of a partition's statistics that the commands use.
type Stats struct {
	OwnerBroker   string                  // as [Client.Brokers] names it
	Subscriptions map[string]Subscription // by name
}

// Stats returns those of one partition, or of a topic that has none.
func (c Client) Stats(ctx context.Context, topic string) (stats Stats, err error) {
	err = c.Call(ctx, http.MethodGet, TopicPath(topic)+"/stats?getPreciseBacklog=true&subscriptionBacklogSize=false", nil, &stats)
	return stats, err
}

// CreateSubscription creates a subscription on each partition that lacks it, and is a conflict if none does.
func (c Client) CreateSubscription(ctx context.Context, topic, subscription string, earliest bool, properties map[string]string) error {
	at := int64(math.MaxInt64)
	if earliest {
		at = -1
	}
	return c.Call(ctx, http.MethodPut, subscriptionPath(topic, subscription), map[string]any{"ledgerId": at, "entryId": at, "properties": properties}, nil)
}

// EditSubscriptionProperties reads one partition's properties, has them edited, and writes them
// back. It tries again where the write races with the broker's own write of the cursor.
func (c Client) EditSubscriptionProperties(ctx context.Context, topic, subscription string, edit func(map[string]string)) error {
	const firstWait, lastWait = 10 * time.Millisecond, 2 * time.Second
	for wait := firstWait; ; wait *= 2 {
		stored, err := c.SubscriptionProperties(ctx, topic, subscription)
		if err != nil {
			return err
		}
		properties := map[string]string{}
		maps.Copy(properties, stored)
		// The broker shows its own properties, keeps them, and refuses a write that has any.
		maps.DeleteFunc(properties, func(key, _ string) bool { return strings.HasPrefix(key, "#pulsar.internal.") })
		edit(properties)
		err = c.SetSubscriptionProperties(ctx, topic, subscription, properties)
		if !HasStatus(err, http.StatusInternalServerError) || wait > lastWait {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(wait):
		}
	}
}
