package program

import (
	"slices"
	"sync"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// shortList is the length up to which comparing beats hashing.
const shortList = 4

// Membership is IN. It compares as = does, but is unknown where no member has a type that fits.
type Membership struct {
	Subject  Operand
	list     []string
	set      map[string]struct{} // only for a long list
	Numbers  numberSet
	HasTimes bool // among the strings

	speltOnce sync.Once // most lists never meet a value that needs it
	spelt     *speltValues
}

// speltValues is what the strings of a list spell.
type speltValues struct {
	numbers, times numberSet
	booleans       [2]bool
}

// NewMembership compiles IN.
func NewMembership(subject Operand, list []string, numbers []value.Value) *Membership {
	m := &Membership{Subject: subject, list: list, Numbers: newNumberSet(numbers)}
	if len(list) > shortList {
		m.set = make(map[string]struct{}, len(list))
		for _, member := range list {
			m.set[member] = struct{}{}
		}
	}
	return m
}

// Test implements [Condition].
func (m *Membership) Test(values []value.Value, slots []int) value.Result {
	v := m.Subject.Value(values, slots)
	result := value.Unknown
	if v.Kind().IsString() && len(m.list) > 0 {
		if result = m.has(v.Text()); result == value.True || !m.HasTimes && m.Numbers.isEmpty() {
			return result
		}
	}
	if n := v.AsNumber(); n.Kind().IsNumber() {
		result = EitherOf(result, m.Numbers.has(n))
	}
	if v.Has(value.FromPayload) || m.HasTimes && v.IsText() {
		result = EitherOf(result, m.hasSpelt(v))
	}
	if result == value.Unknown {
		return NoAnswer(v)
	}
	return result
}

// EitherOf is OR, where Unknown stands for a search that did not apply.
func EitherOf(a, b value.Result) value.Result {
	switch {
	case a == value.True || b == value.Unknown:
		return a
	case b == value.True || a == value.Unknown:
		return b
	}
	return max(a, b)
}

func (m *Membership) has(text string) value.Result {
	if m.set != nil {
		_, found := m.set[text]
		return value.ResultOf(found)
	}
	return value.ResultOf(slices.Contains(m.list, text))
}

// hasSpelt looks among the numbers, times and booleans that the strings spell.
func (m *Membership) hasSpelt(v value.Value) value.Result {
	m.speltOnce.Do(m.readStrings)
	switch s := m.spelt; {
	case v.Kind() == value.KindBool && (s.booleans[value.False] || s.booleans[value.True]):
		return value.ResultOf(s.booleans[v.Bits()])
	case v.Kind().IsNumber():
		return EitherOf(s.numbers.has(v), s.times.has(v))
	case !v.Kind().IsString() || !m.HasTimes:
		return value.Unknown
	}
	if at := value.ReadTime(v.Text()); at.Kind() != value.KindNull {
		return m.spelt.times.has(at)
	}
	if v.Has(value.FromPayload) && value.MayBeOtherTime(v.Text()) {
		if n := v.AsNumber(); n.Kind().IsNumber() {
			return m.spelt.times.has(n)
		}
		return value.Undecided
	}
	return value.False
}

func (m *Membership) readStrings() {
	var numbers, times []value.Value
	m.spelt = new(speltValues)
	for _, text := range m.list {
		switch v := value.Text(text).AsNumber().AsBool(); {
		case v.Has(value.Instant):
			times = append(times, v)
		case v.Kind().IsNumber():
			numbers = append(numbers, v)
		case v.Kind() == value.KindBool:
			m.spelt.booleans[v.Bits()] = true
		}
	}
	m.spelt.numbers, m.spelt.times = newNumberSet(numbers), newNumberSet(times)
}

type numberSet struct {
	All      []value.Value
	byDouble map[float64][]value.Value // nil if a member is a float, which equals integers that a double tells apart
}

func newNumberSet(numbers []value.Value) numberSet {
	s := numberSet{All: numbers}
	if len(numbers) > 0 && !slices.ContainsFunc(numbers, func(v value.Value) bool { return v.Kind() == value.KindFloat }) {
		s.byDouble = make(map[float64][]value.Value, len(numbers))
		for _, v := range numbers {
			s.byDouble[v.Double()] = append(s.byDouble[v.Double()], v)
		}
	}
	return s
}

func (s *numberSet) isEmpty() bool { return len(s.All) == 0 }

// has is Unknown for an empty set.
func (s *numberSet) has(n value.Value) value.Result {
	if s.isEmpty() {
		return value.Unknown
	}
	candidates := s.All
	// A time can leave a number undecided that it does not equal.
	if s.byDouble != nil && n.Kind() != value.KindFloat && n.Has(value.Instant) == s.All[0].Has(value.Instant) {
		candidates = s.byDouble[n.Double()]
	}
	result := value.False
	for i := 0; i < len(candidates) && result != value.True; i++ {
		result = EitherOf(result, compareNumbers(syntax.TokenEqual, &n, &candidates[i]))
	}
	return result
}
