package program

import (
	"maps"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// Guard says that a condition can be true only if one name has one of a few values.
type Guard struct {
	Name    Name
	Texts   []string
	Numbers []float64
	// Late says that Starlight's engine reads another value first. If that one is
	// unavailable, the condition is undecided whatever the guard says.
	Late bool
}

// Size counts the values.
func (g Guard) Size() int { return len(g.Texts) + len(g.Numbers) }

// guarded is a condition that may have guards.
type guarded interface {
	AppendGuards(guards []Guard) []Guard
}

// AppendGuards appends every guard of a condition: each alone is necessary.
func AppendGuards(guards []Guard, c Condition) []Guard {
	if c, ok := c.(guarded); ok {
		return c.AppendGuards(guards)
	}
	return guards
}

// AppendGuards gives the guard of an equality.
func (c *LiteralComparison) AppendGuards(guards []Guard) []Guard {
	return AppendGuardOfEquality(guards, c.Name, c.Operator, c.Literal)
}

// AppendGuards gives the list as a guard, if a lookup finds all that it matches.
func (m *Membership) AppendGuards(guards []Guard) []Guard {
	if subject, ok := m.Subject.(Name); ok && !m.HasTimes && (m.Numbers.isEmpty() || m.Numbers.byDouble != nil) {
		return append(guards, Guard{Name: subject, Texts: slices.Clone(m.list), Numbers: slices.Collect(maps.Keys(m.Numbers.byDouble))})
	}
	return guards
}

// AppendGuardOfEquality appends nothing for another operator, or a literal that a lookup could miss.
func AppendGuardOfEquality(guards []Guard, subject Name, operator syntax.TokenKind, literal value.Value) []Guard {
	switch kind := literal.Kind(); {
	case operator != syntax.TokenEqual, literal.Traits() != 0:
	case kind == value.KindString:
		return append(guards, Guard{Name: subject, Texts: []string{literal.Text()}})
	case kind.IsNumber() && kind != value.KindFloat: // a float equals integers that a double tells apart
		return append(guards, Guard{Name: subject, Numbers: []float64{literal.Double()}})
	}
	return guards
}

// AppendGuardOfAlternatives joins the guards of an OR, if each part has one on the same name.
func AppendGuardOfAlternatives(guards []Guard, parts []Condition) []Guard {
	var joined Guard
	for i, part := range parts {
		own := AppendGuards(nil, part)
		at := slices.IndexFunc(own, func(g Guard) bool { return i == 0 || g.Name == joined.Name })
		if at < 0 {
			return guards
		}
		joined = Guard{own[at].Name, join(joined.Texts, own[at].Texts), join(joined.Numbers, own[at].Numbers), joined.Late || own[at].Late}
	}
	return append(guards, joined)
}

// join extends the longer list, so that nested ORs do not copy it at every level.
func join[T any](a, b []T) []T {
	if len(a) < len(b) {
		a, b = b, a
	}
	return append(a, b...)
}

// WithoutRepeats sorts the values in place.
func (g Guard) WithoutRepeats() Guard {
	slices.Sort(g.Texts)
	slices.Sort(g.Numbers)
	return Guard{g.Name, slices.Compact(g.Texts), slices.Compact(g.Numbers), g.Late}
}
