package subscription

import (
	"maps"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Declaration is what a schema says of one path.
type Declaration struct {
	Declared bool
	IsArray  bool           // it is one, or passes through one
	Example  selector.Value // of the declared type, or NULL if that says nothing of how it compares
	// IsJSONEnum marks an enum of which some clients write the symbol, and others its value.
	IsJSONEnum bool
	Symbols    []string       // of an enum, in any version
	Unset      selector.Value // its default, if each version that declares it gives it one in place of NULL

	// These are of a path that is not declared.
	MayExist    bool   // it leads into a string, or into a part that the schema hides
	Near        string // one that is, and that this may be a misspelling of
	Misspelling string // why it is undecided, and not NULL, in a message that lacks it
}

// DeclarationOf looks a path up. The schema may be nil.
func DeclarationOf(s *Schema, path string) Declaration {
	if s == nil {
		return Declaration{}
	}
	f := s.format.Shape().Field(path)
	d := Declaration{f.Declared, f.IsArray, f.Example, f.IsJSONEnum, slices.Clone(f.Symbols), f.Unset, f.MayExist, f.Near, s.misspelling(path)}
	for _, earlier := range s.earlier {
		was := earlier.format.Shape().Field(path)
		for _, symbol := range was.Symbols {
			if f.Symbols != nil && !slices.Contains(d.Symbols, symbol) {
				d.Symbols = append(d.Symbols, symbol)
			}
		}
		if was.Declared && was.Unset.IsAbsent() {
			d.Unset = selector.Value{}
		}
	}
	return d
}

// Headers lists the names that a dialect reads from a message's headers.
func Headers(dialect selector.Dialect) []string {
	if dialect == selector.Starlight {
		return slices.Sorted(maps.Keys(starlightHeaders))
	}
	return slices.Sorted(maps.Keys(headers))
}
