package operator

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/app/explain"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/anatomy"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// These say how many of a name's values are shown, and how many of its strings are kept.
const maxValues, maxStrings = 5, 1000

// Tally counts what one selector made of some messages, by clause and by name.
type Tally struct {
	Clauses    []ClauseTally   `json:"clauses,omitempty"`
	Properties []PropertyTally `json:"properties,omitempty"`

	selector       *selector.Selector
	anatomy        anatomy.Anatomy
	inputs         []selector.Input
	propertiesOnly bool // its plain names are not looked for in payloads
	messages       int64
	seen           vocabulary
	sawJMS         bool
}

// ClauseTally counts the results of one clause.
type ClauseTally struct {
	Text      string `json:"text"`
	Depth     int    `json:"depth"`
	Operator  string `json:"operator,omitempty"`
	True      int64  `json:"true"`
	False     int64  `json:"false"`
	Unknown   int64  `json:"unknown"`
	Undecided int64  `json:"undecided"`
	Reason    string `json:"undecidedBecause,omitempty"` // on one such message

	incomparable int64 // undecided, though all its values were to be had
	mattered     bool  // and that left the whole selector undecided
}

// PropertyTally counts what a name in the selector stood for, be it a property or a field.
type PropertyTally struct {
	Name      string           `json:"name"`
	UsedAs    []string         `json:"usedAs,omitempty"`
	Set       int64            `json:"set"`
	InPayload int64            `json:"inPayload"` // of those
	Types     map[string]int64 `json:"types"`
	Values    []string         `json:"values,omitempty"`  // the first few
	Misfits   int64            `json:"misfits"`           // set, but not to what the selector uses it as
	Example   string           `json:"example,omitempty"` // of a misfit
	Similar   string           `json:"similar,omitempty"` // a name that occurs, if this one never does

	unavailable int64           // in messages that are not encrypted
	strings     map[string]bool // among its values, and their items
}

// newTally is for the selector in a subscription's properties.
func newTally(policy subscription.Policy, properties map[string]string) (Tally, error) {
	setup := setupOf(properties)
	s, err := dialectOf(policy, properties).Compile(setup.activeSelector())
	if err != nil {
		return Tally{}, err
	}
	return Tally{selector: s, anatomy: anatomy.Dissect(s), inputs: s.Inputs(), propertiesOnly: setup.PlainNames == plainProperties}, nil
}

// add takes explanations of that selector, which all have the same clauses and identifiers.
func (t *Tally) add(e subscription.Explanation, m stored.Message) {
	if e.Subscription == nil {
		return
	}
	clauses, identifiers := e.Subscription.Clauses, e.Subscription.Identifiers
	if t.messages++; t.messages == 1 {
		for _, c := range clauses {
			t.Clauses = append(t.Clauses, ClauseTally{Text: c.Text, Depth: c.Depth, Operator: c.Operator})
		}
		for _, id := range identifiers {
			t.Properties = append(t.Properties, PropertyTally{Name: id.Name, UsedAs: id.UsedAs, Types: map[string]int64{}, strings: map[string]bool{}})
		}
	}
	isUnavailable := func(name int) bool { return identifiers[name].Type == unavailable }
	for i, clause := range clauses {
		c := &t.Clauses[i]
		*[...]*int64{selector.True: &c.True, selector.False: &c.False, selector.Unknown: &c.Unknown, selector.Undecided: &c.Undecided}[clause.Result]++
		if clause.Result != selector.Undecided || clause.Operator != "" {
			continue
		}
		if c.Reason = cmp.Or(c.Reason, clause.Reason); !slices.ContainsFunc(t.anatomy.Clauses[i].Names, isUnavailable) {
			if c.incomparable++; c.incomparable == 1 {
				c.Reason = clause.Reason
			}
			c.mattered = c.mattered || clauses[0].Result == selector.Undecided
		}
	}
	var body []byte // which is dear to search, and needed only for a name that has not occurred
	for i, id := range identifiers {
		p := &t.Properties[i]
		if p.add(id, m.Encrypted); p.Set == 0 && !t.inputs[i].Fallback {
			body = m.Payload
		}
	}
	t.seen.add(e.Properties, body)
	_, isFromJMS := e.Properties[jms.MessageType]
	t.sawJMS = t.sawJMS || isFromJMS
}

const unavailable = "unavailable"

var stringLiteral = regexp.MustCompile(`'((?:[^']|'')*)'`)

func isSet(id selector.Identifier) bool { return id.Type != "" && id.Type != unavailable }

func (p *PropertyTally) add(id selector.Identifier, isEncrypted bool) {
	if id.Type != "" {
		p.Types[id.Type]++
	}
	if id.Type == unavailable && !isEncrypted {
		p.unavailable++
	}
	if !isSet(id) {
		return
	}
	if p.Set++; id.InPayload {
		p.InPayload++
	}
	if len(p.Values) < maxValues && !slices.Contains(p.Values, id.Value) {
		p.Values = append(p.Values, id.Value)
	}
	for _, literal := range stringLiteral.FindAllStringSubmatch(id.Value, maxStrings-len(p.strings)) {
		p.strings[strings.ReplaceAll(literal[1], "''", "'")] = true
	}
	if id.Misfit {
		p.Misfits++
		p.Example = cmp.Or(p.Example, "the "+id.Type+" "+id.Value)
	}
}

// property is for a tally that may have seen no message.
func (t *Tally) property(name int) PropertyTally {
	if t.messages == 0 {
		return PropertyTally{}
	}
	return t.Properties[name]
}

// shareText never rounds to none or to all.
func shareText(count, all int64) string {
	switch percent := 100 * float64(count) / float64(max(1, all)); {
	case count > 0 && percent < 0.1:
		return "<0.1%"
	case count < all && percent > 99.9:
		return ">99.9%"
	default:
		return fmt.Sprintf("%.1f%%", percent)
	}
}

func (t *Tally) print(w io.Writer, share func(int64) string) {
	table := newTable(w)
	defer table.end()
	if len(t.Clauses) > 1 {
		table.row()
		table.row("Clause", "true", "false", "unknown", "undecided")
		for _, c := range t.Clauses {
			label := explain.Label(selector.Clause{Text: c.Text, Depth: c.Depth, Operator: c.Operator})
			table.row("  "+label, share(c.True), share(c.False), share(c.Unknown), share(c.Undecided))
		}
	}
	if len(t.Properties) > 0 {
		table.row()
		table.row("Name", "set on", "as")
	}
	for i, p := range t.Properties {
		if !t.inputs[i].Fallback || p.Set > 0 {
			table.row("  "+p.Name, share(p.Set), p.describe(share))
		}
	}
}

func (p PropertyTally) describe(share func(int64) string) string {
	types := strings.Join(slices.Sorted(maps.Keys(p.Types)), ", ")
	if p.InPayload > 0 {
		types += " in the payload"
	}
	switch {
	case p.Set == 0 && p.Similar != "":
		return "it never occurs; the messages have " + p.Similar
	case len(p.Types) == 0:
		return "it never occurs"
	case p.Misfits > 0:
		return types + fmt.Sprintf("; on %s it is no %s, such as %s", share(p.Misfits), strings.Join(p.UsedAs, " or "), p.Example)
	case p.Set > 0:
		return types + ", such as " + strings.Join(p.Values, ", ")
	}
	return types
}
