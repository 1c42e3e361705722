package admin

import (
	"context"
	"net/http"
)

// KeepsAcknowledged reports whether a retention applies to a topic. It takes an admin of the tenant.
func (c Client) KeepsAcknowledged(ctx context.Context, topic string) (bool, error) {
	var policy *struct{ RetentionTimeInMinutes, RetentionSizeInMB int64 }
	err := c.Call(ctx, http.MethodGet, TopicPath(topic)+"/retention?applied=true", nil, &policy)
	if HasStatus(err, http.StatusMethodNotAllowed) { // topics have no policies of their own on this broker
		err = c.Call(ctx, http.MethodGet, "/namespaces/"+Namespace(topic)+"/retention", nil, &policy)
	}
	switch {
	case err != nil:
		return false, err
	case policy != nil:
		return policy.RetentionTimeInMinutes != 0 && policy.RetentionSizeInMB != 0, nil
	}
	settings, err := c.Configuration(ctx)
	return err == nil && settings["defaultRetentionTimeInMinutes"] != "0" && settings["defaultRetentionSizeInMB"] != "0", err
}
