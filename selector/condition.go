package selector

// condition is a compiled expression with a truth value. The value of the
// selector's name number n is values[slots[n]], so that many selectors can read one row.
type condition interface {
	test(values []Value, slots []int) Result
}

type constant Result

func (c constant) test([]Value, []int) Result { return Result(c) }

type negation struct{ inner condition }

func (n *negation) test(values []Value, slots []int) Result {
	return n.inner.test(values, slots).not()
}

// junction is AND, where False is decisive, or OR, where True is.
type junction struct {
	parts    []condition
	decisive Result
}

func (j *junction) test(values []Value, slots []int) Result {
	result := j.decisive.not()
	for _, part := range j.parts {
		r := part.test(values, slots)
		if r == j.decisive {
			return r
		}
		result = max(result, r) // Undecided outranks Unknown, which outranks both truths
	}
	return result
}

// truth is a value that stands as a condition by itself.
type truth struct{ subject operand }

func (t *truth) test(values []Value, slots []int) Result {
	return truthOf(t.subject.value(values, slots))
}

func truthOf(v Value) Result {
	if v = v.asBool(); v.kind == kindBool {
		return Result(v.bits)
	}
	return noAnswer(v)
}

// noAnswer is the result of a test on a value that it does not apply to.
func noAnswer(v Value) Result {
	if v.kind == kindUnavailable {
		return Undecided
	}
	return Unknown
}

type nullTest struct{ subject operand }

func (n *nullTest) test(values []Value, slots []int) Result {
	kind := n.subject.value(values, slots).kind
	if kind == kindUnavailable {
		return Undecided
	}
	return resultOf(kind == kindNull)
}

type between struct {
	subject, low, high operand
	negated            bool
}

// NOT BETWEEN is no negation of BETWEEN: for a string or NaN both are false.
func (b *between) test(values []Value, slots []int) Result {
	subject := b.subject.value(values, slots).asNumber()
	lowOperator, highOperator := tokenGreaterOrEqual, tokenLessOrEqual
	if b.negated {
		lowOperator, highOperator = tokenLess, tokenGreater
	}
	decisive := resultOf(b.negated)
	low := compare(lowOperator, subject, b.low.value(values, slots))
	if low == decisive {
		return low
	}
	high := compare(highOperator, subject, b.high.value(values, slots))
	if high == decisive {
		return high
	}
	return max(low, high)
}

// shortList is the length up to which comparing beats hashing.
const shortList = 4

type membership struct {
	subject operand
	list    []string
	set     map[string]struct{} // only for a long list
}

func newMembership(subject operand, list []string) *membership {
	m := &membership{subject: subject, list: list}
	if len(list) > shortList {
		m.set = make(map[string]struct{}, len(list))
		for _, member := range list {
			m.set[member] = struct{}{}
		}
	}
	return m
}

func (m *membership) test(values []Value, slots []int) Result {
	v := m.subject.value(values, slots)
	if !v.kind.isString() {
		return noAnswer(v)
	}
	return m.has(v.text)
}

func (m *membership) has(text string) Result {
	if m.set != nil {
		_, found := m.set[text]
		return resultOf(found)
	}
	for _, member := range m.list {
		if member == text {
			return True
		}
	}
	return False
}

type likeness struct {
	subject operand
	pattern *pattern
}

func (l *likeness) test(values []Value, slots []int) Result {
	v := l.subject.value(values, slots)
	if !v.kind.isString() {
		return noAnswer(v)
	}
	return resultOf(l.pattern.matches(v.text))
}
