package admin

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
)

func (c Client) list(ctx context.Context, path string) ([]string, error) {
	var names []string
	err := c.Call(ctx, http.MethodGet, path, nil, &names)
	slices.Sort(names)
	return names, err
}

// Tenants lists the tenants in order.
func (c Client) Tenants(ctx context.Context) ([]string, error) { return c.list(ctx, "/tenants") }

// Namespaces lists a tenant's namespaces in order, each as TENANT/NAME.
func (c Client) Namespaces(ctx context.Context, tenant string) ([]string, error) {
	return c.list(ctx, "/namespaces/"+tenant)
}

// Brokers lists a cluster's live brokers in order, each as HOST:PORT.
func (c Client) Brokers(ctx context.Context, cluster string) ([]string, error) {
	return c.list(ctx, "/brokers/"+cluster)
}

// Configuration returns the settings of the broker that answers. It has none of a plugin's keys.
func (c Client) Configuration(ctx context.Context) (map[string]string, error) {
	var settings map[string]string
	err := c.Call(ctx, http.MethodGet, "/brokers/configuration/runtime", nil, &settings)
	return settings, err
}

// EntryFilters returns the names of the filters in force on a topic, with commas between them.
func (c Client) EntryFilters(ctx context.Context, topic string) (string, error) {
	var policy struct{ EntryFilterNames string }
	err := c.Call(ctx, http.MethodGet, TopicPath(topic)+"/entryFilters?applied=true", nil, &policy)
	return policy.EntryFilterNames, err
}

// MBean reads the attributes of one MBean of the broker that answers. If there is none, it leaves them as they are.
func (c Client) MBean(ctx context.Context, name string, attributes any) error {
	var beans []struct {
		Dimensions struct{ MBean string }
		Metrics    json.RawMessage
	}
	if err := c.Call(ctx, http.MethodGet, "/broker-stats/mbeans", nil, &beans); err != nil {
		return err
	}
	for _, bean := range beans {
		if bean.Dimensions.MBean == name {
			return json.Unmarshal(bean.Metrics, attributes)
		}
	}
	return nil
}
