package route

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
	"github.com/pulsar-filter/pulsar-filter/internal/app/route/target"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// maxAlertText bounds each value that a message puts into an alert.
const maxAlertText = 256

// outcome sums up what the rules made of a message.
type outcome string

const (
	matched   outcome = "matched"   // a rule forwards it or alerts
	dropped   outcome = "dropped"   // a rule drops it, and none has done more
	unmatched outcome = "unmatched" // no rule does more than annotate it
	undecided outcome = "undecided" // a rule has no answer
)

// step is one thing to do with a message: a forward, an alert, or with a fault, a dead letter.
type step struct {
	rule       *spec.Rule
	forward    *spec.Forward
	address    string
	headers    []string
	properties map[string]string
	json       []byte // nil for the stored payload
	notice     *target.Notice
	fault      error
}

// target is nil for a message that is undecided, and for an alert that is only logged.
func (s *step) target() *spec.Target {
	switch {
	case s.notice != nil:
		return s.notice.Alert.To
	case s.forward != nil:
		return s.forward.To
	}
	return nil
}

// topic is empty for a URL, which may hold a secret.
func (s *step) topic() string {
	if s.forward == nil || s.forward.Topic == nil {
		return ""
	}
	return s.address
}

// plan is what the rules make of a message. Making one has no effect.
type plan struct {
	outcome    outcome
	steps      []step
	properties map[string]string // as the last rule left them
	droppedBy  *spec.Rule
	json       []byte // the whole payload, once a step has needed it
}

// pendingError says that the answer depends on a schema or a model that is not there yet.
type pendingError struct{ reason string }

func (e pendingError) Error() string { return e.reason }

// planner applies a route's rules to the messages of one partition. One goroutine uses it.
type planner struct {
	route       *spec.Route
	filters     map[*spec.Rule]*subscription.Filter
	annotations map[*selector.Expression]*subscription.Evaluator
	templates   map[*spec.Template]*subscription.Evaluator

	message subscription.Message
	plan    plan
}

func scopeOf(route *spec.Route, partition string, models *subscription.Models) subscription.Scope {
	policy := subscription.Policy{IgnoreTTL: true, Models: models, PropertiesOnly: route.PropertiesOnly}
	return subscription.Scope{Topic: partition, Type: subscription.Exclusive, Policy: policy}
}

func newPlanner(route *spec.Route, partition string, models *subscription.Models) (*planner, error) {
	p := &planner{
		route: route, filters: map[*spec.Rule]*subscription.Filter{},
		annotations: map[*selector.Expression]*subscription.Evaluator{}, templates: map[*spec.Template]*subscription.Evaluator{},
	}
	scope := scopeOf(route, partition, models)
	var faults []error
	note := func(err error) { faults = append(faults, err) }
	for _, rule := range route.AllRules() {
		var err error
		if rule.When != nil {
			p.filters[rule], err = subscription.NewFilter(subscription.Settings{
				Scope: scope, Consumer: map[string]string{jms.KeyFiltering: "true", jms.KeySelector: rule.When.String()},
			})
			note(err)
		}
		for _, a := range rule.Computed() {
			p.annotations[a.Value], err = subscription.NewEvaluator(scope, a.Value)
			note(err)
		}
		for _, t := range rule.Templates() {
			p.templates[t], err = subscription.NewEvaluator(scope, t.Values...)
			note(err)
		}
	}
	return p, errors.Join(faults...)
}

// awaitModels returns when no model is still training, and says why some cannot be used.
func (p *planner) awaitModels(ctx context.Context) (faults []error) {
	for _, rule := range p.route.AllRules() {
		note := func(err error) {
			if err != nil {
				faults = append(faults, fmt.Errorf("%s of the route %s: %w", rule.Label, p.route.Name, err))
			}
		}
		if filter := p.filters[rule]; filter != nil {
			note(filter.AwaitModels(ctx))
		}
		for _, a := range rule.Computed() {
			note(p.annotations[a.Value].AwaitModels(ctx))
		}
		for _, t := range rule.Templates() {
			note(p.templates[t].AwaitModels(ctx))
		}
	}
	return faults
}

// apply returns a plan that is valid until the next call. The only error is a [pendingError].
func (p *planner) apply(m subscription.Message, now time.Time) (*plan, error) {
	p.message, p.plan = m, plan{outcome: unmatched, steps: p.plan.steps[:0]}
	p.message.Now, p.message.Properties = now.UnixMilli(), jms.Public(m.Properties)
	for _, rule := range p.route.AllRules() {
		if rule == p.route.Unmatched && p.plan.outcome != unmatched {
			break
		}
		err := p.applyRule(rule)
		if isPending(err) {
			return nil, err
		} else if err != nil {
			p.plan.outcome, p.plan.steps = undecided, append(p.plan.steps, step{rule: rule, fault: fmt.Errorf("undecided: %w", err)})
		}
		if err != nil || p.plan.droppedBy != nil {
			break
		}
	}
	p.plan.properties = p.message.Properties
	return &p.plan, nil
}

func isPending(err error) bool {
	_, pending := errors.AsType[pendingError](err)
	return pending
}

func doubt(reason string, forNow bool) error {
	if forNow {
		return pendingError{reason}
	}
	return errors.New(reason)
}

func (p *planner) applyRule(rule *spec.Rule) error {
	if filter := p.filters[rule]; filter != nil {
		switch answer, decision := filter.Message(p.message, p.message.Now); {
		case decision.Undecided.Has(0):
			return doubt(answer.Doubts[0].Reason, decision.ForNow)
		case !decision.Deliver.Has(0):
			return nil
		}
	}
	if err := p.annotate(rule); err != nil {
		return err
	}
	for _, forward := range rule.Forward {
		s := step{rule: rule, forward: forward, properties: p.message.Properties}
		if s.fault = p.address(&s); s.fault == nil {
			s.fault = p.convert(&s)
		}
		if isPending(s.fault) {
			return s.fault
		}
		p.plan.steps = append(p.plan.steps, s)
	}
	if rule.Alert != nil {
		notice, err := p.notice(rule.Alert)
		if err != nil {
			return err
		}
		p.plan.steps = append(p.plan.steps, step{rule: rule, notice: notice})
	}
	if len(p.plan.steps) > 0 && rule != p.route.Unmatched {
		p.plan.outcome = matched
	} else if rule.Drop {
		p.plan.outcome = dropped
	}
	if rule.Drop {
		p.plan.droppedBy = rule
	}
	return nil
}

// annotate changes a copy, so that earlier forwards and dead letters keep the properties that they had.
func (p *planner) annotate(rule *spec.Rule) error {
	if len(rule.Annotate) == 0 {
		return nil
	}
	properties := make(map[string]string, len(p.message.Properties)+2*len(rule.Annotate))
	maps.Copy(properties, p.message.Properties)
	p.message.Properties = properties
	for _, a := range rule.Annotate {
		result := p.annotations[a.Value].Message(p.message)
		if result.Doubt != "" {
			return doubt(a.Name+": "+result.Doubt, result.ForNow)
		}
		value := result.Values[0]
		text, typeName := spell(value)
		delete(properties, a.Name)
		delete(properties, a.Name+jms.TypeSuffix)
		if typeName == "" {
			continue
		}
		properties[a.Name] = strings.ToValidUTF8(text, "\ufffd")
		// On a JMS message all that has no type is a string. On another it is text, which selectors may read as a number.
		if _, fromJMS := properties[jms.MessageType]; typeName != "string" || !fromJMS && value != selector.Text(text) {
			properties[a.Name+jms.TypeSuffix] = typeName
		}
	}
	return nil
}

// spell gives two empty strings for NULL. The text outlasts the evaluation.
func spell(value selector.Value) (text, typeName string) {
	text, typeName, _ = jms.Write(value.Any())
	return strings.Clone(text), typeName
}

// values has empty text for NULL, and with an error, for what is undecided.
func (p *planner) values(t *spec.Template) (texts []string, err error) {
	if t == nil || t.IsFixed() {
		return nil, nil
	}
	result := p.templates[t].Message(p.message)
	for _, value := range result.Values {
		text, _ := spell(value)
		texts = append(texts, text)
	}
	if result.Doubt != "" {
		err = doubt(result.Doubt, result.ForNow)
	}
	return texts, err
}

func (p *planner) address(s *step) error {
	to := s.forward.To
	if t := s.forward.Address(); t != nil {
		values, err := p.values(t)
		if err != nil {
			return err
		}
		if s.address, err = target.Address(to.Kind, t, values); err != nil {
			return err
		}
		if to == spec.Local && !t.IsFixed() && s.address == jms.WithoutPartition(p.route.From) {
			return errors.New("the route would feed itself")
		}
	}
	for _, header := range to.Headers {
		values, err := p.values(header.Value)
		if err != nil {
			return err
		}
		if s.headers = append(s.headers, ""); values != nil {
			s.headers[len(s.headers)-1] = target.Header(header.Value, values)
		}
	}
	return nil
}

// notice leaves out what cannot be read, since the alert matters more than its wording.
func (p *planner) notice(alert *spec.Alert) (n *target.Notice, pending error) {
	fill := func(t *spec.Template) string {
		values, err := p.values(t)
		if isPending(err) {
			pending = err
		}
		if t == nil {
			return ""
		}
		return t.Fill(values, func(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxAlertText)], "\ufffd") })
	}
	n = &target.Notice{Alert: alert, Labels: map[string]string{"alertname": alert.Name, "route": p.route.Name}, Summary: fill(alert.Summary)}
	n.Raised = time.UnixMilli(p.message.Now)
	for _, label := range alert.Labels {
		if value := fill(label.Value); value != "" {
			n.Labels[label.Name] = value
		}
	}
	return n, pending
}
