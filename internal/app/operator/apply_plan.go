package operator

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/app/declare"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// takeUpPatience is how long the brokers may go without giving another subscription its declared selector.
const takeUpPatience = 10 * time.Second

// plan is what to do to one namespace of one cluster.
type plan struct {
	*Cluster
	cluster   string // empty for the one that was addressed
	namespace string
	text      string // as it is stored
	before    []declare.Declaration
	entries   []declare.Entry
	after     []declare.Declaration
	listed    []listedTopic
	topics    []topic // that either matches
}

func (p *plan) name() string {
	if p.cluster == "" {
		return p.namespace
	}
	return p.namespace + " in " + p.cluster
}

func (p *plan) isEmpty() bool { return p.text == "" && len(p.entries) == 0 }

func (c *Cluster) storedDeclarations(ctx context.Context, namespace string) (string, error) {
	text, err := c.admin.NamespaceProperty(ctx, namespace, declare.Key)
	if admin.HasStatus(err, http.StatusNotFound) {
		err = badInput("there is no namespace %s", namespace)
	}
	return text, err
}

func (c *Cluster) plan(ctx context.Context, cluster, namespace string, o ApplyOptions) (p *plan, err error) {
	p = &plan{Cluster: c, cluster: cluster, namespace: namespace}
	for _, e := range o.Entries {
		if e.Namespace == namespace && !declares(p.after, e.Declaration) {
			p.entries, p.after = append(p.entries, e), append(p.after, e.Declaration)
		}
	}
	if p.text, err = c.storedDeclarations(ctx, namespace); IsBadInput(err) && len(p.entries) > 0 {
		return nil, badInput("%s: %w", p.entries[0].Place, err)
	} else if err != nil || p.isEmpty() {
		return p, err
	}
	if p.before, err = declare.Decode(namespace, p.text); err != nil && !o.Prune {
		return nil, badInput("%w\nhint: --prune replaces it", err)
	}
	var faults []error
	for _, kept := range p.before {
		if o.Prune || declares(p.after[:len(p.entries)], kept) {
			continue
		}
		p.after = append(p.after, kept)
		if i := slices.IndexFunc(p.entries, func(e declare.Entry) bool { return e.ConflictsWith(kept) }); i >= 0 {
			faults = append(faults, fmt.Errorf("%s: %s conflicts with %s, which is declared already: a subscription can match both, and they differ\nhint: --prune removes that one",
				p.entries[i].Place, p.entries[i].Name(), kept.Name()))
		}
	}
	if size := len(declare.Encode(p.after)); size > declare.MaxBytes {
		faults = append(faults, fmt.Errorf("the filters of %s would take %d KiB, and a namespace holds %d", namespace, size>>10, declare.MaxBytes>>10))
	}
	if err := refusedIf(faults); err != nil {
		return nil, err
	}
	listed, err := c.listNamespace(ctx, namespace)
	if err != nil {
		return nil, err
	}
	p.listed = slices.Clone(listed)
	p.topics, err = c.topics(ctx, slices.DeleteFunc(listed, func(t listedTopic) bool {
		return !slices.ContainsFunc(p.concerned(), func(d declare.Declaration) bool { return d.MatchesTopic(t.name) })
	}))
	return p, err
}

// declares reports whether one of them is for the same subscriptions.
func declares(all []declare.Declaration, d declare.Declaration) bool { return formOf(all, d) != nil }

// formOf gives the properties of the one that is for the same subscriptions, or nil.
func formOf(all []declare.Declaration, d declare.Declaration) map[string]string {
	for _, other := range all {
		if declare.Compare(d, other) == 0 {
			return other.Properties
		}
	}
	return nil
}

// changed lists the entries that are new, or differ from what is stored.
func (p *plan) changed() []declare.Entry {
	return slices.DeleteFunc(slices.Clone(p.entries), func(e declare.Entry) bool { return maps.Equal(formOf(p.before, e.Declaration), e.Properties) })
}

func (p *plan) removed() []declare.Declaration {
	return slices.DeleteFunc(slices.Clone(p.before), func(d declare.Declaration) bool { return declares(p.after, d) })
}

// concerned lists the entries, and what is removed.
func (p *plan) concerned() []declare.Declaration {
	return slices.Concat(p.after[:len(p.entries)], p.removed())
}

// matching gives each partition's subscriptions that a declaration holds for, with their names.
func (t topic) matching(d declare.Declaration) iter.Seq2[string, admin.Subscription] {
	return func(yield func(string, admin.Subscription) bool) {
		if !d.MatchesTopic(t.name) {
			return
		}
		for _, p := range t.partitions {
			for name, found := range p.subscriptions {
				if !isInternal(name, found) && d.Subscription.Matches(name) && !yield(name, found) {
					return
				}
			}
		}
	}
}

// matchesTopic reports whether a declaration does now.
func (p *plan) matchesTopic(d declare.Declaration) bool {
	return slices.ContainsFunc(p.listed, func(t listedTopic) bool { return d.MatchesTopic(t.name) })
}

func (p *plan) matchesSubscription(d declare.Declaration) bool {
	return p.change(d, nil, nil).Subscriptions > 0
}

// meantAsExpression gives the pattern to write, if a declaration matches nothing now but would as a regular expression.
// A dot is common in names, so only the cluster shows what ".*" means.
func (p *plan) meantAsExpression(d declare.Declaration) declare.Pattern {
	byTopic, byName := d, d
	byTopic.Topic, byName.Subscription = d.Topic.AsExpression(), d.Subscription.AsExpression()
	switch {
	case byTopic.Topic != d.Topic && !p.matchesTopic(d) && p.matchesTopic(byTopic):
		return byTopic.Topic
	case byName.Subscription != d.Subscription && !p.matchesSubscription(d) && p.matchesSubscription(byName):
		return byName.Subscription
	}
	return ""
}

// missing lists the topics on which an entry's subscription is to be created.
func (p *plan) missing(e declare.Entry) (topics []string) {
	if e.Position == "" {
		return nil
	}
	exists := false
	for _, t := range p.topics {
		if e.MatchesTopic(t.name) {
			if exists = true; slices.ContainsFunc(t.subscription(string(e.Subscription)).Differing, func(d Difference) bool { return d.Missing }) {
				topics = append(topics, t.name)
			}
		}
	}
	if !exists && e.Topic.IsName() {
		return []string{persistent + e.Namespace + "/" + string(e.Topic)}
	}
	return topics
}

func (p *plan) store(ctx context.Context) error {
	if text := declare.Encode(p.after); text != p.text {
		if err := p.admin.SetNamespaceProperty(ctx, p.namespace, declare.Key, text); err != nil {
			return err
		}
	}
	for _, e := range p.entries {
		properties := maps.Clone(e.Properties)
		properties[jms.KeyDeclared] = "true"
		if _, err := each(ctx, p.missing(e), func(ctx context.Context, topic string) (_ struct{}, err error) {
			if err = p.admin.CreateSubscription(ctx, topic, string(e.Subscription), e.Position == "earliest", properties); admin.HasStatus(err, http.StatusConflict) {
				err = nil
			}
			return
		}); err != nil {
			return err
		}
	}
	return nil
}

// behind lists a topic's subscriptions that are not yet as they are declared.
func (p *plan) behind(t topic) (names []string) {
	for _, d := range p.concerned() {
		for name, found := range t.matching(d) {
			_, isDeclared := found.Properties[jms.KeyDeclared]
			wanted := declarationFor(p.after, t.name, name)
			if isDeclared != (wanted != nil) || isDeclared && !maps.Equal(declare.Declarable(found.Properties), wanted.Properties) {
				names = append(names, fmt.Sprintf("%s on %s", name, shortName(t.name)))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// declarationFor gives nil if there is none.
func declarationFor(all []declare.Declaration, topic, subscription string) *declare.Declaration {
	for i, d := range all {
		if d.MatchesTopic(jms.WithoutPartition(topic)) && d.Subscription.Matches(subscription) {
			return &all[i]
		}
	}
	return nil
}

// await gives the subscriptions that the brokers have not brought in line. Reading a topic has it loaded, as that takes.
func (p *plan) await(ctx context.Context) (behind []string, err error) {
	const pause = 200 * time.Millisecond
	for topics, movedAt := p.topics, time.Now(); err == nil; {
		var late []listedTopic
		before := len(behind)
		behind = nil
		for _, t := range topics {
			if names := p.behind(t); len(names) > 0 {
				behind, late = append(behind, names...), append(late, listedTopic{name: t.name, isPlain: t.partitions[0].name == t.name})
			}
		}
		if len(behind) != before {
			movedAt = time.Now()
		}
		if len(behind) == 0 || time.Since(movedAt) > takeUpPatience {
			break
		}
		if err = sleep(ctx, pause); err == nil {
			topics, err = p.Cluster.topics(ctx, late)
		}
	}
	return behind, err
}
