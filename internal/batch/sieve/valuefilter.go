package sieve

import (
	"encoding/binary"
	"math/bits"

	"github.com/pulsar-filter/pulsar-filter/internal/batch/wire"
)

// valueFilter is a Bloom filter with one hash. Its length is a power of two.
type valueFilter []uint64

func newValueFilter(values []string) valueFilter {
	const fewestWords, mostWords = 64, 1 << 14
	f := make(valueFilter, min(max(1<<bits.Len(uint(len(values))), fewestWords), mostWords))
	for _, value := range values {
		word, bit := f.place(valueKey([]byte(value)))
		*word |= bit
	}
	return f
}

// hashFactor is 2^64 over the golden ratio.
const hashFactor = 0x9e3779b97f4a7c15

func (f valueFilter) place(key uint64) (word *uint64, bit uint64) {
	hash := (key ^ key>>32) * hashFactor
	return &f[int(hash>>44)&(len(f)-1)], 1 << (hash >> 58)
}

func (f valueFilter) mayHold(key uint64) bool {
	word, bit := f.place(key)
	return *word&bit != 0
}

// valueKey is a value's size and first seven bytes, mixed with its last eight if it has more.
func valueKey(value []byte) uint64 {
	if len(value) >= 8 {
		start := binary.LittleEndian.Uint64(value)<<8 | uint64(byte(len(value)))
		return start*hashFactor + binary.LittleEndian.Uint64(value[len(value)-8:])
	}
	key := uint64(len(value)) << 56
	for _, b := range value {
		key = key>>8 | uint64(b)<<56
	}
	return key
}

// valueKeyAt gives the same for the value whose size is at w[at].
func valueKeyAt(w *wire.Window, at byte) uint64 {
	start := w.Word(int(at))
	if size := byte(start); size >= 8 {
		return start*hashFactor + w.Word(int(at+size-7))
	}
	return start << (^start * 8 & 56)
}
