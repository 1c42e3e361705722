package learn

import "math"

// These give the same bits on every processor, which math.Exp, math.Log and gonum's floats do not.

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

// ln 2 in two parts, the first so short that its small multiples are exact.
const (
	ln2High = 0x1.62e42feep-1
	ln2Low  = math.Ln2 - ln2High
)

// exp is e to the x, for x up to 0. It gives 0 below 1e-304.
func exp(x float64) float64 {
	if x < -700 {
		return 0
	}
	twos := int(float64(x*math.Log2E) - 0.5)
	r := x - float64(float64(twos)*ln2High) - float64(float64(twos)*ln2Low)
	// Taylor's series, with its even and odd terms summed side by side.
	r2 := square(r)
	even, odd := 1.0/479001600, 1.0/6227020800
	for _, terms := range &expTerms {
		even, odd = float64(even*r2)+terms[0], float64(odd*r2)+terms[1]
	}
	return float64((even + float64(odd*r)) * math.Float64frombits(uint64(1023+twos)<<52))
}

var expTerms = [...][2]float64{
	{1.0 / 3628800, 1.0 / 39916800}, {1.0 / 40320, 1.0 / 362880}, {1.0 / 720, 1.0 / 5040},
	{1.0 / 24, 1.0 / 120}, {1.0 / 2, 1.0 / 6}, {1, 1},
}

// log is the natural logarithm of a positive number.
func log(x float64) float64 {
	fraction, twos := math.Frexp(x)
	if fraction < math.Sqrt2/2 {
		fraction, twos = float64(2*fraction), twos-1
	}
	// ln f = 2 artanh s
	s := (fraction - 1) / (fraction + 1)
	s2, series := square(s), 0.0
	for n := 21.0; n > 0; n -= 2 {
		series = float64(series*s2) + 2/n
	}
	return float64(float64(twos)*ln2High) + (float64(series*s) + float64(float64(twos)*ln2Low))
}
