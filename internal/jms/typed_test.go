package jms

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestWriteSpellsNumbersAsJavaDoes(t *testing.T) {
	for want, value := range map[string]any{
		"100.0": 100.0, "0.001": 0.001, "1.0E7": 1e7, "1.0E-4": 1e-4, "-2.5E10": -2.5e10, "9999999.0": 9999999.0,
		"0.1": float32(0.1), "-0.0": math.Copysign(0, -1), "NaN": math.NaN(), "-Infinity": math.Inf(-1),
		"-128": int8(-128), "-9223372036854775808": int64(math.MinInt64),
	} {
		text, typeName, _ := Write(value)
		if _, ok := Read(text, typeName); text != want || !ok {
			t.Errorf("%v is spelt %q, want %q; it reads back: %v", value, text, want, ok)
		}
	}
}

func TestReadAcceptsWhatJavaDoes(t *testing.T) {
	for _, c := range []struct {
		typeName, text string
		want           Value
	}{
		{"boolean", "TRUE", Value{Kind: Boolean, Integer: 1}},
		{"boolean", "yes", Value{Kind: Boolean}},
		{"int", "+0007", Value{Kind: Int, Integer: 7}},
		{"long", "-9223372036854775808", Value{Kind: Long, Integer: math.MinInt64}},
		{"double", " 1.5d\n", Value{Kind: Double, Real: 1.5}},
		{"double", "0x1p3", Value{Kind: Double, Real: 8}},
		{"double", "-Infinity", Value{Kind: Double, Real: math.Inf(-1)}},
		{"float", "1e39", Value{Kind: Float, Real: math.Inf(1)}},
		{"float", "0.1", Value{Kind: Float, Real: float64(float32(0.1))}},
		{"null", "7", Value{Kind: String}},
	} {
		if got, ok := Read(c.text, c.typeName); !ok || got != c.want {
			t.Errorf("%s %q is %+v, %v; want %+v", c.typeName, c.text, got, ok, c.want)
		}
	}
	for typeName, texts := range map[string][]string{
		"byte":   {"128", "-129", "", "-", "1.0", " 1"},
		"short":  {"32768"},
		"int":    {"2147483648", "0x10"},
		"long":   {"9223372036854775808", "-9223372036854775809", "18446744073709551621"},
		"double": {"+Inf", "inf", "nan", "", "-", "f", "1e", "0x1_0p0", "1ff"},
	} {
		for _, text := range texts {
			if got, ok := Read(text, typeName); ok {
				t.Errorf("%s %q was read as %+v", typeName, text, got)
			}
		}
	}
}

// javaReal is the grammar of Java's Double.valueOf.
var javaReal = regexp.MustCompile(`^[\x00- ]*[+-]?(NaN|Infinity|((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|` +
	`0[xX]([[:xdigit:]]+\.?[[:xdigit:]]*|\.[[:xdigit:]]+)[pP][+-]?\d+)[fFdD]?)[\x00- ]*$`)

func FuzzRead(f *testing.F) {
	for _, text := range []string{"+0007", "-128", "9223372036854775807", " 1.5e3d\n", "0x1.8p3f", "-Infinity", "NaN", "TRUE"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for typeName, size := range map[string]int{"byte": 8, "short": 16, "int": 32, "long": 64} {
			want, err := strconv.ParseInt(text, 10, size)
			if got, ok := Read(text, typeName); ok != (err == nil) || ok && got.Integer != want {
				t.Fatalf("%s %q is %+v, %v", typeName, text, got, ok)
			}
		}
		for _, typeName := range []string{"float", "double"} {
			got, ok := Read(text, typeName)
			if ok != javaReal.MatchString(text) {
				t.Fatalf("%s %q is %+v, %v", typeName, text, got, ok)
			}
			written, _, _ := Write(got.Real)
			if again, ok := Read(written, "double"); !ok || math.Float64bits(again.Real) != math.Float64bits(got.Real) {
				t.Fatalf("%v is written as %q, which reads as %v", got.Real, written, again.Real)
			}
		}
		if got, ok := Read(text, "boolean"); !ok || (got.Integer == 1) != (strings.ToLower(text) == "true") {
			t.Fatalf("boolean %q is %+v, %v", text, got, ok)
		}
	})
}
