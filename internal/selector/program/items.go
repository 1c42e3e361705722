package program

import (
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// Subject is a name that a clause reads.
type Subject struct {
	Name  Name
	Whole bool // it takes an array as it is, as LENGTH does
}

// Column stands in for an array by one item after another, in the array's own slot.
type Column struct {
	Slot       int
	All, Ahead value.Value
}

// FewColumns is how many are kept on the stack.
const FewColumns = 16

// NextItems moves each column on, and reports whether all had an item left.
func NextItems(columns []Column, values []value.Value) bool {
	for i := range columns {
		c := &columns[i]
		if c.Ahead.Text() == "" {
			return false
		}
		values[c.Slot], c.Ahead = c.Ahead.Cut()
	}
	return true
}

// Restore puts the arrays back in their slots.
func Restore(columns []Column, values []value.Value) {
	for i := range columns {
		values[columns[i].Slot] = columns[i].All
	}
}

// InStep reports whether two lists are of the same array's items.
func InStep(a, b value.Value) bool {
	return a.IsArray() && b.IsArray() && a.Bits() == b.Bits() && a.Bits() != 0
}

// TooCostly keeps the time linear where so many bytes of other values would be read for each item.
func TooCostly(array value.Value, bytes int) bool {
	const mostBytes = 1 << 26
	return len(array.Text())/value.MemberHeader*bytes > mostBytes
}

// EachItem tries a condition on the items of its subjects' array. A missing item counts for nothing.
func EachItem(c Condition, subjects []Subject, negated bool, values []value.Value, slots []int) value.Result {
	columns, otherBytes := make([]Column, 0, FewColumns), 0
	for _, s := range subjects {
		switch v := values[slots[s.Name]]; {
		case v.Kind() == value.KindUnavailable:
			return value.Undecided
		case v.Has(value.Symbolic):
			return eachSymbol(c, slots[s.Name], subjects, values, slots)
		case v.Kind() != value.KindList || !v.Has(value.FromPayload) || s.Whole && !v.Has(value.Spread):
			otherBytes += len(v.Text())
		case len(columns) > 0 && !InStep(v, columns[0].All):
			return value.Undecided
		default:
			columns = append(columns, Column{slots[s.Name], v, v})
		}
	}
	if len(columns) == 0 || TooCostly(columns[0].All, otherBytes) {
		return value.Undecided
	}
	decisive, result := value.ResultOf(!negated), value.ResultOf(negated)
	for result != decisive && NextItems(columns, values) {
		if r := c.Test(values, slots); r == decisive || r == value.Undecided {
			result = r
		}
	}
	Restore(columns, values)
	return result
}

// eachSymbol tries a condition on an [value.Enum]. One that names none of its symbols is about the value itself.
func eachSymbol(c Condition, slot int, subjects []Subject, values []value.Value, slots []int) value.Result {
	enum := values[slot]
	if slices.ContainsFunc(subjects, func(s Subject) bool { return slots[s.Name] != slot && values[slots[s.Name]].Kind() == value.KindList }) {
		return value.Undecided
	}
	with := func(v value.Value) value.Result {
		values[slot] = v
		r := c.Test(values, slots)
		values[slot] = enum
		return r
	}
	own, symbols := enum.Cut()
	var seen [value.Undecided + 1]bool
	var result value.Result
	for symbol := range symbols.Members {
		result = with(symbol)
		seen[result] = true
	}
	switch ofValue := with(own); {
	case seen[value.True] && seen[value.False]:
		return value.Undecided
	case ofValue == value.Undecided, result != with(value.String("\x00").AsField()):
		return result
	default:
		return ofValue
	}
}
