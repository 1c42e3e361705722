package wire

import "google.golang.org/protobuf/encoding/protowire"

// The wire types that Pulsar's metadata uses.
const (
	wireVarint = 0
	WireBytes  = 2
)

// Field is one protobuf field. Generated code would copy every string of every member.
type Field struct {
	Tag   uint64 // the number and the wire type
	Value uint64 // a varint, or the length of a run of bytes
}

// Read decodes the field at data[at] and returns where it ends, or -1.
func (f *Field) Read(data []byte, at int) int {
	if f.Tag, at = varint(data, at); at < 0 || f.Tag < 1<<3 {
		return -1
	}
	switch wire := f.Tag & 7; wire {
	case wireVarint:
		f.Value, at = varint(data, at)
		return at
	case WireBytes:
		if f.Value, at = varint(data, at); at < 0 || f.Value > uint64(len(data)-at) {
			return -1
		}
		return at + int(f.Value)
	case uint64(protowire.Fixed32Type), uint64(protowire.Fixed64Type):
		if size := protowire.ConsumeFieldValue(1, protowire.Type(wire), data[at:]); size >= 0 {
			return at + size
		}
	}
	return -1
}

// Bytes returns the content of a length-delimited field that ends at end.
func (f *Field) Bytes(data []byte, end int) []byte { return data[end-int(f.Value) : end] }

func varint(data []byte, at int) (value uint64, end int) {
	for shift := 0; at < len(data) && shift < 64; shift += 7 {
		b := data[at]
		at++
		value |= uint64(b&0x7f) << (shift & 63)
		if b < 0x80 {
			return value, at
		}
	}
	return 0, -1
}
