package operator

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/explain"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/selector"
	"github.com/pulsar-filter/pulsar-filter/subscription"
)

// ClauseTally counts the results of one clause.
type ClauseTally struct {
	Text      string `json:"text"`
	Depth     int    `json:"depth"`
	Operator  string `json:"operator,omitempty"`
	True      int64  `json:"true"`
	False     int64  `json:"false"`
	Unknown   int64  `json:"unknown"`
	Undecided int64  `json:"undecided"`
}

// PropertyTally counts what a name in the selector stood for.
type PropertyTally struct {
	Name    string           `json:"name"`
	UsedAs  []string         `json:"usedAs,omitempty"`
	Set     int64            `json:"set"`
	Types   map[string]int64 `json:"types"`
	Misfits int64            `json:"misfits"`           // set, but not to what the selector uses it as
	Example string           `json:"example,omitempty"` // of a misfit
	Similar string           `json:"similar,omitempty"` // a property that occurs, if this one never does
}

// maxNamesSeen bounds the search for a similar name, where producers make names up.
const maxNamesSeen = 2000

// tally is for one selector, whose explanations all have the same clauses and identifiers.
func (t *Trial) tally(e subscription.Explanation) {
	if t.Clauses == nil {
		for _, c := range e.Subscription.Clauses {
			t.Clauses = append(t.Clauses, ClauseTally{Text: c.Text, Depth: c.Depth, Operator: c.Operator})
		}
		for _, id := range e.Subscription.Identifiers {
			t.Properties = append(t.Properties, PropertyTally{Name: id.Name, UsedAs: id.UsedAs, Types: map[string]int64{}})
		}
	}
	for i, clause := range e.Subscription.Clauses {
		c := &t.Clauses[i]
		*[...]*int64{selector.True: &c.True, selector.False: &c.False, selector.Unknown: &c.Unknown, selector.Undecided: &c.Undecided}[clause.Result]++
	}
	for i, id := range e.Subscription.Identifiers {
		p := &t.Properties[i]
		if id.Type != "" {
			p.Set++
			p.Types[id.Type]++
		}
		if id.Misfit {
			p.Misfits++
			p.Example = cmp.Or(p.Example, "the "+id.Type+" "+id.Value)
		}
	}
	for name := range e.Properties {
		if len(t.namesSeen) < maxNamesSeen {
			t.namesSeen[name] = ""
		}
	}
}

// findSimilarNames has each missing name explained on a message with every name seen.
func (t *Trial) findSimilarNames() {
	for i := range t.Properties {
		p := &t.Properties[i]
		filter, err := subscription.NewFilter(subscription.Settings{Subscription: map[string]string{jms.KeyFiltering: "true", jms.KeySelector: p.Name + " IS NULL"}})
		if p.Set == 0 && err == nil {
			e := filter.ExplainMessage(subscription.Message{Properties: t.namesSeen}, 0)
			_, p.Similar, _ = strings.Cut(e.Subscription.Clauses[0].Reason, "the message has ")
		}
	}
}

func (t *Trial) printTallies(w io.Writer) {
	table := newTable(w)
	defer table.end()
	if len(t.Clauses) > 1 {
		table.row()
		table.row("Clause", "true", "false", "unknown", "undecided")
		for _, c := range t.Clauses {
			label := explain.Label(selector.Clause{Text: c.Text, Depth: c.Depth, Operator: c.Operator})
			table.row("  "+label, t.share(c.True), t.share(c.False), t.share(c.Unknown), t.share(c.Undecided))
		}
	}
	if len(t.Properties) > 0 {
		table.row()
		table.row("Property", "set on", "as")
	}
	for _, p := range t.Properties {
		types := strings.Join(slices.Sorted(maps.Keys(p.Types)), ", ")
		switch {
		case p.Set == 0 && p.Similar != "":
			types = "it never occurs; the messages have " + p.Similar
		case p.Set == 0:
			types = "it never occurs"
		case p.Misfits > 0:
			types += fmt.Sprintf("; on %s it is no %s, such as %s", t.share(p.Misfits), strings.Join(p.UsedAs, " or "), p.Example)
		}
		table.row("  "+p.Name, t.share(p.Set), types)
	}
}
