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

// Schema reads a version of a topic's schema, or the latest if that is empty. Name the topic without a partition.
func (c Client) Schema(ctx context.Context, topic, version string) (schema Schema, err error) {
	_, name, _ := strings.Cut(TopicPath(topic)[1:], "/")
	err = c.Call(ctx, http.MethodGet, strings.TrimSuffix("/schemas/"+name+"/schema/"+version, "/"), nil, &schema)
	return schema, err
}
