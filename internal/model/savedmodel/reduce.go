package savedmodel

import "slices"

func reduction(f func(row []float64) float64) operation {
	return operation{inputs: 2, compile: func(c *compiler, s *step, in []tensor) tensor {
		if s.op == "Mean" && !in[0].dataType.isFloat() {
			c.fail("the mean of integers is not supported")
		}
		return c.reduce(in[0], c.integers(in[1]), c.flag(s, "keep_dims"), f)
	}}
}

// reduce gives f of the values along some axes, which are dropped or kept with a size of 1.
func (c *compiler) reduce(x tensor, axes []int, keep bool, f func(row []float64) float64) tensor {
	var isReduced [maxRank]bool
	for _, axis := range axes {
		isReduced[c.axis(axis, len(x.shape))] = true
	}
	var kept, reduced, shape []int
	width := 1
	for axis, n := range x.shape {
		if !isReduced[axis] {
			kept, shape = append(kept, axis), append(shape, n)
			continue
		}
		reduced, width = append(reduced, axis), width*n
		if keep {
			shape = append(shape, 1)
		}
	}
	out := c.result(x.dataType, shape, x)
	return c.emit(out, 4*(x.size+out.size), func(out, a, _ []float64) {
		for i := range out {
			out[i] = f(a[i*width:][:width])
		}
	}, c.transpose(x, slices.Concat(kept, reduced)), tensor{})
}

func (c *compiler) argMax(_ *step, in []tensor) tensor {
	x := in[0]
	axis := c.axisIn(in[1], len(x.shape))
	if x.size == 0 {
		c.fail("its input is empty")
	}
	if c.err != nil {
		return tensor{}
	}
	out := c.reduce(x, []int{axis}, false, func(row []float64) float64 {
		return float64(max(0, slices.Index(row, slices.Max(row))))
	})
	out.dataType, out.interval = typeInt64, interval{0, float64(x.shape[axis] - 1)}
	return out
}

func sum(row []float64) (total float64) {
	for _, x := range row {
		total += x
	}
	return total
}

func mean(row []float64) float64 { return sum(row) / float64(len(row)) }

func folding(start float64, f func(x, y float64) float64) func(row []float64) float64 {
	return func(row []float64) float64 {
		result := start
		for _, x := range row {
			result = f(result, x)
		}
		return result
	}
}
