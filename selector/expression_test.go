package selector_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

func TestExpressionsGiveTypedValues(t *testing.T) {
	known := map[string]selector.Value{"temp": selector.Text("100"), "engine.temp": selector.Float(1.5), "b": selector.Byte(3), "s": selector.Short(4), "lost": selector.Unavailable()}
	for _, c := range []struct {
		dialect selector.Dialect
		source  string
		want    selector.Value
		native  any
	}{
		{selector.Default, "temp * 1.8 + 32", selector.Double(212), 212.0},
		{selector.Default, "temp + b", selector.Long(103), int64(103)},
		{selector.Default, "s - b", selector.Int(1), int32(1)},
		{selector.Default, "temp", selector.Text("100"), "100"},
		{selector.Default, "engine.temp /* in Celsius */", selector.Float(1.5), float32(1.5)},
		{selector.Default, "b", selector.Byte(3), int8(3)},
		{selector.Default, "s", selector.Short(4), int16(4)},
		{selector.Default, "'a'", selector.String("a"), "a"},
		{selector.Default, "temp > 85", selector.Bool(true), true},
		{selector.Default, "absent > 85", selector.Value{}, nil},
		{selector.Default, "NULL", selector.Value{}, nil},
		{selector.Default, "lost + 1", selector.Unavailable(), nil},
		{selector.Default, "lost = 1 AND b = 0", selector.Bool(false), false},
		{selector.Starlight, "s / 8", selector.Double(0.5), 0.5},
		{selector.Starlight, "convert_string_expressions:temp > 85", selector.Bool(true), true},
	} {
		e, err := c.dialect.CompileExpression(c.source)
		if err != nil {
			t.Errorf("%s: %v", c.source, err)
			continue
		}
		var values []selector.Value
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
		_, err := selector.Default.CompileExpression(source)
		if _, located := errors.AsType[*selector.Error](err); !located || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	}
}

func TestTwoMinusSignsOnTheLastLineAreNoComment(t *testing.T) {
	for _, dialect := range []selector.Dialect{selector.Default, selector.Starlight} {
		e, err := dialect.CompileExpression("a --b")
		if err != nil {
			t.Fatal(err)
		}
		if names := e.Present().Names(); len(names) != 2 {
			t.Fatalf("%v reads %v", dialect, names)
		}
		if sum, _ := e.Eval([]selector.Value{selector.Int(1), selector.Int(2)}).Number(); sum != 3 {
			t.Errorf("%v gives %v", dialect, sum)
		}
	}
}
