// Package declare holds filters that are declared for subscriptions by name or pattern: as users
// write them in a file, and as a namespace stores them for the plugin.
package declare

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

// Key is the namespace's property that holds its declarations.
const Key = "filterd.filters"

// MaxBytes bounds that property, since each broker keeps it with the namespace's policies.
const MaxBytes = 256 << 10

// Declaration gives properties to each subscription of a namespace that it matches.
type Declaration struct {
	Namespace           string
	Topic, Subscription Pattern
	Properties          map[string]string
}

// Name identifies a declaration.
func (d Declaration) Name() string {
	return fmt.Sprintf("%s on %s/%s", d.Subscription, d.Namespace, d.Topic)
}

// Compare orders declarations by what they match. It gives 0 for two forms of one.
func Compare(a, b Declaration) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Subscription, b.Subscription))
}

// MatchesTopic takes a full name without a partition. The broker's own topics match no pattern.
func (d Declaration) MatchesTopic(topic string) bool {
	name, isInside := strings.CutPrefix(topic, "persistent://"+d.Namespace+"/")
	return isInside && !isSystemTopic(name) && d.Topic.Matches(name)
}

func isSystemTopic(name string) bool {
	return name == "__change_events" || strings.HasPrefix(name, "__transaction_") || strings.HasSuffix(name, "__transaction_pending_ack")
}

// ConflictsWith reports whether some subscription, now or later, could get different properties from the two.
func (d Declaration) ConflictsWith(other Declaration) bool {
	return d.Namespace == other.Namespace && d.Topic.Overlaps(other.Topic) && d.Subscription.Overlaps(other.Subscription) &&
		!maps.Equal(d.Properties, other.Properties)
}

// Declarable gives those of a subscription's properties that a declaration sets or removes.
func Declarable(properties map[string]string) map[string]string {
	own := map[string]string{}
	for _, key := range []string{jms.KeyFiltering, jms.KeySelector, jms.KeyDialect, jms.KeyPlainNames} {
		if value := properties[key]; value != "" {
			own[key] = value
		}
	}
	if exact := strings.ToLower(properties[jms.KeyExact]); exact == "true" || exact == "false" {
		own[jms.KeyExact] = exact
	}
	if strings.EqualFold(properties[jms.KeyDropEarly], "true") {
		own[jms.KeyDropEarly] = "true"
	}
	if jms.IsDryRun(properties) {
		own[jms.KeyDryRun] = "true"
	}
	return own
}

// Encode gives the value of [Key]: a line for each, in the form of a URL's query, with topic, subscription and
// the properties to set. Clusters keep it across upgrades, so a release may only add keys.
func Encode(all []Declaration) string {
	var text strings.Builder
	for _, d := range slices.SortedFunc(slices.Values(all), Compare) {
		fields := url.Values{"topic": {string(d.Topic)}, "subscription": {string(d.Subscription)}}
		for key, value := range d.Properties {
			fields.Set(key, value)
		}
		fmt.Fprintln(&text, fields.Encode())
	}
	return text.String()
}

// Decode reads what [Encode] wrote.
func Decode(namespace, text string) (all []Declaration, err error) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		fields, err := url.ParseQuery(line)
		properties := map[string]string{}
		for key := range fields {
			properties[key] = fields.Get(key)
		}
		if err != nil || !fields.Has("topic") || !fields.Has("subscription") || jms.ActiveSelector(properties) == "" {
			return nil, fmt.Errorf("the property %s of %s has a line that is no declaration: %.80q", Key, namespace, line)
		}
		all = append(all, Declaration{namespace, Pattern(fields.Get("topic")), Pattern(fields.Get("subscription")), Declarable(properties)})
	}
	return all, nil
}
