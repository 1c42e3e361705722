package entrytest

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// Odd writes random uncompressed entries. Most of each is as clients write it,
// and the rest takes the forms that protobuf allows and a fast path might overlook.
type Odd struct {
	*rand.Rand
	Properties func() []string // of one message: name, value, name, value...
}

// Entry returns a single message or a batch, which has been damaged half the time.
// Its checksum is not to be trusted.
func (o Odd) Entry() []byte {
	var data []byte
	if o.IntN(4) == 0 {
		fields := [][]byte{o.bytes(1, o.filler()), o.varint(2, o.number()), o.varint(3, o.number())}
		meta := o.join(append(append(fields, o.properties(4)...), o.varint(12, o.number())))
		data = append(sized(meta), make([]byte, o.IntN(2)*o.IntN(400))...)
	} else {
		var body []byte
		count := 1 + o.IntN(30)
		for range count {
			body = append(body, o.member()...)
		}
		data = Frame(body, Varint(11, uint64(count)))
	}
	for range o.IntN(2) * (1 + o.IntN(2)) {
		at := o.IntN(len(data))
		old := data[at]
		data[at] = []byte{old + 1, old - 1, old ^ 0x80, 0, 0x0a, 0x12, 0x18, 0x20, byte(o.Uint32())}[o.IntN(9)]
	}
	return data
}

func (o Odd) member() []byte {
	payload := o.filler()
	fields := o.properties(1)
	if o.IntN(4) == 0 {
		fields = append(fields, o.bytes(2, o.filler()))
	}
	fields = append(fields, o.varint(3, uint64(len(payload))))
	for number := protowire.Number(4); number <= 11; number++ {
		switch {
		case number != 8 && o.IntN(30) > 0:
		case number == 7:
			fields = append(fields, o.bytes(number, o.filler()))
		default:
			fields = append(fields, o.varint(number, o.number()))
		}
	}
	return append(sized(o.join(fields)), payload...)
}

func sized(meta []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(meta))), meta...)
}

func (o Odd) properties(number protowire.Number) (fields [][]byte) {
	for pair := range slices.Chunk(o.Properties(), 2) {
		fields = append(fields, o.bytes(number, o.join([][]byte{o.bytes(1, []byte(pair[0])), o.bytes(2, []byte(pair[1]))})))
	}
	return fields
}

func (o Odd) rarely() bool { return o.IntN(80) == 0 }

func (o Odd) join(fields [][]byte) []byte {
	if o.rarely() {
		fields = append(fields, fields[o.IntN(len(fields))])
	}
	if o.rarely() {
		fields = append(fields, protowire.AppendFixed32(protowire.AppendTag(nil, 40, protowire.Fixed32Type), o.Uint32()))
	}
	if o.rarely() {
		o.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
	}
	return bytes.Join(fields, nil)
}

func (o Odd) number() uint64 { return o.Uint64() >> o.IntN(65) }

// filler looks like fields, to mislead a reader that loses its place.
func (o Odd) filler() []byte {
	size := []int{0, 2, 12, 12, 12, 127, 128, 300}[o.IntN(8)]
	if o.IntN(300) == 0 {
		size = 1 << 14
	}
	return bytes.Repeat([]byte{0x40, 0x01}, size)[:size]
}

// uvarint sometimes takes a byte more than it needs.
func (o Odd) uvarint(value uint64) []byte {
	encoded := binary.AppendUvarint(nil, value)
	if o.IntN(300) == 0 && len(encoded) < binary.MaxVarintLen64 {
		encoded[len(encoded)-1] |= 0x80
		encoded = append(encoded, 0)
	}
	return encoded
}

func (o Odd) varint(number protowire.Number, value uint64) []byte {
	return append(o.uvarint(protowire.EncodeTag(number, protowire.VarintType)), o.uvarint(value)...)
}

func (o Odd) bytes(number protowire.Number, value []byte) []byte {
	return slices.Concat(o.uvarint(protowire.EncodeTag(number, protowire.BytesType)), o.uvarint(uint64(len(value))), value)
}
