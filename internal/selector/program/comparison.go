package program

import (
	"math"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// LiteralComparison is the commonest clause, and the one that an index looks for. A string literal in it is no time.
type LiteralComparison struct {
	Name     Name
	Operator syntax.TokenKind
	Literal  value.Value
}

// Test implements [Condition].
func (c *LiteralComparison) Test(values []value.Value, slots []int) value.Result {
	switch v := &values[slots[c.Name]]; {
	case c.Literal.Kind() == value.KindString && v.Kind().IsString():
		return value.ResultOf((v.Text() == c.Literal.Text()) == (c.Operator == syntax.TokenEqual))
	case v.Kind() == value.KindList:
		return EachItem(c, []Subject{{Name: c.Name}}, c.Operator == syntax.TokenNotEqual, values, slots)
	case c.Literal.Kind().IsNumber() && c.Literal.Traits() == 0:
		if n := v.AsNumber(); n.Kind().IsNumber() {
			return compareNumbers(c.Operator, &n, &c.Literal)
		}
	}
	return Compare(c.Operator, values[slots[c.Name]], c.Literal)
}

// Compare is a comparison in the default dialect.
func Compare(operator syntax.TokenKind, a, b value.Value) value.Result {
	switch {
	case a.Kind() == value.KindUnavailable || b.Kind() == value.KindUnavailable:
		return value.Undecided
	case a.Kind() == value.KindNull || b.Kind() == value.KindNull:
		return value.Unknown
	case a.Kind().IsString() && b.Kind().IsString() && !operator.IsOrdering():
		return sameText(a, b).NotIf(operator == syntax.TokenNotEqual)
	}
	hasField := (a.Traits()|b.Traits())&value.FromPayload != 0
	if hasField {
		a, b = a.AsText(), b.AsText()
	}
	switch {
	case operator.IsOrdering() || a.Kind().IsNumber() || b.Kind().IsNumber():
		a, b = a.AsNumber(), b.AsNumber()
	case a.Kind() == value.KindBool || b.Kind() == value.KindBool:
		a, b = a.AsBool(), b.AsBool()
	}
	switch bothBoolean := a.Kind() == value.KindBool && b.Kind() == value.KindBool; {
	case a.Kind().IsNumber() && b.Kind().IsNumber():
		return compareNumbers(operator, &a, &b)
	case bothBoolean && !operator.IsOrdering():
		return value.ResultOf((a.Bits() == b.Bits()) == (operator == syntax.TokenEqual))
	case hasField:
		return value.Undecided
	case bothBoolean || a.Kind().IsString() && b.Kind().IsString():
		return value.Unknown // they have no order
	}
	return value.False // unlike types, under <> too
}

// sameText takes two spellings of one instant for the same, unless both are declared strings.
func sameText(a, b value.Value) value.Result {
	if a.Text() == b.Text() || !a.IsText() && !b.IsText() {
		return value.ResultOf(a.Text() == b.Text())
	}
	x, y := value.ReadTime(a.Text()), value.ReadTime(b.Text())
	if x.Kind() == value.KindNull {
		x, y, b = y, x, a
	}
	switch {
	case x.Kind() == value.KindNull:
		return value.False
	case y.Kind() != value.KindNull:
		return value.ResultOf(x == y)
	case b.Has(value.FromPayload) && value.MayBeOtherTime(b.Text()):
		return Compare(syntax.TokenEqual, x, b)
	}
	return value.False
}

// ExactDouble is the size from which a double no longer tells whole numbers apart.
const ExactDouble = 1 << 53

func compareNumbers(operator syntax.TokenKind, a, b *value.Value) value.Result {
	either := a.Traits() | b.Traits()
	if either&value.Instant != 0 {
		if a.Has(value.Instant) && b.Has(value.Instant) && a.Kind() == b.Kind() && a.Bits() == b.Bits() {
			return value.ResultOf(Holds(operator, a.Nanos(), b.Nanos()))
		}
		if either&value.Undeclared != 0 && (value.MayBeInAnotherUnit(*a, *b) || value.MayBeInAnotherUnit(*b, *a) ||
			differsInAnotherUnit(operator, *a, *b) || differsInAnotherUnit(operator.Mirrored(), *b, *a)) {
			return value.Undecided
		}
	}
	switch max(a.Kind(), b.Kind()) {
	case value.KindDouble:
		x, y := a.Double(), b.Double()
		if x == y && either&value.Undeclared != 0 && math.Abs(x) >= ExactDouble {
			return value.Undecided // they may be equal only by rounding
		}
		return value.ResultOf(Holds(operator, x, y))
	case value.KindFloat:
		return value.ResultOf(Holds(operator, a.Float(), b.Float()))
	}
	return value.ResultOf(Holds(operator, a.Integer(), b.Integer()))
}

// Holds compares within one type.
func Holds[T int64 | float32 | float64](operator syntax.TokenKind, a, b T) bool {
	switch operator {
	case syntax.TokenEqual:
		return a == b
	case syntax.TokenNotEqual:
		return a != b
	case syntax.TokenLess:
		return a < b
	case syntax.TokenLessOrEqual:
		return a <= b
	case syntax.TokenGreater:
		return a > b
	}
	return a >= b
}

// differsInAnotherUnit reports whether "n operator when" would have the other result if n counted seconds, or days to a midnight.
func differsInAnotherUnit(operator syntax.TokenKind, n, when value.Value) bool {
	const mostSeconds, mostDays, millisPerDay = 4e9, 1e5, 86_400_000 // from 1970, either way
	x, at := n.Double(), when.Double()
	if !when.Has(value.Instant) || n.Has(value.Instant) || math.Abs(x) > mostSeconds || math.Abs(at) <= mostSeconds {
		return false
	}
	result := Holds(operator, x, at)
	return result != Holds(operator, x, at/1000) || math.Abs(x) < mostDays && when.Integer()%millisPerDay == 0 && result != Holds(operator, x, at/millisPerDay)
}
