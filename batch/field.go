package batch

import "google.golang.org/protobuf/encoding/protowire"

const (
	wireVarint = 0
	wireBytes  = 2
)

// field is one protobuf field. Generated code would copy every string of every member.
type field struct {
	tag   uint64 // the number and the wire type
	value uint64 // a varint, or the length of a run of bytes
}

// read decodes the field at data[at] and returns where it ends, or -1.
func (f *field) read(data []byte, at int) int {
	if f.tag, at = varint(data, at); at < 0 || f.tag < 1<<3 {
		return -1
	}
	switch wire := f.tag & 7; wire {
	case wireVarint:
		f.value, at = varint(data, at)
		return at
	case wireBytes:
		if f.value, at = varint(data, at); at < 0 || f.value > uint64(len(data)-at) {
			return -1
		}
		return at + int(f.value)
	case uint64(protowire.Fixed32Type), uint64(protowire.Fixed64Type):
		if size := protowire.ConsumeFieldValue(1, protowire.Type(wire), data[at:]); size >= 0 {
			return at + size
		}
	}
	return -1
}

// bytes returns the content of a length-delimited field that ends at end.
func (f *field) bytes(data []byte, end int) []byte { return data[end-int(f.value) : end] }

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
