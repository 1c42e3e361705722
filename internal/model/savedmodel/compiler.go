package savedmodel

import (
	"fmt"
	"math"
	"slices"
)

// A compiler turns steps into kernels. It does so for one row, so every shape is known.
// After a fault its methods do nothing, and give tensors that hold nothing.
type compiler struct {
	*decoder
	files      opener
	keys       map[*step]string // of each variable in the checkpoint
	checkpoint *checkpoint
	tensors    map[*step]tensor

	kernels    []kernel
	scratch    int
	layers     []int
	parameters int
	tableBytes int

	values, loadWork, scoreWork int
}

// A tensor is what is known of a step's output before there is a row.
type tensor struct {
	place
	interval
	dataType dataType
	shape    []int
}

// An interval holds every value of a tensor but NaN.
type interval struct{ least, most float64 }

var (
	unbounded   = interval{math.Inf(-1), math.Inf(1)}
	notNegative = interval{0, math.Inf(1)}
	zeroToOne   = interval{0, 1}
)

func spanning(values ...float64) interval {
	if len(values) == 0 || math.IsNaN(slices.Min(values)) {
		return unbounded
	}
	return interval{slices.Min(values), slices.Max(values)}
}

func (t tensor) isConstant() bool { return t.constants != nil }

func (c *compiler) compile(p port) tensor {
	if c.err == nil && p.index != 0 {
		c.fail("only the first output of %q (%s) is supported", p.name, p.op)
	}
	if t, done := c.tensors[p.step]; done || c.err != nil {
		return t
	}
	op, computed := operations[p.op]
	inputs := make([]tensor, len(p.inputs))
	for i, input := range p.inputs {
		if inputs[i] = c.compile(input); c.err != nil {
			return tensor{}
		}
	}
	var t tensor
	switch {
	case !computed:
		t = c.source(p.step)
	case len(inputs) < op.inputs || len(inputs) > op.inputs && !op.variadic:
		c.fail("it has %d inputs, and needs %d", len(inputs), op.inputs)
	default:
		t = op.compile(c, p.step, inputs)
	}
	if t.isConstant() && c.charge(&c.loadWork, t.size) {
		t.interval = spanning(t.constants...)
	}
	if c.err != nil {
		c.err = fmt.Errorf("node %q (%s): %w", p.name, p.op, c.err)
	}
	c.tensors[p.step] = t
	return t
}

// features makes the model's input from its TensorInfo.
func (c *compiler) features(info []byte) tensor {
	t := c.dataType(c.one(info, tensorInfoType))
	shape, known := c.shape(c.one(info, tensorInfoShape).content)
	if len(shape) > 0 && shape[0] < 0 {
		shape[0] = 1
	}
	if !known || slices.ContainsFunc(shape, func(n int) bool { return n < 1 }) {
		c.fail("the model's input has no fixed number of features: export it with a shape such as [None, 3]")
	}
	if extent(shape) > maxFeatures {
		c.fail("the model takes more than %d features", maxFeatures)
	}
	return c.result(t, shape, tensor{})
}

// result makes room for what is computed from the operands: among the constants, if they all are.
func (c *compiler) result(t dataType, shape []int, operands ...tensor) tensor {
	if len(shape) > maxRank || slices.ContainsFunc(shape, func(n int) bool { return n < 0 }) {
		c.fail("a shape has a negative size, or more than %d dimensions", maxRank)
	}
	if c.values += extent(shape); c.values > maxValues {
		c.fail("the model is too large: its tensors hold more than %d values", maxValues)
	}
	if c.err != nil {
		return tensor{}
	}
	out := tensor{place: place{size: product(shape)}, interval: unbounded, dataType: t, shape: shape}
	if !slices.ContainsFunc(operands, func(t tensor) bool { return !t.isConstant() }) {
		out.constants = make([]float64, out.size)
		return out
	}
	out.at = c.scratch
	if c.scratch += out.size; c.scratch > maxScratch {
		c.fail("the model is too large: a score passes through more than %d values", maxScratch)
	}
	return out
}

func (c *compiler) constant(t dataType, shape []int, values ...float64) tensor {
	out := c.result(t, shape)
	copy(out.constants, values)
	return out
}

// emit has run compute out: now if it is constant, or else in each score.
func (c *compiler) emit(out tensor, work int, run routine, a, b tensor) tensor {
	const callWork = 8
	switch {
	case out.size == 0:
	case out.isConstant():
		if c.charge(&c.loadWork, work) {
			run(out.constants, a.constants, b.constants)
		}
	case c.charge(&c.scoreWork, work+callWork):
		c.kernels = append(c.kernels, kernel{run, out.place, a.place, b.place})
	}
	return out
}

// charge adds to the work of loading or of scoring, and reports whether to go on.
func (c *compiler) charge(account *int, work int) bool {
	*account += work
	if c.scoreWork > maxScoreWork {
		c.fail("the model is too large: a score takes more than %d multiply-adds", maxScoreWork)
	} else if c.loadWork > maxLoadWork {
		c.fail("the model is too large: working out its constants takes more than %d multiply-adds", maxLoadWork)
	}
	return c.err == nil
}

// integers reads an operand such as a shape or a list of axes, and holds each within ±maxValues+1.
func (c *compiler) integers(t tensor) []int {
	if !t.isConstant() || t.dataType.isFloat() || slices.ContainsFunc(t.constants, math.IsNaN) {
		c.fail("its shape, axes or positions must be integers that do not depend on the features")
	}
	if !c.charge(&c.loadWork, 8*t.size) {
		return nil
	}
	integers := make([]int, t.size)
	for i, x := range t.constants {
		integers[i] = int(max(-maxValues-1, min(x, maxValues+1)))
	}
	return integers
}

// axis checks an axis, which may count from the end.
func (c *compiler) axis(axis, rank int) int {
	if axis < -rank || axis >= rank {
		c.fail("there is no axis %d among %d dimensions", axis, rank)
		return 0
	}
	return (axis + rank) % rank
}

func (c *compiler) axisIn(t tensor, rank int) int {
	axes := c.integers(t)
	if len(axes) != 1 {
		c.fail("it needs one axis, and has %d", len(axes))
		return 0
	}
	return c.axis(axes[0], rank)
}

// extent is a shape's size with empty dimensions taken as 1, which bounds any loop over it.
// It stops just above maxValues.
func extent(shape []int) int {
	size := 1
	for _, n := range shape {
		size = min(size*max(1, min(n, maxValues+1)), maxValues+1)
	}
	return size
}

func product(shape []int) int {
	size := 1
	for _, n := range shape {
		size *= n
	}
	return size
}
