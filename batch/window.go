package batch

import (
	"encoding/binary"
	"math/bits"
)

// window is a field and whatever follows it, for reading the short forms that
// every client writes. It is longer than a byte can count, so offsets that come
// from the entry need no bounds check. Its user checks, after the last field,
// that none ran past the metadata's end.
type window [256 + 16]byte

// windowAt returns nil too near the end, where [field.read] must serve.
func windowAt(data []byte, at int) *window {
	if at < 0 || at > len(data)-len(window{}) {
		return nil
	}
	return (*window)(data[at : at+len(window{})])
}

func (w *window) word(at int) uint64 { return binary.LittleEndian.Uint64(w[at:]) }

// The places in a short property: tag, size, name tag, name size, name, value tag, value size, value.
const (
	atSize     = 1
	atNameSize = 3
	atName     = 4
)

func (w *window) isShortProperty(tag uint32) bool {
	const tagsAndLongSizeBit = 0xff80ff
	nameSize := int(w[atNameSize])
	return uint32(w.word(0))&tagsAndLongSizeBit == tag|tagPropertyName<<16 &&
		int(uint16(w.word(atName+nameSize))) == (int(w[atSize])-nameSize-4)<<8+tagPropertyValue
}

// atValueSize is the place of a short property's value size.
func (w *window) atValueSize() byte { return atName + w[atNameSize] + 1 }

// bytesFieldSize is the size of a length-delimited field that is short.
func (w *window) bytesFieldSize() int { return 2 + int(w[atSize]) }

// varintFieldSize is the size of a varint field, or 0 if its value takes over eight bytes.
func (w *window) varintFieldSize() int {
	lastBytes := ^w.word(1) & 0x8080808080808080
	if lastBytes == 0 {
		return 0
	}
	return 2 + bits.TrailingZeros64(lastBytes)>>3
}

// smallVarint reads a varint field of one or two bytes. size is 0 for a longer one.
func (w *window) smallVarint() (value, size int) {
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

func bucketOf[T string | []byte](name T) byte {
	if len(name) == 0 {
		return nameBucket(0, tagPropertyValue)
	}
	return nameBucket(byte(len(name)), name[0])
}

func (w *window) nameBucket() byte { return nameBucket(w[atNameSize], w[atName]) }

// nameKey is the size and the start of a name, as words to compare under masks.
type nameKey struct{ bits, mask [3]uint64 }

// keyedBytes is how much of a name its key holds.
const keyedBytes = 8*len(nameKey{}.bits) - 1

func newNameKey(name string) (k nameKey) {
	for i, b := range append([]byte{byte(len(name))}, name[:min(len(name), keyedBytes)]...) {
		k.bits[i/8] |= uint64(b) << (i % 8 * 8)
		k.mask[i/8] |= 0xff << (i % 8 * 8)
	}
	return k
}

func (k *nameKey) fits(w *window) bool {
	return w.word(atNameSize)&k.mask[0] == k.bits[0] &&
		w.word(atNameSize+8)&k.mask[1] == k.bits[1] &&
		w.word(atNameSize+16)&k.mask[2] == k.bits[2]
}
