package learn

import (
	"math"

	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
)

// maxFeature is where a scored value is clamped: far past any training value, and small enough
// that no score overflows into NaN.
const maxFeature = 1e60

// An encoder turns features into inputs. A number is one input. A nominal feature is one input
// for each of its values, 1 for the value it has and 0 for the rest, so that their order means nothing.
type encoder struct {
	values          []int // for each feature, how many it has; 0 for a number
	width           int
	centres, scales []float64 // nil if inputs stay as they are
}

func newEncoder(features []scoring.Feature, width int) *encoder {
	e := &encoder{width: width}
	for _, f := range features {
		e.values = append(e.values, len(f.Values))
	}
	return e
}

// encode fills x. A feature that is NaN, as in training data, gives inputs that are NaN.
func (e *encoder) encode(features, x []float64) {
	at := 0
	for i, values := range e.values {
		value := features[i]
		if values == 0 {
			if math.Abs(value) > maxFeature {
				value = math.Copysign(maxFeature, value)
			}
			x[at] = value
			at++
			continue
		}
		flags := x[at : at+values]
		clear(flags)
		if value >= 0 && value < float64(values) {
			flags[int(value)] = 1
		} else if math.IsNaN(value) {
			for v := range flags {
				flags[v] = value
			}
		}
		at += values
	}
}

func (e *encoder) rescale(x []float64) {
	for i, scale := range e.scales {
		x[i] = float64((x[i] - e.centres[i]) * scale)
	}
}

// decode is the features of a point: for a nominal one, the value with the greatest share.
func (e *encoder) decode(point []float64) []float64 {
	x := append([]float64(nil), point...)
	for i, scale := range e.scales {
		x[i] = x[i]/scale + e.centres[i]
	}
	features := make([]float64, len(e.values))
	for i, values := range e.values {
		features[i] = x[0]
		if values > 0 {
			features[i] = float64(greatest(x[:values]))
		}
		x = x[max(1, values):]
	}
	return features
}
