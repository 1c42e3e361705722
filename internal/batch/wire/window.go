// Package wire reads the protobuf fields of an entry's metadata in place, for the reader and the sieve.
package wire

import (
	"encoding/binary"
	"math/bits"
)

// Window is a field and whatever follows it, for reading the short forms that
// every client writes. It is longer than a byte can count, so offsets that come
// from the entry need no bounds check. Its user checks, after the last field,
// that none ran past the metadata's end.
type Window [256 + 16]byte

// WindowAt returns nil too near the end, where [Field.Read] must serve.
func WindowAt(data []byte, at int) *Window {
	if at < 0 || at > len(data)-len(Window{}) {
		return nil
	}
	return (*Window)(data[at : at+len(Window{})])
}

// Word reads eight bytes, little-endian.
func (w *Window) Word(at int) uint64 { return binary.LittleEndian.Uint64(w[at:]) }

// The places in a short property: tag, size, name tag, name size, name, value tag, value size, value.
const (
	AtSize     = 1
	AtNameSize = 3
	AtName     = 4
)

// IsShortProperty holds for a property with this tag whose sizes each take one byte.
func (w *Window) IsShortProperty(tag uint32) bool {
	const tagsAndLongSizeBit = 0xff80ff
	nameSize := int(w[AtNameSize])
	return uint32(w.Word(0))&tagsAndLongSizeBit == tag|TagPropertyName<<16 &&
		int(uint16(w.Word(AtName+nameSize))) == (int(w[AtSize])-nameSize-4)<<8+TagPropertyValue
}

// AtValueSize is the place of a short property's value size.
func (w *Window) AtValueSize() byte { return AtName + w[AtNameSize] + 1 }

// BytesFieldSize is the size of a length-delimited field that is short.
func (w *Window) BytesFieldSize() int { return 2 + int(w[AtSize]) }

// VarintFieldSize is the size of a varint field, or 0 if its value takes over eight bytes.
func (w *Window) VarintFieldSize() int {
	lastBytes := ^w.Word(1) & 0x8080808080808080
	if lastBytes == 0 {
		return 0
	}
	return 2 + bits.TrailingZeros64(lastBytes)>>3
}

// SmallVarint reads a varint field of one or two bytes. size is 0 for a longer one.
func (w *Window) SmallVarint() (value, size int) {
	if w[1] < 0x80 {
		return int(w[1]), 2
	}
	if w[2] < 0x80 {
		return int(w[1]&0x7f) | int(w[2])<<7, 3
	}
	return 0, 0
}

// nameBucket hashes a name's size and the byte after it.
func nameBucket(size, initial byte) byte { return size*8 + initial }

// BucketOf gives a name's place in a table of 256.
func BucketOf[T string | []byte](name T) byte {
	if len(name) == 0 {
		return nameBucket(0, TagPropertyValue)
	}
	return nameBucket(byte(len(name)), name[0])
}

// NameBucket is [BucketOf] for a short property's name.
func (w *Window) NameBucket() byte { return nameBucket(w[AtNameSize], w[AtName]) }

// NameKey is the size and the start of a name, as words to compare under masks.
type NameKey struct{ bits, mask [3]uint64 }

// KeyedBytes is how much of a name its key holds.
const KeyedBytes = 8*len(NameKey{}.bits) - 1

// NewNameKey keeps the first [KeyedBytes] of a name.
func NewNameKey(name string) (k NameKey) {
	for i, b := range append([]byte{byte(len(name))}, name[:min(len(name), KeyedBytes)]...) {
		k.bits[i/8] |= uint64(b) << (i % 8 * 8)
		k.mask[i/8] |= 0xff << (i % 8 * 8)
	}
	return k
}

// Fits compares the key with a short property's name.
func (k *NameKey) Fits(w *Window) bool {
	return w.Word(AtNameSize)&k.mask[0] == k.bits[0] &&
		w.Word(AtNameSize+8)&k.mask[1] == k.bits[1] &&
		w.Word(AtNameSize+16)&k.mask[2] == k.bits[2]
}
