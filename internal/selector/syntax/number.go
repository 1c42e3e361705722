package syntax

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// IsHex holds for a number that starts with 0x.
func IsHex(literal string) bool {
	return len(literal) > 2 && literal[0] == '0' && literal[1]|0x20 == 'x' && chars.IsHexDigit(literal[2])
}

func endOfNumber(source string, start int) int {
	if IsHex(source[start:]) {
		return chars.SkipOneOf(source, chars.SkipWhile(source, start+len("0x"), chars.IsHexDigit), "lL")
	}
	end, exact := chars.ScanDecimal(source, start)
	if exact {
		return chars.SkipOneOf(source, end, "lLfFdD")
	}
	return chars.SkipOneOf(source, end, "fFdD")
}

// Each text is the hint for a literal that the scanner passed and that has no value.
var (
	errOctalDigit = errors.New("a leading 0 means octal, which has no 8 or 9: drop the zero, or put a date or a code in single quotes")
	errLongRange  = errors.New("integers run from -9223372036854775808 to 9223372036854775807; add .0 for a double")
	errFloatRange = errors.New("a double lies between 4.9e-324 and 1.79e308 in size, a float between 1.4e-45 and 3.4e38")
)

// NumberLiteral takes the sign too, since the least long has no positive twin.
func NumberLiteral(literal string, negative bool) (value.Value, error) {
	if !IsHex(literal) && strings.ContainsAny(literal, ".eEfFdD") {
		return approximateLiteral(literal, negative)
	}
	digits := strings.TrimRight(literal, "lL")
	isLong := len(digits) < len(literal)
	base := 10
	if IsHex(digits) {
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
		return value.Value{}, errLongRange
	case err != nil:
		return value.Value{}, errOctalDigit
	case isLong || n < math.MinInt32 || n > math.MaxInt32:
		return value.Long(n), nil
	}
	return value.Int(int32(n)), nil
}

func approximateLiteral(literal string, negative bool) (value.Value, error) {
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
		return value.Value{}, errFloatRange
	}
	if negative {
		f = -f
	}
	if size == 32 {
		return value.Float(float32(f)), nil
	}
	return value.Double(f), nil
}
