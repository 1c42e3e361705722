package selector

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isHexDigit(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }

func isHex(literal string) bool {
	return len(literal) > 2 && literal[0] == '0' && literal[1]|0x20 == 'x' && isHexDigit(literal[2])
}

func skipWhile(text string, i int, holds func(byte) bool) int {
	for i < len(text) && holds(text[i]) {
		i++
	}
	return i
}

func skipOneOf(text string, i int, set string) int {
	if i < len(text) && strings.IndexByte(set, text[i]) >= 0 {
		return i + 1
	}
	return i
}

// scanDecimal passes digits, a fraction and an exponent. It returns start if there is no digit.
func scanDecimal(text string, start int) (end int, exact bool) {
	whole := skipWhile(text, start, isDigit)
	end = whole
	if fraction := skipOneOf(text, whole, "."); fraction > whole {
		end = skipWhile(text, fraction, isDigit)
		if whole == start && end == fraction {
			return start, false
		}
	}
	if exponent := skipOneOf(text, end, "eE"); exponent > end && end > start {
		digits := skipOneOf(text, exponent, "+-")
		if last := skipWhile(text, digits, isDigit); last > digits {
			end = last
		}
	}
	return end, end == whole
}

func endOfNumber(source string, start int) int {
	if isHex(source[start:]) {
		return skipOneOf(source, skipWhile(source, start+len("0x"), isHexDigit), "lL")
	}
	end, exact := scanDecimal(source, start)
	if exact {
		return skipOneOf(source, end, "lLfFdD")
	}
	return skipOneOf(source, end, "fFdD")
}

// Each text is the hint for a literal that the scanner passed and that has no value.
var (
	errOctalDigit = errors.New("a leading 0 means octal, which has no 8 or 9: drop the zero, or put a date or a code in single quotes")
	errLongRange  = errors.New("integers run from -9223372036854775808 to 9223372036854775807; add .0 for a double")
	errFloatRange = errors.New("a double lies between 4.9e-324 and 1.79e308 in size, a float between 1.4e-45 and 3.4e38")
)

// numberLiteral takes the sign too, since the least long has no positive twin.
func numberLiteral(literal string, negative bool) (Value, error) {
	if !isHex(literal) && strings.ContainsAny(literal, ".eEfFdD") {
		return approximateLiteral(literal, negative)
	}
	digits := strings.TrimRight(literal, "lL")
	isLong := len(digits) < len(literal)
	base := 10
	if isHex(digits) {
		digits, base = digits[len("0x"):], 16
	} else if digits[0] == '0' {
		base = 8
	}
	if negative {
		digits = "-" + digits
	}
	n, err := strconv.ParseInt(digits, base, 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return Value{}, errLongRange
	case err != nil:
		return Value{}, errOctalDigit
	case isLong || n < math.MinInt32 || n > math.MaxInt32:
		return Long(n), nil
	}
	return Int(int32(n)), nil
}

func approximateLiteral(literal string, negative bool) (Value, error) {
	size := 64
	if literal[len(literal)-1]|0x20 == 'f' {
		size = 32
	}
	literal = strings.TrimRight(literal, "fFdD")
	f, err := strconv.ParseFloat(literal, size)
	mantissa := literal
	if i := strings.IndexAny(literal, "eE"); i >= 0 {
		mantissa = literal[:i]
	}
	if err != nil || f == 0 && strings.ContainsAny(mantissa, "123456789") {
		return Value{}, errFloatRange
	}
	if negative {
		f = -f
	}
	if size == 32 {
		return Float(float32(f)), nil
	}
	return Double(f), nil
}
