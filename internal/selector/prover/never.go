// Package prover reasons about what a selector could select, without a message.
package prover

import (
	"maps"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// neverBudget bounds the clauses tried, and so the time, on a huge selector. Past it nothing is proved.
const neverBudget = 1 << 20

// NeverTrue returns a warning if it can prove that the selector selects no message, and else nil.
// It tries each name by itself, so it finds "a = 1 AND a = 2" and not "a < b AND b < a".
// It takes no name for an array, unless that is known.
func NeverTrue(s *selector.Selector, known map[string]Known) *selector.Warning {
	compiled := program.Of(s)
	tree := compiled.Tree()
	if tree == nil {
		return nil
	}
	known = maps.Collect(maps.All(known))
	for name, input := range compiled.Inputs {
		if _, given := known[name]; input.Call != nil && !given {
			known[name] = knownOf(input.Call)
		}
	}
	p := prover{dialect: compiled.Dialect, source: compiled.Source, known: known, atoms: map[*syntax.Node]*atom{}, budget: neverBudget}
	return p.never(tree)
}

type prover struct {
	dialect program.Dialect
	source  string
	known   map[string]Known
	atoms   map[*syntax.Node]*atom
	budget  int
}

// atom is a clause with no parts.
type atom struct {
	program program.Condition // nil if it reads several names
	name    string            // empty if it reads none
	// If plain, it only sets the name against constants, so values that they do not tell apart fare alike.
	plain     bool
	constants []value.Value
	like      bool
}

// outcomes says what a clause could be.
type outcomes struct{ canBeTrue, canBeFalse bool }

func (p *prover) never(n *syntax.Node) *selector.Warning {
	var first *selector.Warning
	for i := 0; (n.Kind == syntax.NodeAnd || n.Kind == syntax.NodeOr) && i < len(n.Operands); i++ {
		switch w := p.never(n.Operands[i]); {
		case w != nil && n.Kind == syntax.NodeAnd, w == nil && n.Kind == syntax.NodeOr:
			return w
		case first == nil:
			first = w
		}
	}
	if first != nil {
		return first
	}
	if why, hint := p.dialect.Misreading(p.source, n); why != "" {
		return p.warning(n, why, hint)
	}
	if w := p.beyondFunction(n); w != nil {
		return w
	}
	if !p.outcomes(n, "", candidate{}).canBeTrue {
		return p.warning(n, "its constants alone settle that", "compare a name with a value; a name stands without quotes")
	}
	names, atoms := p.atomsByName(n)
	for _, name := range names {
		if p.budget < 0 {
			break
		}
		if p.known[name].IsArray {
			continue
		}
		candidates, complete := candidatesFor(atoms[name], p.known[name])
		p.budget -= len(candidates)
		if complete && !slices.ContainsFunc(candidates, func(c candidate) bool { return p.outcomes(n, name, c).canBeTrue }) {
			return p.warning(n, "no value of "+chars.KeepStart(name)+" satisfies it", p.hint(n, name))
		}
	}
	return nil
}

func (p *prover) warning(n *syntax.Node, why, hint string) *selector.Warning {
	p.budget -= len(p.source) / 64 // finding the line reads the source
	return &selector.Warning{Kind: selector.NeverTrue, Error: *syntax.NewError(p.source, n.Span, "can never be true: "+why, hint)}
}

func (p *prover) hint(n *syntax.Node, name string) string {
	switch known := p.known[name]; {
	case known.Exhaustive:
		text := name + " is always " + known.Values[0].Literal()
		for _, v := range known.Values[1:] {
			text += " or " + v.Literal()
		}
		return text
	case n.Kind == syntax.NodeAnd:
		return "a name has one value in each message, unless it is an array: should an AND be an OR?"
	case known.Least.Kind().IsNumber() && known.Least == known.Most:
		return "it is always " + known.Least.Literal()
	case known.Least.Kind().IsNumber() && known.Most.Kind().IsNumber():
		return "it is always from " + known.Least.Literal() + " to " + known.Most.Literal()
	case known.Least.Kind().IsNumber():
		return "it is never below " + known.Least.Literal()
	case known.Values != nil:
		return name + " is always of type " + known.Values[0].TypeName()
	case n.Kind == syntax.NodeBetween:
		return "the lower bound comes first"
	}
	return "a comparison with a name that is not set is unknown, and so is NOT of it"
}

func (p *prover) atomsByName(n *syntax.Node) (names []string, atoms map[string][]*atom) {
	atoms = map[string][]*atom{}
	for pending := []*syntax.Node{n}; len(pending) > 0 && p.budget > 0; pending = pending[1:] {
		p.budget--
		if next := pending[0]; syntax.LogicalOperators[next.Kind] != "" {
			pending = append(pending, next.Operands...)
		} else if a := p.atom(next); a.program != nil && a.name != "" {
			if atoms[a.name] = append(atoms[a.name], a); len(atoms[a.name]) == 1 {
				names = append(names, a.name)
			}
			p.budget -= len(a.constants)
		}
	}
	return names, atoms
}

func (p *prover) atom(n *syntax.Node) *atom {
	if a := p.atoms[n]; a != nil {
		return a
	}
	a := &atom{like: n.Kind == syntax.NodeLike}
	p.atoms[n] = a
	mentions, several := 0, false
	n.EachName(func(id *syntax.Node) {
		several = several || mentions > 0 && id.Value.Text() != a.name
		a.name = id.Value.Text()
		mentions++
	})
	if several || n.HasCall() { // a call may be dear even on constants
		return a
	}
	c := p.dialect.NewCompiler(program.NewNumbering(nil), p.source)
	if a.program = c.Condition(n); mentions != 1 || syntax.ConvertsStrings(p.source) {
		return a
	}
	a.plain = n.Kind == syntax.NodeName || slices.ContainsFunc(n.Operands, func(operand *syntax.Node) bool { return operand.Kind == syntax.NodeName })
	for _, operand := range n.Operands {
		if a.plain && operand.Kind != syntax.NodeName {
			a.constants = append(a.constants, c.Operand(operand).Value(nil, nil))
		}
	}
	a.constants = append(a.constants, n.Numbers...)
	for _, member := range n.List {
		a.constants = append(a.constants, value.String(member))
	}
	return a
}

// outcomes errs towards "could", where the name has the candidate's value and the other names any.
func (p *prover) outcomes(n *syntax.Node, name string, c candidate) outcomes {
	if p.budget--; p.budget < 0 {
		return outcomes{true, true}
	}
	switch n.Kind {
	case syntax.NodeNot:
		inner := p.outcomes(n.Operands[0], name, c)
		return outcomes{inner.canBeFalse, inner.canBeTrue}
	case syntax.NodeAnd, syntax.NodeOr:
		all, some := outcomes{true, true}, outcomes{}
		for i := 0; i < len(n.Operands) && p.budget >= 0; i++ {
			part := p.outcomes(n.Operands[i], name, c)
			all = outcomes{all.canBeTrue && part.canBeTrue, all.canBeFalse && part.canBeFalse}
			some = outcomes{some.canBeTrue || part.canBeTrue, some.canBeFalse || part.canBeFalse}
		}
		switch {
		case p.budget < 0:
			return outcomes{true, true}
		case n.Kind == syntax.NodeAnd:
			return outcomes{all.canBeTrue, some.canBeFalse}
		}
		return outcomes{some.canBeTrue, all.canBeFalse}
	}
	a := p.atom(n)
	if a.program == nil || a.name != "" && (a.name != name || !c.standsForAllIn(a)) {
		return outcomes{true, true}
	}
	p.budget -= (n.End - n.Start + len(c.Text())) / 64
	result := a.program.Test([]value.Value{c.Value}, []int{0})
	return outcomes{result == value.True, result == value.False}
}
