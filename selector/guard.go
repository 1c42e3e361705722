package selector

import "slices"

// guard says that a condition can be true only if one name has one of a few values.
type guard struct {
	name    name
	texts   []string
	numbers []float64
}

func (g guard) size() int { return len(g.texts) + len(g.numbers) }

// guardsOf returns every guard of a condition: each alone is necessary.
func guardsOf(c condition) []guard {
	switch c := c.(type) {
	case *literalComparison:
		switch kind := c.literal.kind; {
		case c.operator != tokenEqual:
		case kind == kindString:
			return []guard{{name: c.name, texts: []string{c.literal.text}}}
		case kind.isNumber() && kind != kindFloat: // a float equals integers that a double tells apart
			return []guard{{name: c.name, numbers: []float64{c.literal.double()}}}
		}
	case *membership:
		if subject, ok := c.subject.(name); ok {
			return []guard{{name: subject, texts: slices.Clone(c.list)}}
		}
	case *junction:
		if c.decisive == True {
			return guardOfAlternatives(c.parts)
		}
		var guards []guard
		for _, part := range c.parts {
			guards = append(guards, guardsOf(part)...)
		}
		return guards
	}
	return nil
}

// guardOfAlternatives joins the guards of an OR, if each part has one on the same name.
func guardOfAlternatives(parts []condition) []guard {
	var joined guard
	for i, part := range parts {
		guards := guardsOf(part)
		at := slices.IndexFunc(guards, func(g guard) bool { return i == 0 || g.name == joined.name })
		if at < 0 {
			return nil
		}
		joined.name = guards[at].name
		joined.texts = append(joined.texts, guards[at].texts...)
		joined.numbers = append(joined.numbers, guards[at].numbers...)
	}
	return []guard{joined}
}

func (g guard) withoutRepeats() guard {
	slices.Sort(g.texts)
	slices.Sort(g.numbers)
	return guard{g.name, slices.Compact(g.texts), slices.Compact(g.numbers)}
}
