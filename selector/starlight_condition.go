package selector

// Starlight's engine works from left to right, and an exception ends it. Here an exception is
// Undecided, or an unavailable value, and nothing later takes it back.

type starlightJunction struct {
	junction
	top           bool // so AND stops at unknown too
	alwaysAnswers bool
}

func (j *starlightJunction) test(values []Value, slots []int) Result {
	result := j.decisive.not()
	for _, part := range j.parts {
		r := part.test(values, slots)
		if endsJunction(r, j.decisive, j.top) {
			return r
		}
		result = max(result, r)
	}
	return result
}

func endsJunction(r, decisive Result, top bool) bool {
	return r == decisive || r == Undecided || r == Unknown && top && decisive == False
}

type starlightBetween struct {
	between
	top, convertStrings bool
}

func (b *starlightBetween) test(values []Value, slots []int) Result {
	subject := b.subject.value(values, slots)
	lowOperator, highOperator := tokenGreaterOrEqual, tokenLessOrEqual
	if b.negated {
		lowOperator, highOperator = tokenLess, tokenGreater
	}
	decisive := resultOf(b.negated)
	low := starlightCompare(lowOperator, subject, b.low.value(values, slots), b.convertStrings)
	if endsJunction(low, decisive, b.top) {
		return low
	}
	high := starlightCompare(highOperator, subject, b.high.value(values, slots), b.convertStrings)
	if high == decisive {
		return high
	}
	return max(low, high)
}

// starlightTruth is a value that stands as a condition by itself. What is no boolean is false.
type starlightTruth struct{ subject operand }

func (t *starlightTruth) test(values []Value, slots []int) Result {
	v := t.subject.value(values, slots)
	if v.kind <= kindUnavailable {
		return noAnswer(v)
	}
	return resultOf(v.kind == kindBool && v.bits != 0)
}

// starlightComparison never has <>, which is NOT of = there.
type starlightComparison struct {
	comparison
	convertStrings bool
}

func (c *starlightComparison) test(values []Value, slots []int) Result {
	return starlightCompare(c.operator, c.left.value(values, slots), c.right.value(values, slots), c.convertStrings)
}

func (c *starlightComparison) nameAndLiteral() (name, Value, bool) {
	subject, isName := c.left.(name)
	if l, isLiteral := c.right.(*literal); isName && isLiteral {
		return subject, l.constant, true
	}
	return 0, Value{}, false
}

func starlightCompare(operator tokenKind, a, b Value, convertStrings bool) Result {
	ordering := operator.isOrdering()
	switch {
	case a.kind == kindNull && ordering: // the right side is not evaluated
		return Unknown
	case a.kind == kindUnavailable || b.kind == kindUnavailable, ordering && (a.kind == kindList || b.kind == kindList):
		return Undecided
	case a.kind == kindNull && b.kind == kindNull:
		return True
	case a.kind == kindNull, b.kind == kindNull && ordering:
		return Unknown
	}
	left, right := a.class(), b.class()
	if convertStrings && left != right {
		switch {
		case left == classBoolean && right == classString:
			return Undecided
		case left == classString:
			a = right.parse(a.text)
		case right == classString:
			b = left.parse(b.text)
		}
		if left, right = a.class(), b.class(); left == classNull {
			return False
		}
	}
	switch {
	case left == right:
	case left < classByte || right < classByte, right <= classShort && left > right:
		return False
	case left == classDouble && right == classFloat:
		return Undecided
	}
	return resultOf(holds(operator, int64(max(left, right).compare(a, b)), 0))
}
