package savedmodel

import (
	"errors"
	"fmt"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

var errMalformed = errors.New("the model is cut short or corrupt: it is not valid Protobuf")

// A decoder reads Protobuf messages. It keeps the first fault of a load, and finds nothing from then on.
type decoder struct {
	err  error
	read int // fields
}

type field struct {
	wire    protowire.Type
	bits    uint64 // of a number
	content []byte // of text, a message or a packed list
}

func (d *decoder) fail(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf(format, args...)
	}
}

// spend counts one more field as read.
func (d *decoder) spend() {
	if d.read++; d.read > maxFields {
		d.fail("the graph is too large: reading it takes more than %d Protobuf fields", maxFields)
	}
}

// each yields every occurrence of a field.
func (d *decoder) each(message []byte, want protowire.Number) iter.Seq[field] {
	return func(yield func(field) bool) {
		for rest := message; len(rest) > 0 && d.err == nil; {
			d.spend()
			number, wire, n := protowire.ConsumeTag(rest)
			if n < 0 {
				d.fail("%w", errMalformed)
				return
			}
			var f field
			if f, rest = d.value(rest[n:], wire); d.err == nil && number == want && !yield(f) {
				return
			}
		}
	}
}

func (d *decoder) value(data []byte, wire protowire.Type) (f field, rest []byte) {
	f.wire = wire
	n := -1
	switch wire {
	case protowire.VarintType:
		f.bits, n = protowire.ConsumeVarint(data)
	case protowire.Fixed64Type:
		f.bits, n = protowire.ConsumeFixed64(data)
	case protowire.Fixed32Type:
		var bits uint32
		bits, n = protowire.ConsumeFixed32(data)
		f.bits = uint64(bits)
	case protowire.BytesType:
		f.content, n = protowire.ConsumeBytes(data)
	}
	if n < 0 {
		d.fail("%w", errMalformed)
		return field{}, nil
	}
	return f, data[n:]
}

// one returns a field's last occurrence, which is the one that counts.
func (d *decoder) one(message []byte, number protowire.Number) (last field) {
	for last = range d.each(message, number) {
		continue
	}
	return last
}

// numbers yields a repeated number, packed or not.
func (d *decoder) numbers(message []byte, number protowire.Number, wire protowire.Type) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for f := range d.each(message, number) {
			if f.wire != protowire.BytesType && !yield(f.bits) {
				return
			}
			for rest := f.content; len(rest) > 0; {
				if f, rest = d.value(rest, wire); d.err != nil || !yield(f.bits) {
					return
				}
			}
		}
	}
}

func (d *decoder) text(f field) string {
	if len(f.content) > maxNameBytes {
		d.fail("the model has a name of more than %d bytes", maxNameBytes)
		return ""
	}
	d.read += len(f.content) / 32 // a name may be kept, once for each call of its function
	return string(f.content)
}

func (d *decoder) name(message []byte, number protowire.Number) string {
	return d.text(d.one(message, number))
}

func (d *decoder) names(message []byte, number protowire.Number) (names []string) {
	for f := range d.each(message, number) {
		names = append(names, d.text(f))
	}
	return names
}

// table reads a map whose keys are names.
func (d *decoder) table(message []byte, number protowire.Number) map[string]field {
	table := map[string]field{}
	for entry := range d.each(message, number) {
		table[d.name(entry.content, 1)] = d.one(entry.content, 2)
	}
	return table
}

// byName indexes a repeated message whose first field is its name.
func (d *decoder) byName(message []byte, number protowire.Number) map[string][]byte {
	named := map[string][]byte{}
	for f := range d.each(message, number) {
		named[d.name(f.content, 1)] = f.content
	}
	return named
}
