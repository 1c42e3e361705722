// Package javaio reads and writes the bodies of Starlight for JMS's stream and
// map messages, which are in the formats of java.io.
//
// A value is nil, bool, int8, int16, int32, int64, float32, float64, [Char],
// string or []byte; an int is written as an int64. Reading takes time and memory
// in proportion to the input, and what it returns shares nothing with the input.
package javaio

import (
	"encoding/binary"
	"fmt"
	"math"
)

// Char is Java's char: one UTF-16 code unit.
type Char uint16

// primitive describes one of Java's primitive types.
type primitive struct {
	streamTag byte
	box       *class
	size      int
	fromBits  func(uint64) any
}

var (
	javaBoolean = &primitive{1, box("Boolean", 0xcd207280d59cfaee, 'Z', nil), 1, func(b uint64) any { return b != 0 }}
	javaInt     = &primitive{3, box("Integer", 0x12e2a0a4f7818738, 'I', number), 4, func(b uint64) any { return int32(b) }}
	javaShort   = &primitive{4, box("Short", 0x684d37133460da52, 'S', number), 2, func(b uint64) any { return int16(b) }}
	javaLong    = &primitive{5, box("Long", 0x3b8be490cc8f23df, 'J', number), 8, func(b uint64) any { return int64(b) }}
	javaFloat   = &primitive{6, box("Float", 0xdaedc9a2db3cf0ec, 'F', number), 4, func(b uint64) any { return math.Float32frombits(uint32(b)) }}
	javaDouble  = &primitive{7, box("Double", 0x80b3c24a296bfb04, 'D', number), 8, func(b uint64) any { return math.Float64frombits(b) }}
	javaByte    = &primitive{8, box("Byte", 0x9c4e6084ee50f51c, 'B', number), 1, func(b uint64) any { return int8(b) }}
	javaChar    = &primitive{9, box("Character", 0x348b47d96b1a2678, 'C', nil), 2, func(b uint64) any { return Char(b) }}

	primitives = []*primitive{javaBoolean, javaInt, javaShort, javaLong, javaFloat, javaDouble, javaByte, javaChar}
)

func primitiveOf(value any) (kind *primitive, bits uint64, err error) {
	switch v := value.(type) {
	case bool:
		if v {
			bits = 1
		}
		return javaBoolean, bits, nil
	case int8:
		return javaByte, uint64(v), nil
	case int16:
		return javaShort, uint64(v), nil
	case int32:
		return javaInt, uint64(v), nil
	case int64:
		return javaLong, uint64(v), nil
	case int:
		return javaLong, uint64(v), nil
	case float32:
		return javaFloat, uint64(math.Float32bits(v)), nil
	case float64:
		return javaDouble, math.Float64bits(v), nil
	case Char:
		return javaChar, uint64(v), nil
	}
	return nil, 0, fmt.Errorf("JMS has no %T; it has nil, bool, int8 to int64, float32, float64, Char, string and []byte", value)
}

// appendNumber appends the low bytes of a number, the highest first.
func appendNumber(out []byte, bits uint64, size int) []byte {
	var all [8]byte
	binary.BigEndian.PutUint64(all[:], bits)
	return append(out, all[8-size:]...)
}

func appendByteArray(out, array []byte) ([]byte, error) {
	if len(array) > math.MaxInt32 {
		return nil, fmt.Errorf("%d bytes do not fit a Java array", len(array))
	}
	return append(appendNumber(out, uint64(len(array)), 4), array...), nil
}
