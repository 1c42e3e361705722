package client

import (
	"context"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

// topicsOf lists the topics that an address means at present.
func (c *Connection) topicsOf(ctx context.Context, a *address) ([]string, error) {
	if a.pattern == nil {
		return a.topics, nil
	}
	var all, matching []string
	err := c.administer(ctx, "list the topics that a regex: matches", func() (err error) {
		all, err = c.cluster.Admin.Topics(ctx, a.namespace)
		return err
	})
	for _, name := range all {
		if topic := jms.WithoutPartition(name); a.pattern.MatchString(topic) {
			matching = append(matching, topic)
		}
	}
	slices.Sort(matching)
	return slices.Compact(matching), err
}

// topicsToConsume keeps a regex: from making dead letters of dead letters, its own or another consumer's, without end.
func (p *plan) topicsToConsume(ctx context.Context, c *Connection) ([]string, error) {
	topics, err := c.topicsOf(ctx, &p.address)
	if p.pattern == nil {
		return topics, err
	}
	return slices.DeleteFunc(topics, func(topic string) bool {
		return isTemporary(topic) || p.deadLetters != nil && (strings.HasSuffix(topic, "-DLQ") || topic == fullName(p.deadLetters.Topic, c.config.Namespace))
	}), err
}
