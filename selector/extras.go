package selector

import (
	"math"
	"slices"
)

// These are Starlight's extras as the default dialect has them: with its NULL, its text and its arithmetic.

// remainder has the sign of a, as in Java. That of an integer divided by zero is NULL.
func remainder(a, b Value) Value {
	switch kind := max(a.kind, b.kind); {
	case kind == kindDouble:
		return Double(math.Mod(a.double(), b.double()))
	case kind == kindFloat:
		return Float(float32(math.Mod(float64(a.float()), float64(b.float()))))
	case b.integer() == 0:
		return Value{}
	case kind == kindLong:
		return Long(a.integer() % b.integer())
	}
	return Int(int32(a.integer() % b.integer()))
}

// asText is a side of a comparison under convertPrefix, where even a declared string may be read as something else.
type asText struct{ inner operand }

func (t *asText) value(values []Value, slots []int) Value {
	v := t.inner.value(values, slots)
	if v.kind == kindString {
		v.kind = kindText
	}
	return v
}

func (c *compiler) compared(n *node) operand {
	if c.convertStrings {
		return &asText{c.operand(n)}
	}
	return c.operand(n)
}

func (c *compiler) call(n *node) operand {
	arguments := make([]operand, len(n.operands))
	for i, argument := range n.operands {
		arguments[i] = c.operand(argument)
	}
	switch n.value.text {
	case "INLIST":
		return &listSearch{arguments[0], arguments[1]}
	case "REPLACE", "SPLIT":
		return &textCall{call{functions[n.value.text], arguments, n.regex}}
	}
	return newCall(n, arguments)
}

// textCall is REPLACE or SPLIT. An argument that is NULL makes it NULL, where Starlight throws.
type textCall struct{ call }

func (t *textCall) value(values []Value, slots []int) Value {
	given, places := make([]Value, len(t.arguments)), []int{0, 1, 2}
	for i, argument := range t.arguments { // once each, or nested calls would cost twice as much at each level
		given[i] = argument.value(values, slots)
	}
	for _, kind := range [...]kind{kindUnavailable, kindNull} {
		if slices.ContainsFunc(given, func(v Value) bool { return v.kind == kind }) {
			return Value{kind: kind}
		}
	}
	inner := call{t.function, firstNames[:len(given)], t.regex}
	return inner.value(given, places)
}

var firstNames = []operand{name(0), name(1), name(2)}

// listSearch is INLIST. It compares as = does.
type listSearch struct{ list, sought operand }

func (l *listSearch) value(values []Value, slots []int) Value {
	list, sought := l.list.value(values, slots), l.sought.value(values, slots)
	switch {
	case list.kind == kindNull && sought.kind != kindUnavailable:
		return Value{}
	case list.kind != kindList || sought.kind == kindUnavailable:
		return Unavailable()
	}
	result := Bool(false)
	for member := range list.members {
		if member.kind == kindUnavailable {
			result = member
		} else if compare(tokenEqual, member, sought) == True {
			return Bool(true)
		}
	}
	return result
}

// numberMembership is IN with a list that has numbers, and perhaps strings too.
type numberMembership struct {
	*membership
	numbers  []Value
	byDouble map[float64][]Value // nil if a member is a float, which equals integers that a double tells apart
}

func newNumberMembership(texts *membership, numbers []Value) *numberMembership {
	m := &numberMembership{membership: texts, numbers: numbers}
	if !slices.ContainsFunc(numbers, func(v Value) bool { return v.kind == kindFloat }) {
		m.byDouble = make(map[float64][]Value, len(numbers))
		for _, v := range numbers {
			m.byDouble[v.double()] = append(m.byDouble[v.double()], v)
		}
	}
	return m
}

func (m *numberMembership) test(values []Value, slots []int) Result {
	v := m.subject.value(values, slots)
	result := noAnswer(v)
	if v.kind.isString() && len(m.list) > 0 {
		result = m.has(v.text)
	}
	if v = v.asNumber(); result == True || !v.kind.isNumber() {
		return result
	}
	candidates := m.numbers
	if m.byDouble != nil && v.kind != kindFloat {
		candidates = m.byDouble[v.double()]
	}
	return resultOf(slices.ContainsFunc(candidates, func(member Value) bool { return compareNumbers(tokenEqual, v, member) }))
}
