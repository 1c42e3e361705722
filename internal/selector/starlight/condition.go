package starlight

import (
	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// Starlight's engine works from left to right, and an exception ends it. Here an exception is
// Undecided, or an unavailable value, and nothing later takes it back.

type junction struct {
	parts         []program.Condition
	decisive      value.Result // False for AND, True for OR
	top           bool         // so AND stops at unknown too
	alwaysAnswers bool
}

func (j *junction) Test(values []value.Value, slots []int) value.Result {
	result := j.decisive.Not()
	for _, part := range j.parts {
		r := part.Test(values, slots)
		if endsJunction(r, j.decisive, j.top) {
			return r
		}
		result = max(result, r)
	}
	return result
}

func (j *junction) Parts() []program.Condition { return j.parts }

func endsJunction(r, decisive value.Result, top bool) bool {
	return r == decisive || r == value.Undecided || r == value.Unknown && top && decisive == value.False
}

type between struct {
	subject, low, high  program.Operand
	negated             bool
	top, convertStrings bool
}

func (b *between) Test(values []value.Value, slots []int) value.Result {
	subject := b.subject.Value(values, slots)
	lowOperator, highOperator := syntax.TokenGreaterOrEqual, syntax.TokenLessOrEqual
	if b.negated {
		lowOperator, highOperator = syntax.TokenLess, syntax.TokenGreater
	}
	decisive := value.ResultOf(b.negated)
	low := compare(lowOperator, subject, b.low.Value(values, slots), b.convertStrings)
	if endsJunction(low, decisive, b.top) {
		return low
	}
	high := compare(highOperator, subject, b.high.Value(values, slots), b.convertStrings)
	if high == decisive {
		return high
	}
	return max(low, high)
}

// truth is a value that stands as a condition by itself. What is no boolean is false.
type truth struct{ subject program.Operand }

func (t *truth) Test(values []value.Value, slots []int) value.Result {
	v := t.subject.Value(values, slots)
	if v.Kind() <= value.KindUnavailable {
		return program.NoAnswer(v)
	}
	return value.ResultOf(v.Kind() == value.KindBool && v.Bits() != 0)
}

// comparison never has <>, which is NOT of = there.
type comparison struct {
	left, right    program.Operand
	operator       syntax.TokenKind
	convertStrings bool
}

func (c *comparison) Test(values []value.Value, slots []int) value.Result {
	return compare(c.operator, c.left.Value(values, slots), c.right.Value(values, slots), c.convertStrings)
}

func (c *comparison) nameAndLiteral() (program.Name, value.Value, bool) {
	subject, isName := c.left.(program.Name)
	if l, isLiteral := c.right.(*program.Literal); isName && isLiteral {
		return subject, l.Constant, true
	}
	return 0, value.Value{}, false
}

func compare(operator syntax.TokenKind, a, b value.Value, convertStrings bool) value.Result {
	ordering := operator.IsOrdering()
	switch {
	case a.Kind() == value.KindNull && ordering: // the right side is not evaluated
		return value.Unknown
	case a.Kind() == value.KindUnavailable || b.Kind() == value.KindUnavailable, ordering && (a.Kind() == value.KindList || b.Kind() == value.KindList):
		return value.Undecided
	case a.Kind() == value.KindNull && b.Kind() == value.KindNull:
		return value.True
	case a.Kind() == value.KindNull, b.Kind() == value.KindNull && ordering:
		return value.Unknown
	}
	left, right := a.Class(), b.Class()
	if convertStrings && left != right {
		switch {
		case left == value.ClassBoolean && right == value.ClassString:
			return value.Undecided
		case left == value.ClassString:
			a = right.Parse(a.Text())
		case right == value.ClassString:
			b = left.Parse(b.Text())
		}
		if left, right = a.Class(), b.Class(); left == value.ClassNull {
			return value.False
		}
	}
	switch {
	case left == right:
	case left < value.ClassByte || right < value.ClassByte, right <= value.ClassShort && left > right:
		return value.False
	case left == value.ClassDouble && right == value.ClassFloat:
		return value.Undecided
	}
	return value.ResultOf(program.Holds(operator, int64(max(left, right).Compare(a, b)), 0))
}
