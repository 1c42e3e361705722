package starlight

import (
	"math"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

type minus struct{ inner program.Operand }

func (m *minus) Value(values []value.Value, slots []int) value.Value {
	return negate(m.inner.Value(values, slots))
}

func negate(v value.Value) value.Value {
	switch class := v.Class(); {
	case class == value.ClassByte, class == value.ClassShort:
		return value.Unavailable()
	case class >= value.ClassInt:
		return program.Calculate(syntax.TokenTimes, v, value.Int(-1))
	case class != value.ClassHuge:
		return program.NoNumber(v, v)
	case v.Text() == "9223372036854775808":
		return value.Long(math.MinInt64)
	}
	digits, negative := strings.CutPrefix(v.Text(), "-")
	if !negative {
		digits = "-" + digits
	}
	return value.Huge(digits, -v.Integer())
}

type arithmetic struct {
	first program.Operand
	steps []program.Step
}

func (a *arithmetic) Value(values []value.Value, slots []int) value.Value {
	v := a.first.Value(values, slots)
	if v.Kind().IsString() {
		return a.concatenate(v.Text(), values, slots)
	}
	for _, s := range a.steps {
		if v.Kind() <= value.KindUnavailable {
			break
		}
		v = calculate(s.Operator, v, s.Operand.Value(values, slots))
	}
	return v
}

// concatenate is arithmetic that starts with a string: + appends, and all else throws.
func (a *arithmetic) concatenate(first string, values []value.Value, slots []int) value.Value {
	text := []byte(first)
	for _, s := range a.steps {
		next := s.Operand.Value(values, slots)
		if next.Kind() <= value.KindUnavailable {
			return next
		}
		if text = append(text, next.JavaString()...); s.Operator != syntax.TokenPlus || len(text) > value.MaxBuilt {
			return value.Unavailable()
		}
	}
	return value.String(string(text))
}

// calculate divides as doubles, and widens floats to doubles.
func calculate(operator syntax.TokenKind, a, b value.Value) value.Value {
	switch widest := max(a.Kind(), b.Kind()); {
	case b.Kind() <= value.KindUnavailable:
		return b
	case a.Kind() < value.KindHuge || b.Kind() < value.KindHuge:
		return value.Unavailable()
	case operator == syntax.TokenModulo:
		return value.Double(math.Mod(a.JavaDouble(), b.JavaDouble()))
	case operator == syntax.TokenDivide, widest >= value.KindFloat:
		return value.Double(program.Apply(operator, a.JavaDouble(), b.JavaDouble()))
	case widest == value.KindLong:
		return value.Long(program.Apply(operator, a.Integer(), b.Integer()))
	}
	return value.Int(program.Apply(operator, int32(a.Integer()), int32(b.Integer())))
}
