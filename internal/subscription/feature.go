package subscription

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// feature says where one input of a model comes from, and how it is read.
type feature struct {
	input selector.Input
	// Positions among a nominal feature's values. Both are nil for a numeric one.
	byText  map[string]float64
	byValue map[selector.Value]float64 // of those that spell a number or a boolean
}

// ownFeatures are a model's features under their own names. All rules share them, since a wide model's outweigh a selector.
type ownFeatures struct {
	features []feature
	places   map[string]int // by name
	fault    error          // why some name cannot be looked up
}

var sharedFeatures sync.Map // an *ownFeatures by a weak pointer to the model's first feature

func featuresOf(wanted []scoring.Feature) *ownFeatures {
	if len(wanted) == 0 {
		return new(ownFeatures)
	}
	key := weak.Make(&wanted[0])
	found, _ := sharedFeatures.Load(key)
	if own, ok := found.(*ownFeatures); ok {
		return own
	}
	own := &ownFeatures{places: map[string]int{}}
	for i, f := range wanted {
		input, err := inputNamed(f.Name)
		own.features, own.places[f.Name], own.fault = append(own.features, newFeature(input, f.Values)), i, cmp.Or(own.fault, err)
	}
	sharedFeatures.Store(key, own)
	runtime.AddCleanup(&wanted[0], func(key weak.Pointer[scoring.Feature]) { sharedFeatures.Delete(key) }, key)
	return own
}

// inputNamed reads a column's name as a selector would, or else as if it stood in backticks.
func inputNamed(name string) (selector.Input, error) {
	if name == "" {
		return selector.Input{}, errors.New("it does not name them")
	}
	for _, spelt := range []string{name, "`" + strings.ReplaceAll(name, "`", "``") + "`"} {
		if s, err := selector.Compile(spelt + " IS NULL"); err == nil {
			if inputs := s.Inputs(); len(inputs) == 1 && inputs[0].Kind != selector.ModelInput && (inputs[0].Name == name || spelt != name) {
				return inputs[0], nil
			}
		}
	}
	return selector.Input{}, fmt.Errorf("%.40q cannot be a name", name)
}

func newFeature(input selector.Input, values []string) feature {
	f := feature{input: input}
	if values != nil {
		f.byText, f.byValue = map[string]float64{}, map[selector.Value]float64{}
	}
	for i, text := range slices.Backward(values) {
		f.byText[text] = float64(i)
		if value := spelt(selector.Text(text)); value != (selector.Value{}) {
			f.byValue[value] = float64(i)
		}
	}
	return f
}

// spelt gives a number as a double, and a boolean as it is, also where a string spells one. All else is NULL.
func spelt(v selector.Value) selector.Value {
	text, isString := v.Chars()
	if isString {
		v = selector.Text(text)
	}
	number, isNumber := v.Number()
	switch {
	case isNumber && number == 0: // of either sign
		return selector.Double(0)
	case isNumber:
		return selector.Double(number)
	case v == selector.Bool(true), strings.EqualFold(text, "true"):
		return selector.Bool(true)
	case v == selector.Bool(false), strings.EqualFold(text, "false"):
		return selector.Bool(false)
	}
	return selector.Value{}
}

// read gives a value as the model takes it.
func (f *feature) read(v selector.Value) (number float64, ok bool) {
	if v = v.Plain(); f.byText == nil {
		number, ok = spelt(v).Number()
		if text, isString := v.Chars(); !ok && isString {
			return value.Millis(text)
		}
		return number, ok
	}
	if text, isString := v.Chars(); isString {
		if number, ok = f.byText[text]; ok {
			return number, true
		}
	}
	number, ok = f.byValue[spelt(v)]
	return number, ok
}
