package savedmodel

import (
	"math"

	"github.com/pulsar-filter/pulsar-filter/internal/model/portable"
)

// functionWork is about how many multiply-adds fit in the time of a function such as exp.
const functionWork = 32

// A unary works on each value by itself.
type unary struct {
	run    routine
	work   int // for each value
	bounds interval
}

// A pairwise works on the values of two tensors, broadcast to one shape.
type pairwise struct {
	run    routine
	work   int
	bounds func(a, b interval) interval // if nil, the extremes are among those of the operands' extremes
}

var (
	square = unary{func(out, a, _ []float64) { multiply(out, a, a) }, 1, notNegative}
	rsqrt  = unary{each(func(x float64) float64 { return 1 / math.Sqrt(x) }), functionWork, unbounded}

	plus  = pairwise{run: add, work: 1}
	minus = pairwise{run: subtract, work: 1}
	times = pairwise{run: multiply, work: 1}
	over  = pairwise{run: divide, work: 4, bounds: func(a, b interval) interval {
		if b.least <= 0 && b.most >= 0 {
			return unbounded
		}
		return corners(divide, a, b)
	}}
)

func (u unary) apply(c *compiler, x tensor) tensor {
	out := c.result(x.dataType, x.shape, x)
	out.interval = u.bounds
	return c.emit(out, u.work*out.size, u.run, x, tensor{})
}

func (u unary) operation() operation {
	return operation{inputs: 1, compile: func(c *compiler, _ *step, in []tensor) tensor { return u.apply(c, in[0]) }}
}

func (p pairwise) apply(c *compiler, a, b tensor) tensor {
	shape := c.commonShape(a.shape, b.shape)
	out := c.result(a.dataType, shape, a, b)
	if p.bounds != nil {
		out.interval = p.bounds(a.interval, b.interval)
	} else {
		out.interval = corners(p.run, a.interval, b.interval)
	}
	return c.emit(out, p.work*out.size, p.run, c.broadcast(a, shape), c.broadcast(b, shape))
}

func (p pairwise) operation() operation {
	return operation{inputs: 2, compile: func(c *compiler, _ *step, in []tensor) tensor { return p.apply(c, in[0], in[1]) }}
}

func corners(run routine, a, b interval) interval {
	var out [4]float64
	run(out[:], []float64{a.least, a.least, a.most, a.most}, []float64{b.least, b.most, b.least, b.most})
	return spanning(out[:]...)
}

func function1(f func(x float64) float64, bounds interval) operation {
	return unary{each(f), functionWork, bounds}.operation()
}

func function2(f func(x, y float64) float64, bounds interval) operation {
	return pairwise{pairs(f), 2 * functionWork, func(_, _ interval) interval { return bounds }}.operation()
}

func comparison(holds func(x, y float64) float64) operation {
	return operation{inputs: 2, compile: func(c *compiler, _ *step, in []tensor) tensor {
		out := pairwise{run: pairs(holds), work: 4}.apply(c, in[0], in[1])
		out.dataType, out.interval = typeBool, zeroToOne
		return out
	}}
}

func (c *compiler) cast(s *step, in []tensor) tensor {
	x, to := in[0], c.dataType(c.attribute(s, "DstT", attrType))
	if to != typeFloat64 && to != x.dataType && x.dataType != typeBool {
		bounds := interval{to.convert(x.least), to.convert(x.most)}
		if to == typeBool {
			bounds = zeroToOne
		}
		x = unary{each(to.convert), 4, bounds}.apply(c, x)
	}
	x.dataType = to
	return x
}

func (c *compiler) negate(_ *step, in []tensor) tensor {
	x := in[0]
	return unary{each(func(x float64) float64 { return -x }), 4, interval{0 - x.most, 0 - x.least}}.apply(c, x)
}

func (c *compiler) leakyRelu(s *step, in []tensor) tensor {
	slope := c.real(s, "alpha", 0.2)
	return unary{func(out, a, _ []float64) {
		for i, x := range a[:len(out)] {
			out[i] = max(x, 0) + float64(slope*min(x, 0))
		}
	}, 4, unbounded}.apply(c, in[0])
}

func (c *compiler) addAll(_ *step, in []tensor) tensor {
	total := in[0]
	for _, t := range in[1:] {
		total = plus.apply(c, total, t)
	}
	return total
}

func (c *compiler) choose(_ *step, in []tensor) tensor {
	condition, then, otherwise := in[0], in[1], in[2]
	shape := c.commonShape(condition.shape, c.commonShape(then.shape, otherwise.shape))
	out := c.result(then.dataType, shape, in...)
	out.interval = spanning(then.least, then.most, otherwise.least, otherwise.most)
	c.emit(out, out.size, func(out, a, _ []float64) { copy(out, a) }, c.broadcast(otherwise, shape), tensor{})
	return c.emit(out, 4*out.size, overwriteWhere, c.broadcast(condition, shape), c.broadcast(then, shape))
}

func each(f func(x float64) float64) routine {
	return func(out, a, _ []float64) {
		for i, x := range a[:len(out)] {
			out[i] = f(x)
		}
	}
}

func pairs(f func(x, y float64) float64) routine {
	return func(out, a, b []float64) {
		for i := range out {
			out[i] = f(a[i], b[i])
		}
	}
}

// The commonest have loops of their own, which saves a call for each value.

func relu(out, a, _ []float64) {
	for i, x := range a[:len(out)] {
		out[i] = max(x, 0)
	}
}

func add(out, a, b []float64) {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		out[i] = a[i] + b[i]
	}
}

func subtract(out, a, b []float64) {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		out[i] = a[i] - b[i]
	}
}

func multiply(out, a, b []float64) {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		out[i] = a[i] * b[i]
	}
}

func divide(out, a, b []float64) {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		out[i] = a[i] / b[i]
	}
}

func overwriteWhere(out, condition, values []float64) {
	for i := range out {
		if condition[i] != 0 {
			out[i] = values[i]
		}
	}
}

func greater(x, y float64) float64 { return max(x, y) }

func lesser(x, y float64) float64 { return min(x, y) }

func divideOrZero(x, y float64) float64 {
	if y == 0 {
		return 0
	}
	return x / y
}

func elu(x float64) float64 {
	if x > 0 {
		return x
	}
	return portable.Expm1(x)
}

const seluScale, seluFloor = 1.0507009873554805, 1.7580993408473768

func selu(x float64) float64 {
	if x > 0 {
		return seluScale * x
	}
	return seluFloor * portable.Expm1(x)
}

func sigmoid(x float64) float64 { return 1 / (1 + portable.Exp(-x)) }

func softplus(x float64) float64 { return max(x, 0) + portable.Log1p(portable.Exp(-math.Abs(x))) }
