package learn

import (
	"fmt"
	"math"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
)

// normalEquations are XᵀX and Xᵀy, for standardised inputs and a centred label.
type normalEquations struct {
	gram, moment []float64
	label        moments
}

func (j *job) normalEquations() (*normalEquations, error) {
	j.standardise()
	e := &normalEquations{moment: make([]float64, j.width)}
	for i, target := range j.targets {
		e.label.add(target, j.weights[i])
	}
	for i, target := range j.targets {
		addScaled(e.moment, j.weights[i]*(target-e.label.mean), j.row(i))
	}
	var err error
	e.gram, err = j.totalScatter()
	return e, err
}

func fitLeastSquares(j *job) (*fitted, error) {
	// Each nominal feature has one input that follows from its others.
	coefficients := 1
	for _, values := range j.encoder.values {
		coefficients += max(1, values-1)
	}
	if j.rows < coefficients {
		return nil, fmt.Errorf("%s needs a row for each of its %d coefficients, and has %d; ridge needs fewer", j.plan.name, coefficients, j.rows)
	}
	return solveRidge(j, 0)
}

func fitRidge(j *job) (*fitted, error) {
	return solveRidge(j, j.number("lambda", 1/math.Sqrt(j.total)))
}

// solveRidge minimises RSS + lambda‖w‖². Where inputs repeat each other it takes the shortest w.
func solveRidge(j *job, lambda float64) (*fitted, error) {
	e, err := j.normalEquations()
	if err != nil {
		return nil, err
	}
	values, vectors, err := j.eigen(e.gram)
	if err != nil {
		return nil, err
	}
	weights := make([]float64, j.width)
	for i, vector := range vectors {
		if values[i] > negligible*values[0] {
			addScaled(weights, dot(vector, e.moment)/(values[i]+lambda), vector)
		}
	}
	return linearPredictor(j, weights, e.label.mean), nil
}

// fitLasso minimises RSS + lambda‖w‖₁ by coordinate descent. scikit-learn's alpha is lambda / (2·rows).
func fitLasso(j *job) (*fitted, error) {
	const tolerance = 1e-10
	threshold := float64(j.number("lambda", 1) / 2)
	e, err := j.normalEquations()
	if err != nil {
		return nil, err
	}
	n := j.width
	weights, unexplained := make([]float64, n), e.moment
	for range min(100_000, 2_000_000_000/(n*n)) { // columns that nearly repeat each other settle slowly
		moved, changes := 0.0, 0
		for c, old := range weights {
			own := e.gram[c*n+c]
			if own == 0 {
				continue
			}
			pull := unexplained[c] + float64(own*old)
			weights[c] = math.Copysign(max(0, math.Abs(pull)-threshold), pull) / own
			if weights[c] != old {
				addScaled(unexplained, old-weights[c], e.gram[c*n:(c+1)*n])
				moved, changes = max(moved, math.Abs(weights[c]-old)), changes+1
			}
		}
		if err := j.spend(n, changes+10); err != nil {
			return nil, err
		}
		if moved <= tolerance*math.Sqrt(e.label.variance()) {
			break
		}
	}
	return linearPredictor(j, weights, e.label.mean), nil
}

func linearPredictor(j *job, weights []float64, mean float64) *fitted {
	intercept := mean - dot(weights, j.means) // the means are 0 but for rounding
	op := constant(intercept)
	if slices.ContainsFunc(weights, func(w float64) bool { return w != 0 }) {
		op = linear(weights, intercept)
	}
	return &fitted{offers: []offer{single("predict", op)}, bytes: 8 * len(weights)}
}

func linear(weights []float64, intercept float64) scoring.Operation {
	return scoring.Operation{
		Score: func(x, _ []float64) float64 { return intercept + dot(weights, x) },
		Least: math.Inf(-1), Most: math.Inf(1),
	}
}
