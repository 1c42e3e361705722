package payload

import (
	"encoding/binary"
	"unsafe"
)

// The readers on the hot path take an offset, and return the one
// after what they read, or one of these. An error value would cost them registers.
const (
	malformed = -1
	tooDeep   = -2
)

// outcome turns the offset at which a reader stopped into an error, unless it is the payload's end.
func outcome(end int, data []byte, invalid error) error {
	switch end {
	case len(data):
		return nil
	case tooDeep:
		return errTooDeep
	}
	return invalid
}

// varint reads Avro's and Protobuf's integer of seven bits a byte.
func varint(data []byte, i int) (n uint64, end int) {
	for shift := uint(0); uint(i) < uint(len(data)); shift += 7 {
		b := data[i]
		if shift == 63 && b > 1 {
			break
		}
		i++
		n |= uint64(b&0x7f) << (shift & 63)
		if b < 0x80 {
			return n, i
		}
	}
	return 0, malformed
}

func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

// advance moves past so many bytes, if they are there.
func advance(data []byte, i int, size uint64) int {
	if i < 0 || size > uint64(len(data)-i) {
		return malformed
	}
	return i + int(size)
}

// wordAt reads eight bytes that the caller knows to be there. It spares the checks of slicing.
func wordAt(data []byte, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(data)), i))[:])
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)
