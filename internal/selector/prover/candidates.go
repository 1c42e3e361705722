package prover

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// candidate is a value that a name could have. Unless exact, it stands for all
// the values of its type that plain comparisons with the selector's constants do not tell from it.
type candidate struct {
	value.Value
	exact bool
}

func (c candidate) standsForAllIn(a *atom) bool {
	return c.exact || a.plain && (!a.like || !c.Kind().IsString())
}

// maxConstants bounds the candidates, of which a number gives some twenty.
const maxConstants = 2000

// candidatesFor is complete if every value is one of the candidates, or has one to stand for it.
func candidatesFor(atoms []*atom, known Known) (candidates []candidate, complete bool) {
	if known.Exhaustive {
		return exactly(known.Values...), true
	}
	constants := []value.Value{value.Int(0), value.Long(math.MinInt64), value.Long(math.MaxInt64), known.Least, known.Most}
	for _, a := range atoms {
		constants = append(constants, a.constants...)
	}
	if len(constants) > maxConstants {
		return nil, false
	}
	candidates = exactly(value.Value{}, value.Bool(true), value.Bool(false))
	named := map[string]bool{}
	numbers := []value.Value{value.Double(math.NaN()), value.Float(float32(math.NaN()))}
	for _, f := range []float64{math.Inf(1), math.Inf(-1), math.Copysign(0, -1)} {
		numbers = append(numbers, value.Double(f), value.Float(float32(f)))
	}
	for _, v := range constants {
		switch {
		case v.Kind() == value.KindString:
			named[v.Text()] = true
			candidates = append(candidates, exactly(v, value.Text(v.Text()))...)
			if spelt := v.AsField().AsNumber().AsBool(); !spelt.Kind().IsString() { // a field that equals it
				candidates = append(candidates, exactly(spelt.AsField())...)
			}
		case v.Nanos() != 0:
			return nil, false // its neighbours are not worked out here
		case v.Kind() == value.KindFloat && math.Abs(v.Double()) >= 1<<24, v.Kind() == value.KindDouble && math.Abs(v.Double()) >= 1<<53:
			return nil, false // a run of integers equals it, whose ends are not worked out here
		case v.Kind().IsNumber():
			numbers = appendNeighbours(numbers, v)
		}
	}
	for _, v := range append(numbers, unnamedStrings(numbers, named)...) {
		candidates = append(candidates, candidate{Value: v})
	}
	return slices.DeleteFunc(candidates, func(c candidate) bool {
		return known.excludes(c.Value) || known.Values != nil && !slices.ContainsFunc(known.Values, func(v value.Value) bool { return v.Kind() == c.Kind() })
	}), true
}

func exactly(values ...value.Value) (candidates []candidate) {
	for _, v := range values {
		candidates = append(candidates, candidate{v, true})
	}
	return candidates
}

// appendNeighbours appends, in each numeric type, the value nearest to v and the one on either side of that.
func appendNeighbours(numbers []value.Value, v value.Value) []value.Value {
	whole, double, float := v.Integer(), v.Double(), v.Float()
	if v.Kind() >= value.KindFloat {
		whole = int64(double)
	}
	for _, n := range []int64{whole - 1, whole, whole + 1} {
		numbers = append(numbers, value.Long(n), value.Int(clamped[int32](n, math.MaxInt32)), value.Short(clamped[int16](n, math.MaxInt16)), value.Byte(clamped[int8](n, math.MaxInt8)))
	}
	return append(numbers, value.Double(double), value.Double(math.Nextafter(double, math.Inf(1))), value.Double(math.Nextafter(double, math.Inf(-1))),
		value.Float(float), value.Float(math.Nextafter32(float, math.MaxFloat32)), value.Float(math.Nextafter32(float, -math.MaxFloat32)))
}

func clamped[T int8 | int16 | int32](n, most int64) T { return T(min(max(n, -most-1), most)) }

// unnamedStrings returns strings that equal none of those named: a plain one, and text that spells each boolean and number.
func unnamedStrings(numbers []value.Value, named map[string]bool) []value.Value {
	unnamed := func(text string) string { // a leading zero changes no number, and makes none
		for digits := chars.SkipOneOf(text, 0, "-"); named[text]; {
			text = text[:digits] + "0" + text[digits:]
		}
		return text
	}
	values := []value.Value{value.String(unnamed("?")), value.Text(unnamed("?"))}
	for _, v := range numbers {
		switch v.Kind() {
		case value.KindLong:
			values = append(values, value.Text(unnamed(v.JavaString())))
		case value.KindDouble:
			values = append(values, value.Text(unnamed(strings.NewReplacer("+Inf", "1e999", "Inf", "1e999").Replace(strconv.FormatFloat(v.Double(), 'e', -1, 64)))))
		}
	}
	for _, word := range []string{"true", "false"} {
		for capitals := range 1 << len(word) {
			spelt := []byte(word)
			for i := range spelt {
				spelt[i] &^= byte(capitals>>i&1) * ('a' - 'A')
			}
			if !named[string(spelt)] {
				values = append(values, value.Text(string(spelt)))
				break
			}
		}
	}
	return values
}
