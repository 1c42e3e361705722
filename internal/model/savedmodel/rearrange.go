package savedmodel

import "slices"

// The operations here move values without changing them.

// strides gives the distance between neighbours along each axis.
func strides(shape []int) []int {
	distances := make([]int, len(shape))
	for axis := range shape {
		distances[axis] = product(shape[axis+1:])
	}
	return distances
}

// view takes the values of x that are reached from start by so many steps along each axis of a new shape.
func (c *compiler) view(x tensor, shape []int, start int, steps []int) tensor {
	if c.err != nil {
		return tensor{}
	}
	if start == 0 && extent(shape) == x.size && isContiguous(shape, steps) {
		return c.withShape(x, shape)
	}
	return c.pick(x, shape, func(i int) int {
		position := start
		for axis, n := range slices.Backward(shape) {
			position += i % n * steps[axis]
			i /= n
		}
		return position
	})
}

func isContiguous(shape, steps []int) bool {
	for axis, stride := range strides(shape) {
		if shape[axis] == 0 || shape[axis] > 1 && steps[axis] != stride {
			return false
		}
	}
	return true
}

// pick takes each value of a new shape from a position in x.
func (c *compiler) pick(x tensor, shape []int, position func(i int) int) tensor {
	out := c.result(x.dataType, shape, x)
	out.interval = x.interval
	if out.isConstant() {
		for i := range out.constants {
			out.constants[i] = x.constants[position(i)]
		}
		return out
	}
	if c.err != nil {
		return tensor{}
	}
	positions := make([]int32, out.size)
	for i := range positions {
		positions[i] = int32(position(i))
	}
	c.tableBytes += 4 * len(positions)
	return c.emit(out, out.size, func(out, a, _ []float64) {
		for i, at := range positions[:len(out)] {
			out[i] = a[at]
		}
	}, x, tensor{})
}

func (c *compiler) broadcast(x tensor, shape []int) tensor {
	if len(shape) > maxRank || !slices.Equal(c.commonShape(x.shape, shape), shape) {
		c.fail("the shape %v does not broadcast to the one asked for", x.shape)
		return tensor{}
	}
	steps := make([]int, len(shape))
	for axis, stride := range strides(x.shape) {
		if x.shape[axis] != 1 {
			steps[len(shape)-len(x.shape)+axis] = stride
		}
	}
	return c.view(x, shape, 0, steps)
}

func filledWith(value float64) operation {
	return operation{inputs: 1, compile: func(c *compiler, _ *step, in []tensor) tensor {
		return c.broadcast(c.constant(in[0].dataType, nil, value), in[0].shape)
	}}
}

func (c *compiler) transpose(x tensor, order []int) tensor {
	if len(order) != len(x.shape) || !slices.Equal(slices.Sorted(slices.Values(order)), counting(len(order))) {
		c.fail("it does not name each of %d axes once", len(x.shape))
		return tensor{}
	}
	var shape, steps []int
	for _, axis := range order {
		shape, steps = append(shape, x.shape[axis]), append(steps, strides(x.shape)[axis])
	}
	return c.view(x, shape, 0, steps)
}

func (c *compiler) moveLast(x tensor, axis int) tensor {
	return c.transpose(x, append(slices.Delete(counting(len(x.shape)), axis, axis+1), axis))
}

func (c *compiler) concat(_ *step, in []tensor) tensor {
	last := len(in) - 1
	return c.join(in[:last], c.axisIn(in[last], len(in[0].shape)))
}

func (c *compiler) pack(s *step, in []tensor) tensor {
	for i, x := range in {
		in[i] = c.withAxis(x, c.axis(c.integer(s, "axis"), len(x.shape)+1))
	}
	return c.join(in, c.axis(c.integer(s, "axis"), len(in[0].shape)))
}

func (c *compiler) join(parts []tensor, axis int) tensor {
	if c.err != nil {
		return tensor{}
	}
	shape, bounds := slices.Clone(parts[0].shape), parts[0].interval
	for _, part := range parts[1:] {
		if len(part.shape) != len(shape) || !slices.Equal(part.shape[:axis], shape[:axis]) || !slices.Equal(part.shape[axis+1:], shape[axis+1:]) {
			c.fail("the shapes %v and %v do not join along axis %d", parts[0].shape, part.shape, axis)
			return tensor{}
		}
		shape[axis] += part.shape[axis]
		bounds = spanning(bounds.least, bounds.most, part.least, part.most)
	}
	out := c.result(parts[0].dataType, shape, parts...)
	out.interval = bounds
	rows, width, filled := product(shape[:axis]), product(shape[axis:]), 0
	for _, part := range parts {
		at, n := filled, product(part.shape[axis:])
		c.emit(out, part.size+4*rows, func(out, a, _ []float64) {
			for row := range rows {
				copy(out[row*width+at:], a[row*n:][:n])
			}
		}, part, tensor{})
		filled += n
	}
	return out
}

func (c *compiler) gather(s *step, in []tensor) tensor {
	x, chosen, axis := in[0], c.integers(in[1]), c.axisIn(in[2], len(in[0].shape))
	if c.integer(s, "batch_dims") != 0 {
		c.fail("batch_dims is not supported")
	}
	if c.err != nil {
		return tensor{}
	}
	n, inner := x.shape[axis], product(x.shape[axis+1:])
	if slices.ContainsFunc(chosen, func(i int) bool { return i < 0 || i >= n }) {
		c.fail("a position is outside the shape %v", x.shape)
	}
	return c.pick(x, slices.Concat(x.shape[:axis], in[1].shape, x.shape[axis+1:]), func(i int) int {
		row := i / inner
		return (row/len(chosen)*n+chosen[row%len(chosen)])*inner + i%inner
	})
}
