package program

import (
	"math"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// These are Starlight's extras as the default dialect has them: with its NULL, its text and its arithmetic.

// remainder has the sign of a, as in Java. That of an integer divided by zero is NULL.
func remainder(a, b value.Value) value.Value {
	switch kind := max(a.Kind(), b.Kind()); {
	case kind == value.KindDouble:
		return value.Double(math.Mod(a.Double(), b.Double()))
	case kind == value.KindFloat:
		return value.Float(float32(math.Mod(float64(a.Float()), float64(b.Float()))))
	case b.Integer() == 0:
		return value.Value{}
	case kind == value.KindLong:
		return value.Long(a.Integer() % b.Integer())
	}
	return value.Int(int32(a.Integer() % b.Integer()))
}

// NoNumber is the result of arithmetic on something that is no number.
func NoNumber(a, b value.Value) value.Value {
	for _, v := range [...]value.Value{a, b} {
		if !v.Kind().IsNumber() && NoAnswer(v) == value.Undecided {
			return value.Unavailable()
		}
	}
	return value.Value{}
}

// Calculate promotes and wraps as Java does. An integer divided by zero is NULL.
func Calculate(operator syntax.TokenKind, a, b value.Value) value.Value {
	if !a.Kind().IsNumber() || !b.Kind().IsNumber() {
		return NoNumber(a, b)
	}
	kind := max(a.Kind(), b.Kind())
	if operator == syntax.TokenRealDivide && kind <= value.KindLong && a.Integer() != 0 && (b.Integer() == 0 || a.Integer()%b.Integer() != 0) {
		kind = value.KindDouble
	}
	switch {
	case operator == syntax.TokenModulo:
		return remainder(a, b)
	case kind == value.KindDouble:
		return value.Double(Apply(operator, a.Double(), b.Double()))
	case kind == value.KindFloat:
		return value.Float(Apply(operator, a.Float(), b.Float()))
	case (operator == syntax.TokenDivide || operator == syntax.TokenRealDivide) && b.Integer() == 0:
		return value.Value{}
	case kind == value.KindLong:
		return value.Long(Apply(operator, a.Integer(), b.Integer()))
	}
	return value.Int(Apply(operator, int32(a.Integer()), int32(b.Integer())))
}

// Apply does + - * or / within one type.
func Apply[T int32 | int64 | float32 | float64](operator syntax.TokenKind, a, b T) T {
	switch operator {
	case syntax.TokenPlus:
		return a + b
	case syntax.TokenMinus:
		return a - b
	case syntax.TokenTimes:
		return a * b
	}
	return a / b
}
