package selector

import (
	"cmp"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// compiler is the default dialect's.
type compiler struct {
	*program.Numbering

	negated     bool // an odd number of NOTs stands above
	mode        arithmeticMode
	inClause    bool
	subjects    []program.Subject // of the clauses being compiled
	quantifiers int               // how many are being compiled
	mentioned   []program.Name    // within those

	spare struct {
		clauses     syntax.Slab[clause]
		comparisons syntax.Slab[comparison]
		literals    syntax.Slab[program.Literal]
	}

	convertStrings bool // the selector starts with ConvertPrefix
}

func (c *compiler) Root(n *syntax.Node) program.Condition { return c.Condition(n) }

func (c *compiler) name(n *syntax.Node) program.Name {
	number := c.Number(n)
	if c.quantifiers > 0 {
		c.mentioned = append(c.mentioned, number)
	}
	return number
}

func (c *compiler) Condition(n *syntax.Node) program.Condition {
	switch n.Kind {
	case syntax.NodeLiteral:
		return program.Constant(program.TruthOf(n.Value))
	case syntax.NodeQuantifier:
		return c.quantifier(n)
	case syntax.NodeNot:
		c.negated = !c.negated
		inner := c.Condition(n.Operands[0])
		c.negated = !c.negated
		return &program.Negation{Inner: inner}
	case syntax.NodeAnd, syntax.NodeOr:
		j := &junction{parts: make([]program.Condition, len(n.Operands)), decisive: value.ResultOf(n.Kind == syntax.NodeOr)}
		for i, operand := range n.Operands {
			j.parts[i] = c.Condition(operand)
		}
		return j
	case syntax.NodeComparison:
		if quick := c.literalComparison(n.Operator, n.Operands[0], n.Operands[1]); quick != nil {
			return quick
		}
	}
	return c.clause(n)
}

func (c *compiler) clause(n *syntax.Node) program.Condition {
	// These two are negated after any item has been found, and the others item by item.
	negatedAfter := n.Negated && (n.Kind == syntax.NodeIn || n.Kind == syntax.NodeLike)
	first, wasInClause := len(c.subjects), c.inClause
	c.inClause, c.negated = true, c.negated != negatedAfter
	compiled := c.spare.clauses.New(clause{negated: n.Kind == syntax.NodeBetween && n.Negated || n.Kind == syntax.NodeComparison && n.Operator == syntax.TokenNotEqual})
	if !wasInClause {
		compiled.inner = c.readings(n)
	} else {
		compiled.inner = c.predicate(n)
	}
	compiled.subjects = append(compiled.room[:0], distinct(c.subjects[first:])...)
	c.subjects, c.inClause, c.negated = c.subjects[:first], wasInClause, c.negated != negatedAfter
	return program.NegateIf(negatedAfter, compiled)
}

// distinct lists each name once, as a whole if it is ever taken so.
func distinct(subjects []program.Subject) []program.Subject {
	if len(subjects) < 2 {
		return subjects
	}
	slices.SortFunc(subjects, func(a, b program.Subject) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(value.ResultOf(b.Whole), value.ResultOf(a.Whole)))
	})
	return slices.CompactFunc(subjects, func(a, b program.Subject) bool { return a.Name == b.Name })
}

func (c *compiler) predicate(n *syntax.Node) program.Condition {
	switch n.Kind {
	case syntax.NodeComparison:
		return c.spare.comparisons.New(comparison{c.compared(n.Operands[0]), c.compared(n.Operands[1]), n.Operator})
	case syntax.NodeBetween:
		return &between{c.compared(n.Operands[0]), c.compared(n.Operands[1]), c.compared(n.Operands[2]), n.Negated}
	case syntax.NodeIn:
		compile := c.Operand
		if len(n.Numbers) > 0 {
			compile = c.compared
		}
		m := program.NewMembership(compile(n.Operands[0]), n.List, n.Numbers)
		m.HasTimes = slices.ContainsFunc(n.List, value.IsTime)
		return m
	case syntax.NodeLike:
		return &likeness{c.Operand(n.Operands[0]), n.Pattern}
	case syntax.NodeIsNull:
		return &program.NullTest{Subject: c.whole(n.Operands[0]), Negated: n.Negated}
	}
	return &truth{c.Operand(n)}
}

// literalComparison returns nil for any other comparison.
func (c *compiler) literalComparison(operator syntax.TokenKind, left, right *syntax.Node) *program.LiteralComparison {
	if left.Kind == syntax.NodeLiteral && right.Kind == syntax.NodeName {
		operator, left, right = operator.Mirrored(), right, left
	}
	if left.Kind != syntax.NodeName || right.Kind != syntax.NodeLiteral || c.convertStrings || right.Value.Kind() == value.KindString && value.IsTime(right.Value.Text()) {
		return nil
	}
	return &program.LiteralComparison{Name: c.name(left), Operator: operator, Literal: right.Value}
}

// whole compiles an operand that takes an array as it is.
func (c *compiler) whole(n *syntax.Node) program.Operand {
	compiled := c.Operand(n)
	if n.Kind == syntax.NodeName {
		c.subjects[len(c.subjects)-1].Whole = true
	}
	return compiled
}

func (c *compiler) Operand(n *syntax.Node) program.Operand {
	switch n.Kind {
	case syntax.NodeLiteral:
		return c.spare.literals.New(program.Literal{Constant: n.Value})
	case syntax.NodeName:
		number := c.name(n)
		c.subjects = append(c.subjects, program.Subject{Name: number})
		return number
	case syntax.NodeCall:
		return c.call(n)
	case syntax.NodeSign:
		return &signed{c.term(n.Operands[0]), n.Operator == syntax.TokenMinus}
	case syntax.NodeArithmetic:
		a := &arithmetic{first: c.term(n.Operands[0]), steps: make([]program.Step, len(n.Operands)-1)}
		for i, operand := range n.Operands[1:] {
			a.steps[i] = program.Step{Operand: c.term(operand), Operator: operand.Joiner}
			if c.mode == realArithmetic && operand.Joiner == syntax.TokenDivide {
				a.steps[i].Operator = syntax.TokenRealDivide
			}
		}
		return a
	}
	return &program.ConditionValue{Inner: c.Condition(n)}
}
