package selector

import (
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// quantified is ANY, or ALL. An item for which the condition is unknown does not satisfy it.
type quantified struct {
	array    program.Name
	body     program.Condition
	all      bool
	bindings []binding
	names    []program.Name // all that the body reads, and the array
}

// binding is a name within the body. It is the item's field; if no item has that, the outer name; and else the item itself.
type binding struct {
	inner, outer program.Name
	nullTested   bool
}

func (c *compiler) quantifier(n *syntax.Node) program.Condition {
	q := &quantified{array: c.name(n.Operands[0]), all: n.Value.Text() == "ALL"}
	first := len(c.mentioned)
	c.quantifiers++
	q.body = c.Condition(n.Operands[1])
	for _, each := range n.ItemNames {
		q.bindings = append(q.bindings, binding{c.name(each.Inner), c.name(each.Outer), each.NullTested})
	}
	c.quantifiers--
	q.names = append(slices.Clone(c.mentioned[first:]), q.array)
	slices.Sort(q.names)
	q.names = slices.Compact(q.names)
	return q
}

func (q *quantified) Test(values []Value, slots []int) Result {
	array := values[slots[q.array]]
	if array.Kind() <= value.KindUnavailable {
		return program.NoAnswer(array)
	}
	// An object that has some of the names is a lone item. Any other may be a map of items.
	hasField := func(b binding) bool { return !values[slots[b.inner]].IsAbsent() }
	if !array.IsArray() && (array.Kind() != value.KindObject || !slices.ContainsFunc(q.bindings, hasField)) {
		return Undecided
	}
	replaced := make([]program.Column, 0, program.FewColumns)
	for _, b := range q.bindings {
		inner, outer := values[slots[b.inner]], values[slots[b.outer]]
		switch {
		case !inner.IsAbsent(), outer.Kind() == value.KindNull && !holdsScalars(array):
			continue
		case outer.Kind() == value.KindNull:
			outer = array
		case b.nullTested && !program.InStep(outer, array): // either of the two could be meant
			outer = Unavailable()
		}
		replaced = append(replaced, program.Column{Slot: slots[b.inner], All: inner})
		values[slots[b.inner]] = outer
	}
	result := q.items(array, values, slots)
	program.Restore(replaced, values)
	return result
}

// holdsScalars looks at the first item that is there.
func holdsScalars(v Value) bool {
	if !v.IsArray() {
		return v.Kind() != value.KindObject && v.Kind() != value.KindNull
	}
	for member := range v.Members {
		if member.Kind() != value.KindNull && (!member.IsArray() || member.Text() != "") {
			return holdsScalars(member)
		}
	}
	return false
}

// items takes what is no array for a single item, and goes on into the arrays that a path has passed through.
func (q *quantified) items(array Value, values []Value, slots []int) Result {
	if !array.IsArray() {
		if r := q.body.Test(values, slots); r != Unknown {
			return r
		}
		return False
	}
	columns, others, otherBytes := make([]program.Column, 0, program.FewColumns), make([]program.Column, 0, program.FewColumns), 0
	for _, n := range q.names {
		switch v := values[slots[n]]; {
		case program.InStep(v, array), v == array:
			columns = append(columns, program.Column{Slot: slots[n], All: v, Ahead: v})
		case v.IsArray(): // all of it for each item would cost the product of their lengths
			others, values[slots[n]] = append(others, program.Column{Slot: slots[n], All: v}), Object().AsField()
		default:
			otherBytes += len(v.Text())
		}
	}
	defer program.Restore(others, values)
	if program.TooCostly(array, otherBytes) {
		return Undecided
	}
	decisive, result := value.ResultOf(!q.all), value.ResultOf(q.all)
	for result != decisive && program.NextItems(columns, values) {
		if item := values[slots[q.array]]; item.Kind() != value.KindNull || !array.Has(value.Spread) {
			if r := q.items(item, values, slots); r == decisive || r == Undecided {
				result = r
			}
		}
	}
	program.Restore(columns, values)
	return result
}
