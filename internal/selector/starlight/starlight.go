// Package starlight is the dialect that gives the answers of Starlight for JMS's engine: its grammar, its checks and its evaluation.
package starlight

import (
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// Dialect is the rules of selector.Starlight.
var Dialect program.Dialect = dialect{}

type dialect struct{}

func (dialect) Grammar() syntax.Grammar { return grammar{} }

func (dialect) CheckSelector(source string, tree *syntax.Node) *syntax.Error {
	return checker{source}.condition(tree, "a selector", 0)
}

func (dialect) CheckExpression(source string, tree *syntax.Node) *syntax.Error {
	return checker{source}.expression(tree, 0)
}

func (dialect) NewCompiler(names *program.Numbering, source string) program.Compiler {
	return &compiler{names, syntax.ConvertsStrings(source)}
}

func (dialect) MayDoubt(program.Condition) bool { return false }

func (dialect) Misreading(source string, n *syntax.Node) (why, hint string) {
	if syntax.ConvertsStrings(source) || !comparesNegation(n) {
		return "", ""
	}
	return "Starlight's engine binds NOT to the first operand, and so compares a boolean", "bracket the comparison: NOT (a = 1)"
}

// comparesNegation finds "NOT a = 'x'" and "NOT a LIKE 'x'" as Starlight reads them: a boolean is no string and no number.
func comparesNegation(n *syntax.Node) bool {
	if len(n.Operands) == 0 || n.Operands[0].Kind != syntax.NodeNot {
		return false
	}
	if n.Kind == syntax.NodeComparison && n.Operator == syntax.TokenEqual {
		right := n.Operands[1] // only a literal will do, since NULL equals NULL there
		if right.Kind == syntax.NodeSign {
			right = right.Operands[0]
		}
		return right.Kind == syntax.NodeLiteral && !isCondition(right)
	}
	return n.Kind == syntax.NodeLike && !n.Negated
}

// NeedsNumbers looks for a sign of them, since the engine adds and orders strings too.
func (dialect) NeedsNumbers(n *syntax.Node) bool {
	return n.Kind == syntax.NodeSign || slices.ContainsFunc(n.Operands, func(operand *syntax.Node) bool {
		return operand.Kind == syntax.NodeSign || operand.Kind == syntax.NodeLiteral && operand.StaticType() == syntax.TypeNumber ||
			n.Kind == syntax.NodeArithmetic && operand.Joiner > syntax.TokenPlus && operand.Joiner <= syntax.TokenModulo
	})
}

func (dialect) Reads(v value.Value) value.Value { return v.Canonical() }
func (dialect) WhyUndecided(value.Traits, []value.Value) string {
	return "Starlight's engine gives no answer here"
}
func (dialect) WhyNotConverted(value.Value) string {
	return "the starlight dialect converts no string"
}

func (dialect) Surprise(a, b value.Value, ordering bool) string {
	switch left, right := a.Class(), b.Class(); {
	case right == value.ClassNull && !ordering && left == value.ClassNull:
		return "in Starlight's engine NULL equals NULL"
	case right == value.ClassNull && !ordering:
		return "in Starlight's engine a value differs from a NULL on its right"
	case value.ClassByte <= right && right <= value.ClassShort && left > right:
		return "Starlight's engine cannot compare with a " + b.TypeName() + " on the right of a wider number"
	}
	return ""
}
