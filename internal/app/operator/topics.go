package operator

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
)

const (
	persistent       = "persistent://"
	defaultNamespace = "public/default"
)

// namespacePattern has the characters that Pulsar allows in the names of tenants and namespaces.
var namespacePattern = regexp.MustCompile(`^[-=:.\w]+/[-=:.\w]+$`)

// fullName reads NAME, TENANT/NAMESPACE/NAME, or a name in full.
func fullName(topic string) (string, error) {
	if strings.HasPrefix(topic, "non-"+persistent) {
		return "", badInput("%.100s stores neither messages nor selectors: only a persistent topic does", topic)
	}
	path, isFull := strings.CutPrefix(topic, persistent)
	if !isFull && !strings.Contains(path, "/") {
		path = defaultNamespace + "/" + path
	}
	if parts := strings.Split(path, "/"); len(parts) != 3 || parts[2] == "" || !namespacePattern.MatchString(parts[0]+"/"+parts[1]) {
		return "", badInput("%.100q is not a topic: write NAME, TENANT/NAMESPACE/NAME or persistent://TENANT/NAMESPACE/NAME", topic)
	}
	return persistent + path, nil
}

// topic is what the broker says of a topic's subscriptions.
type topic struct {
	name       string
	partitions []partition // the topic itself, if it has none
}

type partition struct {
	name          string
	exists        bool // a broker may create a partition only when it is first used
	broker        string
	subscriptions map[string]admin.Subscription
}

func partitionsOf(topics []topic) (partitions []partition) {
	for _, t := range topics {
		partitions = append(partitions, t.partitions...)
	}
	return partitions
}

var errNoTopic = errors.New("there is no topic")

func (c *Cluster) topic(ctx context.Context, name string) (topic, error) {
	name, err := fullName(name)
	if err != nil {
		return topic{}, err
	}
	return c.describe(ctx, listedTopic{name: name})
}

func (c *Cluster) describe(ctx context.Context, listed listedTopic) (t topic, err error) {
	name, names := listed.name, []string{listed.name}
	if t.name = name; !listed.isPlain {
		names, err = c.admin.Partitions(ctx, name)
	}
	if err == nil {
		t.partitions, err = each(ctx, names, func(ctx context.Context, partitionName string) (partition, error) {
			stats, err := c.admin.Stats(ctx, partitionName)
			if partitionName != name && admin.HasStatus(err, http.StatusNotFound) {
				return partition{name: partitionName}, nil
			}
			return partition{partitionName, true, stats.OwnerBroker, stats.Subscriptions}, err
		})
	}
	if admin.HasStatus(err, http.StatusNotFound) {
		err = badInput("%w %s", errNoTopic, name)
	}
	return t, err
}

// topicWith fails unless some partition has the subscription.
func (c *Cluster) topicWith(ctx context.Context, name, subscription string) (topic, error) {
	t, err := c.topic(ctx, name)
	if err != nil {
		return t, err
	}
	return t, t.require(subscription)
}

func (t topic) require(subscription string) error {
	switch names := t.subscriptionNames(); {
	case slices.Contains(names, subscription):
		return nil
	case len(names) == 0:
		return badInput("%s has no subscription %.100q, nor any other", t.name, subscription)
	default:
		return badInput("%s has no subscription %.100q; it has %.300s", t.name, subscription, strings.Join(names, ", "))
	}
}

func (t topic) subscriptionNames() []string {
	var names []string
	for _, p := range t.partitions {
		for name := range p.subscriptions {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

const compaction = "__compaction"

// isInternal holds for the subscriptions of Pulsar's compactor and of our commands, which must read every message.
func isInternal(name string, found admin.Subscription) bool {
	return name == compaction || !found.Durable && strings.HasPrefix(name, stored.CursorPrefix)
}

// durableNames leaves out readers, and the broker's own subscription for compaction.
func (t topic) durableNames() []string {
	return slices.DeleteFunc(t.subscriptionNames(), func(name string) bool {
		return name == compaction || !slices.ContainsFunc(t.partitions, func(p partition) bool { return p.subscriptions[name].Durable })
	})
}

// listedTopic is a topic that has yet to be described.
type listedTopic struct {
	name    string
	isPlain bool // it is known to have no partitions
	isNamed bool // by the user, so it must exist
}

// listTopics lists the topics of some topics and namespaces, or with none given, of the whole cluster.
func (c *Cluster) listTopics(ctx context.Context, scopes []string) (all []listedTopic, err error) {
	if len(scopes) == 0 {
		if scopes, err = c.namespaces(ctx); err != nil {
			return nil, fmt.Errorf("list every namespace (or name some): %w", err)
		}
	}
	lists, err := each(ctx, scopes, func(ctx context.Context, scope string) ([]listedTopic, error) {
		if namespacePattern.MatchString(scope) {
			return c.listNamespace(ctx, scope)
		}
		name, err := fullName(scope)
		return []listedTopic{{name: name, isNamed: true}}, err
	})
	return distinct(slices.Concat(lists...)), err
}

func distinct(all []listedTopic) []listedTopic {
	slices.SortStableFunc(all, func(a, b listedTopic) int { return strings.Compare(a.name, b.name) })
	return slices.CompactFunc(all, func(a, b listedTopic) bool { return a.name == b.name })
}

func (c *Cluster) namespaces(ctx context.Context) ([]string, error) {
	tenants, err := c.admin.Tenants(ctx)
	if err != nil {
		return nil, err
	}
	// The tenant pulsar is the broker's own.
	lists, err := each(ctx, slices.DeleteFunc(tenants, func(name string) bool { return name == "pulsar" }), c.admin.Namespaces)
	return slices.Concat(lists...), err
}

func (c *Cluster) listNamespace(ctx context.Context, namespace string) (all []listedTopic, err error) {
	names, err := c.admin.Topics(ctx, namespace)
	if admin.HasStatus(err, http.StatusNotFound) {
		return nil, badInput("there is no namespace %s", namespace)
	}
	for _, name := range names {
		all = append(all, listedTopic{name: jms.WithoutPartition(name), isPlain: jms.Partition(name) < 0})
	}
	return distinct(all), err
}

func (c *Cluster) topicsOf(ctx context.Context, namespace string) (names []string, err error) {
	all, err := c.listNamespace(ctx, namespace)
	for _, t := range all {
		names = append(names, t.name)
	}
	return names, err
}

// topics describes many topics. One that a listing named, and that has gone since, is left out.
func (c *Cluster) topics(ctx context.Context, listed []listedTopic) ([]topic, error) {
	topics, err := each(ctx, listed, func(ctx context.Context, l listedTopic) (topic, error) {
		t, err := c.describe(ctx, l)
		if errors.Is(err, errNoTopic) && !l.isNamed {
			return topic{}, nil
		}
		return t, err
	})
	return slices.DeleteFunc(topics, func(t topic) bool { return t.name == "" }), err
}

func (c *Cluster) topicsIn(ctx context.Context, scopes []string) ([]topic, error) {
	listed, err := c.listTopics(ctx, scopes)
	if err != nil {
		return nil, err
	}
	return c.topics(ctx, listed)
}

// CompleteTopic lists the topics whose names start with prefix, spelt as it is, or the namespaces on the way to them.
func (c *Cluster) CompleteTopic(ctx context.Context, prefix string) (completions []string) {
	path := strings.TrimPrefix(prefix, persistent)
	scheme := strings.TrimSuffix(prefix, path)
	add := func(before, cut, after string) func([]string, error) {
		return func(names []string, _ error) { // a completion has nowhere to report an error
			for _, name := range names {
				if name = before + strings.TrimPrefix(name, cut) + after; strings.HasPrefix(name, prefix) {
					completions = append(completions, name)
				}
			}
		}
	}
	switch parts := strings.Split(path, "/"); len(parts) {
	case 1:
		if scheme == "" {
			add("", persistent+defaultNamespace+"/", "")(c.topicsOf(ctx, defaultNamespace))
		}
		add(scheme, "", "/")(c.admin.Tenants(ctx))
	case 2:
		add(scheme, "", "/")(c.admin.Namespaces(ctx, parts[0]))
	case 3:
		add(scheme, persistent, "")(c.topicsOf(ctx, parts[0]+"/"+parts[1]))
	}
	return completions
}

// CompleteSubscription lists a topic's subscriptions whose names start with prefix.
func (c *Cluster) CompleteSubscription(ctx context.Context, topic, prefix string) []string {
	t, _ := c.topic(ctx, topic)
	return slices.DeleteFunc(t.subscriptionNames(), func(name string) bool { return !strings.HasPrefix(name, prefix) })
}
