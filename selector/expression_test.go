package selector

import (
	"errors"
	"strings"
	"testing"
)

func TestExpressionsGiveTypedValues(t *testing.T) {
	known := map[string]Value{"temp": Text("100"), "engine.temp": Float(1.5), "b": Byte(3), "s": Short(4), "lost": Unavailable()}
	for _, c := range []struct {
		dialect Dialect
		source  string
		want    Value
		native  any
	}{
		{Default, "temp * 1.8 + 32", Double(212), 212.0},
		{Default, "temp + b", Long(103), int64(103)},
		{Default, "s - b", Int(1), int32(1)},
		{Default, "temp", Text("100"), "100"},
		{Default, "engine.temp /* in Celsius */", Float(1.5), float32(1.5)},
		{Default, "b", Byte(3), int8(3)},
		{Default, "s", Short(4), int16(4)},
		{Default, "'a'", String("a"), "a"},
		{Default, "temp > 85", Bool(true), true},
		{Default, "absent > 85", Value{}, nil},
		{Default, "NULL", Value{}, nil},
		{Default, "lost + 1", Unavailable(), nil},
		{Default, "lost = 1 AND b = 0", Bool(false), false},
		{Starlight, "s / 8", Double(0.5), 0.5},
		{Starlight, "convert_string_expressions:temp > 85", Bool(true), true},
	} {
		e, err := c.dialect.CompileExpression(c.source)
		if err != nil {
			t.Errorf("%s: %v", c.source, err)
			continue
		}
		var values []Value
		for _, name := range e.Present().Names() {
			values = append(values, known[name])
		}
		if got := e.Eval(values); got != c.want || got.Any() != c.native || e.String() != c.source {
			t.Errorf("%s = %#v (%#v), want %#v", c.source, got, got.Any(), c.native)
		}
	}
}

func TestBadExpressionsAreRefused(t *testing.T) {
	for source, want := range map[string]string{
		" /* none */":   "1:1: the expression is empty",
		"1 +":           "1:4: unexpected end",
		"'a' * 2":       "1:1: arithmetic needs a number",
		"SPLIT(a, ',')": "1:1: a list is no value",
		"a) OR (b":      "1:2: unexpected",
	} {
		_, err := Default.CompileExpression(source)
		if _, located := errors.AsType[*Error](err); !located || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	}
}
