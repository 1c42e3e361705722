package learn

import (
	"math"
	"slices"
)

// A stride is one step of a search, and how the gradient changed over it.
type stride struct {
	step, change []float64
	curvature    float64
}

// minimise searches a convex function from the origin, by L-BFGS. gonum's would stop at a
// different point on each kind of processor.
func minimise(size, iterations int, f func(x, gradient []float64) (float64, error)) ([]float64, error) {
	const remembered, tolerance, sufficient, shortest = 10, 1e-7, 1e-4, 1e-9
	x, gradient := make([]float64, size), make([]float64, size)
	value, err := f(x, gradient)
	if err != nil {
		return nil, err
	}
	var history []stride
	for range iterations {
		if math.Sqrt(dot(gradient, gradient)) <= tolerance {
			break
		}
		uphill := newtonStep(gradient, history)
		next, nextGradient := make([]float64, size), make([]float64, size)
		for length := 1.0; ; length /= 4 {
			if length < shortest {
				return x, nil // rounding hides any gain that is left
			}
			copy(next, x)
			addScaled(next, -length, uphill)
			nextValue, err := f(next, nextGradient)
			if err != nil {
				return nil, err
			}
			if nextValue < value-float64(sufficient*length*dot(uphill, gradient)) {
				value = nextValue
				break
			}
		}
		addScaled(x, -1, next)
		addScaled(gradient, -1, nextGradient)
		if curvature := dot(x, gradient); curvature > 0 {
			history = append(history[max(0, len(history)+1-remembered):], stride{x, gradient, curvature})
		}
		x, gradient = next, nextGradient
	}
	return x, nil
}

// newtonStep multiplies the gradient by the inverse Hessian that the history suggests.
func newtonStep(gradient []float64, history []stride) []float64 {
	step := slices.Clone(gradient)
	if len(history) == 0 {
		return step
	}
	shares := make([]float64, len(history))
	for i, s := range slices.Backward(history) {
		shares[i] = dot(s.step, step) / s.curvature
		addScaled(step, -shares[i], s.change)
	}
	last := history[len(history)-1]
	divide(step, dot(last.change, last.change)/last.curvature)
	for i, s := range history {
		addScaled(step, shares[i]-dot(s.change, step)/s.curvature, s.step)
	}
	return step
}
