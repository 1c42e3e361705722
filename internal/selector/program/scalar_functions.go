package program

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// scalar implements a function of one value, which is NULL for NULL.
func scalar(apply func(value.Value) value.Value) implementation {
	return func(c *Call, values []value.Value, slots []int) value.Value {
		if v := c.Arguments[0].Value(values, slots); v.Kind() > value.KindUnavailable {
			return apply(v)
		} else if v.Kind() == value.KindUnavailable {
			return value.Unavailable()
		}
		return value.Value{}
	}
}

func onText(change func(string) string) func(value.Value) value.Value {
	return func(v value.Value) value.Value {
		if !v.Kind().IsString() {
			return value.Unavailable()
		}
		return value.String(change(v.Text()))
	}
}

var lower, upper = onText(strings.ToLower), onText(strings.ToUpper)

func length(v value.Value) value.Value {
	count := 0
	switch {
	case v.Kind().IsString():
		count = utf8.RuneCountInString(v.Text())
	case v.IsArray() && (!v.Has(value.Spread) || v == value.NullArray().AsField()):
		for range v.Members {
			count++
		}
	default:
		return value.Unavailable()
	}
	return value.Long(int64(count))
}

func absolute(v value.Value) value.Value {
	switch v = v.AsNumber(); {
	case !v.Kind().IsNumber():
		return NoNumber(v, v)
	case v.Kind() >= value.KindFloat:
		return v.WithReal(math.Abs(v.Double()))
	case v.Integer() == math.MinInt64:
		return value.Double(-v.Double())
	case v.Integer() < 0:
		return value.Long(-v.Integer()).WithTraits(v.Traits())
	}
	return v
}

func floor(v value.Value) value.Value {
	switch v = v.AsNumber(); {
	case !v.Kind().IsNumber():
		return NoNumber(v, v)
	case v.Kind() >= value.KindFloat:
		return v.WithReal(math.Floor(v.Double()))
	}
	return v
}

// hash must never change: users' samples and shards depend on it. It is XXH64 of the value as text, without the top bit.
func hash(v value.Value) value.Value {
	var room [32]byte
	text := room[:0]
	switch {
	case v.Kind().IsString():
		return value.Long(int64(xxhash.Sum64String(v.Text()) & math.MaxInt64))
	case v.Kind() == value.KindBool:
		text = strconv.AppendBool(text, v.Bits() != 0)
	case v.Kind() == value.KindInt || v.Kind() == value.KindLong:
		text = strconv.AppendInt(text, v.Integer(), 10)
	case !v.Kind().IsNumber():
		return value.Unavailable()
	case v.Double() == math.Trunc(v.Double()) && math.Abs(v.Double()) < ExactDouble:
		text = strconv.AppendInt(text, int64(v.Double()), 10)
	default:
		text = strconv.AppendFloat(text, v.Double(), 'g', -1, v.Class().BitSize())
	}
	return value.Long(int64(xxhash.Sum64(text) & math.MaxInt64))
}
