package selectortest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Generator makes random selectors and values.
type Generator struct{ *rand.Rand }

// Pick returns one of the choices.
func Pick[T any](g Generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// GeneratedNames has a letter for each name that a [Generator] uses.
const GeneratedNames = "abcd"

// Selector writes a condition that nests at most so deep.
func (g Generator) Selector(depth int) string {
	if depth > 0 && g.IntN(3) > 0 {
		return fmt.Sprintf(Pick(g, "(%s AND %s)", "(%s AND %s)", "(%s OR %s)", "(%s AND NOT (%s))"),
			g.Selector(depth-1), g.Selector(depth-1))
	}
	number := Pick(g, "0", "-0.0", "1", "2L", "1.0", "0.5", "16777217", "16777216.0", "16777216f", "9007199254740993")
	text := Pick(g, "'1'", "'x'", "'true'", "''", "'2026-01-01'")
	return strings.ReplaceAll(Pick(g,
		"@ = "+number, number+" = @", "@ = "+text, "@ = "+text, "@ <> "+text, "@ > "+number, "@", "@ IS NULL",
		"@ IN ('x', 'x', "+text+")", "@ NOT IN ("+text+")", "(@ = 1 OR @ = '1')", "@ * 2 > 1",
		"@ IN (1, "+number+")", "@ IN ("+number+", "+text+")", "@ NOT IN ("+number+")", "0.5 < @",
	), "@", string(GeneratedNames[g.IntN(len(GeneratedNames))]))
}

// Value gives a property's value.
func (g Generator) Value() selector.Value {
	if g.IntN(40) == 0 {
		return selector.Unavailable()
	}
	return Pick(g, selector.Value{}, selector.Int(0), selector.Int(1), selector.Byte(1), selector.Long(2), selector.Int(16777217), selector.Long(9007199254740992), selector.Long(9007199254740993),
		selector.Float(16777216), selector.Float(0.5), selector.Double(1), selector.Double(math.NaN()), selector.Double(9007199254740992), selector.Bool(true),
		selector.String("1"), selector.String("x"), selector.Text("1"), selector.Text("1.0"), selector.Text("x"), selector.Text("true"), selector.Text(""))
}

// AvailableValue gives a value that a producer could send.
func (g Generator) AvailableValue() selector.Value {
	for {
		if _, v := g.BothValues(); v.Kind() != value.KindUnavailable {
			return Pick(g, v, v, v, v, selector.Byte(1), selector.Short(7), selector.Value{})
		}
	}
}
