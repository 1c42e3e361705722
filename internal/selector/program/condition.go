package program

import "github.com/pulsar-filter/pulsar-filter/internal/selector/value"

// Condition is a compiled expression with a truth value. The value of the
// selector's name number n is values[slots[n]], so that many selectors can read one row.
type Condition interface {
	Test(values []value.Value, slots []int) value.Result
}

// Constant is a condition that reads nothing.
type Constant value.Result

// Test implements [Condition].
func (c Constant) Test([]value.Value, []int) value.Result { return value.Result(c) }

// Negation is NOT.
type Negation struct{ Inner Condition }

// Test implements [Condition].
func (n *Negation) Test(values []value.Value, slots []int) value.Result {
	return n.Inner.Test(values, slots).Not()
}

// Parts returns the condition that is negated.
func (n *Negation) Parts() []Condition { return []Condition{n.Inner} }

// TruthOf takes a value for a condition.
func TruthOf(v value.Value) value.Result {
	if v = v.AsBool(); v.Kind() == value.KindBool {
		return value.Result(v.Bits())
	}
	return NoAnswer(v)
}

// NoAnswer is the result of a test on a value that it does not apply to.
func NoAnswer(v value.Value) value.Result {
	if v.Kind() == value.KindUnavailable || v.Has(value.FromPayload) {
		return value.Undecided
	}
	return value.Unknown
}

// NullTest is IS NULL or IS NOT NULL. On a path through an array, each holds if it does for any item.
type NullTest struct {
	Subject Operand
	Negated bool
}

// Test implements [Condition].
func (n *NullTest) Test(values []value.Value, slots []int) value.Result {
	switch v := n.Subject.Value(values, slots); {
	case v.Kind() == value.KindUnavailable, v.Has(value.Spread) && v.Text() != "":
		return value.Undecided
	default:
		return value.ResultOf(v.IsAbsent() != n.Negated)
	}
}

// NegateIf wraps a condition in NOT, if asked to.
func NegateIf(negated bool, inner Condition) Condition {
	if negated {
		return &Negation{inner}
	}
	return inner
}
