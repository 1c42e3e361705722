package route

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
	"github.com/pulsar-filter/pulsar-filter/internal/app/route/target"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/registry"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/wait"
	"github.com/pulsar-filter/pulsar-filter/subscription"
)

const (
	maxGroup = 512 // messages taken at once
	// entryPatience is how long a route that stops waits for the rest of a batch that it has begun.
	entryPatience = time.Second
	// refreshSpacing keeps a stream of dropped messages from flooding the broker.
	refreshSpacing = 20 * time.Millisecond
)

// pendingRetry paces the wait for a schema or a model.
var pendingRetry = spec.Retry{First: 20 * time.Millisecond, Longest: time.Second}

// intake turns a route's messages into work for its sinks, one after another.
type intake struct {
	*runner
	source     source
	schemas    schemas
	partitions map[string]*partition
	position   subscription.Position
	refreshed  time.Time
	jobs       []*job
	warned     bool // of a batch with several keys
}

type partition struct {
	planner *planner
	inEntry bool             // the last message was not the last of its batch
	key     string           // of that message
	id      pulsar.MessageID // of that message
	entry   *entry           // of its batch, once a member has had jobs
}

// run returns when the source fails or the route is to stop.
func (in *intake) run() error {
	group := make([]delivery, 0, maxGroup)
	for ctx, draining := in.taking, false; ; {
		group, err := in.source.Next(ctx, group)
		for arrived, i := time.Now(), 0; i < len(group) && err == nil; i++ {
			// A batch is acknowledged whole, so one that was left half done would be repeated.
			if p := in.partitions[group[i].Message().Topic()]; in.taking.Err() == nil || p != nil && p.inEntry {
				err = in.take(group[i], arrived)
			}
		}
		clear(group)
		switch {
		case err != nil && (draining || !errors.Is(err, context.Canceled)), in.working.Err() != nil:
			return err
		case in.taking.Err() == nil:
		case !slices.ContainsFunc(slices.Collect(maps.Values(in.partitions)), func(p *partition) bool { return p.inEntry }):
			return nil
		case !draining:
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(in.working, entryPatience)
			defer cancel()
			draining = true
		}
	}
}

// errLeft ends the intake, since no later message may pass the one that is left.
var errLeft = errors.New("a message was left for the next start")

func (in *intake) take(d delivery, arrived time.Time) (err error) {
	m := d.Message()
	if m.GetEncryptionContext() != nil { // a copy would lack its keys, so it can be no dead letter either
		in.counters.outcomes[undecided].Inc()
		in.sinks.complain("an encrypted message cannot be read, and stays unacknowledged", "id", target.ID(m))
		return nil
	}
	p := in.partitions[m.Topic()]
	if p == nil {
		p = new(partition)
		if p.planner, err = newPlanner(in.route, m.Topic(), in.Models); err != nil {
			return err
		}
		in.partitions[m.Topic()] = p
	}
	in.follow(p, d)
	id := m.ID()
	in.position = subscription.Position{Ledger: id.LedgerID(), Entry: id.EntryID()}
	view := stored.View(m, &in.position)
	view.Index, view.BatchSize = int(id.BatchIdx()), int(id.BatchSize())

	t := &ticket{delivery: d}
	made, err := in.prepare(p.planner, t, view, arrived)
	for failures := 1; err != nil; failures++ {
		if failures == 2 { // the first is how a schema is asked for
			in.log.Warn("the route waits", "id", target.ID(m), "reason", err)
		}
		if failures > 1 && wait.For(in.taking, pendingRetry.After(failures-1)) != nil {
			return errLeft
		}
		_, _ = in.schemas.For(in.working, &view, arrived) // the next try meets any fault again
		made, err = in.prepare(p.planner, t, view, arrived)
	}
	return in.dispatch(p, t, made)
}

// follow notes where in its batch a message is.
func (in *intake) follow(p *partition, d delivery) {
	if key := orderKey(d.Message()); in.route.ByKey && !in.warned {
		if in.warned = p.inEntry && key != p.key; in.warned {
			in.log.Warn("a batch holds several keys, and Pulsar shares it out by the first. With more than one instance that breaks "+
				"their order: have the producer batch by key (for a route, batchBy: keys), or use share: partitions", "producer", d.Message().ProducerName())
		}
		p.key = key
	}
	id := d.Message().ID()
	// inEntry cannot tell, since the last member of a batch may have expired.
	if p.id == nil || id.EntryID() != p.id.EntryID() || id.LedgerID() != p.id.LedgerID() || id.BatchIdx() <= p.id.BatchIdx() {
		p.entry = nil
	}
	p.id, p.inEntry = id, !d.EndsEntry()
}

func orderKey(m target.Message) string {
	if key := m.OrderingKey(); key != "" {
		return key
	}
	return m.Key()
}

var returnedPlan = plan{outcome: undecided, steps: []step{{
	rule: &spec.Rule{}, fault: errors.New("the route would feed itself: this was forwarded to another cluster, and has come back"),
}}}

// prepare makes the plan, and finds the schema if that needs it. An error is a [pendingError].
func (in *intake) prepare(p *planner, t *ticket, view subscription.Message, arrived time.Time) (made *plan, err error) {
	view.Schemas = in.schemas.Cache.For(view.ProducerName, view.Properties, arrived)
	if target.HasReturned(t.delivery.Message()) {
		made = &returnedPlan
	} else if made, err = p.apply(view, time.Now()); err != nil {
		return nil, err
	}
	// Nothing is dropped on a copy older than the message, nor passed over by a rule where it is cheap to ask again.
	if version, isCheap := registry.Presumed(view.Schemas), in.schemas.Source.LacksOne(); version != "" && (isCheap || len(made.steps) == 0) {
		if !isCheap {
			_ = wait.For(in.working, refreshSpacing-time.Since(in.refreshed)) // the fetch fails too
		}
		if in.refreshed, err = time.Now(), in.schemas.refresh(in.working, version); err != nil {
			return nil, err
		}
		return in.prepare(p, t, view, arrived)
	}
	if letter, isRedriven := t.delivery.Message().(*original); isRedriven {
		made.steps = letter.narrow(made.steps)
	}
	if len(made.steps) > 0 { // any step can end in a dead letter
		if t.schema, t.schemaFault = in.schemas.definitionOf(in.working, &view, arrived); isPending(t.schemaFault) {
			return nil, t.schemaFault
		}
	}
	return made, nil
}

func (in *intake) dispatch(p *partition, t *ticket, made *plan) error {
	m, jobs := t.delivery.Message(), in.jobs[:0]
	if len(made.steps) > 0 {
		t.keep(p)
	}
	for i := range made.steps {
		s := &made.steps[i]
		j := &job{ticket: t, rule: s.rule, to: s.target(), topic: s.topic(), fault: s.fault, Parcel: target.Parcel{
			Message: &t.message, Payload: t.payload, Properties: s.properties, Address: s.address, Headers: s.headers, Notice: s.notice,
		}}
		isPulsar := s.forward != nil && j.to.Kind == spec.Pulsar && j.fault == nil
		if s.json != nil {
			j.Payload, j.IsJSON, t.bytes = s.json, true, t.bytes+len(s.json)
		} else if isPulsar {
			j.Schema, j.fault = t.schema, t.schemaFault
		}
		j.Returns = isPulsar && slices.ContainsFunc(s.forward.Returns, func(topic string) bool { return jms.WithoutPartition(topic) == jms.WithoutPartition(s.address) })
		if j.to != nil || j.fault != nil {
			jobs = append(jobs, j)
		}
	}
	if len(jobs) > 0 && !in.sinks.admit(t, len(jobs)) {
		return errLeft
	}
	in.counters.outcomes[made.outcome].Inc()
	for i := range made.steps {
		if n := made.steps[i].notice; n != nil {
			in.report(n, m)
		}
	}
	if len(jobs) == 0 {
		t.delivery.Drop()
	}
	for _, j := range jobs {
		in.sinks.enqueue(j)
	}
	clear(jobs)
	in.jobs = jobs
	return nil
}

func (in *intake) report(n *target.Notice, m pulsar.Message) {
	in.counters.alerts.WithLabelValues(n.Alert.Name).Inc()
	var labels []any
	for _, label := range n.Alert.Labels {
		labels = append(labels, label.Name, n.Labels[label.Name])
	}
	in.log.Warn("alert", "alert", n.Alert.Name, slog.Group("labels", labels...), "summary", n.Summary, "topic", m.Topic(), "id", target.ID(m))
}
