// Package spec reads and checks a file of routes. It needs no cluster, and reads no secret.
package spec

import (
	"maps"
	"slices"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/access"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// File is a file of routes that has no fault.
type File struct {
	Path     string
	Routes   []*Route
	Warnings []string // each with its place
}

// Route reads one topic.
type Route struct {
	Name, Subscription string
	From               string // in full
	Earliest, ByKey    bool
	BatchByKey         bool // each batch that is sent holds one key; always so with ByKey
	PropertiesOnly     bool // plain names are not looked for in the payload
	Rules              []*Rule
	Unmatched          *Rule // nil if such messages are dropped
	Retry              Retry
	DeadLetters        *Forward

	// Fingerprint is equal for routes that do the same.
	Fingerprint string
}

// Retry says how often a target is tried. The wait doubles from First to Longest.
type Retry struct {
	Attempts       int
	First, Longest time.Duration
}

// After returns the wait that follows so many failures.
func (r Retry) After(failures int) time.Duration {
	wait := r.First
	for ; failures > 1 && wait < r.Longest; failures-- {
		wait *= 2
	}
	return min(wait, r.Longest)
}

// Rule has its actions in the order in which they are taken.
type Rule struct {
	Label    string             // "rule 2", or "unmatched"
	When     *selector.Selector // nil selects all
	Annotate []Annotation
	Forward  []*Forward
	Alert    *Alert
	Drop     bool
}

// Claims reports whether a message that the rule selects counts as matched.
func (r *Rule) Claims() bool { return r.sends() || r.Drop }

func (r *Rule) sends() bool { return len(r.Forward) > 0 || r.Alert != nil }

// Computed lists the rule's annotations, and the fields of the JSON that it sends.
func (r *Rule) Computed() []Annotation {
	all := slices.Clone(r.Annotate)
	for _, forward := range r.Forward {
		for i := 0; forward.JSON != nil && i < len(forward.JSON.Fields); i++ {
			all = append(all, forward.JSON.Fields[i].Annotation)
		}
	}
	return all
}

// Annotation computes a named value.
type Annotation struct {
	Name  string
	Value *selector.Expression
}

// Forward sends a message on.
type Forward struct {
	To    *Target
	Topic *Template // in full for Pulsar; nil for HTTP
	JSON  *JSON     // nil for the stored payload
	// Returns lists the topics through which the route would feed itself, were To the routes' own cluster.
	Returns []string

	line int
}

// Alert reports a message.
type Alert struct {
	Name    string
	Labels  []Field
	Summary *Template // may be nil
	To      *Target   // nil for no notification
	Every   time.Duration
}

// Field is an alert's label or an HTTP header. It has a value or a secret.
type Field struct {
	Name   string
	Value  *Template
	Secret Secret
}

// Kind is a sort of target, and the key that holds its address.
type Kind string

// The kinds.
const (
	Pulsar       Kind = "pulsar"
	HTTP         Kind = "http"
	MQTT         Kind = "mqtt"
	Alertmanager Kind = "alertmanager"
)

// Target is a system that routes send to.
type Target struct {
	Name            string
	Kind            Kind
	Address         *Template   // with values only for HTTP; nil for Local and beside SecretAddress
	Instances       []*Template // of an Alertmanager, of which Address is the first
	SecretAddress   Secret
	Headers         []Field
	Username        string
	Token, Password Secret
	TLS             access.TLS

	fingerprint string
}

// Local is the cluster that the routes read.
var Local = &Target{Name: "local", Kind: Pulsar}

// Forwards lists all that the route sends to, its dead letters last.
func (r *Route) Forwards() (forwards []*Forward) {
	for _, rule := range r.AllRules() {
		forwards = append(forwards, rule.Forward...)
	}
	return append(forwards, r.DeadLetters)
}

// AllRules lists the rules, and then that for unmatched messages, if there is one.
func (r *Route) AllRules() []*Rule {
	if r.Unmatched == nil {
		return r.Rules
	}
	return append(r.Rules[:len(r.Rules):len(r.Rules)], r.Unmatched)
}

// Address returns the topic or the URL, or nil for a URL that is a secret.
func (f *Forward) Address() *Template {
	if f.Topic != nil {
		return f.Topic
	}
	return f.To.Address
}

// Templates lists those of the rule's that take something from a message.
func (r *Rule) Templates() (templates []*Template) {
	var fields []Field
	for _, forward := range r.Forward {
		templates, fields = append(templates, forward.Address()), append(fields, forward.To.Headers...)
	}
	if r.Alert != nil {
		templates, fields = append(templates, r.Alert.Summary), append(fields, r.Alert.Labels...)
	}
	for _, field := range fields {
		templates = append(templates, field.Value)
	}
	return slices.DeleteFunc(templates, func(t *Template) bool { return t == nil || t.IsFixed() })
}

// Targets lists, each once, all that the route sends to. [Local] is among them.
func (r *Route) Targets() []*Target {
	targets := map[*Target]bool{}
	for _, forward := range r.Forwards() {
		targets[forward.To] = true
	}
	for _, rule := range r.AllRules() {
		if rule.Alert != nil && rule.Alert.To != nil {
			targets[rule.Alert.To] = true
		}
	}
	return slices.Collect(maps.Keys(targets))
}
