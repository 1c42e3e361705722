package syntax

import (
	"fmt"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// StaticType is what the text alone says about an expression.
type StaticType uint8

// The static types.
const (
	TypeAny StaticType = iota // a name, or NULL
	TypeBoolean
	TypeNumber
	TypeString
	TypeList
)

func (t StaticType) String() string {
	return [...]string{"a value", "a condition", "a number", "a string", "a list"}[t]
}

// StaticType does not check the operands.
func (n *Node) StaticType() StaticType {
	switch n.Kind {
	case NodeName:
		switch {
		case n.Input == nil:
			return TypeAny
		case n.Input.Call == nil:
			return macros[n.Input.Name]
		case n.Input.Call.Function != ModelExists:
			return TypeNumber
		}
	case NodeSign, NodeArithmetic:
		return TypeNumber
	case NodeCall:
		return Functions[n.Value.Text()].result
	case NodeLiteral:
		switch kind := n.Value.Kind(); {
		case kind == value.KindNull:
			return TypeAny
		case kind.IsNumber(), kind == value.KindHuge:
			return TypeNumber
		case kind.IsString():
			return TypeString
		}
	}
	return TypeBoolean
}

// IsNullLiteral holds for the word NULL.
func (n *Node) IsNullLiteral() bool { return n.Kind == NodeLiteral && n.Value.Kind() == value.KindNull }

// Checker refuses what is ill-typed whatever the message holds.
type Checker struct{ Source string }

// TypeHints has the repair for an operand that lacks the type.
var TypeHints = [...]string{
	TypeBoolean: "compare it with something: total > 100",
	TypeNumber:  "a time looks like '2026-10-15' or '2026-10-15T08:00:00Z'; other strings, and booleans, have only = and <>",
	TypeString:  "compare numbers and booleans with =",
}

// Expect checks a tree whose place, which user names, needs a type.
func (c Checker) Expect(n *Node, want StaticType, user string) *Error {
	if want == TypeNumber {
		n.readQuoted(user == "ordering" || user == "BETWEEN")
	}
	if found := n.StaticType(); want != TypeAny && found != TypeAny && found != want {
		return NewError(c.Source, n.Span, fmt.Sprintf("%s needs %s, not %s", user, want, found), c.Hint(n, TypeHints[want]))
	}
	if n.Kind == NodeComparison && !n.Operator.IsOrdering() {
		if err := c.Equality(n); err != nil {
			return err
		}
	}
	want, user = n.OperandType()
	for _, operand := range n.Operands {
		if err := c.Expect(operand, want, user); err != nil {
			return err
		}
	}
	return nil
}

// readQuoted makes a string literal the time that it spells, or also the number. Like a field, it leaves
// undecided what cannot be compared with it.
func (n *Node) readQuoted(orNumber bool) {
	if n.Kind == NodeLiteral && n.Value.Kind() == value.KindString {
		if v := n.Value.AsField().AsNumber(); v.Has(value.Instant) || orNumber && v.Kind().IsNumber() {
			n.Value = v
		}
	}
}

// OperandType gives the type that the operands need, and the node's name in an error.
func (n *Node) OperandType() (want StaticType, user string) {
	switch n.Kind {
	case NodeSign, NodeArithmetic:
		return TypeNumber, "arithmetic"
	case NodeBetween:
		return TypeNumber, "BETWEEN"
	case NodeIn:
		switch {
		case len(n.Numbers) == 0:
			return TypeString, "IN"
		case len(n.List) == 0:
			return TypeNumber, "IN"
		}
	case NodeLike:
		return TypeString, "LIKE"
	case NodeCall:
		return Functions[n.Value.Text()].argument, n.Value.Text()
	case NodeQuantifier:
		return TypeBoolean, n.Value.Text()
	case NodeNot:
		return TypeBoolean, "NOT"
	case NodeAnd:
		return TypeBoolean, "AND"
	case NodeOr:
		return TypeBoolean, "OR"
	case NodeComparison:
		if n.Operator.IsOrdering() {
			return TypeNumber, "ordering"
		}
	}
	return TypeAny, ""
}

// Equality checks the sides of = or <>.
func (c Checker) Equality(n *Node) *Error {
	for i, operand := range n.Operands {
		if n.Operands[1-i].StaticType() == TypeNumber {
			operand.readQuoted(false)
		}
		if operand.IsNullLiteral() {
			return NewError(c.Source, operand.Span, "a comparison with NULL is never true", "write IS NULL or IS NOT NULL")
		}
	}
	left, right := n.Operands[0].StaticType(), n.Operands[1].StaticType()
	if left == TypeList || right == TypeList {
		return NewError(c.Source, n.Span, "cannot compare a list", "search it: INLIST(SPLIT(tags, ','), 'new')")
	}
	if left != TypeAny && right != TypeAny && left != right {
		return NewError(c.Source, n.Span, fmt.Sprintf("cannot compare %s with %s", left, right),
			c.Hint(n.Operands[0], "both sides need the same type; a name stands without quotes"))
	}
	return nil
}

// Hint gives the usual one, unless the expression looks like a name with hyphens.
func (c Checker) Hint(n *Node, usual string) string {
	if n.Kind != NodeArithmetic || n.Operands[0].Kind != NodeName {
		return usual
	}
	text := c.Source[n.Operands[0].Start:n.Operands[len(n.Operands)-1].End] // without its brackets
	if spellStep(strings.ReplaceAll(text, "-", "_"), true)[0] != '`' {
		return "a hyphen subtracts; a name that has one stands in backticks: `" + chars.Printable(chars.KeepStart(text)) + "`"
	}
	return usual
}
