package value

import "iter"

// Traits say where a value came from. Above them stand a time's nanoseconds within its millisecond.
type Traits uint32

// The traits.
const (
	// FromPayload makes a comparison that does not fit undecided, and lets text on either side be read as the other needs.
	FromPayload Traits = 1 << iota
	Undeclared         // a number whose type nobody stated
	Instant            // a number of milliseconds since 1970
	Spread             // a list of what a path finds in each item of an array
	Repeated           // a list whose first member stands for it where one value is needed
	Symbolic           // a list of an enum's value, and then the symbols that it may stand for

	traitBits = iota
)

// Has reports whether the value has any of the traits.
func (v Value) Has(t Traits) bool { return v.traits&t != 0 }

// AsField marks a value as read from a payload. Its text is then a number, a boolean or a time where
// the selector uses it as one, and what cannot be compared as asked is [Undecided], never a miss.
func (v Value) AsField() Value {
	if v.kind > KindUnavailable {
		v.traits |= FromPayload | Undeclared
	}
	return v
}

// Object returns a value that is not NULL, and cannot be compared.
func Object() Value { return Value{kind: KindObject} }

// Plain gives a field as a number, a boolean, a string, [Text] or NULL. An array or an object is [Unavailable].
func (v Value) Plain() Value {
	switch v = v.Single(); v.kind {
	case KindNull:
		return Value{}
	case KindUnavailable, KindObject, KindList, KindHuge:
		return Unavailable()
	}
	v.traits = 0
	return v
}

// Single gives the one value that stands for a list, if there is such a value.
func (v Value) Single() Value {
	for v.Has(Repeated|Symbolic) && v.text != "" {
		v, _ = v.Cut()
	}
	return v
}

// IsAbsent holds for NULL, and for a path that no item of an array has.
func (v Value) IsAbsent() bool { return v.kind == KindNull || v.traits&Spread != 0 && v.holdsNothing() }

func (v Value) holdsNothing() bool {
	for member := range v.Members {
		if !member.IsAbsent() {
			return false
		}
	}
	return true
}

// IsArray holds for an array, and for a path through one.
func (v Value) IsArray() bool { return v.kind == KindList && !v.Has(Symbolic) }

// Items gives those of an array, and nothing for any other value.
func (v Value) Items() iter.Seq[Value] {
	if !v.IsArray() {
		v = Value{}
	}
	return v.Members
}

// ArrayOrigin says where in a payload the items of an [Array] were found.
type ArrayOrigin struct {
	// ID is not 0, and is the same for all paths through one array. Their items are taken in step.
	ID int
	// Through marks a path that goes on into each item, where another ends at the array.
	Through bool
	// Repeated marks elements of one name, or a column. Where one value is needed, it is the first.
	Repeated bool
}

// AppendItem adds to the items of an [Array], or of an [Enum].
func AppendItem(items []byte, v Value) []byte { return spellMember(items, v) }

// Array returns a field that holds the items. It does not copy them.
func Array(items string, origin ArrayOrigin) Value {
	v := Value{kind: KindList, text: items, bits: uint64(origin.ID)}
	if origin.Through {
		v.traits |= Spread
	}
	if origin.Repeated {
		v.traits |= Repeated
	}
	return v
}

// NullArray returns a field that is NULL, and otherwise an empty array.
func NullArray() Value { return Value{kind: KindList, traits: Spread} }

// Enum returns a field whose first item is what the payload holds in place of an enum's symbol.
// The others are the symbols that it may stand for. A condition that tells these apart is [Undecided].
func Enum(items string) Value { return Value{kind: KindList, text: items, traits: Symbolic} }
