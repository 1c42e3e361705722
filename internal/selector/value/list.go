package value

import (
	"encoding/binary"
	"math"
)

// A list's members are spelt out in its text, so that a Value needs no room for them and
// equal lists have equal text. Each is 4 bytes of traits and kind, 8 of bits, 4 of length, and its text.
const (
	MemberHeader = 4 + 8 + 4
	kindBits     = 4
)

// MaxBuilt bounds each string and list that a selector builds, since nested calls multiply their sizes.
const MaxBuilt = 1 << 20

// List returns a list for INLIST to search. One of over 1 MiB is unavailable.
func List(members ...Value) Value {
	size := 0
	for _, member := range members {
		size += MemberHeader + len(member.text)
	}
	if size > MaxBuilt {
		return Unavailable()
	}
	list := make([]byte, 0, size)
	for _, member := range members {
		list = spellMember(list, member)
	}
	return ListOf(list)
}

// AppendMember adds to a list that a function builds, where equal members must have equal bytes.
func AppendMember(list []byte, v Value) []byte { return spellMember(list, v.Canonical()) }

func spellMember(list []byte, v Value) []byte {
	list = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(list, uint32(v.traits)<<kindBits|uint32(v.kind)), v.bits)
	return append(binary.BigEndian.AppendUint32(list, uint32(len(v.text))), v.text...)
}

// ListOf gives a list of the members, unless it is past [MaxBuilt].
func ListOf(members []byte) Value {
	if len(members) > MaxBuilt {
		return Unavailable()
	}
	return Value{kind: KindList, text: string(members)}
}

// Cut takes the first member off a list that has one. Those of a field are fields.
func (v Value) Cut() (first, rest Value) {
	header := []byte(v.text[:MemberHeader])
	tag, end := binary.BigEndian.Uint32(header), MemberHeader+int(binary.BigEndian.Uint32(header[4+8:]))
	first = Value{v.text[MemberHeader:end], binary.BigEndian.Uint64(header[4:]), Kind(tag & (1<<kindBits - 1)), Traits(tag >> kindBits)}
	if v.Has(FromPayload) {
		first = first.AsField()
	}
	v.text = v.text[end:]
	return first, v
}

// Members iterates over a list.
func (v Value) Members(yield func(Value) bool) {
	for v.text != "" {
		var member Value
		if member, v = v.Cut(); !yield(member) {
			return
		}
	}
}

// Canonical returns a value that is == to all those that Java's equals takes for the same.
func (v Value) Canonical() Value {
	switch {
	case v.kind == KindNull:
		return Value{}
	case v.Has(FromPayload): // which Starlight's engine never sees
	case v.kind == KindText:
		v.kind = KindString
	case v.kind >= KindFloat && math.IsNaN(v.Double()):
		v.bits = math.Float64bits(math.NaN())
	}
	return v
}
