package javaio

import (
	"errors"
	"fmt"
	"math"
	"unicode/utf16"
	"unicode/utf8"
)

// Java's modified UTF-8 writes each UTF-16 code unit on its own, and NUL as two bytes.

var errMalformedUTF = errors.New("a string is not in Java's modified UTF-8")

func encodeUTF(text string) ([]byte, error) {
	if !utf8.ValidString(text) {
		return nil, errors.New("the string is not UTF-8; send it as []byte")
	}
	out := make([]byte, 0, len(text))
	for _, r := range text {
		switch {
		case r == 0:
			out = append(out, 0xc0, 0x80)
		case r <= math.MaxUint16:
			out = utf8.AppendRune(out, r)
		default:
			high, low := utf16.EncodeRune(r)
			for _, unit := range [...]rune{high, low} {
				out = append(out, 0xe0|byte(unit>>12), 0x80|byte(unit>>6)&0x3f, 0x80|byte(unit)&0x3f)
			}
		}
	}
	return out, nil
}

// appendUTF does what DataOutput.writeUTF does.
func appendUTF(out []byte, text string) ([]byte, error) {
	encoded, err := encodeUTF(text)
	if len(encoded) > math.MaxUint16 {
		return nil, fmt.Errorf("the string takes %d bytes, and Java reads at most %d here", len(encoded), math.MaxUint16)
	}
	return append(appendNumber(out, uint64(len(encoded)), 2), encoded...), err
}

// decodeUTF accepts what Java does. Half a surrogate pair, which UTF-8 cannot hold, becomes U+FFFD.
func decodeUTF(encoded []byte) (string, error) {
	if isASCII(encoded) {
		return string(encoded), nil
	}
	units := make([]uint16, 0, len(encoded))
	for len(encoded) > 0 {
		unit, size := uint16(encoded[0]), 1
		switch {
		case unit < utf8.RuneSelf:
		case unit&0xe0 == 0xc0:
			unit, size = unit&0x1f, 2
		case unit&0xf0 == 0xe0:
			unit, size = unit&0x0f, 3
		default:
			return "", errMalformedUTF
		}
		if size > len(encoded) {
			return "", errMalformedUTF
		}
		for _, b := range encoded[1:size] {
			if b&0xc0 != 0x80 {
				return "", errMalformedUTF
			}
			unit = unit<<6 | uint16(b&0x3f)
		}
		units, encoded = append(units, unit), encoded[size:]
	}
	return string(utf16.Decode(units)), nil
}

func isASCII(text []byte) bool {
	for _, b := range text {
		if b >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
