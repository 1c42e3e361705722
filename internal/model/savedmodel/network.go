package savedmodel

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
)

// A network is a compiled model. The features take the start of its scratch space.
type network struct {
	kernels       []kernel
	input, output tensor
	scratch       int
	settings      []scoring.Figure
	bytes         int
}

// A kernel computes out from up to two operands.
type kernel struct {
	run       routine
	out, a, b place
}

type routine func(out, a, b []float64)

// A place holds a tensor's values: constants, or else a part of the scratch space.
type place struct {
	constants []float64
	at, size  int
}

func (p *place) in(scratch []float64) []float64 {
	if p.constants != nil {
		return p.constants
	}
	return scratch[p.at : p.at+p.size]
}

func newNetwork(c *compiler, input, output tensor) *network {
	n := &network{kernels: c.kernels, input: input, output: output, scratch: c.scratch}
	n.settings = []scoring.Figure{{Name: "parameters", Value: float64(c.parameters)}}
	for i, units := range c.layers {
		n.settings = append(n.settings, scoring.Figure{Name: fmt.Sprintf("layer_%d_units", i+1), Value: float64(units)})
	}
	n.bytes = c.tableBytes + len(n.kernels)*int(unsafe.Sizeof(kernel{})) + 8*len(output.constants)
	for _, k := range n.kernels {
		n.bytes += 8 * (len(k.a.constants) + len(k.b.constants))
	}
	return n
}

func (n *network) Describe() scoring.Description {
	return scoring.Description{Features: make([]scoring.Feature, n.input.size), Settings: slices.Clone(n.settings), Bytes: n.bytes}
}

func (n *network) Operation(name string, index int) (scoring.Operation, error) {
	if name != "" || index >= 0 {
		return scoring.Operation{}, errors.New("a TensorFlow model takes no operation or index: it gives the first value of its output")
	}
	t, bounds := n.output.dataType, n.output.interval
	if t == typeBool {
		bounds = zeroToOne
	}
	return scoring.Operation{
		Score:   n.score,
		Scratch: n.scratch,
		Least:   t.convert(bounds.least),
		Most:    t.convert(bounds.most),
		Whole:   !t.isFloat(),
	}, nil
}

func (n *network) score(features, scratch []float64) float64 {
	for i, x := range features[:n.input.size] {
		scratch[i] = n.input.dataType.convert(x)
	}
	for i := range n.kernels {
		k := &n.kernels[i]
		k.run(k.out.in(scratch), k.a.in(scratch), k.b.in(scratch))
	}
	return n.output.dataType.convert(n.output.in(scratch)[0])
}
