package savedmodel

import (
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/model/portable"
)

// matrixProduct takes the names of the attributes that transpose its operands.
func matrixProduct(transposeA, transposeB string) operation {
	return operation{inputs: 2, compile: func(c *compiler, s *step, in []tensor) tensor {
		a, b := in[0], in[1]
		if len(a.shape) < 2 || len(b.shape) < 2 {
			c.fail("it needs matrices, and has the shapes %v and %v", a.shape, b.shape)
			return tensor{}
		}
		// Both come to have the shared dimension last, so that each sum runs along memory.
		if c.flag(s, transposeA) {
			a = c.moveLast(a, len(a.shape)-2)
		}
		if !c.flag(s, transposeB) {
			b = c.moveLast(b, len(b.shape)-2)
		}
		if c.err != nil {
			return tensor{}
		}
		return c.multiplyRows(a, b)
	}}
}

// multiplyRows multiplies each row of a's matrices with each row of b's.
func (c *compiler) multiplyRows(a, b tensor) tensor {
	splitA, splitB := len(a.shape)-2, len(b.shape)-2
	rows, width, units := a.shape[splitA], a.shape[splitA+1], b.shape[splitB]
	if b.shape[splitB+1] != width {
		c.fail("it multiplies rows of %d values with columns of %d", width, b.shape[splitB+1])
	}
	batch := c.commonShape(a.shape[:splitA], b.shape[:splitB])
	out := c.result(a.dataType, slices.Concat(batch, []int{rows, units}), a, b)
	if b.isConstant() && !a.isConstant() {
		c.layers = append(c.layers, units)
	}
	run := dense
	if count := product(batch) * rows; count != 1 {
		a = c.broadcast(a, slices.Concat(batch, []int{rows, width}))
		b = c.broadcast(b, slices.Concat(batch, []int{units, width}))
		run = func(out, a, b []float64) {
			for row := range count {
				dense(out[row*units:][:units], a[row*width:][:width], b[row/rows*units*width:])
			}
		}
	}
	return c.emit(out, out.size*max(width, 1), run, a, b)
}

// dense takes a row of weights for each unit. Four sums at once hide the latency of an addition.
func dense(out, in, weights []float64) {
	n := len(in)
	for ; len(out) >= 4; out, weights = out[4:], weights[4*n:] {
		w0, w1, w2, w3 := weights[:n], weights[n:][:n], weights[2*n:][:n], weights[3*n:][:n]
		var s0, s1, s2, s3 float64
		for i, x := range in {
			s0 += float64(x * w0[i])
			s1 += float64(x * w1[i])
			s2 += float64(x * w2[i])
			s3 += float64(x * w3[i])
		}
		out[0], out[1], out[2], out[3] = s0, s1, s2, s3
	}
	for unit := range out {
		w := weights[unit*n:][:n]
		var s float64
		for i, x := range in {
			s += float64(x * w[i])
		}
		out[unit] = s
	}
}

// channelAxis is the axis along which a bias or a scale varies.
func (c *compiler) channelAxis(s *step, x tensor) int {
	if format := c.text(c.attribute(s, "data_format", attrText)); format == "NCHW" || format == "NCDHW" {
		return c.axis(1, len(x.shape))
	}
	return c.axis(-1, len(x.shape))
}

// perChannel shapes a vector so that it broadcasts along one axis of x.
func (c *compiler) perChannel(vector, x tensor, axis int) tensor {
	if c.err != nil {
		return tensor{}
	}
	shape := slices.Repeat([]int{1}, len(x.shape))
	shape[axis] = x.shape[axis]
	return c.withShape(vector, shape)
}

func (c *compiler) biasAdd(s *step, in []tensor) tensor {
	return plus.apply(c, in[0], c.perChannel(in[1], in[0], c.channelAxis(s, in[0])))
}

// batchNorm is also how tf_keras writes LayerNormalization: as training, with each row for a channel.
func (c *compiler) batchNorm(s *step, in []tensor) tensor {
	x := in[0]
	axis := c.channelAxis(s, x)
	channels := func(vector tensor) tensor { return c.perChannel(vector, x, axis) }
	var centred, variance tensor
	if _, stated := s.attributes["is_training"]; stated && !c.flag(s, "is_training") {
		centred, variance = minus.apply(c, x, channels(in[3])), channels(in[4])
	} else {
		others := slices.DeleteFunc(counting(len(x.shape)), func(i int) bool { return i == axis })
		centred = minus.apply(c, x, c.reduce(x, others, true, mean))
		variance = c.reduce(square.apply(c, centred), others, true, mean)
	}
	epsilon := c.constant(x.dataType, nil, c.real(s, "epsilon", 1e-4))
	scale := times.apply(c, rsqrt.apply(c, plus.apply(c, variance, epsilon)), channels(in[1]))
	return plus.apply(c, times.apply(c, centred, scale), channels(in[2]))
}

func alongLastAxis(f func(out, row []float64), bounds interval) operation {
	return operation{inputs: 1, compile: func(c *compiler, _ *step, in []tensor) tensor {
		x := in[0]
		last := c.axis(-1, len(x.shape))
		if c.err != nil {
			return tensor{}
		}
		width := x.shape[last]
		return unary{func(out, a, _ []float64) {
			for at := 0; at < len(out); at += width {
				f(out[at:at+width], a[at:at+width])
			}
		}, 2 * functionWork, bounds}.apply(c, x)
	}}
}

func softmax(out, row []float64) {
	_, total := exponentials(out, row)
	for i := range out {
		out[i] /= total
	}
}

func logSoftmax(out, row []float64) {
	top, total := exponentials(out, row)
	shift := portable.Log(total)
	for i, x := range row {
		out[i] = x - top - shift
	}
}

// exponentials takes them relative to the greatest value, so that none overflows.
func exponentials(out, row []float64) (top, total float64) {
	top = slices.Max(row)
	for i, x := range row {
		out[i] = portable.Exp(x - top)
	}
	return top, sum(out)
}
