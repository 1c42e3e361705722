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
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/internal/wait"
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

// dispatcher turns a route's messages into work for its sinks, one after another.
type dispatcher struct {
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
func (dp *dispatcher) run() error {
	group := make([]delivery, 0, maxGroup)
	for ctx, draining := dp.taking, false; ; {
		group, err := dp.source.Next(ctx, group)
		for arrived, i := time.Now(), 0; i < len(group) && err == nil; i++ {
			// A batch is acknowledged whole, so one that was left half done would be repeated.
			if p := dp.partitions[group[i].Message().Topic()]; dp.taking.Err() == nil || p != nil && p.inEntry {
				err = dp.take(group[i], arrived)
			}
		}
		clear(group)
		switch {
		case err != nil && (draining || !errors.Is(err, context.Canceled)), dp.working.Err() != nil:
			return err
		case dp.taking.Err() == nil:
		case !slices.ContainsFunc(slices.Collect(maps.Values(dp.partitions)), func(p *partition) bool { return p.inEntry }):
			return nil
		case !draining:
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(dp.working, entryPatience)
			defer cancel()
			draining = true
		}
	}
}

// errLeft ends the dispatcher, since no later message may pass the one that is left.
var errLeft = errors.New("a message was left for the next start")

func (dp *dispatcher) take(d delivery, arrived time.Time) (err error) {
	m := d.Message()
	if m.GetEncryptionContext() != nil { // a copy would lack its keys, so it can be no dead letter either
		dp.counters.outcomes[undecided].Inc()
		dp.sinks.complain("an encrypted message cannot be read, and stays unacknowledged", "id", target.ID(m))
		return nil
	}
	p := dp.partitions[m.Topic()]
	if p == nil {
		p = new(partition)
		if p.planner, err = newPlanner(dp.route, m.Topic(), dp.Models); err != nil {
			return err
		}
		dp.partitions[m.Topic()] = p
	}
	dp.follow(p, d)
	id := m.ID()
	dp.position = subscription.Position{Ledger: id.LedgerID(), Entry: id.EntryID()}
	view := stored.View(m, &dp.position)
	view.Index, view.BatchSize = int(id.BatchIdx()), int(id.BatchSize())

	t := &ticket{delivery: d}
	made, err := dp.prepare(p.planner, t, view, arrived)
	for failures := 1; err != nil; failures++ {
		if failures == 2 { // the first is how a schema is asked for
			dp.log.Warn("the route waits", "id", target.ID(m), "reason", err)
		}
		if failures > 1 && wait.For(dp.taking, pendingRetry.After(failures-1)) != nil {
			return errLeft
		}
		_, _ = dp.schemas.For(dp.working, &view, arrived) // the next try meets any fault again
		made, err = dp.prepare(p.planner, t, view, arrived)
	}
	return dp.dispatch(p, t, made)
}

// follow notes where in its batch a message is.
func (dp *dispatcher) follow(p *partition, d delivery) {
	if key := orderKey(d.Message()); dp.route.ByKey && !dp.warned {
		if dp.warned = p.inEntry && key != p.key; dp.warned {
			dp.log.Warn("a batch holds several keys, and Pulsar shares it out by the first. With more than one instance that breaks "+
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
func (dp *dispatcher) prepare(p *planner, t *ticket, view subscription.Message, arrived time.Time) (made *plan, err error) {
	view.Schemas = dp.schemas.Cache.For(view.ProducerName, view.Properties, arrived)
	if target.HasReturned(t.delivery.Message()) {
		made = &returnedPlan
	} else if made, err = p.apply(view, time.Now()); err != nil {
		return nil, err
	}
	// Nothing is dropped on a copy older than the message, nor passed over by a rule where it is cheap to ask again.
	if version, isCheap := registry.Presumed(view.Schemas), dp.schemas.Source.LacksOne(); version != "" && (isCheap || len(made.steps) == 0) {
		if !isCheap {
			_ = wait.For(dp.working, refreshSpacing-time.Since(dp.refreshed)) // the fetch fails too
		}
		if dp.refreshed, err = time.Now(), dp.schemas.refresh(dp.working, version); err != nil {
			return nil, err
		}
		return dp.prepare(p, t, view, arrived)
	}
	if letter, isRedriven := t.delivery.Message().(*original); isRedriven {
		made.steps = letter.narrow(made.steps)
	}
	if len(made.steps) > 0 { // any step can end in a dead letter
		if t.schema, t.schemaFault = dp.schemas.definitionOf(dp.working, &view, arrived); isPending(t.schemaFault) {
			return nil, t.schemaFault
		}
	}
	return made, nil
}

func (dp *dispatcher) dispatch(p *partition, t *ticket, made *plan) error {
	m, jobs := t.delivery.Message(), dp.jobs[:0]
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
	if len(jobs) > 0 && !dp.sinks.admit(t, len(jobs)) {
		return errLeft
	}
	dp.counters.outcomes[made.outcome].Inc()
	for i := range made.steps {
		if n := made.steps[i].notice; n != nil {
			dp.report(n, m)
		}
	}
	if len(jobs) == 0 {
		t.delivery.Drop()
	}
	for _, j := range jobs {
		dp.sinks.enqueue(j)
	}
	clear(jobs)
	dp.jobs = jobs
	return nil
}

func (dp *dispatcher) report(n *target.Notice, m pulsar.Message) {
	dp.counters.alerts.WithLabelValues(n.Alert.Name).Inc()
	var labels []any
	for _, label := range n.Alert.Labels {
		labels = append(labels, label.Name, n.Labels[label.Name])
	}
	dp.log.Warn("alert", "alert", n.Alert.Name, slog.Group("labels", labels...), "summary", n.Summary, "topic", m.Topic(), "id", target.ID(m))
}
