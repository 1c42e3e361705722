package admin

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

// Partitions returns the full names of a topic's partitions, or the topic alone if it has none.
func (c Client) Partitions(ctx context.Context, topic string) ([]string, error) {
	var metadata struct{ Partitions int }
	if err := c.Call(ctx, http.MethodGet, TopicPath(topic)+"/partitions", nil, &metadata); err != nil {
		return nil, err
	}
	if metadata.Partitions == 0 {
		return []string{topic}, nil
	}
	names := make([]string, metadata.Partitions)
	for i := range names {
		names[i] = jms.PartitionName(topic, i)
	}
	return names, nil
}

// Topics lists, in order, the persistent topics of a namespace such as public/default. Each partition is listed by itself.
func (c Client) Topics(ctx context.Context, namespace string) ([]string, error) {
	return c.list(ctx, "/persistent/"+namespace)
}

// CreateTopic creates a topic without partitions.
func (c Client) CreateTopic(ctx context.Context, topic string) error {
	return c.Call(ctx, http.MethodPut, TopicPath(topic), nil, nil)
}

// DeleteTopic deletes a topic without partitions. Unless forced, it fails while the topic is in use.
func (c Client) DeleteTopic(ctx context.Context, topic string, force bool) error {
	return c.Call(ctx, http.MethodDelete, TopicPath(topic)+"?force="+strconv.FormatBool(force), nil, nil)
}

// DeleteSubscription deletes a subscription and its backlog. It fails while a consumer is connected.
func (c Client) DeleteSubscription(ctx context.Context, topic, subscription string) error {
	return c.Call(ctx, http.MethodDelete, subscriptionPath(topic, subscription), nil, nil)
}

// TransactionsAreOff is true only if the broker says so.
func (c Client) TransactionsAreOff(ctx context.Context) bool {
	err := c.call(ctx, http.MethodGet, "/admin/v3", "/transactions/coordinators", nil, nil)
	return HasStatus(err, http.StatusServiceUnavailable) && strings.Contains(err.Error(), "transactionCoordinatorEnabled")
}

// LastLedgerClosedBefore gives the id of a partition's newest ledger that was closed before a time, by its broker's clock, or -1.
func (c Client) LastLedgerClosedBefore(ctx context.Context, topic string, limit time.Time) (int64, error) {
	var info struct {
		Ledgers []struct{ LedgerID, Entries, Timestamp int64 }
	}
	err := c.Call(ctx, http.MethodGet, TopicPath(topic)+"/internal-info", nil, &info)
	last := int64(-1)
	for _, ledger := range info.Ledgers {
		// An open ledger is listed as empty, but with a time all the same.
		if ledger.Entries > 0 && ledger.Timestamp > 0 && ledger.Timestamp < limit.UnixMilli() {
			last = ledger.LedgerID
		}
	}
	return last, err
}
