package client

import (
	"cmp"
	"maps"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/stored"
	"github.com/pulsar-filter/pulsar-filter/subscription"
)

type outcome uint8

const (
	deliver outcome = iota
	leave
	drop
	// miss is a drop for the sake of the subscription's selector, which may have changed.
	miss
	// postpone is for a message whose schema or model is not there yet.
	postpone
)

// rules judges one partition's messages by one copy of the subscription's properties. One goroutine uses it.
type rules struct {
	properties map[string]string
	position   subscription.Position // of the message in hand, here to spare an allocation
	selectsAll bool
	all, own   *subscription.Filter // with and without the subscription's selector

	missingModel string // why some message was postponed, if for a model
}

func (p *plan) rules(topic string, properties map[string]string) (r *rules, err error) {
	scope := subscription.Scope{Topic: topic, Type: subscription.Exclusive, Policy: subscription.Policy{Dialect: p.dialect, Models: p.models, DoubtMissingModels: true}}
	settings := subscription.Settings{Scope: scope, Subscription: maps.Clone(properties), Consumer: maps.Clone(p.wishes)}
	if jms.IsDryRun(properties) {
		delete(settings.Subscription, jms.KeySelector)
	}
	if p.shared {
		// Only the broker knows the other consumers, so one of them may want any miss.
		settings.Type, settings.Consumer[jms.KeyRejectAction] = subscription.Shared, "reschedule"
	}
	r = &rules{properties: properties, selectsAll: jms.ActiveSelector(properties) == "" && p.selector == "" && !p.noLocal}
	if r.all, err = subscription.NewFilter(settings); err != nil {
		return nil, err
	}
	delete(settings.Subscription, jms.KeySelector)
	if r.own, err = subscription.NewFilter(settings); err != nil {
		return nil, err
	}
	return r, nil
}

// judge takes and gives times in Unix milliseconds. expiresAt is 0 for never.
func (r *rules) judge(m pulsar.Message, schemas subscription.Schemas, now int64) (result outcome, expiresAt int64) {
	if r.selectsAll && m.Properties()[jms.Expiration] == "" {
		return deliver, 0
	}
	id := m.ID()
	r.position = subscription.Position{Ledger: id.LedgerID(), Entry: id.EntryID()}
	message := stored.View(m, &r.position)
	message.Index, message.BatchSize, message.Schemas = int(id.BatchIdx()), int(id.BatchSize()), schemas
	answer, decision := r.all.Message(message, now)
	if len(answer.ExpiresAt) > 0 {
		expiresAt = answer.ExpiresAt[0]
	}
	switch {
	case decision.ForNow:
		for i := range answer.Matches {
			r.missingModel = cmp.Or(answer.Matches[i].MissingModel, r.missingModel)
		}
		return postpone, expiresAt
	case decision.Leave.Has(0):
		return leave, expiresAt
	case !decision.Drop.Has(0):
		return deliver, expiresAt
	}
	if _, decision = r.own.Message(message, now); decision.Drop.Has(0) {
		return drop, expiresAt
	}
	return miss, expiresAt
}
