package starlight

import (
	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

type compiler struct {
	*program.Numbering
	convertStrings bool
}

func (c *compiler) Root(n *syntax.Node) program.Condition      { return c.condition(n, true) }
func (c *compiler) Condition(n *syntax.Node) program.Condition { return c.condition(n, false) }

// condition compiles a condition. At the top, which reaches down
// through AND and OR, that engine asks only whether a condition is true.
func (c *compiler) condition(n *syntax.Node, top bool) program.Condition {
	switch n.Kind {
	case syntax.NodeLiteral:
		return program.Constant(program.TruthOf(n.Value))
	case syntax.NodeComparison:
		if n.Operator == syntax.TokenNotEqual {
			return &program.Negation{Inner: c.comparison(syntax.TokenEqual, n.Operands[0], n.Operands[1])}
		}
		return c.comparison(n.Operator, n.Operands[0], n.Operands[1])
	case syntax.NodeBetween:
		operands := c.operands(n.Operands)
		return &between{operands[0], operands[1], operands[2], n.Negated, top, c.convertStrings}
	case syntax.NodeIn:
		return program.NegateIf(n.Negated, program.NewMembership(c.Number(n.Operands[0]), n.List, nil))
	case syntax.NodeLike:
		return program.NegateIf(n.Negated, newLikeness(c.Operand(n.Operands[0]), n.Pattern))
	case syntax.NodeIsNull:
		return &program.NullTest{Subject: c.Operand(n.Operands[0]), Negated: n.Negated}
	case syntax.NodeNot:
		return &program.Negation{Inner: c.condition(n.Operands[0], false)}
	case syntax.NodeAnd, syntax.NodeOr:
		j := &junction{make([]program.Condition, len(n.Operands)), value.ResultOf(n.Kind == syntax.NodeOr), top, true}
		for i, operand := range n.Operands {
			j.parts[i] = c.condition(operand, top)
			j.alwaysAnswers = j.alwaysAnswers && alwaysAnswers(j.parts[i])
		}
		return j
	}
	return &truth{c.Operand(n)}
}

func (c *compiler) comparison(operator syntax.TokenKind, left, right *syntax.Node) program.Condition {
	if left.Kind == syntax.NodeName && right.Kind == syntax.NodeLiteral && right.Value.Kind() == value.KindString && !c.convertStrings {
		return &program.LiteralComparison{Name: c.Number(left), Operator: operator, Literal: right.Value} // the dialects agree on this one
	}
	return &comparison{c.Operand(left), c.Operand(right), operator, c.convertStrings}
}

func (c *compiler) operands(nodes []*syntax.Node) []program.Operand {
	operands := make([]program.Operand, len(nodes))
	for i, n := range nodes {
		operands[i] = c.Operand(n)
	}
	return operands
}

func (c *compiler) Operand(n *syntax.Node) program.Operand {
	switch n.Kind {
	case syntax.NodeLiteral:
		return &program.Literal{Constant: n.Value}
	case syntax.NodeName:
		return c.Number(n)
	case syntax.NodeSign:
		inner := c.Operand(n.Operands[0])
		if l, isLiteral := inner.(*program.Literal); isLiteral {
			return &program.Literal{Constant: negate(l.Constant)}
		}
		return &minus{inner}
	case syntax.NodeArithmetic:
		operands := c.operands(n.Operands)
		a := &arithmetic{first: operands[0]}
		for i, operand := range operands[1:] {
			a.steps = append(a.steps, program.Step{Operand: operand, Operator: n.Operands[i+1].Joiner})
		}
		return a
	case syntax.NodeCall:
		return program.NewCall(n, c.operands(n.Operands))
	}
	return &program.ConditionValue{Inner: c.condition(n, false)}
}
