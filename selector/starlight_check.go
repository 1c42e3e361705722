package selector

import "fmt"

// starlightChecker refuses what Starlight's parser does.
type starlightChecker struct{ source string }

const tightNotHint = "Starlight binds NOT to the first operand alone: write NOT (a > 1)"

// isStarlightCondition reports whether an expression is a condition by its form. NULL is one there.
func (n *node) isStarlightCondition() bool {
	return n.staticType() == typeBoolean || n.isNullLiteral()
}

func (c starlightChecker) condition(n *node, user string, depth int) *Error {
	if n.kind != nodeName && !n.isStarlightCondition() {
		hint := typeHints[typeBoolean]
		if user == "NOT" {
			hint = tightNotHint
		}
		return newError(c.source, n.span, fmt.Sprintf("%s needs a condition, not %s", user, n.staticType()), hint)
	}
	return c.expression(n, depth)
}

// maxTreeDepth is the most levels that maxDepth brackets can hold without chained predicates.
const maxTreeDepth = 6 * (maxDepth + 1)

func (c starlightChecker) expression(n *node, depth int) *Error {
	if depth > maxTreeDepth {
		return newError(c.source, n.span, "comparisons are chained too deeply", "join conditions with AND or OR")
	}
	if err := c.predicate(n); err != nil {
		return err
	}
	want, user := n.operandType()
	for _, operand := range n.operands {
		var err *Error
		if want == typeBoolean {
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

func (c starlightChecker) predicate(n *node) *Error {
	_, user := n.operandType()
	refuse := func(operand *node, message, hint string) *Error {
		if operand.kind == nodeNot {
			hint = tightNotHint
		}
		return newError(c.source, operand.span, message, hint)
	}
	switch {
	case n.kind == nodeIn && n.operands[0].kind != nodeName:
		return refuse(n.operands[0], "IN needs a name on its left", "compare anything else with =")
	case n.kind == nodeBetween, n.kind == nodeComparison && n.operator.isOrdering():
		for _, operand := range n.operands {
			if operand.isStarlightCondition() || operand.kind == nodeLiteral && operand.value.kind == kindString {
				return refuse(operand, fmt.Sprintf("%s needs a number, not %s", user, operand.staticType()), typeHints[typeNumber])
			}
		}
	case n.kind == nodeComparison:
		left, right := n.operands[0], n.operands[1]
		if left.isNullLiteral() || right.isNullLiteral() || left.kind == nodeLiteral && right.kind == nodeLiteral && left.value.kind == kindBool {
			return checker(c).equality(n)
		}
	}
	return nil
}
