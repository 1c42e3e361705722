package admin

import (
	"context"
	"net/http"
	"strings"
)

// IsReplicated reports whether a subscription is marked as replicated on every partition.
func (c Client) IsReplicated(ctx context.Context, topic, subscription string) (bool, error) {
	var partitions map[string]bool
	err := c.Call(ctx, http.MethodGet, subscriptionPath(topic, subscription)+"/replicatedSubscriptionStatus", nil, &partitions)
	for _, is := range partitions {
		if !is {
			return false, err
		}
	}
	return err == nil, err
}

// SetReplicated marks a subscription as replicated. It fails on a broker without enableReplicatedSubscriptions.
func (c Client) SetReplicated(ctx context.Context, topic, subscription string) error {
	return c.Call(ctx, http.MethodPost, subscriptionPath(topic, subscription)+"/replicatedSubscriptionStatus", true, nil)
}

// HasReplicators reports whether a topic is replicated to another cluster. Unlike its policies, a consumer may ask that.
func (c Client) HasReplicators(ctx context.Context, topic string) (bool, error) {
	partitions, err := c.Partitions(ctx, topic)
	if err != nil {
		return false, err
	}
	var stats struct{ Replication map[string]struct{} }
	err = c.Call(ctx, http.MethodGet, TopicPath(partitions[0])+"/stats?subscriptionBacklogSize=false", nil, &stats)
	return len(stats.Replication) > 0, err
}

// SubscriptionExpiryIsOff is true only if the namespace's policy, or else the broker's setting, says so.
// A topic has no such policy. It takes an admin of the tenant to read the first, and a superuser for the second.
func (c Client) SubscriptionExpiryIsOff(ctx context.Context, topic string) bool {
	var minutes *int
	if err := c.Call(ctx, http.MethodGet, "/namespaces/"+Namespace(topic)+"/subscriptionExpirationTime", nil, &minutes); err != nil {
		return false
	}
	if minutes != nil {
		return *minutes <= 0
	}
	settings, err := c.Configuration(ctx)
	return err == nil && settings["subscriptionExpirationTimeMinutes"] == "0"
}

// Namespace gives TENANT/NAMESPACE of a topic's full name.
func Namespace(topic string) string {
	_, path, _ := strings.Cut(topic, "://")
	parts := strings.SplitN(path, "/", 3)
	return strings.Join(parts[:len(parts)-1], "/")
}
