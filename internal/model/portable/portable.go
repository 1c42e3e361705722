// Package portable has the functions of package math that models need, with the same bits on every
// processor. Package math's differ in their last bits, and brokers must agree on a score.
//
// They use only what IEEE 754 defines exactly. A product is converted before it is added to,
// which forbids the compiler to fuse the two.
package portable

import "math"

const (
	// ln 2 in two parts, of which the first times any exponent is exact.
	ln2High = 0x1.62e42fp-1
	ln2Low  = math.Ln2 - ln2High
)

func mulAdd(x, y, z float64) float64 { return float64(x*y) + z }

// Exp is e to the x.
func Exp(x float64) float64 {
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

// Expm1 is Exp(x) - 1, precise near 0.
func Expm1(x float64) float64 {
	if math.Abs(x) < math.Ln2/2 {
		return expm1Near0(x)
	}
	return Exp(x) - 1
}

// Tanh is the hyperbolic tangent.
func Tanh(x float64) float64 {
	t := Expm1(-2 * math.Abs(x))
	return math.Copysign(t/(t+2), x)
}

// Log is the natural logarithm.
func Log(x float64) float64 {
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

// Log1p is Log(1 + x), precise near 0.
func Log1p(x float64) float64 {
	u := 1 + x
	if u == 1 || math.IsInf(x, 1) {
		return x
	}
	return float64(Log(u) * (x / (u - 1))) // makes up for the rounding of u
}

// Pow is x to the y.
func Pow(x, y float64) float64 {
	whole := y == math.Trunc(y)
	switch {
	case whole && y >= 0 && y <= 8:
		result := 1.0
		for range int(y) {
			result *= x
		}
		return result
	case x == 1 || x == -1 && math.IsInf(y, 0):
		return 1
	case x < 0 && whole && math.Trunc(y/2) != y/2:
		return -Exp(y * Log(-x))
	case whole || math.IsInf(x, -1):
		x = math.Abs(x)
	}
	return Exp(y * Log(x))
}
