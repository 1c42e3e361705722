// Package anatomy takes a selector apart, to find what its author probably did not mean.
package anatomy

import (
	"regexp"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Anatomy is what a tool needs in order to hold a selector against real messages. Names are numbered as in [selector.Selector.Names].
type Anatomy struct {
	Clauses []Part // in the order of [selector.Explanation.Clauses]
	Names   []Mention
	Words   []Word
	Tests   []Test
}

// Place is a stretch of a selector's text.
type Place struct {
	source string
	at     syntax.Span
}

// Text returns the stretch as it was written.
func (p Place) Text() string { return p.source[p.at.Start:p.at.End] }

// Fault points at the place.
func (p Place) Fault(message, hint string) syntax.Error {
	return *syntax.NewError(p.source, p.at, message, hint)
}

// Part is a clause. Only one with no parts of its own lists names.
type Part struct {
	Place
	Names   []int
	HasCall bool // of a function, other than ANY and ALL
}

// Mention is where a name first stands.
type Mention struct {
	Place
	// Within ANY or ALL, a name reads the items of an array, and else what it would read outside.
	Arrays, Otherwise []int
}

// Word is a side of = or <> that could be a string without its quotes, since the other side is no literal and no number.
type Word struct {
	Place
	Names  []int // several if it has hyphens
	Other  int   // the first name on the other side
	OnLeft bool
}

// Test is a clause that sets a bare name against strings, with =, <> or IN, or else against NULL.
type Test struct {
	Place
	Name    int
	Strings []string // nil for IS NULL
	Negated bool
}

var wordPattern = regexp.MustCompile(`^[\pL_][\pL\pN_.-]*$`)

// Dissect parses the selector again.
func Dissect(s *selector.Selector) Anatomy {
	p := program.Of(s)
	d := dissector{Anatomy: Anatomy{Names: make([]Mention, len(p.Names))}, source: p.Source, numbers: map[string]int{}, calls: map[syntax.Span]bool{}}
	for number, name := range p.Names {
		d.numbers[name] = number
	}
	if tree := p.Tree(); tree != nil {
		d.visit(tree)
	}
	for _, c := range p.Outline().Clauses {
		part := Part{Place: Place{p.Source, c.At}, HasCall: d.calls[c.At]}
		for _, m := range c.Mentions {
			part.Names = append(part.Names, int(m.Name))
		}
		d.Clauses = append(d.Clauses, part)
	}
	return d.Anatomy
}

type dissector struct {
	Anatomy
	source  string
	numbers map[string]int
	calls   map[syntax.Span]bool
}

func (d *dissector) visit(n *syntax.Node) (hasCall bool) {
	if number, isRead := d.numbers[n.Value.Text()]; n.Kind == syntax.NodeName && isRead && d.Names[number].source == "" {
		d.Names[number].Place = Place{d.source, n.Span}
	}
	for _, operand := range n.Operands {
		hasCall = d.visit(operand) || hasCall
	}
	for _, item := range n.ItemNames {
		inner := &d.Names[d.numbers[item.Inner.Value.Text()]]
		inner.Arrays = append(inner.Arrays, d.numbers[n.Operands[0].Value.Text()])
		inner.Otherwise = append(inner.Otherwise, d.numbers[item.Outer.Value.Text()])
	}
	switch {
	case n.Kind == syntax.NodeComparison && !n.Operator.IsOrdering():
		d.noteWord(n.Operands[1], n.Operands[0], false)
		d.noteWord(n.Operands[0], n.Operands[1], true)
		for i, side := range n.Operands {
			if side.IsStringLiteral() {
				d.noteTest(n, n.Operands[1-i], []string{side.Value.Text()}, n.Operator != syntax.TokenEqual)
			}
		}
	case n.Kind == syntax.NodeIsNull:
		d.noteTest(n, n.Operands[0], nil, n.Negated)
	case n.Kind == syntax.NodeIn && len(n.List) > 0:
		d.noteTest(n, n.Operands[0], n.List, n.Negated)
	}
	if hasCall = hasCall || n.Kind == syntax.NodeCall; hasCall {
		d.calls[n.Span] = true
	}
	return hasCall
}

func (d *dissector) noteTest(n, subject *syntax.Node, texts []string, negated bool) {
	if number, isRead := d.numbers[subject.Value.Text()]; subject.Kind == syntax.NodeName && isRead {
		d.Tests = append(d.Tests, Test{Place{d.source, n.Span}, number, texts, negated})
	}
}

func (d *dissector) noteWord(n, other *syntax.Node, onLeft bool) {
	word := Word{Place: Place{d.source, n.Span}, Names: d.namesIn(n), OnLeft: onLeft}
	others := d.namesIn(other)
	if len(word.Names) > 0 && len(others) > 0 && wordPattern.MatchString(word.Text()) && slices.Contains([]syntax.StaticType{syntax.TypeAny, syntax.TypeString}, other.StaticType()) {
		word.Other = others[0]
		d.Words = append(d.Words, word)
	}
}

func (d *dissector) namesIn(n *syntax.Node) (names []int) {
	n.EachName(func(id *syntax.Node) {
		if number, isRead := d.numbers[id.Value.Text()]; isRead {
			names = append(names, number)
		}
	})
	return names
}
