package client

import (
	"context"
	"fmt"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

// topicsOf lists the topics that an address means at present.
func (c *Connection) topicsOf(ctx context.Context, a *address) ([]string, error) {
	if a.pattern == nil {
		return a.topics, nil
	}
	var all, matching []string
	err := c.administer(ctx, "list the topics that a regex: matches", func() (err error) {
		all, err = c.admin.Topics(ctx, a.namespace)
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

// partitionsOf lists the partitions of topics; one that has none stands for itself.
func (c *Connection) partitionsOf(ctx context.Context, topics []string) (partitions []string, err error) {
	for _, topic := range topics {
		names, err := reach(ctx, c, func() ([]string, error) { return c.pulsar.TopicPartitions(topic) }, nil)
		if err != nil {
			return nil, fmt.Errorf("client: look up %s: %w", topic, err)
		}
		partitions = append(partitions, names...)
	}
	slices.Sort(partitions)
	return slices.Compact(partitions), nil
}
