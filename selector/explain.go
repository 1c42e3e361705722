package selector

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// Explanation says why a selector has its result on one message. Its clauses and identifiers
// are the same for every message, so they can be tallied by their places.
type Explanation struct {
	Clauses     []Clause     `json:"clauses"`     // the first is the whole selector; each is followed by its parts
	Identifiers []Identifier `json:"identifiers"` // in the order of [Selector.Names]
}

// Clause is a condition within a selector. Each has its result, even if the whole did not need it.
type Clause struct {
	Text     string `json:"text"`
	Depth    int    `json:"depth"`              // how many clauses it stands in
	Operator string `json:"operator,omitempty"` // AND, OR or NOT, if it has parts
	Result   Result `json:"result"`
	Reason   string `json:"reason,omitempty"` // if it has no parts: the values that it read, and what is amiss with them
}

// Identifier is a name in a selector, and what it stands for in one message.
type Identifier struct {
	Name   string   `json:"name"`
	UsedAs []string `json:"usedAs,omitempty"` // "boolean", "number" or "string", where the selector shows it
	// Type is a JMS type, "text" for a value of no declared type, "array", "object", "enum", "unavailable", or empty if the name is not set.
	Type   string `json:"type,omitempty"`
	Value  string `json:"value,omitempty"`  // as a literal, cut short if it is long
	Misfit bool   `json:"misfit,omitempty"` // it is set, and can be read as none of UsedAs

	// These are for whoever supplied the values to set.
	InPayload bool   `json:"inPayload,omitempty"`
	Near      string `json:"near,omitempty"` // a name that the message or its schema has, and that this one may be a misspelling of
}

// Explain evaluates the selector as [Selector.Eval] does, and then each of its clauses. It allocates.
// whyMissing, if not nil, may word why a name is NULL or unavailable; it returns "" to leave that as it is.
func (s *Selector) Explain(values []Value, whyMissing func(name string) string) Explanation {
	o := s.compiled().Outline()
	x := explainer{s.compiled(), o, syntax.ConvertsStrings(s.String()), values, whyMissing}
	e := Explanation{make([]Clause, len(o.Clauses)), make([]Identifier, len(s.compiled().Names))}
	for i := range o.Clauses {
		c := &o.Clauses[i]
		e.Clauses[i] = Clause{Text: s.String()[c.At.Start:c.At.End], Depth: c.Depth, Operator: c.Operator}
		e.Clauses[i].Result = c.Program.Test(values, s.compiled().Slots)
		if c.IsEmpty {
			e.Clauses[i].Reason = "an empty selector selects everything"
		} else if c.Operator == "" {
			e.Clauses[i].Reason = x.reason(c, e.Clauses[i].Result)
		}
	}
	for i := range e.Identifiers {
		e.Identifiers[i] = x.identifier(program.Name(i))
	}
	return e
}

type explainer struct {
	*program.Program
	*program.Outline
	convertStrings bool
	values         []Value
	whyMissing     func(name string) string
}

var useNames = [...]string{syntax.TypeBoolean: "boolean", syntax.TypeNumber: "number", syntax.TypeString: "string"}

// valueOf takes a path that no item of an array has for NULL.
func (x explainer) valueOf(n program.Name) Value {
	if x.values[n].IsAbsent() {
		return Value{}
	}
	return x.values[n]
}

func (x explainer) identifier(n program.Name) Identifier {
	v := x.valueOf(n)
	id := Identifier{Name: x.Names[n], Type: v.TypeName()}
	for _, use := range x.Uses[n] {
		if use != syntax.TypeAny {
			id.UsedAs = append(id.UsedAs, useNames[use])
		}
	}
	if v.Kind() > value.KindUnavailable {
		id.Value = v.Literal()
		id.Misfit = len(id.UsedAs) > 0 && !slices.ContainsFunc(x.Uses[n], func(use syntax.StaticType) bool { return use != syntax.TypeAny && x.fits(v, use) })
	}
	return id
}

func (x explainer) fits(v Value, use syntax.StaticType) bool {
	switch {
	case v.IsArray() && v.Has(value.FromPayload):
		return !slices.ContainsFunc(slices.Collect(v.Members), func(item Value) bool { return item.Kind() != value.KindNull && !x.fits(item, use) })
	case v.Has(value.Symbolic):
		return x.fits(v.Single(), use)
	case x.convertStrings && use == syntax.TypeString:
		return true
	case x.convertStrings && v.Kind().IsString():
		v = Text(v.Text())
	default:
		v = x.Dialect.Reads(v)
	}
	switch use {
	case syntax.TypeBoolean:
		return v.AsBool().Kind() == value.KindBool
	case syntax.TypeNumber:
		return v.AsNumber().Kind().IsNumber()
	case syntax.TypeString:
		return v.Kind().IsString()
	}
	return true
}

// maxFacts keeps the reason short for a clause with many names.
const maxFacts = 6

func (x explainer) reason(c *program.OutlinedClause, result Result) string {
	var facts []string
	var all value.Traits
	unavailable := false
	for _, m := range c.Mentions {
		all |= x.values[m.Name].Traits()
		unavailable = unavailable || x.values[m.Name].Kind() == value.KindUnavailable
		if len(facts) < maxFacts {
			facts = append(facts, x.fact(m, result))
		}
	}
	sides := make([]Value, len(c.Sides))
	for i, side := range c.Sides {
		if sides[i] = side.Program.Value(x.values, x.Slots); side.Text != "" && sides[i].Kind() != value.KindUnavailable {
			facts = append(facts, side.Text+" is "+sides[i].Literal())
		}
	}
	if result == Undecided && !unavailable {
		facts = append(facts, x.Dialect.WhyUndecided(all, sides))
	} else if surprise := x.surprise(c, sides); surprise != "" {
		facts = append(facts, surprise)
	}
	return strings.Join(facts, "; ")
}

func (x explainer) fact(m program.Mention, result Result) string {
	id, v := chars.Visible(strings.TrimSuffix(x.Names[m.Name], syntax.ListSuffix)), x.valueOf(m.Name)
	switch {
	case v.Kind() <= value.KindUnavailable:
		why := ""
		if x.whyMissing != nil {
			why = x.whyMissing(x.Names[m.Name])
		}
		return cmp.Or(why, id+[...]string{value.KindNull: " is not set", value.KindUnavailable: " cannot be had"}[v.Kind()])
	case x.fits(v, m.Use), v.Has(value.FromPayload) && result != Undecided:
		return id + " is " + v.Literal()
	}
	fact := id + " is the " + v.TypeName() + " " + v.Literal() + ", not a " + useNames[m.Use]
	if v.Has(value.FromPayload) || !v.Kind().IsString() || Text(v.Text()).AsNumber().Kind().IsString() && Text(v.Text()).AsBool().Kind().IsString() {
		return fact
	}
	if why := x.Dialect.WhyNotConverted(v); why != "" {
		return fact + " (" + why + ")"
	}
	return fact
}

// surprise names a rule of comparison that the values alone do not show.
func (x explainer) surprise(c *program.OutlinedClause, sides []Value) string {
	if len(sides) < 2 || sides[0].Kind() == value.KindUnavailable || sides[1].Kind() == value.KindUnavailable {
		return ""
	}
	a, b := sides[0], sides[1]
	if surprise := x.Dialect.Surprise(a, b, c.Ordering); surprise != "" {
		return surprise
	}
	left, right := a.Class(), b.Class()
	if len(c.Mentions) == 2 && c.Mentions[0].Use == syntax.TypeAny && !a.IsText() && !b.IsText() && (a.Traits()|b.Traits())&value.FromPayload == 0 &&
		min(left, right) != value.ClassNull && min(left, right) < value.ClassHuge && left != right {
		return "their types differ: " + a.TypeName() + " and " + b.TypeName()
	}
	return ""
}
