package program

import (
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
)

// Outline lays a selector's text beside its compiled program, for explaining.
// A selector keeps no tree, so it is made from the source when first needed.
type Outline struct {
	Clauses []OutlinedClause
	Uses    [][]syntax.StaticType // by name
}

// OutlinedClause is a clause's place in the text, and its part of the program.
type OutlinedClause struct {
	Operator string    // AND, OR or NOT, if it has parts
	Depth    int       // how many clauses it stands in
	IsEmpty  bool      // it is the whole of an empty selector
	Program  Condition // a part of the selector's own
	At       syntax.Span

	// These are of a clause with no parts.
	Mentions []Mention
	Sides    []Side
	Ordering bool
}

// Mention is a name in a clause, with the type that its place calls for.
type Mention struct {
	Name Name
	Use  syntax.StaticType
}

// Side is an operand of a predicate.
type Side struct {
	Program Operand
	Text    string // only if it is worked out
}

// compound is a compiled AND, OR or NOT.
type compound interface{ Parts() []Condition }

type outliner struct {
	Outline
	*Numbering
	dialect  Dialect
	compiler Compiler
	source   string
}

// Outline returns the program's clauses, each followed by its parts.
func (p *Program) Outline() *Outline {
	o := p.cached.Load()
	if o == nil { // callers that race here make equal ones
		o = newOutline(p)
		p.cached.Store(o)
	}
	return o
}

func newOutline(p *Program) *Outline {
	o := outliner{Numbering: NewNumbering(p.Names), dialect: p.Dialect, source: p.Source}
	o.Uses, o.compiler = make([][]syntax.StaticType, len(p.Names)), p.Dialect.NewCompiler(o.Numbering, p.Source)
	if tree := p.Tree(); tree != nil {
		o.add(tree, p.Root, 0)
	} else {
		o.Clauses = []OutlinedClause{{IsEmpty: true, Program: p.Root}}
	}
	return &Outline{o.Clauses, o.Uses} // a copy, so that the compiler is not kept
}

func (o *outliner) add(n *syntax.Node, program Condition, depth int) {
	c := OutlinedClause{Depth: depth, Operator: syntax.LogicalOperators[n.Kind], Program: program, At: n.Span}
	if c.Operator != "" {
		o.Clauses = append(o.Clauses, c)
		for i, part := range program.(compound).Parts() {
			o.add(n.Operands[i], part, depth+1)
		}
		return
	}
	seen := map[Name]bool{}
	EachUse(n, syntax.TypeBoolean, o.dialect, func(id *syntax.Node, use syntax.StaticType) {
		number := o.Number(id)
		if !seen[number] {
			seen[number], c.Mentions = true, append(c.Mentions, Mention{number, use})
		}
		if !slices.Contains(o.Uses[number], use) {
			o.Uses[number] = append(o.Uses[number], use)
		}
	})
	c.Ordering = n.Kind == syntax.NodeBetween || n.Operator.IsOrdering()
	for _, operand := range n.Operands {
		if n.Kind == syntax.NodeQuantifier { // its condition has no value outside it
			break
		}
		s := Side{Program: o.compiler.Operand(operand)}
		if _, isLiteral := s.Program.(*Literal); !isLiteral && operand.Kind != syntax.NodeName {
			s.Text = chars.Printable(chars.KeepStart(o.source[operand.Start:operand.End]))
		}
		c.Sides = append(c.Sides, s)
	}
	if n.Kind == syntax.NodeCall && len(c.Sides) > 1 { // arguments are not compared
		c.Sides = slices.DeleteFunc(c.Sides, func(s Side) bool { return s.Text == "" })
	}
	o.Clauses = append(o.Clauses, c)
}

// EachUse visits the names of an expression, with the type that each one's place calls for.
func EachUse(n *syntax.Node, use syntax.StaticType, d Dialect, visit func(*syntax.Node, syntax.StaticType)) {
	if n.Kind == syntax.NodeName {
		visit(n, use)
	}
	use, _ = n.OperandType()
	if n.Kind == syntax.NodeComparison && !n.Operator.IsOrdering() {
		use = max(n.Operands[0].StaticType(), n.Operands[1].StaticType())
	}
	if use == syntax.TypeList || use == syntax.TypeNumber && !d.NeedsNumbers(n) {
		use = syntax.TypeAny
	}
	for i, operand := range n.Operands {
		if n.Kind == syntax.NodeQuantifier && i == 0 {
			visit(operand, syntax.TypeAny)
			continue
		}
		EachUse(operand, use, d, visit)
	}
}
