package savedmodel

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// The operations here change a shape and leave the values where they are, so they cost a score nothing.

func (c *compiler) shapeOf(_ *step, in []tensor) tensor {
	var sizes []float64
	for _, n := range in[0].shape {
		sizes = append(sizes, float64(n))
	}
	return c.constant(typeInt64, []int{len(sizes)}, sizes...)
}

func (c *compiler) withShape(x tensor, shape []int) tensor {
	switch {
	case len(shape) > maxRank:
		c.fail("a shape has more than %d dimensions", maxRank)
	case extent(shape) > maxValues || product(shape) != x.size || slices.ContainsFunc(shape, func(n int) bool { return n < 0 }):
		c.fail("the shape %v does not fit %d values", shape, x.size)
	}
	if c.err != nil {
		return tensor{}
	}
	x.shape = shape
	return x
}

func (c *compiler) reshape(_ *step, in []tensor) tensor {
	shape := c.integers(in[1])
	if open := slices.Index(shape, -1); open >= 0 {
		shape[open] = in[0].size / extent(shape)
	}
	return c.withShape(in[0], shape)
}

func (c *compiler) squeeze(s *step, in []tensor) tensor {
	x := in[0]
	var named []int
	for axis := range c.numbers(c.attribute(s, "squeeze_dims", attrList).content, listInts, protowire.VarintType) {
		c.spend()
		named = append(named, c.axis(int(int64(axis)), len(x.shape)))
	}
	var shape []int
	for axis, n := range x.shape {
		if dropped := slices.Contains(named, axis) || named == nil && n == 1; !dropped {
			shape = append(shape, n)
		}
	}
	return c.withShape(x, shape)
}

func (c *compiler) expandDims(_ *step, in []tensor) tensor {
	return c.withAxis(in[0], c.axisIn(in[1], len(in[0].shape)+1))
}

func (c *compiler) withAxis(x tensor, axis int) tensor {
	return c.withShape(x, slices.Insert(slices.Clone(x.shape), axis, 1))
}

// commonShape is the shape that two broadcast to, if they can.
func (c *compiler) commonShape(a, b []int) []int {
	if len(a) < len(b) {
		a, b = b, a
	}
	shape := slices.Clone(a)
	for i, n := range b {
		if size := &shape[len(a)-len(b)+i]; *size == 1 {
			*size = n
		} else if n != 1 && n != *size {
			c.fail("the shapes %v and %v do not match", a, b)
		}
	}
	return shape
}

// counting gives 0 to n-1.
func counting(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
