package learn

import (
	"math"

	"github.com/pulsar-filter/pulsar-filter/internal/model/portable"
)

// fitLogistic minimises the summed cross entropy plus lambda‖w‖²/2, where w weighs the inputs in
// their own units. With two classes the first is rated 0, which makes it binomial.
func fitLogistic(j *job) (*fitted, error) {
	lambda, iterations := j.number("lambda", 0.1)/j.total, j.count("iterations", 500)
	// This scale evens out the curvature, so the search is short. It does not move the minimum.
	scales := make([]float64, j.width)
	for i, variance := range j.variances {
		if variance > 0 {
			scales[i] = 1 / math.Sqrt(variance+float64(4*lambda))
		}
	}
	j.rescale(j.means, scales)
	fixed, unit := oneIf(j.classes == 2), j.width+1
	free, rowSteps := j.classes-fixed, 2*(j.classes-fixed)*unit+30*j.classes
	if err := j.afford(min(iterations, 20), j.rows, rowSteps); err != nil {
		return nil, err
	}
	ratings := make([]float64, j.classes)
	weights, err := minimise(free*unit, iterations, func(weights, gradient []float64) (float64, error) {
		clear(gradient)
		loss := 0.0
		err := j.eachRow(j.rows, rowSteps, func(i int) {
			x, class, weight := j.row(i), j.classOf[i], j.weights[i]/j.total
			ratings[0] = 0
			layer(weights).apply(x, ratings[fixed:])
			shortfall := ratings[greatest(ratings)] - ratings[class]
			total := exponentiate(ratings)
			loss += float64(weight * (shortfall + portable.Log(total)))
			crossEntropySlopes(ratings, total, class, weight)
			layer(gradient).accumulate(x, ratings[fixed:])
		})
		for at, w := range weights {
			if input := at % unit; input < j.width {
				slope := float64(lambda * square(scales[input]) * w)
				gradient[at] += slope
				loss += float64(slope * w / 2)
			}
		}
		return loss, err
	})
	if err != nil {
		return nil, err
	}
	return append(make(layer, fixed*unit), weights...).classifier("classify").fitted(j), nil
}
