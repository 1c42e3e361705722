package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// maxTopicsUnasked bounds a walk that nobody asked for, since looking at a topic loads it.
const maxTopicsUnasked = 1000

func (c *Cluster) topicsToExamine(ctx context.Context, scopes []string) ([]topic, error) {
	names, err := c.listTopics(ctx, scopes)
	if err != nil {
		return nil, err
	}
	if len(scopes) == 0 && len(names) > maxTopicsUnasked {
		return nil, fmt.Errorf("there are %d topics; name the topics or namespaces to check", len(names))
	}
	return c.topics(ctx, names)
}

func (c *Cluster) rulesAmong(brokers []broker) brokerRules {
	if i := slices.IndexFunc(brokers, func(b broker) bool { return b.plugin.settings != nil }); i >= 0 {
		return c.rulesOf(brokers[i].plugin, nil)
	}
	return c.rulesOf(plugin{}, errors.New("no broker has shown its settings"))
}

// examineState adds what filterd status would flag.
func examineState(h Health, earlier []Check, f findings) {
	status := Warning
	switch {
	case h.State == stateOK || h.State == stateDryRun && slices.ContainsFunc(earlier, func(check Check) bool { return check.Name == stateDryRun }):
		return
	case h.reason == byPolicy: // the topic has a check of its own for that
		return
	case h.State == stateUnknown:
		status = Unknown
	case h.Trouble:
		status = Failed
	}
	f.add("state", status, "%s", strings.TrimSuffix(h.State+": "+h.Cause+"; "+h.Remedy, "; "))
}

func (c *Cluster) examineSubscriptions(ctx context.Context, o DoctorOptions, topics []topic, brokers []broker, d *Diagnosis) error {
	healths, err := c.healthOf(ctx, o.Scopes, topics, brokers)
	if err != nil {
		return err
	}
	rules, unexamined := c.rulesAmong(brokers), map[[2]string]Health{}
	for _, h := range healths {
		unexamined[[2]string{h.Topic, h.Subscription}] = h
	}
	filtered, faulty := 0, 0
	for _, t := range topics {
		filteredBefore := filtered
		for _, name := range t.subscriptionNames() {
			f, before := d.on(fmt.Sprintf("subscription %s of %s", name, shortName(t.name))), len(d.Checks)
			if t.examine(name, rules, brokers, f) {
				filtered++
			}
			if h, has := unexamined[[2]string{t.name, name}]; has {
				examineState(h, d.Checks[before:], f)
				delete(unexamined, [2]string{t.name, name})
			}
			if o.All {
				examineForStarlight(t.subscription(name).activeSelector(), f)
			}
			faulty += min(1, len(d.Checks)-before)
		}
		if filtered > filteredBefore {
			c.examinePolicy(ctx, t.name, brokers, d.on("topic "+shortName(t.name)))
		}
	}
	for _, h := range healths {
		if _, isLeft := unexamined[[2]string{h.Topic, h.Subscription}]; isLeft { // of a scalable topic
			before := len(d.Checks)
			examineState(h, nil, d.on(fmt.Sprintf("subscription %s of %s", h.Subscription, h.Topic)))
			filtered, faulty = filtered+1, faulty+len(d.Checks)-before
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
func (c *Cluster) examinePolicy(ctx context.Context, topic string, all []broker, f findings) {
	i := slices.IndexFunc(all, func(b broker) bool { return b.settings["allowOverrideEntryFilters"] == "true" })
	if i < 0 {
		return
	}
	list, err := c.admin.EntryFilters(ctx, topic)
	names, brokers := members(list), members(all[i].settings["entryFilterNames"])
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
func (t topic) examine(name string, rules brokerRules, brokers []broker, f findings) (isFiltered bool) {
	s := t.subscription(name)
	isFiltered = s.Active || slices.ContainsFunc(s.Differing, func(d Difference) bool { return d.Active })
	if i := slices.IndexFunc(s.Differing, func(d Difference) bool { return !d.Missing }); i >= 0 {
		f.add("partitions", Failed, "partition %d has %s, and most have %s: give filterd sub set the selector, and each option in which they differ",
			s.Differing[i].Partition, shortened(s.Differing[i].describe(), 80), shortened(s.describe(), 80))
	}
	if !s.Active && strings.TrimSpace(s.Selector) != "" {
		f.add("selector", Warning, "it does nothing, since jms.filtering is %.20q and not true", s.Properties[jms.KeyFiltering])
	}
	if s.DryRun {
		f.add("dry run", Warning, "verdicts are counted, and nothing is held back")
	}
	if lacking := t.lackingExactBatches(name, brokers); s.Exact && len(lacking) > 0 {
		f.add("exact batches", Failed, "it asks for them, but they are off on %s", strings.Join(lacking, ", "))
	}

	reported := map[string]bool{} // partitions mostly repeat each other
	for _, p := range t.partitions {
		found := p.subscriptions[name]
		isFiltered = isFiltered || slices.ContainsFunc(found.Consumers, asksForFiltering)
		var checks []Check
		examineRules(settingsOf(p.name, rules.policies[0], found), rules, found.Consumers, brokers, findings{f.subject, &checks})
		for _, check := range checks {
			if !reported[check.Detail] {
				reported[check.Detail], *f.checks = true, append(*f.checks, check)
			}
		}
	}
	return isFiltered
}

// lackingExactBatches names the brokers that would send a subscription's consumers whole batches.
func (t topic) lackingExactBatches(name string, brokers []broker) []string {
	var hasPlain, hasDeclared bool
	for _, p := range t.partitions {
		for _, consumer := range p.subscriptions[name].Consumers {
			hasPlain = hasPlain || isPlain(consumer, p.name, name, p.subscriptions[name])
			hasDeclared = hasDeclared || acksByIndex(consumer)
		}
	}
	return namesOf(brokers, func(b broker) bool { return b.lacksExactBatches(hasPlain, hasDeclared) })
}

func examineForStarlight(source string, f findings) {
	if compiled, err := selector.Compile(source); err == nil {
		for _, w := range subscription.Warnings(compiled) {
			if selector.Slip < w.Kind && w.Kind <= selector.Differs {
				f.add("starlight", Warning, "%s", w.Message)
			}
		}
	}
}

func asksForFiltering(consumer admin.Consumer) bool {
	return consumer.Metadata[jms.KeyFiltering] == "true"
}

// compile fails only what compiles under no policy that the broker may have.
func (r brokerRules) compile(settings subscription.Settings) (Status, error) {
	var faults []error
	var refusing selector.Dialect
	for _, settings.Policy = range r.policies {
		if _, err := subscription.NewFilter(settings); err != nil {
			faults, refusing = append(faults, err), settings.Policy.Dialect
		}
	}
	switch len(faults) {
	case 0:
		return OK, nil
	case len(r.policies):
		return Failed, faults[0]
	}
	return Unknown, fmt.Errorf("if the broker's dialect is %v, which is not known: %w", refusing, faults[0])
}

func examineRules(settings subscription.Settings, rules brokerRules, consumers []admin.Consumer, brokers []broker, f findings) {
	if status, err := rules.compile(settings); err != nil {
		f.add("selector", status, "delivery waits or goes unfiltered: %v", err)
		return
	}
	selectors, drops := map[string]bool{}, false
	for _, consumer := range consumers {
		settings.Consumer = consumer.Metadata
		if status, err := rules.compile(settings); err != nil {
			f.add("consumer", status, "%s: %v", consumerName(consumer), err)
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
	} else if lacking := namesOf(brokers, broker.lacksAckSets); len(lacking) > 0 {
		f.add("consumers", Failed, "their selectors differ, so they can share a batch only with %s=true, which is off on %s", batchIndexAck, strings.Join(lacking, ", "))
	}
}
