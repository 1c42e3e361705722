package operator

import (
	"context"
	"fmt"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
)

// Why explains a stored message, or each message of a batch if the id has no index. It acknowledges nothing,
// and judges as if the subscription had had the change.
func (c *Cluster) Why(ctx context.Context, topicName, name, idText string, numbering Numbering, change Change) (*Inquiry, error) {
	id, err := stored.ParseID(idText)
	if err != nil {
		return nil, BadInput(err)
	}
	if numbering == "" && stored.IsAdminsID(idText) {
		numbering = Stored
	}
	t, err := c.topicWith(ctx, topicName, name)
	if err != nil {
		return nil, err
	}
	p, log, err := c.locate(ctx, t, id.Position)
	if err != nil {
		return nil, err
	}
	backlog, err := log.Backlog(name)
	if err != nil {
		return nil, err
	}
	reader, err := c.newReader()
	if err != nil {
		return nil, err
	}
	defer reader.Client.Close()
	place, _ := log.Place(id.Position)
	messages, err := reader.Entry(ctx, log, place)
	if err != nil {
		return nil, err
	}
	if len(messages) == 0 {
		return nil, badInput("%v holds no message for a consumer: it is a marker, an aborted, corrupt or unfinished message, or a chunk that is neither first nor last", id.Position)
	}
	rules := c.brokerRules(ctx, []partition{p}).told(change.Dialect)
	return question{p, name, id, numbering, change, !backlog.Has(place), t.hasStarlightConsumer()}.answer(ctx, rules, messages)
}

// question is what [Cluster.Why] is asked, and has found out.
type question struct {
	partition    partition
	name         string
	id           stored.ID
	numbering    Numbering
	change       Change
	acknowledged bool
	starlight    bool // its client is connected
}

// answer takes all the messages of the entry.
func (q question) answer(ctx context.Context, rules brokerRules, entry []stored.Message) (*Inquiry, error) {
	size, found := max(len(entry), entry[0].Sealed), q.partition.subscriptions[q.name]
	if q.id.Index >= size {
		return nil, badInput("%v holds %s, and so no index %d", q.id.Position, counted(size, "message", "messages"), q.id.Index)
	}
	// A consumer has counted by the rules that stand, whatever the change.
	standing := settingsOf(q.partition.name, rules.policies[0], found)
	settings := standing
	settings.Subscription = q.change.appliedTo(standing.Subscription)
	if err := rules.requireDialect(settings.Subscription); err != nil {
		return nil, err
	}
	var views []view
	isRepacked := len(entry) > 1 && rules.repacks(found.Properties)
	if isRepacked {
		views = viewsOf(ctx, entry, standing, q.name, found, q.numbering)
	}
	messages, err := q.named(entry, views)
	if err != nil {
		return nil, err
	}

	inquiry := &Inquiry{
		Topic: q.partition.name, Subscription: q.name, Dialect: dialectOf(settings.Policy, settings.Subscription),
		Acknowledged: q.acknowledged, BatchSize: size, Notes: []string{},
	}
	inquiry.hear(ctx, messages, settings, found.Consumers)
	if q.numbering == "" && q.id.Index >= 0 {
		inquiry.Readings = readingsOf(ctx, entry, q.id.Index, views, settings, found.Consumers)
	}
	candidate := Candidate{Scope: settings.Scope, Properties: settings.Subscription, Starlight: q.starlight, All: q.change.AllWarnings}
	if vetting, err := Vet(candidate, Evidence{Messages: messages}); err == nil { // else each message gives the fault
		inquiry.Warnings = vetting.Warnings
	}
	if inquiry.number(messages, views) || inquiry.Readings != nil || isRepacked && q.numbering == Seen {
		inquiry.Notes = append(inquiry.Notes, doubtsOf(views, found, q.numbering)...)
	}
	if size > 1 && !isRepacked {
		inquiry.Notes = append(inquiry.Notes, "A batch with any message to deliver is sent whole, with its stored ids. A consumer that does not check each message sees the others too.")
	}
	if inquiry.Acknowledged {
		inquiry.Notes = append(inquiry.Notes, "These are today's rules. The broker's log has each earlier selector, with its position.")
	}
	if rules.dryRun || setupOf(found.Properties).DryRun {
		inquiry.Notes = append(inquiry.Notes, "The subscription is in a dry run: until that ends, the broker delivers everything.")
	}
	inquiry.Notes = append(inquiry.Notes, rules.doubts()...)
	return inquiry, nil
}

// named picks the messages to explain.
func (q question) named(entry []stored.Message, views []view) ([]stored.Message, error) {
	switch {
	case q.id.Index < 0 || len(entry) == 1:
		return entry, nil
	case q.numbering != Seen || views == nil:
		return entry[q.id.Index:][:1], nil
	}
	members := membersAt(views, q.id.Index)
	if members == nil {
		most := slices.MaxFunc(views, func(a, b view) int { return len(a.members) - len(b.members) })
		return nil, badInput("by today's rules a plain consumer is sent at most %d of the %d messages of %v, and so no index %d\nhint: without the index, each is listed",
			len(most.members), len(entry), q.id.Position, q.id.Index)
	}
	return pick(entry, members), nil
}

// locate goes by the ledger, which belongs to one partition. An id's own number cannot be trusted:
// the Go client gives 0 for a topic that has no partitions, and pulsar-admin puts a batch index there.
func (c *Cluster) locate(ctx context.Context, t topic, position stored.Position) (partition, *stored.Log, error) {
	partitions := slices.DeleteFunc(t.partitions, func(p partition) bool { return !p.exists })
	logs, err := each(ctx, partitions, func(ctx context.Context, p partition) (*stored.Log, error) {
		return stored.Describe(ctx, c.admin, p.name)
	})
	if err != nil {
		return partition{}, nil, err
	}
	for i, log := range logs {
		if _, isStored := log.Place(position); isStored {
			return partitions[i], log, nil
		}
	}
	holds := ""
	if log := logs[0]; len(logs) == 1 && log.Len() > 0 {
		holds = fmt.Sprintf(", which holds %v to %v", log.At(0), log.At(log.Len()-1))
	}
	return partition{}, nil, badInput("%v is not stored on %s%s. Without retention, Pulsar deletes what every subscription has acknowledged", position, t.name, holds)
}
