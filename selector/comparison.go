package selector

type comparison struct {
	left, right operand
	operator    tokenKind
}

func (c *comparison) test(values []Value, slots []int) Result {
	return compare(c.operator, c.left.value(values, slots), c.right.value(values, slots))
}

// literalComparison is the commonest clause, and the one that an [Index] looks for.
type literalComparison struct {
	name     name
	operator tokenKind
	literal  Value
}

func (c *literalComparison) test(values []Value, slots []int) Result {
	v := &values[slots[c.name]]
	if c.literal.kind == kindString && v.kind.isString() {
		return resultOf((v.text == c.literal.text) == (c.operator == tokenEqual))
	}
	return compare(c.operator, *v, c.literal)
}

func compare(operator tokenKind, a, b Value) Result {
	switch {
	case a.kind == kindUnavailable || b.kind == kindUnavailable:
		return Undecided
	case a.kind == kindNull || b.kind == kindNull:
		return Unknown
	case operator.isOrdering() || a.kind.isNumber() || b.kind.isNumber():
		a, b = a.asNumber(), b.asNumber()
	case a.kind == kindBool || b.kind == kindBool:
		a, b = a.asBool(), b.asBool()
	}
	var equal bool
	switch {
	case a.kind.isNumber() && b.kind.isNumber():
		return resultOf(compareNumbers(operator, a, b))
	case a.kind.isString() && b.kind.isString():
		equal = a.text == b.text
	case a.kind == kindBool && b.kind == kindBool:
		equal = a.bits == b.bits
	default:
		return False // unlike types, under <> too
	}
	if operator.isOrdering() {
		return Unknown
	}
	return resultOf(equal == (operator == tokenEqual))
}

func compareNumbers(operator tokenKind, a, b Value) bool {
	switch max(a.kind, b.kind) {
	case kindDouble:
		return holds(operator, a.double(), b.double())
	case kindFloat:
		return holds(operator, a.float(), b.float())
	}
	return holds(operator, a.integer(), b.integer())
}

func holds[T int64 | float32 | float64](operator tokenKind, a, b T) bool {
	switch operator {
	case tokenEqual:
		return a == b
	case tokenNotEqual:
		return a != b
	case tokenLess:
		return a < b
	case tokenLessOrEqual:
		return a <= b
	case tokenGreater:
		return a > b
	}
	return a >= b
}
