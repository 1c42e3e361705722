package jms

import (
	"math"
	"unicode/utf16"
)

// JavaHash is that of Pulsar's Java client. The library's, despite its name, sends many groups to other partitions.
func JavaHash(key string) (hash uint32) {
	for _, r := range key {
		if high, low := utf16.EncodeRune(r); utf16.IsSurrogate(high) {
			hash, r = 31*hash+uint32(high), low
		}
		hash = 31*hash + uint32(r)
	}
	return hash & math.MaxInt32
}
