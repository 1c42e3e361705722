package value

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
)

// Class is the Java class of a value, which decides how Starlight's engine treats it.
type Class uint8

// The numbers stand in order of width.
const (
	ClassNull Class = iota // or unavailable
	ClassBoolean
	ClassString
	ClassObject
	ClassList
	ClassHuge
	ClassByte
	ClassShort
	ClassInt
	ClassLong
	ClassFloat
	ClassDouble
)

var classes = [...]Class{
	KindBool: ClassBoolean, KindString: ClassString, KindText: ClassString, KindObject: ClassObject, KindList: ClassList, KindHuge: ClassHuge,
	KindInt: ClassInt, KindLong: ClassLong, KindFloat: ClassFloat, KindDouble: ClassDouble,
}

// Class tells a byte and a short from an int, which [Value.Kind] does not.
func (v Value) Class() Class {
	switch {
	case v.kind != KindInt || v.text == "":
		return classes[v.kind]
	case v.text == "byte":
		return ClassByte
	}
	return ClassShort
}

// Compare is Java's compareTo, once both values are widened to the class.
func (c Class) Compare(a, b Value) int {
	switch c {
	case ClassString:
		return compareUTF16(a.text, b.text)
	case ClassList:
		return strings.Compare(a.text, b.text)
	case ClassHuge:
		return compareDigits(a.text, b.text)
	case ClassFloat:
		return cmp.Compare(totalOrder(float64(a.Float())), totalOrder(float64(b.Float())))
	case ClassDouble:
		return cmp.Compare(totalOrder(a.Double()), totalOrder(b.Double()))
	}
	return cmp.Compare(a.Integer(), b.Integer())
}

// totalOrder ranks -0.0 below 0.0, and NaN above all else.
func totalOrder(f float64) int64 {
	if math.IsNaN(f) {
		return math.MaxInt64
	}
	bits := int64(math.Float64bits(f))
	if bits < 0 {
		return bits ^ math.MaxInt64
	}
	return bits
}

// compareUTF16 differs from the order of bytes in one way: surrogates come before U+E000.
func compareUTF16(a, b string) int {
	rank := func(first byte) int {
		if first == 0xEE || first == 0xEF {
			return int(first) + utf8.RuneSelf
		}
		return int(first)
	}
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return rank(a[i]) - rank(b[i])
		}
	}
	return len(a) - len(b)
}

func compareDigits(a, b string) int {
	if a[0] == '-' || b[0] == '-' {
		if a[0] != b[0] {
			return cmp.Compare(a[0], b[0])
		}
		a, b = b, a
	}
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// Parse is the class's valueOf. It gives NULL for text that Java refuses.
func (c Class) Parse(text string) Value {
	switch c {
	case ClassBoolean:
		return Bool(Text(text).AsBool() == Bool(true))
	case ClassFloat, ClassDouble:
		return c.parseReal(strings.TrimFunc(text, func(r rune) bool { return r <= ' ' }))
	}
	v := readNumber(text)
	switch n := v.Integer(); {
	case v.kind != KindLong:
	case c == ClassByte && n == int64(int8(n)):
		return Byte(int8(n))
	case c == ClassShort && n == int64(int16(n)):
		return Short(int16(n))
	case c == ClassInt && n == int64(int32(n)):
		return Int(int32(n))
	case c == ClassLong:
		return v
	}
	return Value{}
}

func (c Class) parseReal(text string) Value {
	start := chars.SkipOneOf(text, 0, "+-")
	switch unsigned := text[start:]; {
	case unsigned == "NaN":
		text = unsigned
	case unsigned == "Infinity":
	case unsigned == "" || !chars.IsDigit(unsigned[0]) && unsigned[0] != '.' || strings.Contains(text, "_"):
		return Value{}
	case chars.SkipOneOf(text, len(text)-1, "fFdD") == len(text):
		text = text[:len(text)-1]
	}
	f, err := strconv.ParseFloat(text, c.BitSize())
	if err != nil && !math.IsInf(f, 0) {
		return Value{}
	}
	if c == ClassFloat {
		return Float(float32(f))
	}
	return Double(f)
}

// BitSize is that of a float, and else of a double.
func (c Class) BitSize() int {
	if c == ClassFloat {
		return 32
	}
	return 64
}

// JavaDouble is Java's doubleValue.
func (v Value) JavaDouble() float64 {
	if v.kind == KindHuge {
		f, _ := strconv.ParseFloat(v.text, 64)
		return f
	}
	return v.Double()
}

// JavaString is Java's toString.
func (v Value) JavaString() string {
	switch v.kind {
	case KindNull:
		return "null"
	case KindBool:
		return strconv.FormatBool(v.bits != 0)
	case KindInt, KindLong:
		return strconv.FormatInt(v.Integer(), 10)
	case KindFloat, KindDouble:
		return javaReal(v.Double(), v.Class().BitSize())
	case KindObject:
		return "{...}"
	case KindList:
		var members []string
		for member := range v.Members {
			members = append(members, member.JavaString())
		}
		return "[" + strings.Join(members, ", ") + "]"
	}
	return v.text
}

func javaReal(f float64, size int) string {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return strings.NewReplacer("+", "", "Inf", "Infinity").Replace(strconv.FormatFloat(f, 'f', 0, size))
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, size), "e")
	suffix := ""
	if power, _ := strconv.Atoi(exponent); -3 <= power && power < 7 {
		digits = strconv.FormatFloat(f, 'f', -1, size)
	} else {
		suffix = "E" + strconv.Itoa(power)
	}
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	return digits + suffix
}
