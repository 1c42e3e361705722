package savedmodel

import (
	"math"

	"github.com/pulsar-filter/pulsar-filter/internal/model/portable"
)

// An operation compiles the steps of one kind.
type operation struct {
	inputs   int
	variadic bool // it may have more
	compile  func(c *compiler, s *step, in []tensor) tensor
}

// operations are all that compute something, by TensorFlow's names. docs/tensorflow.md lists them too.
var operations = map[string]operation{
	"ReadVariableOp": {inputs: 1, compile: func(_ *compiler, _ *step, in []tensor) tensor { return in[0] }},
	"Cast":           {inputs: 1, compile: (*compiler).cast},

	"MatMul":           matrixProduct("transpose_a", "transpose_b"),
	"BatchMatMulV2":    matrixProduct("adj_x", "adj_y"),
	"BiasAdd":          {inputs: 2, compile: (*compiler).biasAdd},
	"FusedBatchNormV3": {inputs: 5, compile: (*compiler).batchNorm},

	"Relu":       unary{relu, 1, notNegative}.operation(),
	"Relu6":      function1(func(x float64) float64 { return min(max(x, 0), 6) }, interval{0, 6}),
	"LeakyRelu":  {inputs: 1, compile: (*compiler).leakyRelu},
	"Elu":        function1(elu, interval{-1, math.Inf(1)}),
	"Selu":       function1(selu, interval{-seluFloor, math.Inf(1)}),
	"Sigmoid":    function1(sigmoid, zeroToOne),
	"Tanh":       function1(portable.Tanh, interval{-1, 1}),
	"Softplus":   function1(softplus, notNegative),
	"Softsign":   function1(func(x float64) float64 { return x / (1 + math.Abs(x)) }, interval{-1, 1}),
	"Softmax":    alongLastAxis(softmax, zeroToOne),
	"LogSoftmax": alongLastAxis(logSoftmax, interval{math.Inf(-1), 0}),

	"Neg":        {inputs: 1, compile: (*compiler).negate},
	"Abs":        function1(math.Abs, notNegative),
	"Square":     square.operation(),
	"Sqrt":       function1(math.Sqrt, notNegative),
	"Rsqrt":      rsqrt.operation(),
	"Reciprocal": function1(func(x float64) float64 { return 1 / x }, unbounded),
	"Exp":        function1(portable.Exp, notNegative),
	"Expm1":      function1(portable.Expm1, interval{-1, math.Inf(1)}),
	"Log":        function1(portable.Log, unbounded),
	"Log1p":      function1(portable.Log1p, unbounded),
	"Erf":        function1(portable.Erf, interval{-1, 1}),
	"Erfc":       function1(portable.Erfc, interval{0, 2}),

	"Add":               plus.operation(),
	"AddV2":             plus.operation(),
	"AddN":              {inputs: 1, variadic: true, compile: (*compiler).addAll},
	"Sub":               minus.operation(),
	"Mul":               times.operation(),
	"RealDiv":           over.operation(),
	"Maximum":           pairwise{run: pairs(greater), work: 4}.operation(),
	"Minimum":           pairwise{run: pairs(lesser), work: 4}.operation(),
	"DivNoNan":          function2(divideOrZero, unbounded),
	"SquaredDifference": function2(func(x, y float64) float64 { return (x - y) * (x - y) }, notNegative),
	"Pow":               function2(portable.Pow, unbounded),

	"Equal":        comparison(func(x, y float64) float64 { return truth(x == y) }),
	"NotEqual":     comparison(func(x, y float64) float64 { return truth(x != y) }),
	"Less":         comparison(func(x, y float64) float64 { return truth(x < y) }),
	"LessEqual":    comparison(func(x, y float64) float64 { return truth(x <= y) }),
	"Greater":      comparison(func(x, y float64) float64 { return truth(x > y) }),
	"GreaterEqual": comparison(func(x, y float64) float64 { return truth(x >= y) }),
	"SelectV2":     {inputs: 3, compile: (*compiler).choose},

	"Sum":    reduction(sum),
	"Mean":   reduction(mean),
	"Prod":   reduction(folding(1, func(x, y float64) float64 { return x * y })),
	"Max":    reduction(folding(math.Inf(-1), greater)),
	"Min":    reduction(folding(math.Inf(1), lesser)),
	"ArgMax": {inputs: 2, compile: (*compiler).argMax},

	"Shape":        {inputs: 1, compile: (*compiler).shapeOf},
	"Reshape":      {inputs: 2, compile: (*compiler).reshape},
	"Squeeze":      {inputs: 1, compile: (*compiler).squeeze},
	"ExpandDims":   {inputs: 2, compile: (*compiler).expandDims},
	"Transpose":    {inputs: 2, compile: func(c *compiler, _ *step, in []tensor) tensor { return c.transpose(in[0], c.integers(in[1])) }},
	"BroadcastTo":  {inputs: 2, compile: func(c *compiler, _ *step, in []tensor) tensor { return c.broadcast(in[0], c.integers(in[1])) }},
	"Fill":         {inputs: 2, compile: func(c *compiler, _ *step, in []tensor) tensor { return c.broadcast(in[1], c.integers(in[0])) }},
	"ZerosLike":    filledWith(0),
	"OnesLike":     filledWith(1),
	"ConcatV2":     {inputs: 2, variadic: true, compile: (*compiler).concat},
	"Pack":         {inputs: 1, variadic: true, compile: (*compiler).pack},
	"GatherV2":     {inputs: 3, compile: (*compiler).gather},
	"StridedSlice": {inputs: 4, compile: (*compiler).slice},
}
