package client

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/subscription"
)

const (
	firstRetry     = 50 * time.Millisecond
	lastRetry      = 2 * time.Second
	refreshTimeout = time.Second
	// downloadSpacing keeps a stream of mixed batches from flooding the admin API.
	downloadSpacing = 20 * time.Millisecond
)

type outcome uint8

const (
	deliver outcome = iota
	leave
	drop
)

// filters judges one consumer's messages. Each partition has its own copy of the
// subscription's properties, and so its own filter. One goroutine uses it.
type filters struct {
	connection *Connection
	plan       *plan
	partitions map[string]*partitionFilter
}

type partitionFilter struct {
	properties map[string]string
	filter     *subscription.Filter
	own        *subscription.Filter // the consumer's wishes alone
	askedAt    time.Time            // when the last good download began
	triedAt    time.Time            // when the last download ended
}

func newFilters(c *Connection, p *plan) *filters {
	return &filters{connection: c, plan: p, partitions: map[string]*partitionFilter{}}
}

// verify reports at once what would keep the consumer from judging, and a selector that was not stored.
func (f *filters) verify(ctx context.Context, wanted string) error {
	var p partitionFilter
	if err := f.download(ctx, f.plan.topic, &p); err != nil {
		return err
	}
	if wanted != "" && (p.properties[jms.KeyFiltering] != "true" || p.properties[jms.KeySelector] != wanted) {
		return fmt.Errorf("it exists with the selector %.80q, and only its creator can set one; "+
			"change it with pulsar-admin topics update-subscription-properties", p.properties[jms.KeySelector])
	}
	return nil
}

func (f *filters) download(ctx context.Context, partition string, p *partitionFilter) (err error) {
	began := time.Now()
	defer func() { p.triedAt = time.Now() }()
	properties := f.plan.properties
	if f.plan.downloads() {
		if properties, err = f.connection.admin.SubscriptionProperties(ctx, partition, f.plan.name); err != nil {
			return fmt.Errorf("read its selector: %w", err)
		}
	}
	if p.filter == nil || !maps.Equal(properties, p.properties) {
		settings := subscription.Settings{Scope: subscription.Scope{Topic: partition}, Subscription: properties, Consumer: f.plan.wishes}
		if f.plan.shared {
			// Only the broker knows the other consumers, so one of them may want any miss.
			settings.Type = subscription.Shared
			settings.Consumer = maps.Clone(f.plan.wishes)
			settings.Consumer[jms.KeyRejectAction] = "reschedule"
		}
		// An old filter must not stand in for a selector that does not compile.
		if p.filter, err = subscription.NewFilter(settings); err != nil {
			return err
		}
		settings.Subscription = nil
		if p.own, err = subscription.NewFilter(settings); err != nil {
			return err
		}
	}
	p.properties, p.askedAt = properties, began
	return nil
}

// judge fails only when ctx ends: until it can judge, it waits.
func (f *filters) judge(ctx context.Context, m pulsar.Message, arrivedBy time.Time) (outcome, error) {
	p := f.partitions[m.Topic()]
	if p == nil {
		p = new(partitionFilter)
		f.partitions[m.Topic()] = p
	}
	if p.filter != nil && arrivedBy.Sub(p.triedAt) > f.connection.config.SelectorRefresh {
		f.refresh(ctx, m, p)
	}
	if p.filter != nil {
		// The selector may have been widened, so a drop for its sake needs a copy that is newer than the message.
		result := outcomeOf(p.filter, m, arrivedBy)
		if result != drop || !f.plan.downloads() || !p.askedAt.Before(arrivedBy) || outcomeOf(p.own, m, arrivedBy) == drop {
			return result, nil
		}
	}
	for wait, failures := time.Until(p.triedAt.Add(downloadSpacing)), 0; ; failures++ {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return leave, ctx.Err()
		}
		err := f.download(ctx, m.Topic(), p)
		if err == nil {
			return outcomeOf(p.filter, m, arrivedBy), nil
		}
		if failures == 0 && ctx.Err() == nil {
			f.warn("delivery waits until the subscription's selector can be used", m, err)
		}
		wait = min(max(2*wait, firstRetry), lastRetry)
	}
}

// refresh goes on with the old copy if a new one cannot be had quickly.
func (f *filters) refresh(ctx context.Context, m pulsar.Message, p *partitionFilter) {
	hurried, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	if err := f.download(hurried, m.Topic(), p); err != nil && ctx.Err() == nil {
		f.warn("cannot refresh the subscription's selector", m, err)
	}
}

func (f *filters) warn(what string, m pulsar.Message, err error) {
	f.connection.config.Logger.Warn(what, "topic", m.Topic(), "subscription", f.plan.name, "error", err)
}

func outcomeOf(filter *subscription.Filter, m pulsar.Message, now time.Time) outcome {
	id := m.ID()
	_, decision := filter.Message(subscription.Message{
		Properties: m.Properties(),
		Key:        m.Key(),
		EventTime:  m.EventTime().UnixMilli(),
		Position:   &subscription.Position{Ledger: id.LedgerID(), Entry: id.EntryID()},
		Index:      int(id.BatchIdx()),
		BatchSize:  int(id.BatchSize()),
	}, now.UnixMilli())
	switch {
	case decision.Drop.Has(0):
		return drop
	case decision.Leave.Has(0):
		return leave
	}
	return deliver
}
