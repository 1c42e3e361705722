package admin

import (
	"context"
	"net/http"
)

// TopicProperties reads those of one partition, or of a topic that has none.
func (c Client) TopicProperties(ctx context.Context, topic string) (properties map[string]string, err error) {
	err = c.Call(ctx, http.MethodGet, TopicPath(topic)+"/properties", nil, &properties)
	return properties, err
}

// ResetCursor makes an entry the first that one partition's subscription has not acknowledged.
// The broker disconnects the consumers, and their clients connect again.
func (c Client) ResetCursor(ctx context.Context, topic, subscription string, ledger, entry int64) error {
	return c.Call(ctx, http.MethodPost, subscriptionPath(topic, subscription)+"/resetcursor", map[string]int64{"ledgerId": ledger, "entryId": entry}, nil)
}
