package prover

import (
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// knownOf says what the call can give, whatever the model.
func knownOf(c *syntax.ModelCall) Known {
	if c.Function == syntax.ModelExists {
		return Known{Values: []value.Value{value.Bool(true), value.Bool(false)}, Exhaustive: true}
	}
	known := Known{Values: []value.Value{value.Double(0), value.Long(0), {}}}
	for _, operation := range syntax.ModelFunctions[c.Function] {
		if operation.Name == c.Operation {
			known.Least, known.Most = operation.Least, operation.Most
		}
	}
	if c.Operation == syntax.ExplainedVariance { // the shares fall, and add up to 1
		known.Most = value.Double(1 / float64(c.Index+1))
	}
	return known
}

func (k Known) excludes(v value.Value) bool {
	return v.Kind().IsNumber() && (k.Least.Kind().IsNumber() && !(v.Double() >= k.Least.Double()) || k.Most.Kind().IsNumber() && !(v.Double() <= k.Most.Double()))
}

// Known is what a caller knows of a name that is not an ordinary property.
type Known struct {
	Values     []value.Value // one of each type that it can have, NULL among them if it can be absent; nil for any
	Exhaustive bool          // it has no values but these
	IsArray    bool          // so each comparison may hold for another item
	// As a number it is within these. Each is NULL if there is no such bound.
	Least, Most value.Value

	// If Departure is set, the dialects give the name different values. It says how, and DepartureKind when.
	Departure     string
	DepartureKind selector.WarningKind
}
