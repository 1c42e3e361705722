package learn

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
)

// fitted is what a learner hands back. It must not hold on to the job.
type fitted struct {
	offers []offer
	bytes  int
}

// An offer is an operation that scores inputs, where a caller's scores features.
type offer struct {
	name    string
	indexes int  // how many it has, or 0 if it takes none
	endless bool // it takes greater indexes too
	bind    func(index int) scoring.Operation
}

func single(name string, op scoring.Operation) offer {
	return offer{name: name, bind: func(int) scoring.Operation { return op }}
}

func constant(value float64) scoring.Operation {
	return scoring.Operation{
		Score: func(_, _ []float64) float64 { return value },
		Least: value, Most: value, Whole: value == math.Trunc(value),
	}
}

func (o offer) String() string {
	switch o.indexes {
	case 0:
		return o.name
	case 1:
		return o.name + "[0]"
	}
	return fmt.Sprintf("%s[0 to %d]", o.name, o.indexes-1)
}

func (o offer) takes(index int) bool {
	if o.indexes == 0 {
		return index == -1
	}
	return index >= 0 && (index < o.indexes || o.endless)
}

type model struct {
	*fitted
	function    string
	description scoring.Description
	encoder     *encoder
	means       []float64 // what stood in for each missing input
}

func (m *model) Describe() scoring.Description { return m.description }

func (m *model) Operation(name string, index int) (scoring.Operation, error) {
	var known []string
	for _, o := range m.offers {
		if o.name == name && o.takes(index) {
			return m.onFeatures(o.bind(index)), nil
		}
		known = append(known, o.String())
	}
	if index != -1 {
		name = fmt.Sprintf("%s[%d]", name, index)
	}
	return scoring.Operation{}, fmt.Errorf("this %s model has no operation %q; it has %s", m.function, name, strings.Join(known, ", "))
}

func (m *model) onFeatures(op scoring.Operation) scoring.Operation {
	if op.Least == op.Most {
		return constant(op.Least)
	}
	e, score := m.encoder, op.Score
	op.Scratch += e.width
	op.Score = func(features, scratch []float64) float64 {
		x := scratch[:e.width]
		e.encode(features, x)
		e.rescale(x)
		return score(x, scratch[e.width:])
	}
	return op
}

// oneOf is an operation that gives the value at a chosen position.
func oneOf(values []float64, scratch int, choose func(x, scratch []float64) int) scoring.Operation {
	return scoring.Operation{
		Score:   func(x, scratch []float64) float64 { return values[choose(x, scratch)] },
		Scratch: scratch,
		Least:   slices.Min(values), Most: slices.Max(values),
		Whole: !slices.ContainsFunc(values, func(v float64) bool { return v != math.Trunc(v) }),
	}
}
