package receive

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

type outcome uint8

const (
	deliver outcome = iota
	leave
	drop
	// miss is a drop for the sake of something that the broker may have changed since we asked.
	miss
	// postpone is for a message whose schema or model is not there yet.
	postpone
)

// rules judges one partition's messages by one copy of its settings. One goroutine uses it.
type rules struct {
	plugin     plugin
	position   subscription.Position // of the message in hand, here to spare an allocation
	selectsAll bool
	isGuess    bool // the settings cannot be fetched

	exact   *filters
	lenient *filters // take every model to say yes; nil unless the broker's may have a say

	missingModel string // why some message was postponed, if for a model
	modelsDiffer bool
}

type filters struct {
	all, own *subscription.Filter // with and without the subscription's selector
	// others read the consumer's selector as the broker would with another filterd.plainNames or filterd.dialect.
	others []otherReading
}

type otherReading struct {
	*subscription.Filter
	addsPayload bool
}

func (p *Plan) rules(topic string, s settings) (r *rules, err error) {
	wishes, own := maps.Clone(p.wishes), p.Selector
	if p.OnlyServerSide {
		delete(wishes, jms.KeySelector)
		own = ""
	}
	policy := subscription.Policy{Dialect: p.Dialect, Models: p.Models, DoubtMissingModels: true}
	if s.plugin.answers {
		if err := policy.Dialect.UnmarshalText([]byte(cmp.Or(strings.TrimSpace(s.plugin.dialect), selector.Default.String()))); err != nil {
			return nil, fmt.Errorf("the broker's filterdDialect: %w", err)
		}
	}
	given := subscription.Settings{Scope: subscription.Scope{Topic: topic, Type: subscription.Exclusive, Policy: policy}, Subscription: map[string]string{}, Consumer: wishes}
	if maps.Copy(given.Subscription, s.properties); s.plugin.dryRun || jms.IsDryRun(s.properties) {
		delete(given.Subscription, jms.KeySelector)
	}
	if p.Shared {
		// Only the broker knows the other consumers, so one of them may want any miss.
		given.Type, wishes[jms.KeyRejectAction] = subscription.Shared, "reschedule"
	}
	stored := jms.ActiveSelector(given.Subscription)
	r = &rules{plugin: s.plugin, isGuess: !p.fetches(topic), selectsAll: stored == "" && own == "" && p.NoLocal == ""}
	if r.exact, err = p.filters(given, r.isGuess); err == nil && !r.isGuess && (p.ownScores || namesModel(stored)) {
		given.Policy.AssumeModels = true
		r.lenient, err = p.filters(given, false)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (p *Plan) filters(given subscription.Settings, isGuess bool) (f *filters, err error) {
	f = new(filters)
	if f.all, err = subscription.NewFilter(given); err != nil {
		return nil, err
	}
	given.Subscription = maps.Clone(given.Subscription)
	delete(given.Subscription, jms.KeySelector)
	if f.own, err = subscription.NewFilter(given); err != nil || !p.Named || given.Consumer[jms.KeySelector] == "" {
		return f, err
	}
	inForce := func(key, usual string) string {
		return strings.ToLower(cmp.Or(strings.TrimSpace(given.Subscription[key]), given.Consumer[key], usual))
	}
	names, dialect := inForce(jms.KeyPlainNames, jms.PlainNamesAll), inForce(jms.KeyDialect, "")
	for _, other := range [...][2]string{
		{jms.PlainNamesAll, selector.Default.String()}, {jms.PlainNamesProperties, selector.Default.String()}, {names, selector.Starlight.String()},
	} {
		if other == [2]string{names, dialect} || other[1] != dialect && isGuess && !p.ServerSide {
			continue
		}
		given.Subscription[jms.KeyPlainNames], given.Subscription[jms.KeyDialect] = other[0], other[1]
		if filter, err := subscription.NewFilter(given); err == nil { // or else the broker would drop nothing by it
			readsPayload := names == jms.PlainNamesAll && dialect == selector.Default.String()
			f.others = append(f.others, otherReading{filter, !readsPayload && other[0] == jms.PlainNamesAll})
		}
	}
	return f, nil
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
	result, expiresAt = r.judgeBy(r.exact, &message, now)
	if r.lenient == nil || result == deliver || result == postpone {
		return result, expiresAt
	}
	lenient, _ := r.judgeBy(r.lenient, &message, now)
	if r.modelsDiffer = r.modelsAreOthers(); r.modelsDiffer {
		return lenient, expiresAt
	}
	if result == drop && lenient != drop {
		return miss, expiresAt
	}
	return result, expiresAt
}

func (r *rules) modelsAreOthers() bool {
	stored, own := subscription.ModelDigests(r.exact.all)
	if !r.plugin.hasSelector {
		own = ""
	}
	return r.plugin.answers && stored+own != "" && r.plugin.models != stored+","+own
}

func (r *rules) judgeBy(f *filters, m *subscription.Message, now int64) (result outcome, expiresAt int64) {
	answer, decision := f.all.Message(*m, now)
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
	if _, decision = f.own.Message(*m, now); !decision.Drop.Has(0) {
		return miss, expiresAt
	}
	return r.checkDrop(f, m, now), expiresAt
}

// checkDrop keeps a message from being dropped by another reading of the consumer's selector than the broker's.
func (r *rules) checkDrop(f *filters, m *subscription.Message, now int64) outcome {
	for _, other := range f.others {
		seen := *m
		if other.addsPayload && !r.isGuess { // to fetch the properties again costs less than the payload and its schema
			seen.Encrypted, seen.Schemas = true, nil
		}
		switch _, decision := other.Message(seen, now); {
		case decision.Drop.Has(0):
		case !r.isGuess:
			return miss
		case decision.ForNow:
			return postpone
		default:
			return deliver
		}
	}
	return drop
}

// Selects gives a test for a partition's stored messages, for a caller that acknowledges nothing and can wait for schemas.
func (p *Plan) Selects(ctx context.Context, topic string, properties map[string]string, schemas subscription.Schemas) (func(pulsar.Message) bool, error) {
	r, err := p.rules(topic, settings{properties: properties})
	if err != nil {
		return nil, err
	}
	return func(m pulsar.Message) bool {
		result, _ := r.judge(m, schemas, time.Now().UnixMilli())
		return result == deliver
	}, r.awaitModels(ctx)
}
