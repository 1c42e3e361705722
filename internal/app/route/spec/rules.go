package spec

import (
	"fmt"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/pulsar-filter/pulsar-filter/internal/app/yamlfile"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

func (r *reader) rules(n *yaml.Node) (rules []*Rule) {
	dropsAll := 0
	for i, item := range r.List(n, "rules") {
		o := r.Object(item, "a rule", "when", "annotate", "forward", "alert", "drop")
		rule := r.actions(o, fmt.Sprint("rule ", i+1))
		rule.When = r.when(o["when"])
		if item.Kind == yaml.MappingNode && !rule.Claims() && o["annotate"] == nil && o["forward"] == nil {
			r.Fail(item.Line, "the rule does nothing: give it annotate, forward, alert or drop: true")
		}
		if dropsAll > 0 {
			r.Fail(item.Line, "no message gets here: the rule on line %d drops them all", dropsAll)
		} else if rule.Drop && (o["when"] == nil || rule.When != nil && rule.When.SelectsAll()) && !r.hasFaultIn(item) {
			dropsAll = item.Line
		}
		rules = append(rules, rule)
	}
	return rules
}

// hasFaultIn keeps a misspelt "when" from being reported again at each later rule.
func (r *reader) hasFaultIn(n *yaml.Node) bool {
	return r.HasFailedFrom(n.Line)
}

func (r *reader) unmatched(n *yaml.Node) *Rule {
	if n == nil || n.Kind == yaml.ScalarNode && strings.EqualFold(n.Value, "drop") {
		return nil
	}
	if n.Kind == yaml.MappingNode {
		if o := r.Object(n, "unmatched", "annotate", "forward", "alert"); o["forward"] != nil || o["alert"] != nil {
			return r.actions(o, "unmatched")
		}
	}
	r.Fail(n.Line, "unmatched is drop, or has forward or alert, as in {forward: TOPIC}")
	return nil
}

func (r *reader) actions(o yamlfile.Object, label string) *Rule {
	rule := &Rule{Label: label, Drop: r.Choice(o["drop"], "drop", "false", "true"), Alert: r.alert(o["alert"])}
	for _, p := range r.Pairs(o["annotate"], "annotate") {
		if a := r.annotation(p); jms.IsPrivate(a.Name) {
			r.Warn(p.Key.Line, "%.60q is Pulsar's own property, which no message leaves a route with", a.Name)
		} else {
			rule.Annotate = append(rule.Annotate, a)
		}
	}
	for _, n := range r.List(o["forward"], "forward") {
		if forward := r.forward(n); forward != nil {
			rule.Forward = append(rule.Forward, forward)
		}
	}
	return rule
}

// forward returns nil after a fault.
func (r *reader) forward(n *yaml.Node) *Forward {
	f, topic := &Forward{To: Local, line: n.Line}, n
	if n.Kind == yaml.MappingNode {
		o := r.Object(n, "forward", "to", "topic", "payload")
		f.JSON = r.payload(o["payload"])
		if topic = o["topic"]; o["to"] != nil {
			f.To = r.targetNamed(o["to"])
		}
	} else if target := r.targets[n.Value]; target != nil && target != Local {
		r.Fail(n.Line, "%s names a target: write {to: %[1]s}, or {topic: %[1]s} for a topic of that name", n.Value)
	}
	switch {
	case f.To == nil:
	case f.To.Kind == Alertmanager:
		r.Fail(n.Line, "%s is an Alertmanager, which takes an alert and no forward", f.To.Name)
	case f.To.Kind == HTTP && topic != nil:
		r.Fail(topic.Line, "%s is an HTTP endpoint, which has no topics", f.To.Name)
	case f.To.Kind == HTTP:
		return f
	case topic == nil:
		r.Fail(n.Line, "forward needs the key topic")
	case f.To.Kind == MQTT:
		f.Topic = r.mqttTopic(topic)
	default:
		f.Topic = r.pulsarTopic(topic, "topic")
	}
	if f.Topic == nil {
		return nil
	}
	return f
}

func (r *reader) alert(n *yaml.Node) *Alert {
	if n == nil {
		return nil
	}
	o := yamlfile.Object{"name": n}
	if n.Kind == yaml.MappingNode {
		o = r.Object(n, "alert", "name!", "labels", "summary", "to", "every")
	}
	a := &Alert{Name: r.name(o["name"], "the alert's name"), Summary: r.template(o["summary"], "summary"), Every: r.duration(o["every"], "every", time.Minute)}
	for _, p := range r.Pairs(o["labels"], "labels") {
		if name := p.Key.Value; !labelName.MatchString(name) || name == "alertname" || name == "route" || name == "overflow" {
			r.Fail(p.Key.Line, "%.60q cannot name a label: use letters, digits and _, and not alertname, route or overflow", name)
		}
		a.Labels = append(a.Labels, Field{Name: p.Key.Value, Value: r.template(p.Value, "a label")})
	}
	if o["to"] != nil {
		if a.To = r.targetNamed(o["to"]); a.To != nil && a.To.Kind != Alertmanager {
			r.Fail(o["to"].Line, "%s is no Alertmanager", a.To.Name)
		}
	} else if o["every"] != nil {
		r.Fail(o["every"].Line, "every spaces notifications, and without the key to there are none")
	}
	return a
}
