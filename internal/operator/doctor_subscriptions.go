package operator

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/subscription"
)

// maxTopicsUnasked bounds a walk that nobody asked for, since looking at a topic loads it.
const maxTopicsUnasked = 1000

func (c *Cluster) examineSubscriptions(ctx context.Context, scopes []string, brokers []broker, d *Diagnosis) error {
	names, err := c.topicNames(ctx, scopes)
	if len(scopes) == 0 && len(names) > maxTopicsUnasked {
		err = fmt.Errorf("there are %d topics; name the topics or namespaces to check", len(names))
	}
	var topics []topic
	if err == nil {
		topics, err = c.topics(ctx, names, scopes)
	}
	if IsBadInput(err) {
		return err
	} else if err != nil {
		d.on("subscriptions").add("selectors", Unknown, "not checked: %v", err)
		return nil
	}

	policy, _ := subscription.ReadPolicy(brokers[0].plugin.settings)
	filtered, faulty := 0, 0
	for _, t := range topics {
		filteredBefore := filtered
		for _, name := range t.subscriptionNames() {
			f, before := d.on(fmt.Sprintf("subscription %s of %s", name, shortName(t.name))), len(d.Checks)
			if t.examine(name, policy, brokers, f) {
				filtered++
			}
			faulty += min(1, len(d.Checks)-before)
		}
		if filtered > filteredBefore {
			c.examinePolicy(ctx, t.name, brokers[0], d.on("topic "+shortName(t.name)))
		}
	}
	status := OK
	if faulty > 0 {
		status = Warning
	}
	d.on("subscriptions").add("selectors", status, "%d filtered on %s, and %d with a finding", filtered, counted(len(topics), "topic", "topics"), faulty)
	return nil
}

// examinePolicy looks for a namespace's or a topic's own list of filters, which replaces the broker's.
func (c *Cluster) examinePolicy(ctx context.Context, topic string, b broker, f findings) {
	if b.settings["allowOverrideEntryFilters"] != "true" {
		return
	}
	list, err := c.admin.EntryFilters(ctx, topic)
	names, brokers := members(list), members(b.settings["entryFilterNames"])
	switch {
	case err != nil:
		f.add("policy", Unknown, "the topic's filters cannot be read (%v)", err)
	case len(names)+len(brokers) == 0:
		f.add("policy", Failed, "no filter is in force on the topic, so its selectors do nothing")
	case len(names) > 0 && !slices.Contains(names, "jms") && !slices.Equal(names, brokers):
		f.add("policy", Warning, "a policy gives the topic the filters %s, and not jms", list)
	}
}

// examine reports what is wrong with a subscription, and says whether it is filtered.
func (t topic) examine(name string, policy subscription.Policy, brokers []broker, f findings) (isFiltered bool) {
	s := t.subscription(name)
	isFiltered = s.Active || slices.ContainsFunc(s.Differing, func(d Difference) bool { return d.Active })
	if i := slices.IndexFunc(s.Differing, func(d Difference) bool { return !d.Missing }); i >= 0 {
		f.add("partitions", Failed, "partition %d has %s, and most have %s: give filterd sub set the selector, and each option in which they differ",
			s.Differing[i].Partition, shortened(s.Differing[i].describe(), 80), shortened(Difference{Setup: s.Setup}.describe(), 80))
	}
	if !s.Active && strings.TrimSpace(s.Selector) != "" {
		f.add("selector", Warning, "it does nothing, since jms.filtering is %.20q and not true", s.Properties[jms.KeyFiltering])
	}
	if s.DryRun {
		f.add("dry run", Warning, "verdicts are counted, and nothing is held back")
	}
	if lacking := lackingExactBatches(brokers); s.Exact && len(lacking) > 0 {
		f.add("exact batches", Failed, "it asks for them, but they are off on %s", strings.Join(lacking, ", "))
	}

	reported := map[string]bool{} // partitions mostly repeat each other
	for _, p := range t.partitions {
		found := p.subscriptions[name]
		isFiltered = isFiltered || slices.ContainsFunc(found.Consumers, asksForFiltering)
		var checks []Check
		examineRules(settingsOf(p.name, policy, found), found.Consumers, brokers, findings{f.subject, &checks})
		for _, check := range checks {
			if !reported[check.Detail] {
				reported[check.Detail], *f.checks = true, append(*f.checks, check)
			}
		}
	}
	return isFiltered
}

func asksForFiltering(consumer admin.Consumer) bool {
	return consumer.Metadata[jms.KeyFiltering] == "true"
}

func examineRules(settings subscription.Settings, consumers []admin.Consumer, brokers []broker, f findings) {
	if _, err := subscription.NewFilter(settings); err != nil {
		f.add("selector", Failed, "delivery waits or goes unfiltered: %v", err)
		return
	}
	selectors, drops := map[string]bool{}, false
	for _, consumer := range consumers {
		settings.Consumer = consumer.Metadata
		if _, err := subscription.NewFilter(settings); err != nil {
			f.add("consumer", Failed, "%s: %v", consumerName(consumer), err)
		}
		if asksForFiltering(consumer) || setupOf(settings.Subscription).Active {
			selectors[consumer.Metadata[jms.KeySelector]] = true
			drops = drops || consumer.Metadata[jms.KeyRejectAction] == "drop" || consumer.Metadata[jms.KeyForceDrop] == "true"
		}
	}
	if len(selectors) < 2 {
		return
	}
	if drops {
		f.add("consumers", Warning, "their selectors differ and one uses drop, which deletes the messages of a consumer that is away: use reschedule")
	}
	if settings.Type != subscription.Shared {
		f.add("consumers", Warning, "their selectors differ, but only a Shared subscription can steer messages among them")
	} else if lacking := lackingBatchIndexAck(brokers); len(lacking) > 0 {
		f.add("consumers", Failed, "their selectors differ, so they can share a batch only with %s=true, which is off on %s", batchIndexAck, strings.Join(lacking, ", "))
	}
}
