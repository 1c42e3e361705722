package jms

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// Kind is the type of a property.
type Kind uint8

// The JMS property types.
const (
	String Kind = iota
	Boolean
	Byte
	Short
	Int
	Long
	Float
	Double
)

// Value is a property that has been read as its type.
type Value struct {
	Kind    Kind
	Integer int64 // 1 for true
	Real    float64
}

// Read reads text as its companion says. An unknown type name means string.
// ok is false if the text is not of that type.
func Read(text, typeName string) (v Value, ok bool) {
	switch typeName {
	case "boolean":
		if v.Kind = Boolean; len(text) == len("true") && strings.EqualFold(text, "true") {
			v.Integer = 1
		}
		return v, true
	case "byte":
		return readInteger(text, Byte, math.MaxInt8)
	case "short":
		return readInteger(text, Short, math.MaxInt16)
	case "int":
		return readInteger(text, Int, math.MaxInt32)
	case "long":
		return readInteger(text, Long, math.MaxInt64)
	case "float":
		return readReal(text, Float, 32)
	case "double":
		return readReal(text, Double, 64)
	}
	return v, true
}

func readInteger(text string, kind Kind, limit int64) (Value, bool) {
	n, ok := parseLong(text)
	return Value{Kind: kind, Integer: n}, ok && -limit-1 <= n && n <= limit
}

// parseLong is strconv.ParseInt without the allocation for an error.
func parseLong(text string) (int64, bool) {
	negative := strings.HasPrefix(text, "-")
	if negative || strings.HasPrefix(text, "+") {
		text = text[1:]
	}
	var n uint64
	for i := range len(text) {
		digit := text[i] - '0'
		if digit > 9 || n > math.MaxInt64/10 {
			return 0, false
		}
		n = n*10 + uint64(digit)
	}
	if negative {
		return -int64(n), text != "" && n <= -math.MinInt64
	}
	return int64(n), text != "" && n <= math.MaxInt64
}

// readReal accepts what Java's Double.parseDouble does.
func readReal(text string, kind Kind, size int) (Value, bool) {
	text = strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })
	unsigned := text
	if text != "" && (text[0] == '+' || text[0] == '-') {
		unsigned = text[1:]
	}
	switch {
	case unsigned == "NaN":
		return Value{Kind: kind, Real: math.NaN()}, true
	case unsigned == "Infinity":
	case unsigned == "" || unsigned[0] != '.' && (unsigned[0] < '0' || unsigned[0] > '9') || strings.Contains(text, "_"):
		return Value{Kind: kind}, false
	case strings.IndexByte("fFdD", text[len(text)-1]) >= 0:
		text = text[:len(text)-1]
	}
	f, err := strconv.ParseFloat(text, size)
	return Value{Kind: kind, Real: f}, err == nil || errors.Is(err, strconv.ErrRange)
}

// Write spells a Go value as a property. ok is false for a type that JMS lacks.
func Write(value any) (text, typeName string, ok bool) {
	switch v := value.(type) {
	case string:
		return v, "string", true
	case bool:
		return strconv.FormatBool(v), "boolean", true
	case int8:
		return strconv.Itoa(int(v)), "byte", true
	case int16:
		return strconv.Itoa(int(v)), "short", true
	case int32:
		return strconv.Itoa(int(v)), "int", true
	case int64:
		return strconv.FormatInt(v, 10), "long", true
	case int:
		return strconv.Itoa(v), "long", true
	case float32:
		return writeReal(float64(v), 32), "float", true
	case float64:
		return writeReal(v, 64), "double", true
	}
	return "", "", false
}

// writeReal spells a number as Java's Double.toString does.
func writeReal(f float64, size int) string {
	switch {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	}
	format := byte('E')
	if magnitude := math.Abs(f); f == 0 || 1e-3 <= magnitude && magnitude < 1e7 {
		format = 'f'
	}
	text, exponent, hasExponent := strings.Cut(strconv.FormatFloat(f, format, -1, size), "E")
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	if hasExponent {
		power, _ := parseLong(exponent)
		text += "E" + strconv.FormatInt(power, 10)
	}
	return text
}
