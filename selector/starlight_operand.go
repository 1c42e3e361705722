package selector

import (
	"math"
	"strings"
)

type starlightMinus struct{ inner operand }

func (m *starlightMinus) value(values []Value, slots []int) Value {
	return starlightNegate(m.inner.value(values, slots))
}

func starlightNegate(v Value) Value {
	switch class := v.class(); {
	case class == classByte, class == classShort:
		return Unavailable()
	case class >= classInt:
		return calculate(tokenTimes, v, Int(-1))
	case class != classHuge:
		return noNumber(v, v)
	case v.text == "9223372036854775808":
		return Long(math.MinInt64)
	}
	digits, negative := strings.CutPrefix(v.text, "-")
	if !negative {
		digits = "-" + digits
	}
	return Value{kind: kindHuge, text: digits, bits: -v.bits}
}

type starlightArithmetic arithmetic

func (a *starlightArithmetic) value(values []Value, slots []int) Value {
	v := a.first.value(values, slots)
	if v.kind.isString() {
		return a.concatenate(v.text, values, slots)
	}
	for _, s := range a.steps {
		if v.kind <= kindUnavailable {
			break
		}
		v = starlightCalculate(s.operator, v, s.operand.value(values, slots))
	}
	return v
}

// concatenate is arithmetic that starts with a string: + appends, and all else throws.
func (a *starlightArithmetic) concatenate(first string, values []Value, slots []int) Value {
	text := []byte(first)
	for _, s := range a.steps {
		next := s.operand.value(values, slots)
		if next.kind <= kindUnavailable {
			return next
		}
		if text = append(text, next.javaString()...); s.operator != tokenPlus || len(text) > maxBuilt {
			return Unavailable()
		}
	}
	return String(string(text))
}

// starlightCalculate divides as doubles, and widens floats to doubles.
func starlightCalculate(operator tokenKind, a, b Value) Value {
	switch widest := max(a.kind, b.kind); {
	case b.kind <= kindUnavailable:
		return b
	case a.kind < kindHuge || b.kind < kindHuge:
		return Unavailable()
	case operator == tokenModulo:
		return Double(math.Mod(a.javaDouble(), b.javaDouble()))
	case operator == tokenDivide, widest >= kindFloat:
		return Double(apply(operator, a.javaDouble(), b.javaDouble()))
	case widest == kindLong:
		return Long(apply(operator, a.integer(), b.integer()))
	}
	return Int(apply(operator, int32(a.integer()), int32(b.integer())))
}
