package admin

import (
	"context"
	"net/http"
	"strings"
)

// Schema is one version of a topic's schema, as the admin API spells it.
type Schema struct {
	Version    int64
	Type       string
	Data       string
	Properties map[string]string
}

// SchemaOwner names the topic under which the registry has a topic's schemas: the source of a shadow topic, and
// otherwise the topic itself. Name the topic without a partition.
func (c Client) SchemaOwner(ctx context.Context, topic string) (string, error) {
	const persistent = "persistent://"
	if !strings.HasPrefix(topic, persistent) {
		return topic, nil
	}
	var properties struct {
		Source string `json:"PULSAR.SHADOW_SOURCE"`
	}
	err := c.Call(ctx, http.MethodGet, TopicPath(topic)+"/properties", nil, &properties)
	switch source := strings.TrimPrefix(properties.Source, persistent); {
	case err != nil && !HasStatus(err, http.StatusNotFound):
		return "", err
	case source == "":
		return topic, nil
	case strings.Contains(source, "/"):
		return persistent + source, nil
	default:
		return persistent + "public/default/" + source, nil
	}
}

// Schema reads a version of a topic's schema, or the latest if that is empty. Name the topic without a partition.
func (c Client) Schema(ctx context.Context, topic, version string) (schema Schema, err error) {
	_, name, _ := strings.Cut(TopicPath(topic)[1:], "/")
	err = c.Call(ctx, http.MethodGet, strings.TrimSuffix("/schemas/"+name+"/schema/"+version, "/"), nil, &schema)
	return schema, err
}
