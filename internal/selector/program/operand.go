package program

import (
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// Operand is a compiled expression with a value. See [Condition] for the arguments.
type Operand interface {
	Value(values []value.Value, slots []int) value.Value
}

// Literal is an operand that reads nothing.
type Literal struct{ Constant value.Value }

// Value implements [Operand].
func (l *Literal) Value([]value.Value, []int) value.Value { return l.Constant }

// Name is an identifier, by its number within the selector.
type Name int

// Value implements [Operand].
func (n Name) Value(values []value.Value, slots []int) value.Value { return values[slots[n]] }

// ConditionValue is a bracketed condition used as a value: (a > 1) = TRUE.
type ConditionValue struct{ Inner Condition }

// Value implements [Operand].
func (c *ConditionValue) Value(values []value.Value, slots []int) value.Value {
	switch r := c.Inner.Test(values, slots); r {
	case value.Unknown:
		return value.Value{}
	case value.Undecided:
		return value.Unavailable()
	default:
		return value.Bool(r == value.True)
	}
}

// Step is an operand of arithmetic, with the operator before it.
type Step struct {
	Operand  Operand
	Operator syntax.TokenKind
}
