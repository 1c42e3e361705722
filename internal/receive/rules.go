package client

import (
	"cmp"
	"maps"
	"strings"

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
	// miss is a drop for the sake of the subscription's selector or its filterd.plainNames, which may have changed.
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
	// other reads the consumer's selector by the other value of filterd.plainNames. It is nil unless the broker may have that one.
	other          *subscription.Filter
	propertiesOnly bool
	isGuess        bool // the subscription's properties cannot be fetched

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
	if !p.named || p.selector == "" {
		return r, nil
	}
	names := cmp.Or(strings.TrimSpace(properties[jms.KeyPlainNames]), p.wishes[jms.KeyPlainNames])
	r.propertiesOnly, r.isGuess = strings.EqualFold(names, jms.PlainNamesProperties), !p.fetches(topic)
	if settings.Subscription = maps.Collect(maps.All(settings.Subscription)); r.propertiesOnly {
		settings.Subscription[jms.KeyPlainNames] = jms.PlainNamesAll
	} else {
		settings.Subscription[jms.KeyPlainNames] = jms.PlainNamesProperties
	}
	r.other, err = subscription.NewFilter(settings)
	return r, err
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
	if _, decision = r.own.Message(message, now); !decision.Drop.Has(0) {
		return miss, expiresAt
	}
	return r.checkDrop(&message, now), expiresAt
}

// checkDrop keeps a message from being dropped by another value of filterd.plainNames than the broker's.
func (r *rules) checkDrop(m *subscription.Message, now int64) outcome {
	if r.other == nil {
		return drop
	}
	if r.propertiesOnly && !r.isGuess { // to fetch the properties again costs less than the payload and its schema
		m.Encrypted, m.Schemas = true, nil
	}
	switch _, decision := r.other.Message(*m, now); {
	case decision.Drop.Has(0):
		return drop
	case !r.isGuess:
		return miss
	case decision.ForNow:
		return postpone
	}
	return deliver
}
