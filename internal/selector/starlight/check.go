package starlight

import (
	"fmt"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// checker refuses what Starlight's parser does.
type checker struct{ source string }

const tightNotHint = "Starlight binds NOT to the first operand alone: write NOT (a > 1)"

// isCondition reports whether an expression is a condition by its form. NULL is one there.
func isCondition(n *syntax.Node) bool {
	return n.StaticType() == syntax.TypeBoolean || n.IsNullLiteral()
}

func (c checker) condition(n *syntax.Node, user string, depth int) *syntax.Error {
	if n.Kind != syntax.NodeName && !isCondition(n) {
		hint := syntax.TypeHints[syntax.TypeBoolean]
		if user == "NOT" {
			hint = tightNotHint
		}
		return syntax.NewError(c.source, n.Span, fmt.Sprintf("%s needs a condition, not %s", user, n.StaticType()), hint)
	}
	return c.expression(n, depth)
}

// maxTreeDepth is the most levels that maxDepth brackets can hold without chained predicates.
const maxTreeDepth = 6 * (syntax.MaxDepth + 1)

func (c checker) expression(n *syntax.Node, depth int) *syntax.Error {
	if depth > maxTreeDepth {
		return syntax.NewError(c.source, n.Span, "comparisons are chained too deeply", "join conditions with AND or OR")
	}
	if err := c.predicate(n); err != nil {
		return err
	}
	want, user := n.OperandType()
	for _, operand := range n.Operands {
		var err *syntax.Error
		if want == syntax.TypeBoolean {
			err = c.condition(operand, user, depth+1)
		} else {
			err = c.expression(operand, depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c checker) predicate(n *syntax.Node) *syntax.Error {
	_, user := n.OperandType()
	refuse := func(operand *syntax.Node, message, hint string) *syntax.Error {
		if operand.Kind == syntax.NodeNot {
			hint = tightNotHint
		}
		return syntax.NewError(c.source, operand.Span, message, hint)
	}
	switch {
	case n.Kind == syntax.NodeIn && n.Operands[0].Kind != syntax.NodeName:
		return refuse(n.Operands[0], "IN needs a name on its left", "compare anything else with =")
	case n.Kind == syntax.NodeBetween, n.Kind == syntax.NodeComparison && n.Operator.IsOrdering():
		for _, operand := range n.Operands {
			if isCondition(operand) || operand.Kind == syntax.NodeLiteral && operand.Value.Kind() == value.KindString {
				return refuse(operand, fmt.Sprintf("%s needs a number, not %s", user, operand.StaticType()), syntax.TypeHints[syntax.TypeNumber])
			}
		}
	case n.Kind == syntax.NodeComparison:
		left, right := n.Operands[0], n.Operands[1]
		if left.IsNullLiteral() || right.IsNullLiteral() || left.Kind == syntax.NodeLiteral && right.Kind == syntax.NodeLiteral && left.Value.Kind() == value.KindBool {
			return syntax.Checker{Source: c.source}.Equality(n)
		}
	}
	return nil
}
