package operator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// Change says what to store on a subscription. What is nil stays as it is.
type Change struct {
	Selector      *string
	Dialect       *string // empty removes it
	PlainNames    *string // empty removes it
	DryRun, Exact *bool
	DropEarly     *bool
	Force         bool // even a selector with a mistake
	AllWarnings   bool // even those about Starlight, where it is not in play
}

func (change Change) apply(properties map[string]string) {
	delete(properties, jms.KeyDeclared) // which no broker has taken off
	if change.Selector != nil {
		properties[jms.KeyFiltering], properties[jms.KeySelector] = "true", *change.Selector
	}
	for key, value := range map[string]*string{jms.KeyDialect: change.Dialect, jms.KeyPlainNames: change.PlainNames} {
		if value != nil {
			if properties[key] = *value; *value == "" {
				delete(properties, key)
			}
		}
	}
	if change.DryRun != nil {
		maps.DeleteFunc(properties, func(key, _ string) bool { return jms.IsDryRunKey(key) })
		if *change.DryRun {
			properties[jms.KeyDryRun] = "true"
		}
	}
	if change.DropEarly != nil {
		if properties[jms.KeyDropEarly] = "true"; !*change.DropEarly {
			delete(properties, jms.KeyDropEarly)
		}
	}
	if change.Exact != nil { // either value overrides the dialect's default
		properties[jms.KeyExact] = strconv.FormatBool(*change.Exact)
	}
}

// rulesFor does not ask the broker about a change that states its dialect, since no other setting bears on what may be stored.
func (c *Cluster) rulesFor(ctx context.Context, change Change, t topic) brokerRules {
	if change.Dialect != nil && strings.TrimSpace(*change.Dialect) != "" {
		return c.rulesOf(plugin{}, nil)
	}
	return c.brokerRules(ctx, t.partitions)
}

// CreateSubscription creates a subscription with its selector in one step, so that no message is judged without it.
func (c *Cluster) CreateSubscription(ctx context.Context, topicName, name string, earliest bool, change Change) (Subscription, error) {
	topicName, err := fullName(topicName)
	if err != nil {
		return Subscription{}, err
	}
	if err := c.refuseDeclared(ctx, topicName, name, false); err != nil {
		return Subscription{}, err
	}
	t, unseen := c.topic(ctx, topicName) // the broker may create it on demand, and else says why it cannot
	vetting, err := c.vet(ctx, t, nil, change)
	if err != nil {
		return Subscription{}, err
	}
	properties := map[string]string{}
	change.apply(properties)
	if err = c.admin.CreateSubscription(ctx, topicName, name, earliest, properties); admin.HasStatus(err, http.StatusConflict) {
		err = badInput("%s has a subscription %.100q already; filterd sub set changes it", topicName, name)
	}
	if err != nil {
		return Subscription{}, err
	}
	created, err := c.Subscription(ctx, topicName, name)
	c.report(ctx, &created, vetting, unseen)
	return created, err
}

// SetSubscription changes every partition, or none if the result does not compile on one, or leaves them unlike.
func (c *Cluster) SetSubscription(ctx context.Context, topicName, name string, change Change) (Subscription, error) {
	if change == (Change{Force: change.Force, AllWarnings: change.AllWarnings}) {
		return Subscription{}, badInput("give a selector, --dialect, --plain-names, --count-only, --drop-early or --exact")
	}
	t, err := c.topicToChange(ctx, topicName, name)
	if err != nil {
		return Subscription{}, err
	}
	if err := change.makesAlike(t, name); err != nil {
		return Subscription{}, err
	}
	vetting, err := c.vet(ctx, t, t.subscription(name).Properties, change)
	if err != nil {
		return Subscription{}, err
	}
	changed, err := c.edit(ctx, t, name, change.apply)
	c.report(ctx, &changed, vetting, nil)
	changed.Cautions = change.cautions(t, name)
	return changed, err
}

// ClearSubscription removes the selector, and with all, the keys that start with "filterd." too.
func (c *Cluster) ClearSubscription(ctx context.Context, topicName, name string, all bool) (Subscription, error) {
	t, err := c.topicToChange(ctx, topicName, name)
	if err != nil {
		return Subscription{}, err
	}
	return c.edit(ctx, t, name, func(properties map[string]string) {
		maps.DeleteFunc(properties, func(key, _ string) bool {
			return key == jms.KeyFiltering || key == jms.KeySelector || key == jms.KeyDeclared || all && (strings.HasPrefix(key, "filterd.") || jms.IsDryRunKey(key))
		})
	})
}

func (c *Cluster) topicToChange(ctx context.Context, topicName, name string) (topic, error) {
	t, err := c.topicWith(ctx, topicName, name)
	if err != nil {
		return t, err
	}
	return t, c.refuseDeclared(ctx, t.name, name, t.subscription(name).Declared)
}

// edit goes to each partition itself, since each has other properties of its own, and goes on past one that fails.
func (c *Cluster) edit(ctx context.Context, t topic, name string, edit func(map[string]string)) (Subscription, error) {
	before := t.subscription(name)
	failures, err := each(ctx, t.partitions, func(ctx context.Context, p partition) (failure, _ error) {
		if _, exists := p.subscriptions[name]; exists {
			failure = c.admin.EditSubscriptionProperties(ctx, p.name, name, edit)
		}
		return failure, nil
	})
	if err := errors.Join(append(failures, err)...); err != nil {
		return Subscription{}, fmt.Errorf("not every partition was changed; run the command again:\n%w\nprevious selector: %s", err, before.selector())
	}
	after, err := c.Subscription(ctx, t.name, name)
	if err != nil {
		return after, fmt.Errorf("it was changed, but cannot be read back: %w\nprevious selector: %s", err, before.selector())
	}
	after.Previous = &Previous{before.Setup, before.Differing}
	return after, nil
}

// Subscription reads a subscription from every partition.
func (c *Cluster) Subscription(ctx context.Context, topicName, name string) (Subscription, error) {
	t, err := c.topicWith(ctx, topicName, name)
	if err != nil {
		return Subscription{}, err
	}
	return t.subscription(name), nil
}

// Subscriptions lists those of some topics and namespaces, or of public/default.
func (c *Cluster) Subscriptions(ctx context.Context, scopes []string) (Subscriptions, error) {
	if len(scopes) == 0 {
		scopes = []string{defaultNamespace}
	}
	topics, err := c.topicsIn(ctx, scopes)
	list := Subscriptions{}
	for _, t := range topics {
		for _, name := range t.durableNames() {
			list = append(list, t.subscription(name))
		}
	}
	return list, err
}
