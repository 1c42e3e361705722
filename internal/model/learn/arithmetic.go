package learn

// These give the same bits on every processor, which gonum's floats do not.

func dot(a, b []float64) float64 {
	b = b[:len(a)]
	total := 0.0
	for i, v := range a {
		total += float64(v * b[i])
	}
	return total
}

func squaredDistance(a, b []float64) float64 {
	b = b[:len(a)]
	total := 0.0
	for i, v := range a {
		total += square(v - b[i])
	}
	return total
}

func square(x float64) float64 { return float64(x * x) }

// addScaled adds factor*x to sums.
func addScaled(sums []float64, factor float64, x []float64) {
	sums = sums[:len(x)]
	for i, v := range x {
		sums[i] += float64(factor * v)
	}
}

func divide(x []float64, divisor float64) {
	for i := range x {
		x[i] /= divisor
	}
}

func sum(x []float64) float64 {
	total := 0.0
	for _, v := range x {
		total += v
	}
	return total
}

// greatest is the position of the first of the greatest values.
func greatest(x []float64) int {
	best := 0
	for i, v := range x {
		if v > x[best] {
			best = i
		}
	}
	return best
}

// oneIf compiles without a branch.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
