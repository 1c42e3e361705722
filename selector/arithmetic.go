package selector

import (
	"math"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

type signed struct {
	inner    program.Operand
	negative bool
}

func (s *signed) Value(values []Value, slots []int) Value {
	v := s.inner.Value(values, slots).AsNumber()
	switch {
	case !v.Kind().IsNumber():
		return program.NoNumber(v, v)
	case s.negative:
		return derive(syntax.TokenTimes, v, Int(-1)) // unlike 0 - v, this keeps the sign of a zero
	}
	return v
}

type arithmetic struct {
	first program.Operand
	steps []program.Step
}

func (a *arithmetic) Value(values []Value, slots []int) Value {
	v := a.first.Value(values, slots).AsNumber()
	for _, s := range a.steps {
		v = derive(s.Operator, v, s.Operand.Value(values, slots).AsNumber())
	}
	return v
}

// derive calculates, and says where the result came from.
func derive(operator syntax.TokenKind, a, b Value) Value {
	either := a.Traits() | b.Traits()
	if either != 0 && a.Kind().IsNumber() && b.Kind().IsNumber() && isDoubtful(operator, a, b) {
		return Unavailable()
	}
	v := program.Calculate(operator, a, b)
	if either == 0 || !v.Kind().IsNumber() {
		return v
	}
	kept := either & (value.FromPayload | value.Undeclared)
	if operator == syntax.TokenPlus && b.Has(value.Instant) {
		a, b = b, a
	}
	if (operator == syntax.TokenPlus || operator == syntax.TokenMinus) && a.Has(value.Instant) && !b.Has(value.Instant) && math.Abs(b.Double()) < value.EarliestMillis {
		kept |= a.Traits()
	}
	return v.WithTraits(kept)
}

// isDoubtful holds where digits that rounding has lost would show, where a field's number would wrap, and for a time less one in another unit.
func isDoubtful(operator syntax.TokenKind, a, b Value) bool {
	const latestSeconds = 4e9 // in 2096
	isRounded := func(v Value) bool {
		return v.Kind() == value.KindDouble && v.Has(value.Undeclared) && math.Abs(v.Double()) >= program.ExactDouble && !math.IsInf(v.Double(), 0)
	}
	isOtherTime := func(n, when Value) bool {
		x := n.Double()
		return n.Has(value.Undeclared) && value.MayBeInAnotherUnit(n, when) && (value.EarliestSeconds <= x && x < latestSeconds || x >= value.LatestMillis)
	}
	if max(a.Kind(), b.Kind()) == value.KindLong && (a.Traits()|b.Traits())&value.FromPayload != 0 && operator != syntax.TokenModulo {
		if size := math.Abs(program.Apply(operator, a.Double(), b.Double())); size > 1<<63 && !math.IsInf(size, 0) {
			return true
		}
	}
	if operator == syntax.TokenMinus {
		return isRounded(a) && isRounded(b) || isOtherTime(a, b) || isOtherTime(b, a)
	}
	return operator == syntax.TokenModulo && isRounded(a)
}
