package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// TryOptions says what to try, and on which messages.
type TryOptions struct {
	Topic        string
	Subscription string  // if set, the messages are its backlog
	Selector     *string // nil for the subscription's own
	Dialect      *string // nil for the subscription's or the broker's
	PlainNames   *string // nil for the subscription's
	AllWarnings  bool
	Entries      int64 // only so many of the newest; 0 for all
	Samples      int
	Progress     func(done, total int64) // in entries
}

func (o TryOptions) change() Change {
	return Change{Selector: o.Selector, Dialect: o.Dialect, PlainNames: o.PlainNames}
}

// trialPart is one partition's share of a trial.
type trialPart struct {
	log            *stored.Log
	entries        stored.Backlog
	isUsual        bool                 // it is judged by the trial's selector and dialect, unlike a partition that differs
	tried, present *subscription.Filter // present is nil without a subscription, or if its selector does not compile
}

// Try judges stored messages, and acknowledges none. If ctx ends or the broker stalls, it reports on those read so far.
// It leaves consumers' own selectors out, and counts a batch whole until all of it is acknowledged.
func (c *Cluster) Try(ctx context.Context, o TryOptions) (*Trial, error) {
	t, err := c.topic(ctx, o.Topic)
	if err == nil && o.Subscription != "" {
		err = t.require(o.Subscription)
	}
	if err != nil {
		return nil, err
	}
	reader, err := c.newReader()
	if err != nil {
		return nil, err
	}
	defer reader.Client.Close()
	rules := c.brokerRules(ctx, t.partitions).told(o.Dialect)
	trial, properties := newTrial(t, o, rules)
	candidate := Candidate{Scope: subscription.Scope{Topic: t.name, Policy: rules.policiesFor(properties)[0]}, Properties: properties, Starlight: t.hasStarlightConsumer(), All: o.AllWarnings}
	trial.Tally, _ = newTally(candidate.Scope.Policy, properties) // each partition reports a fault for itself
	t.partitions = slices.DeleteFunc(t.partitions, func(p partition) bool {
		_, subscribed := p.subscriptions[o.Subscription]
		return !p.exists || o.Subscription != "" && !subscribed
	})
	parts, err := each(ctx, t.partitions, func(ctx context.Context, p partition) (trialPart, error) { return c.planPart(ctx, p, o, rules, trial) })
	if err != nil {
		return nil, err
	}
	var total int64
	for _, part := range parts {
		trial.Entries += part.entries.Len()
	}
	for i := range parts {
		part := &parts[i]
		if share := shareOf(o.Entries, part.entries.Len(), trial.Entries); share < part.entries.Len() {
			part.entries = part.entries.Newest(share)
		}
		total += part.entries.Len()
	}

	schema, _ := schemasOf(ctx, t.name, reader).newest() // a message that needs it says why it is not to be had
	defer trial.conclude(candidate, schema)
	o.Progress(0, total)
	for _, part := range parts {
		switch err := trial.read(ctx, reader, part, func() { o.Progress(trial.EntriesRead, total) }); {
		case ctx.Err() != nil:
			trial.cutShort("It was interrupted.")
			return trial, nil
		case errors.Is(err, stored.ErrStalled):
			trial.cutShort(fmt.Sprintf("Not everything was read: %v.", err))
		case err != nil:
			return nil, err
		}
	}
	return trial, nil
}

func (c *Cluster) planPart(ctx context.Context, p partition, o TryOptions, rules brokerRules, trial *Trial) (part trialPart, err error) {
	if part.log, err = stored.Describe(ctx, c.admin, p.name); err != nil {
		return part, err
	}
	found := p.subscriptions[o.Subscription]
	if part.log.Len() > 0 {
		if err := rules.requireDialect(Change{Dialect: o.Dialect}.appliedTo(found.Properties)); err != nil {
			return part, err
		}
	}
	settings := settingsOf(p.name, rules.policies[0], found)
	if o.Subscription != "" {
		part.present, _ = subscription.NewFilter(settings)
	}
	o.change().apply(settings.Subscription)
	part.isUsual = setupOf(settings.Subscription).activeSelector() == trial.Selector && rules.dialectName(settings.Subscription) == trial.Dialect
	if part.tried, err = subscription.NewFilter(settings); err != nil && o.Selector == nil {
		return part, badInput("%v", err) // the fault is not in an argument, so it gets no caret
	} else if err != nil {
		return part, BadInput(err)
	}
	for _, filter := range []*subscription.Filter{part.tried, part.present} {
		if filter == nil {
			continue
		}
		if err := filter.AwaitModels(ctx); isModelFault(err, c.Models) {
			return part, badInput("%w\nhint: --models names a directory with the broker's models", err)
		}
	}
	if part.entries = (stored.Backlog{{End: part.log.Len()}}); o.Subscription != "" {
		part.entries, err = part.log.Backlog(o.Subscription)
	}
	return part, err
}

func (t *Trial) conclude(c Candidate, schema *subscription.Schema) {
	if filter, err := subscription.NewFilter(subscription.Settings{Scope: c.Scope, Subscription: c.Properties}); err == nil {
		t.Mistakes, t.Warnings = c.findings(&t.Tally, filter, schema)
	}
}

func (t *Trial) read(ctx context.Context, reader stored.Reader, part trialPart, progressed func()) error {
	before, now, last := t.EntriesRead, time.Now(), int64(-1)
	for _, stretch := range part.entries.Stretches() {
		err := reader.Read(ctx, part.log, stretch, func(m stored.Message) bool {
			place, _ := part.log.Place(m.ID.Position)
			if !part.entries.Has(place) {
				return true
			}
			t.count(part, m, now)
			if place != last {
				last = place
				t.EntriesRead++
				progressed()
			}
			return true
		})
		if err != nil {
			return err
		}
	}
	empty := before + part.entries.Len() - t.EntriesRead
	t.EmptyEntries, t.EntriesRead = t.EmptyEntries+empty, t.EntriesRead+empty
	progressed()
	return nil
}

// newTrial also gives the properties that are tried.
func newTrial(t topic, o TryOptions, rules brokerRules) (*Trial, map[string]string) {
	trial := &Trial{Topic: t.name, Selected: newGroup(), Undecided: newGroup(), Missed: newGroup(), Expired: newGroup(), samples: o.Samples, Notes: []string{}}
	properties := map[string]string{}
	if o.Subscription != "" {
		s := t.subscription(o.Subscription)
		properties = s.Properties
		trial.Backlog = &Backlog{Subscription: s.Name, Selector: s.activeSelector(), isChange: o.change() != Change{}, NewlyDropped: newGroup(), NewlyKept: newGroup()}
		if !s.IsAlike() {
			trial.Notes = append(trial.Notes, "The subscription's partitions differ, and each is judged by its own selector. See filterd sub get.")
		}
		if s.DryRun || rules.dryRun {
			trial.Notes = append(trial.Notes, "The subscription is in a dry run: until that ends, the broker drops none of these.")
		}
		if _, err := subscription.NewSubscriptionRule(subscription.Scope{Topic: t.name, Policy: rules.policies[0]}, properties); err != nil && rules.requireDialect(properties) == nil {
			trial.Notes = append(trial.Notes, fmt.Sprintf("The present selector drops nothing, since it does not compile: %v.", err))
		}
	}
	trial.Notes = append(trial.Notes, rules.doubts()...)
	o.change().apply(properties)
	trial.Selector, trial.Dialect = setupOf(properties).activeSelector(), rules.dialectName(properties)
	return trial, properties
}
