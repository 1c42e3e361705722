package selector

import "slices"

// guard says that a condition can be true only if one name has one of a few values.
type guard struct {
	name    name
	texts   []string
	numbers []float64
}

func (g guard) size() int { return len(g.texts) + len(g.numbers) }

// appendGuards appends every guard of a condition: each alone is necessary.
func appendGuards(guards []guard, c condition) []guard {
	switch c := c.(type) {
	case *literalComparison:
		switch kind := c.literal.kind; {
		case c.operator != tokenEqual:
		case kind == kindString:
			return append(guards, guard{name: c.name, texts: []string{c.literal.text}})
		case kind.isNumber() && kind != kindFloat: // a float equals integers that a double tells apart
			return append(guards, guard{name: c.name, numbers: []float64{c.literal.double()}})
		}
	case *membership:
		if subject, ok := c.subject.(name); ok {
			return append(guards, guard{name: subject, texts: slices.Clone(c.list)})
		}
	case *junction:
		if c.decisive == True {
			return appendGuardOfAlternatives(guards, c.parts)
		}
		for _, part := range c.parts {
			guards = appendGuards(guards, part)
		}
	}
	return guards
}

// appendGuardOfAlternatives joins the guards of an OR, if each part has one on the same name.
func appendGuardOfAlternatives(guards []guard, parts []condition) []guard {
	var joined guard
	for i, part := range parts {
		own := appendGuards(nil, part)
		at := slices.IndexFunc(own, func(g guard) bool { return i == 0 || g.name == joined.name })
		if at < 0 {
			return guards
		}
		joined = guard{own[at].name, join(joined.texts, own[at].texts), join(joined.numbers, own[at].numbers)}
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

func (g guard) withoutRepeats() guard {
	slices.Sort(g.texts)
	slices.Sort(g.numbers)
	return guard{g.name, slices.Compact(g.texts), slices.Compact(g.numbers)}
}
