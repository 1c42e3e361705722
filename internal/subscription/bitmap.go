package subscription

import "math/bits"

// Bitmap is a set of indexes within an entry, laid out as Pulsar's ack sets are:
// index i is bit i%64 of word i/64. Missing words are zero.
type Bitmap []uint64

// Has reports whether an index is in the set.
func (b Bitmap) Has(index int) bool { return b.word(index/64)>>(index%64)&1 != 0 }

// Indexes lists the set in order. The list is never nil.
func (b Bitmap) Indexes() []int {
	indexes := []int{}
	for w, word := range b {
		for ; word != 0; word &= word - 1 {
			indexes = append(indexes, w*64+bits.TrailingZeros64(word))
		}
	}
	return indexes
}

func (b Bitmap) word(w int) uint64 {
	if w < len(b) {
		return b[w]
	}
	return 0
}

// add grows the bitmap only as far as it must, within its old capacity if it can.
func (b *Bitmap) add(index int) {
	w := int(uint(index) / 64)
	for len(*b) <= w {
		*b = append(*b, 0)
	}
	(*b)[w] |= 1 << (uint(index) % 64)
}
