package operator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/pulsar-filter/pulsar-filter/internal/near"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/anatomy"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

func (change Change) appliedTo(properties map[string]string) map[string]string {
	changed := map[string]string{}
	maps.Copy(changed, properties)
	change.apply(changed)
	return changed
}

// altersDrops holds for a change after which other messages may be dropped than before.
func (change Change) altersDrops() bool {
	return change.Selector != nil || change.Dialect != nil || change.PlainNames != nil || change.DryRun != nil && !*change.DryRun
}

// vet makes every check of a change to a subscription, whose present properties are nil if it is new. It stores nothing.
// The result is nil if there is no selector.
func (c *Cluster) vet(ctx context.Context, t topic, properties map[string]string, change Change) (*Vetting, error) {
	if change.Selector != nil && strings.TrimSpace(*change.Selector) == "" {
		return nil, badInput("the selector is empty; filterd sub clear removes one")
	}
	return change.vetBy(ctx, c.rulesFor(ctx, change, t), t, properties, change.appliedTo(properties), sync.OnceValue(func() Evidence { return c.gather(ctx, t) }))
}

// vetBy requires, if the dialect is unknown, that a change which may drop other messages than before is sound in each.
func (change Change) vetBy(ctx context.Context, rules brokerRules, t topic, properties, changed map[string]string, evidence func() Evidence) (*Vetting, error) {
	policies := rules.policiesFor(changed)
	var vetting *Vetting
	var refusals []error
	var refusing selector.Dialect
	for _, policy := range policies {
		candidate := Candidate{Scope: subscription.Scope{Topic: t.name, Policy: policy}, Properties: changed, Starlight: t.hasStarlightConsumer(), All: change.AllWarnings}
		if found, err := change.vetUnder(candidate, setupOf(properties), evidence); err != nil {
			refusals, refusing = append(refusals, err), policy.Dialect
		} else if vetting == nil {
			vetting = found
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case len(refusals) == len(policies):
		return nil, refusals[0]
	case len(refusals) > 0 && change.altersDrops():
		return nil, rules.lacksDialect(fmt.Errorf("in the %v dialect: %w", refusing, refusals[0]))
	}
	return vetting, nil
}

func (change Change) vetUnder(c Candidate, before Setup, evidence func() Evidence) (*Vetting, error) {
	if _, err := subscription.NewSubscriptionRule(c.Scope, c.Properties); err != nil {
		return nil, BadInput(err)
	}
	setup := setupOf(c.Properties)
	compiled, err := dialectOf(c.Scope.Policy, c.Properties).Compile(setup.activeSelector())
	if err != nil || !setup.Active {
		return nil, err
	}
	v, err := Vet(c, evidence())
	if err != nil {
		return nil, BadInput(err)
	}
	if change.Force || setup.DryRun || !change.altersDrops() {
		v.waive()
	}
	if !change.Force && !setup.DryRun {
		v.RefuseNeverTrue()
	}
	if word := strings.TrimSpace(setup.Selector); !change.Force && slices.Equal(compiled.Names(), []string{word}) && word != strings.TrimSpace(before.activeSelector()) {
		word = shortened(word, 100)
		v.Mistakes = slices.Insert(v.Mistakes, 0, Mistake{bareName, true, anatomy.Dissect(compiled).Names[0].Fault(
			"the selector is the bare name "+word+", which drops every message on which that is not true", "if that is meant, write "+word+" = TRUE")})
	}
	if v.Refuses() {
		return nil, BadInput(Refusal{v})
	}
	return v, nil
}

// report adds to a subscription what is worth knowing of a selector that has just been stored.
// unseen is why the topic could not be described beforehand, if so.
func (c *Cluster) report(ctx context.Context, s *Subscription, v *Vetting, unseen error) {
	if s.Vetting = v; v == nil || s.Topic == "" {
		return
	}
	if s.CreatedTopic = errors.Is(unseen, errNoTopic); s.CreatedTopic {
		note := "the topic did not exist, and was created"
		others, _ := c.topicsOf(ctx, admin.Namespace(s.Topic)) // the role may not be allowed to
		for i := range others {
			others[i] = path.Base(others[i])
		}
		if found := near.Nearest(path.Base(s.Topic), others); found != "" {
			note += "; the namespace also has " + found
		}
		v.Notes = append(v.Notes, note)
	} else if unseen != nil {
		v.Notes = append(v.Notes, fmt.Sprintf("the topic's messages cannot be read (%s)", brief(unseen)))
	}
	keeps, err := c.admin.KeepsAcknowledged(ctx, s.Topic)
	if err != nil {
		v.Notes = append(v.Notes, fmt.Sprintf("the topic's retention cannot be read (%s); without one, what the selector drops cannot be replayed", brief(err)))
	} else if s.HasRetention = &keeps; !keeps {
		v.Notes = append(v.Notes, "the topic has no retention, so it keeps nothing once it is acknowledged, and what the selector drops cannot be replayed; "+
			"to keep a day: pulsar-admin namespaces set-retention "+admin.Namespace(s.Topic)+" --time 1d --size 10G")
	}
}

// makesAlike fails if the partitions differ in something that the change does not state, since either may be the right one.
func (change Change) makesAlike(t topic, name string) error {
	var setups []Setup
	for _, p := range t.partitions {
		if found, exists := p.subscriptions[name]; exists {
			setups = append(setups, setupOf(change.appliedTo(found.Properties)))
		}
	}
	var unstated []string
	for _, part := range []struct {
		statedBy string
		differs  func(Setup) bool
	}{
		{"the selector", func(s Setup) bool { return s.Selector != setups[0].Selector || s.Active != setups[0].Active }},
		{"--dialect", func(s Setup) bool { return s.Dialect != setups[0].Dialect }},
		{"--plain-names", func(s Setup) bool { return s.PlainNames != setups[0].PlainNames }},
		{"--count-only or --count-only=false", func(s Setup) bool { return s.DryRun != setups[0].DryRun }},
		{"--exact or --exact=false", func(s Setup) bool { return s.Exact != setups[0].Exact || s.ExactOff != setups[0].ExactOff }},
		{"--drop-early or --drop-early=false", func(s Setup) bool { return s.DropEarly != setups[0].DropEarly }},
	} {
		if slices.ContainsFunc(setups, part.differs) {
			unstated = append(unstated, part.statedBy)
		}
	}
	if len(unstated) > 0 {
		return badInput("the partitions would still differ, so nothing was stored; filterd sub get shows how\nhint: state %s too", strings.Join(unstated, ", and "))
	}
	return nil
}

// cautions says what the change does to the connected consumers.
func (change Change) cautions(t topic, name string) []string {
	if change.DryRun == nil || !*change.DryRun {
		return nil
	}
	for _, p := range t.partitions {
		for _, consumer := range p.subscriptions[name].Consumers {
			if hasSelector(consumer) {
				return []string{"connected consumers have selectors of their own, which --count-only suspends too: " +
					"a consumer that does not filter for itself now takes the messages of the others"}
			}
		}
	}
	return nil
}
