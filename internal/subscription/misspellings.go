package subscription

import "slices"

// misspelling says why a name that is absent under a schema may be a mistake. Then it is undecided, so that a typo or
// a producer's rename deletes nothing. It gives "" for a name that the schema declares, or that is plainly another.
func (s *Schema) misspelling(path string) string {
	field := s.format.Shape().Field(path)
	switch {
	case field.Declared:
		return ""
	case slices.ContainsFunc(s.earlier, func(earlier *Schema) bool { return earlier.format.Shape().Field(path).Declared }):
		return shown(path) + " is no property, and only an earlier version of the payload's schema has it"
	case field.Near != "":
		return shown(path) + " is neither a property nor in the payload's schema, which has " + shown(field.Near)
	case s.hasUnknownEarlier:
		return shown(path) + " is neither a property nor in the payload's schema, whose earlier versions are not to be had"
	}
	return ""
}

// misspellingsUnder gives each field's misspelling.
func (l *fieldLayout) misspellingsUnder(schema *Schema) []string {
	return remember(l, schema, func() []string {
		misspellings := make([]string, len(l.fields))
		for i, f := range l.fields {
			if !f.isFallback {
				misspellings[i] = schema.misspelling(l.pathOf(&f))
			}
		}
		return misspellings
	})
}
