package subscription

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/model"
)

// Models is a directory of models, which are trained or loaded in the background when a rule first names
// them, and again when their files change. It is safe for concurrent use.
type Models struct{ store *model.Store }

// OpenModels starts to watch a directory. The log, which may be nil, is told of bad files.
func OpenModels(dir string, log *slog.Logger) (*Models, error) {
	store, err := model.Open(dir, log)
	if err != nil {
		return nil, err
	}
	return &Models{store}, nil
}

// OpenModelsLater is [OpenModels] for a directory that may come later. Until it can be read,
// every call, model_exists too, is undecided for now.
func OpenModelsLater(dir string, log *slog.Logger) *Models { return &Models{model.Watch(dir, log)} }

// Counts tallies the models that rules name by their state: "ready", "loading", "missing", "unusable", or
// "stale" for one that is in use though its file has been replaced by a bad one. It may be called on nil.
func (m *Models) Counts() map[string]int {
	var c model.Counts
	if m != nil {
		c = m.store.Counts()
	}
	return map[string]int{"ready": c.Ready - c.Stale, "loading": c.Loading, "missing": c.Missing, "unusable": c.Unusable, "stale": c.Stale}
}

// Close stops the watching and the training. It does nothing on nil.
func (m *Models) Close() {
	if m != nil {
		m.store.Close()
	}
}

// IsOutdated reports whether a model that the rule names has come, changed or gone. A rule keeps the models
// that it began with, so make another. A [Filter] and an [Evaluator] do that by themselves.
func (r *Rule) IsOutdated() bool { return slices.ContainsFunc(r.scorers, (*scorer).isOutdated) }

// ModelDigest is equal for rules of one selector whose models have the same files and settings. It is empty if there are none.
func ModelDigest(r *Rule) string { return r.modelDigest }

// ModelDigests gives the [ModelDigest] of the subscription's selector and of the consumer's, as the last message met them.
func ModelDigests(f *Filter) (stored, own string) {
	if rules := f.rules.byID; rules != nil {
		return rules[0].modelDigest, rules[1].modelDigest
	}
	return "", ""
}

// renewed returns the rule with the models of the moment.
func (r *Rule) renewed() *Rule {
	next := *r
	next.bindModels()
	return &next
}

// ownRules is a set whose owner is its only user, and so may change it between any two messages.
type ownRules struct {
	*RuleSet
	byID   []*Rule // from 1
	scores bool
}

func (o *ownRules) add(rule *Rule) (id uint64) {
	o.byID, o.scores = append(o.byID, rule), o.scores || len(rule.scorers) > 0
	id = uint64(len(o.byID))
	o.Add(id, rule)
	return id
}

// current returns the set, with the models of the moment.
func (o *ownRules) current() *RuleSet {
	for i := 0; o.scores && i < len(o.byID); i++ {
		if o.byID[i].IsOutdated() {
			o.byID[i] = o.byID[i].renewed()
			o.Add(uint64(i+1), o.byID[i])
		}
	}
	return o.RuleSet
}

// await returns the gravest fault among the models of some rules, once none of them is loading.
func (o *ownRules) await(ctx context.Context, count int) (fault error) {
	count = min(count, len(o.byID))
	for _, rule := range o.byID[:count] {
		for _, s := range rule.scorers {
			if s.binding != nil {
				_, _ = s.binding.Wait(ctx) // the renewed rule has the outcome
			}
		}
	}
	o.current()
	for _, rule := range o.byID[:count] {
		for _, s := range rule.scorers {
			if s.fault != nil && (fault == nil || errors.Is(fault, model.ErrMissing) && !errors.Is(s.fault, model.ErrMissing)) {
				fault = s.fault
			}
		}
	}
	if fault != nil && ctx.Err() != nil {
		return errors.Join(fault, ctx.Err())
	}
	return fault
}

// AwaitModels waits until the models of the subscription's and the consumer's selectors are
// trained, and says why if one cannot be used. Without it, messages are undecided meanwhile.
func (f *Filter) AwaitModels(ctx context.Context) error { return f.rules.await(ctx, 2) }

// AwaitModels is like [Filter.AwaitModels].
func (e *Evaluator) AwaitModels(ctx context.Context) error {
	return e.rules.await(ctx, len(e.expressions))
}
