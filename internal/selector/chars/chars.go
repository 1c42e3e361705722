// Package chars scans and shows the text of selectors and of their values.
package chars

import (
	"strings"
	"unicode/utf8"
)

// IsDigit knows only ASCII.
func IsDigit(c byte) bool { return '0' <= c && c <= '9' }

// IsHexDigit takes either case.
func IsHexDigit(c byte) bool { return IsDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }

// SkipWhile returns the offset after the bytes from i on that pass a test.
func SkipWhile(text string, i int, holds func(byte) bool) int {
	for i < len(text) && holds(text[i]) {
		i++
	}
	return i
}

// SkipOneOf returns i+1 if text[i] is in the set, and else i.
func SkipOneOf(text string, i int, set string) int {
	if i < len(text) && strings.IndexByte(set, text[i]) >= 0 {
		return i + 1
	}
	return i
}

// ScanDecimal passes digits, a fraction and an exponent. It returns start if there is no digit.
func ScanDecimal(text string, start int) (end int, exact bool) {
	whole := SkipWhile(text, start, IsDigit)
	end = whole
	if fraction := SkipOneOf(text, whole, "."); fraction > whole {
		end = SkipWhile(text, fraction, IsDigit)
		if whole == start && end == fraction {
			return start, false
		}
	}
	if exponent := SkipOneOf(text, end, "eE"); exponent > end && end > start {
		digits := SkipOneOf(text, exponent, "+-")
		if last := SkipWhile(text, digits, IsDigit); last > digits {
			end = last
		}
	}
	return end, end == whole
}

// IsASCII holds for the empty text too.
func IsASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}
