package savedmodel

import "math"

// Package math's functions differ in their last bits between processors, and brokers must agree on a score.
// These use only what IEEE 754 defines exactly. A product is converted before it is added to,
// which forbids the compiler to fuse the two.

const (
	// ln 2 in two parts, of which the first times any exponent is exact.
	ln2High = 0x1.62e42fp-1
	ln2Low  = math.Ln2 - ln2High
)

func mulAdd(x, y, z float64) float64 { return float64(x*y) + z }

func exp(x float64) float64 {
	switch {
	case x > 710:
		return math.Inf(1)
	case x < -746:
		return 0
	case math.IsNaN(x):
		return x
	}
	const rounder = 0x1.8p52 // adding it leaves no bits for a fraction
	k := mulAdd(x, math.Log2E, rounder) - rounder
	y := 1 + expm1Near0(mulAdd(k, -ln2Low, mulAdd(k, -ln2High, x)))
	// In two steps, since 2^k alone may be out of range.
	half := int(k) / 2
	return float64(y * powerOf2(half) * powerOf2(int(k)-half))
}

func powerOf2(k int) float64 { return math.Float64frombits(uint64(k+1023) << 52) }

// expm1Near0 sums Taylor's series for |x| up to ln 2 / 2, in groups that do not wait for each other.
func expm1Near0(x float64) float64 {
	x2 := x * x
	x4 := x2 * x2
	low := mulAdd(mulAdd(x, 1.0/120, 1.0/24), x2, mulAdd(x, 1.0/6, 1.0/2))
	middle := mulAdd(mulAdd(x, 1.0/362880, 1.0/40320), x2, mulAdd(x, 1.0/5040, 1.0/720))
	high := mulAdd(mulAdd(x, 1.0/6227020800, 1.0/479001600), x2, mulAdd(x, 1.0/39916800, 1.0/3628800))
	return mulAdd(mulAdd(mulAdd(high, x4, middle), x4, low), x2, x)
}

func expm1(x float64) float64 {
	if math.Abs(x) < math.Ln2/2 {
		return expm1Near0(x)
	}
	return exp(x) - 1
}

func tanh(x float64) float64 {
	t := expm1(-2 * math.Abs(x))
	return math.Copysign(t/(t+2), x)
}

func log(x float64) float64 {
	switch {
	case x == 0:
		return math.Inf(-1)
	case x < 0:
		return math.NaN()
	case math.IsNaN(x) || math.IsInf(x, 1):
		return x
	}
	m, k := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, k = float64(2*m), k-1
	}
	// log m = 2 (s + s³/3 + s⁵/5 + ...)
	s := (m - 1) / (m + 1)
	var series float64
	for _, term := range [...]float64{2.0 / 21, 2.0 / 19, 2.0 / 17, 2.0 / 15, 2.0 / 13, 2.0 / 11, 2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3, 2} {
		series = mulAdd(series, s*s, term)
	}
	return mulAdd(float64(k), math.Ln2, float64(series*s))
}

func log1p(x float64) float64 {
	u := 1 + x
	if u == 1 || math.IsInf(x, 1) {
		return x
	}
	return float64(log(u) * (x / (u - 1))) // makes up for the rounding of u
}

func pow(x, y float64) float64 {
	whole := y == math.Trunc(y)
	switch {
	case whole && y >= 0 && y <= 8:
		result := 1.0
		for range int(y) {
			result *= x
		}
		return result
	case x == 1:
		return 1
	case x < 0 && whole && math.Trunc(y/2) != y/2:
		return -exp(y * log(-x))
	case whole:
		x = math.Abs(x)
	}
	return exp(y * log(x))
}

// GELU calls erf or erfc for each unit, so up to erfReach they come from a table of Taylor series.
const erfReach, erfPointsPerUnit = 6, 16

var erfcSeries = func() (table [erfReach*erfPointsPerUnit + 1][12]float64) {
	for i := range table {
		x, terms := float64(float64(i)/erfPointsPerUnit), &table[i]
		terms[1] = -2 / math.SqrtPi * exp(-x*x)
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
	return exp(-x*x) / (math.SqrtPi * below)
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

func erf(x float64) float64 {
	base, change := erfcParts(math.Abs(x))
	return math.Copysign(1-base-change, x)
}

func erfc(x float64) float64 {
	base, change := erfcParts(math.Abs(x))
	if x < 0 {
		return 2 - base - change
	}
	return base + change
}
