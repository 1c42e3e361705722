package intact

import (
	"encoding/binary"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// fields is an encoded protobuf message.
type fields []byte

type field struct {
	number protowire.Number
	value  uint64 // of a varint
	bytes  fields // of a string or a message
	whole  []byte
}

// all stops at the first field that does not parse. It is small enough to be inlined, and so does not allocate.
func (f fields) all() iter.Seq[field] {
	return func(yield func(field) bool) {
		var next field
		for rest := f; next.read(rest) && yield(next); {
			rest = rest[len(next.whole):]
		}
	}
}

// read takes the first field of some data.
func (f *field) read(data []byte) bool {
	number, kind, tagSize := protowire.ConsumeTag(data)
	if tagSize < 0 {
		return false
	}
	*f = field{number: number}
	var size int
	switch kind {
	case protowire.VarintType:
		f.value, size = protowire.ConsumeVarint(data[tagSize:])
	case protowire.BytesType:
		f.bytes, size = protowire.ConsumeBytes(data[tagSize:])
	default:
		size = protowire.ConsumeFieldValue(number, kind, data[tagSize:])
	}
	f.whole = data[:tagSize+max(0, size)]
	return size >= 0
}

// get gives the zero field if there is none.
func (f fields) get(number protowire.Number) field {
	for each := range f.all() {
		if each.number == number {
			return each
		}
	}
	return field{}
}

func (f fields) withVarint(number protowire.Number, value uint64) fields {
	return protowire.AppendVarint(protowire.AppendTag(f, number, protowire.VarintType), value)
}

func (f fields) withBytes(number protowire.Number, value []byte) fields {
	return protowire.AppendBytes(protowire.AppendTag(f, number, protowire.BytesType), value)
}

// sizeBytes is the width of the big-endian sizes in frames and entries.
const sizeBytes = 4

// cutSized splits off a part that its size precedes.
func cutSized(data []byte) (part, rest []byte, ok bool) {
	if len(data) < sizeBytes || uint64(binary.BigEndian.Uint32(data)) > uint64(len(data)-sizeBytes) {
		return nil, nil, false
	}
	end := sizeBytes + int(binary.BigEndian.Uint32(data))
	return data[sizeBytes:end], data[end:], true
}

func appendSize(data []byte, size int) []byte {
	return binary.BigEndian.AppendUint32(data, uint32(size))
}
