package route

import (
	"context"
	"slices"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/app/operator"
	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// VettedRule is what came of holding a rule's condition against the topic's schema and newest messages.
type VettedRule struct {
	Rule string `json:"rule"`
	*operator.Vetting
}

func hasConditions(route *spec.Route) bool {
	return slices.ContainsFunc(route.Rules, func(rule *spec.Rule) bool { return rule.When != nil })
}

// vetRules tries each condition on the messages that reach it, with the annotations that they have by then.
func vetRules(ctx context.Context, route *spec.Route, models *subscription.Models, e operator.Evidence) ([]VettedRule, error) {
	p, err := newPlanner(route, route.From, models)
	if err != nil {
		return nil, err
	}
	vetted, candidate := []VettedRule{}, operator.Candidate{Scope: scopeOf(route, route.From, models)}
	e.Notes = nil // which are the route's, and not a rule's
	for _, rule := range route.Rules {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if rule.When != nil {
			candidate.Properties = map[string]string{jms.KeyFiltering: "true", jms.KeySelector: rule.When.String()}
			if route.PropertiesOnly {
				candidate.Properties[jms.KeyPlainNames] = "properties"
			}
			v, err := operator.Vet(candidate, e)
			if err != nil {
				return nil, err
			}
			v.Warnings = slices.DeleteFunc(v.Warnings, func(w selector.Warning) bool { return w.Kind > selector.Slip }) // Starlight runs no route
			vetted = append(vetted, VettedRule{rule.Label, v})
		}
		for _, a := range rule.Annotate {
			candidate.Added = append(candidate.Added, a.Name)
		}
		if rule.Drop || len(rule.Annotate) > 0 {
			e.Messages = p.passing(ctx, rule, e.Messages)
		}
	}
	return vetted, nil
}

// passing gives the messages that a rule does not drop, as it leaves them.
func (p *planner) passing(ctx context.Context, rule *spec.Rule, messages []stored.Message) (passed []stored.Message) {
	for _, m := range messages {
		if ctx.Err() != nil {
			break
		}
		p.message, p.plan = m.Message, plan{}
		p.message.Now = time.Now().UnixMilli()
		if _ = p.applyRule(rule); p.plan.droppedBy == nil {
			m.Properties = p.message.Properties
			passed = append(passed, m)
		}
	}
	return passed
}

func (s *Service) gather(ctx context.Context, topic string) operator.Evidence {
	return operator.Gather(ctx, stored.Reader{Admin: s.admin, Client: s.library}, topic)
}

// vetInBackground warns of the mistakes of routes that have started. It reads each topic once, and one at a time.
func (s *Service) vetInBackground(runners []*runner) {
	type started struct {
		*runner
		ctx context.Context // a reload that is refused gives the runner another
	}
	byTopic := map[string][]started{}
	for _, r := range runners {
		if hasConditions(r.route) {
			byTopic[r.route.From] = append(byTopic[r.route.From], started{r, r.taking})
		}
	}
	go func() {
		for topic, routes := range byTopic {
			e := s.gather(s.lifetime, topic)
			for _, r := range routes {
				r.warnOfMistakes(r.ctx, e)
			}
		}
	}()
}

// warnOfMistakes leaves out the warnings that the file gave when it was read.
func (r *runner) warnOfMistakes(ctx context.Context, e operator.Evidence) {
	r.vetting.Lock()
	defer r.vetting.Unlock()
	if ctx.Err() != nil {
		return
	}
	for _, note := range e.Notes {
		r.log.Info("the rules are not fully checked for mistakes", "reason", note)
	}
	vetted, _ := vetRules(ctx, r.route, r.Models, e) // they have compiled, so it fails only if the route stops
	for _, v := range vetted {
		for _, mistake := range v.Mistakes {
			r.log.Warn("a rule may have a mistake", "rule", v.Rule, "kind", mistake.Kind, "mistake", mistake.Message, "hint", mistake.Hint)
		}
	}
}
