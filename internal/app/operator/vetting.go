package operator

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Vetting is what came of holding a selector against a topic's schema and newest messages.
type Vetting struct {
	HasSchema bool               `json:"schema"`
	Messages  int64              `json:"messages"`
	Selected  int64              `json:"selected"`
	Undecided int64              `json:"undecided"`
	Mistakes  []Mistake          `json:"mistakes"`
	Warnings  []selector.Warning `json:"warnings"`
	Notes     []string           `json:"notes"`
}

// Candidate is a selector to vet.
type Candidate struct {
	Scope      subscription.Scope
	Properties map[string]string // of its subscription
	// Starlight asks for the warnings about Starlight, whatever the dialect and the messages are. All adds those that hold for most selectors.
	Starlight, All bool
	// Added names the properties that a message may be given before it is judged, as by a route's earlier rules.
	Added []string
}

// Vet makes every check of a selector that needs no cluster. It fails only if the selector does not compile.
func Vet(c Candidate, e Evidence) (*Vetting, error) {
	filter, err := subscription.NewFilter(subscription.Settings{Scope: c.Scope, Subscription: c.Properties})
	if err != nil {
		return nil, err
	}
	tally, err := newTally(c.Scope.Policy, c.Properties)
	if err != nil {
		return nil, err
	}
	v, now := &Vetting{HasSchema: e.Schema != nil, Notes: append([]string{}, e.Notes...)}, time.Now()
	doubt := ""
	for _, m := range e.Messages {
		if time.Since(now) > sampleTime {
			v.Notes = append(v.Notes, "the selector is slow, so it was tried on only some of the newest messages")
			break
		}
		explained, count := explainStored(filter, m, now), int64(max(1, m.Sealed))
		tally.add(explained, m)
		v.Messages += count
		result := selector.Undecided // TTL says nothing of the selector
		if explained.Subscription != nil {
			result = explained.Subscription.Clauses[0].Result
		}
		switch result {
		case selector.True:
			v.Selected += count
		case selector.Undecided:
			if v.Undecided += count; explained.Outcome == subscription.Undecided {
				doubt = explained.Reason
			}
		}
	}
	v.Mistakes, v.Warnings = c.findings(&tally, filter, e.Schema)
	if doubt != "" && !slices.ContainsFunc(v.Mistakes, func(s Mistake) bool { return s.Kind == undecided || s.Refuses }) {
		v.Notes = append(v.Notes, "some messages cannot be judged here: "+doubt)
	}
	return v, nil
}

// findings gives the mistakes, and the warnings that are worth showing.
func (c Candidate) findings(t *Tally, filter *subscription.Filter, schema *subscription.Schema) ([]Mistake, []selector.Warning) {
	in := t.inspect(schema, c.Added)
	warnings := append([]selector.Warning{}, subscription.WarningsWithArrays(filter, in.arrays())...)
	if len(warnings) == 0 || warnings[0].Kind != selector.NeverTrue {
		in.noteNoneSelected()
	}
	return in.mistakes, slices.DeleteFunc(warnings, func(w selector.Warning) bool {
		switch {
		case w.Kind == selector.Slip: // eu-west is no subtraction
			return slices.ContainsFunc(in.mistakes, func(s Mistake) bool { return s.Kind == unquotedWord && s.Line == w.Line && s.Column == w.Column })
		case c.All || w.Kind == selector.NeverTrue:
			return false
		case t.selector.Dialect() == selector.Starlight: // where a plain producer's numbers match nothing
			return w.Kind > selector.DiffersIfUntyped || w.Kind == selector.DefaultRefuses
		}
		return w.Kind > selector.DiffersIfMistyped || !c.Starlight && !t.sawJMS
	})
}

// RefuseNeverTrue makes a mistake of the warning that the selector can never be true.
func (v *Vetting) RefuseNeverTrue() {
	if len(v.Warnings) > 0 && v.Warnings[0].Kind == selector.NeverTrue {
		mistake := Mistake{neverTrue, true, v.Warnings[0].Error}
		mistake.Message = "the selector would drop every message: " + mistake.Message
		v.Mistakes, v.Warnings = slices.Insert(v.Mistakes, 0, mistake), v.Warnings[1:]
	}
}

// Refuses reports whether some mistake is more than a doubt.
func (v *Vetting) Refuses() bool {
	return slices.ContainsFunc(v.Mistakes, func(s Mistake) bool { return s.Refuses })
}

// waive makes doubts of all mistakes.
func (v *Vetting) waive() {
	for i := range v.Mistakes {
		v.Mistakes[i].Refuses = false
	}
}

// Refusal is the error for a selector with a mistake.
type Refusal struct{ *Vetting }

func (r Refusal) Error() string {
	return r.reasons() + "\nNothing was stored; --force stores it all the same."
}

func (r Refusal) reasons() string {
	var lines []string
	for _, mistake := range r.Mistakes {
		if mistake.Refuses {
			lines = append(lines, lineBreaks.Replace(mistake.Message), mistake.Report())
		}
	}
	if r.Messages > 0 {
		lines = append(lines, "It "+r.summary()+".")
	}
	return strings.Join(lines, "\n")
}

func (v *Vetting) summary() string {
	text := fmt.Sprintf("selects %s (%d of the newest %s)", shareText(v.Selected, v.Messages), v.Selected, counted(v.Messages, "message", "messages"))
	if v.Undecided > 0 {
		text += fmt.Sprintf(", and leaves %s undecided, and so delivered", shareText(v.Undecided, v.Messages))
	}
	return text
}

func (v *Vetting) print(t table) {
	switch {
	case v.Messages > 0:
		t.row("tried", "it "+v.summary())
	case v.HasSchema:
		t.row("tried", "on the topic's schema, and on no message")
	default:
		t.row("tried", "on no message and no schema, so its names are not checked")
	}
	for _, note := range v.Notes {
		t.row("note", note)
	}
}
