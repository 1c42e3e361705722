package selector

import (
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// asText is a side of a comparison under ConvertPrefix, where even a declared string may be read as something else.
type asText struct{ inner program.Operand }

func (t *asText) Value(values []Value, slots []int) Value {
	return t.inner.Value(values, slots).AsText()
}

func (c *compiler) compared(n *syntax.Node) program.Operand {
	if c.convertStrings {
		return &asText{c.Operand(n)}
	}
	return c.Operand(n)
}

func (c *compiler) call(n *syntax.Node) program.Operand {
	arguments := make([]program.Operand, len(n.Operands))
	for i, argument := range n.Operands {
		if i == 0 && (n.Value.Text() == "LENGTH" || n.Value.Text() == "INLIST") {
			arguments[i] = c.whole(argument)
		} else {
			arguments[i] = c.Operand(argument)
		}
	}
	switch n.Value.Text() {
	case "INLIST":
		return &listSearch{arguments[0], arguments[1]}
	case "REPLACE", "SPLIT":
		return &textCall{program.Call{Apply: program.Implementations[n.Value.Text()], Arguments: arguments, Regex: n.Regex}}
	}
	return program.NewCall(n, arguments)
}

// textCall is REPLACE or SPLIT. An argument that is NULL makes it NULL, where Starlight throws.
type textCall struct{ program.Call }

func (t *textCall) Value(values []Value, slots []int) Value {
	given, places := make([]Value, len(t.Arguments)), []int{0, 1, 2}
	for i, argument := range t.Arguments { // once each, or nested calls would cost twice as much at each level
		given[i] = argument.Value(values, slots)
	}
	for _, missing := range [...]Value{Unavailable(), {}} {
		if slices.ContainsFunc(given, func(v Value) bool { return v.Kind() == missing.Kind() }) {
			return missing
		}
	}
	inner := program.Call{Apply: t.Apply, Arguments: firstNames[:len(given)], Regex: t.Regex}
	v := inner.Value(given, places)
	if v.Kind() == value.KindList && given[0].Has(value.FromPayload) {
		return v.AsField()
	}
	return v
}

var firstNames = []program.Operand{program.Name(0), program.Name(1), program.Name(2)}

// listSearch is INLIST. It compares as = does.
type listSearch struct{ list, sought program.Operand }

func (l *listSearch) Value(values []Value, slots []int) Value {
	list, sought := l.list.Value(values, slots), l.sought.Value(values, slots)
	switch {
	case list.Kind() == value.KindNull && sought.Kind() != value.KindUnavailable:
		return Value{}
	case !list.IsArray() || sought.Kind() == value.KindUnavailable:
		return Unavailable()
	}
	if result := search(list, sought); result != Undecided {
		return Bool(result == True)
	}
	return Unavailable()
}

func search(list, sought Value) Result {
	result := False
	for member := range list.Members {
		if member.IsArray() && member.Has(value.FromPayload) {
			result = program.EitherOf(result, search(member, sought))
		} else {
			result = program.EitherOf(result, program.Compare(syntax.TokenEqual, member, sought))
		}
		if result == True {
			break
		}
	}
	return result
}
