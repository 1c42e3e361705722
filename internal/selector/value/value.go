// Package value holds the values and results that both dialects work with, and how text is read as a number, a boolean or a time.
package value

import (
	"math"
	"strconv"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
)

// Kind is a value's type.
type Kind uint8

// The numeric kinds stand in order of Java's promotion.
const (
	KindNull Kind = iota
	KindUnavailable
	KindBool
	KindString
	KindText
	KindObject
	KindList // an array, or made by a function; see ListOf
	KindHuge // an integer literal past the range of a long, which Starlight keeps
	KindInt
	KindLong
	KindFloat
	KindDouble
)

// Value is what an identifier stands for in one message. The zero Value is NULL.
type Value struct {
	text string // a string, or the type of an int that is narrower
	bits uint64 // a boolean, an int64, or the bits of a float64
	kind Kind

	traits Traits
}

// Kind returns the value's type.
func (v Value) Kind() Kind { return v.kind }

// Text returns a string's characters, a list's members, or the digits of a huge integer.
func (v Value) Text() string { return v.text }

// Bits returns a boolean as 0 or 1, the bits of a number, or an array's ID.
func (v Value) Bits() uint64 { return v.bits }

// Traits says where the value came from.
func (v Value) Traits() Traits { return v.traits }

// Bool returns a JMS boolean.
func Bool(b bool) Value { return Value{kind: KindBool, bits: uint64(ResultOf(b))} }

// Byte returns a JMS byte. Only the starlight dialect tells it from an int.
func Byte(n int8) Value { return Value{kind: KindInt, bits: uint64(n), text: "byte"} }

// Short returns a JMS short. Only the starlight dialect tells it from an int.
func Short(n int16) Value { return Value{kind: KindInt, bits: uint64(n), text: "short"} }

// Int returns a JMS int.
func Int(n int32) Value { return Value{kind: KindInt, bits: uint64(n)} }

// Long returns a JMS long.
func Long(n int64) Value { return Value{kind: KindLong, bits: uint64(n)} }

// Float returns a JMS float.
func Float(f float32) Value { return Value{kind: KindFloat, bits: math.Float64bits(float64(f))} }

// Double returns a JMS double.
func Double(f float64) Value { return Value{kind: KindDouble, bits: math.Float64bits(f)} }

// String returns a JMS string, which is never read as anything else.
func String(s string) Value { return Value{kind: KindString, text: s} }

// Text returns a value of no declared type. It is read as a number, a boolean or a time
// where the selector uses it as one and it is spelt as one; otherwise it is a string.
// In the starlight dialect it is always a string.
func Text(s string) Value { return Value{kind: KindText, text: s} }

// Unavailable returns a value that cannot be had. A result that depends on it is [Undecided].
func Unavailable() Value { return Value{kind: KindUnavailable} }

// IsNumber leaves out a huge integer.
func (k Kind) IsNumber() bool { return k >= KindInt }

// IsString holds for [Text] too.
func (k Kind) IsString() bool { return k == KindString || k == KindText }

// Integer reads an int or a long.
func (v Value) Integer() int64 { return int64(v.bits) }

// Double widens any number.
func (v Value) Double() float64 {
	if v.kind <= KindLong {
		return float64(v.Integer())
	}
	return math.Float64frombits(v.bits)
}

// Float converts any number.
func (v Value) Float() float32 {
	if v.kind <= KindLong {
		return float32(v.Integer())
	}
	return float32(math.Float64frombits(v.bits))
}

// IsText holds for a string that may be read as something else.
func (v Value) IsText() bool { return v.kind == KindText || v.kind == KindString && v.Has(FromPayload) }

// AsText lets a declared string be read as something else.
func (v Value) AsText() Value {
	if v.kind == KindString {
		v.kind = KindText
	}
	return v
}

// AsNumber reads text as a long, a double or a time, and leaves all else as it is.
func (v Value) AsNumber() Value {
	if !v.IsText() {
		return v
	}
	return v.readAsNumber()
}

func (v Value) readAsNumber() Value {
	n := readNumber(v.text)
	if n.kind == KindString {
		if n = ReadTime(v.text); n.kind == KindNull {
			return v
		}
	}
	n.traits |= v.traits | Undeclared
	return n
}

// Number returns a number, or [Text] that spells one, as a float64.
func (v Value) Number() (float64, bool) {
	v = v.AsNumber()
	return v.Double(), v.kind.IsNumber()
}

// Chars returns the characters of a [String] or of [Text].
func (v Value) Chars() (string, bool) {
	if !v.kind.IsString() {
		return "", false
	}
	return v.text, true
}

// AsBool reads text as a boolean, and leaves all else as it is.
func (v Value) AsBool() Value {
	if v.IsText() {
		// The lengths keep out non-ASCII letters that fold to these.
		if len(v.text) == len("true") && strings.EqualFold(v.text, "true") {
			return Bool(true)
		}
		if len(v.text) == len("false") && strings.EqualFold(v.text, "false") {
			return Bool(false)
		}
	}
	return v
}

// safeDigits is how many decimal digits always fit an int64.
const safeDigits = 18

// readNumber checks the syntax itself, since strconv allocates its errors and
// accepts words such as "inf".
func readNumber(text string) Value {
	start := 0
	if text != "" && (text[0] == '-' || text[0] == '+') {
		start = 1
	}
	end, n := start, int64(0)
	for ; end < len(text) && chars.IsDigit(text[end]); end++ {
		n = n*10 + int64(text[end]-'0')
	}
	if end == len(text) && end > start {
		if end-start <= safeDigits {
			if text[0] == '-' {
				n = -n
			}
			return Long(n)
		}
		if fitsLong(text[start:], text[0] == '-') {
			n, _ = strconv.ParseInt(text, 10, 64)
			return Long(n)
		}
	}
	if end, _ := chars.ScanDecimal(text, start); end == start || end != len(text) {
		return String(text)
	}
	f, _ := strconv.ParseFloat(text, 64) // past the range it is an infinity
	return Double(f)
}

func fitsLong(digits string, negative bool) bool {
	limit := "9223372036854775807"
	if negative {
		limit = "9223372036854775808"
	}
	digits = strings.TrimLeft(digits, "0")
	return len(digits) < len(limit) || len(digits) == len(limit) && digits <= limit
}

// Huge returns an integer past the range of a long, with the long that it wraps to.
func Huge(digits string, wrapped int64) Value {
	return Value{kind: KindHuge, text: digits, bits: uint64(wrapped)}
}

// WithTraits returns the value with these traits in place of its own.
func (v Value) WithTraits(t Traits) Value {
	v.traits = t
	return v
}

// WithReal returns a float or a double with another number, and the same type and traits.
func (v Value) WithReal(f float64) Value {
	v.bits = math.Float64bits(f)
	return v
}
