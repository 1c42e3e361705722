package portable

import "math"

// GELU calls Erf or Erfc for each unit, so up to erfReach they come from a table of Taylor series.
const erfReach, erfPointsPerUnit = 6, 16

var erfcSeries = func() (table [erfReach*erfPointsPerUnit + 1][12]float64) {
	for i := range table {
		x, terms := float64(float64(i)/erfPointsPerUnit), &table[i]
		terms[1] = -2 / math.SqrtPi * Exp(-x*x)
		if x >= 1 {
			terms[0] = erfcFraction(x, 400)
		} else {
			// erf x = 2/√π exp(-x²) (x + 2x³/3 + 4x⁵/15 + ...)
			series := 1.0
			for n := 41.0; n > 1; n -= 2 {
				series = mulAdd(series, 2*x*x/n, 1)
			}
			terms[0] = mulAdd(terms[1], x*series, 1)
		}
		// From f'' = -2x f'.
		for n := 2; n < len(terms); n++ {
			terms[n] = -2 * mulAdd(x*float64(n-1), terms[n-1], float64(float64(n-2)*terms[n-2])) / float64(n*(n-1))
		}
	}
	return table
}()

// erfcFraction is Laplace's continued fraction, which converges the faster the greater x is.
func erfcFraction(x float64, depth int) float64 {
	below := x
	for n := depth; n > 0; n-- {
		below = x + float64(n)/2/below
	}
	return Exp(-x*x) / (math.SqrtPi * below)
}

// erfcParts gives erfc of x >= 0 as two terms, so that erf keeps its precision near 0.
func erfcParts(x float64) (base, change float64) {
	if x > erfReach || math.IsNaN(x) {
		return erfcFraction(x, 12), 0
	}
	point := int(mulAdd(x, erfPointsPerUnit, 0.5))
	h, terms := mulAdd(float64(point), -1.0/erfPointsPerUnit, x), &erfcSeries[point]
	for n := len(terms) - 1; n > 0; n-- {
		change = float64((change + terms[n]) * h)
	}
	return terms[0], change
}

// Erf is the error function.
func Erf(x float64) float64 {
	base, change := erfcParts(math.Abs(x))
	return math.Copysign(1-base-change, x)
}

// Erfc is 1 - Erf(x), precise for a great x.
func Erfc(x float64) float64 {
	base, change := erfcParts(math.Abs(x))
	if x < 0 {
		return 2 - base - change
	}
	return base + change
}
