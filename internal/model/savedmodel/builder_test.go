package savedmodel

import (
	"bytes"
	"math"
	"slices"
	"testing/fstest"

	"google.golang.org/protobuf/encoding/protowire"
)

// These write graphs that TensorFlow would not.

func nested(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), bytes.Join(parts, nil))
}

func texts(number protowire.Number, values ...string) (message []byte) {
	for _, value := range values {
		message = append(message, nested(number, []byte(value))...)
	}
	return message
}

func varint(number protowire.Number, value int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), uint64(value))
}

func mapEntry(number protowire.Number, key string, value ...[]byte) []byte {
	return nested(number, texts(1, key), nested(2, value...))
}

func dimensions(number protowire.Number, shape []int) []byte {
	var sizes []byte
	for _, n := range shape {
		sizes = append(sizes, nested(shapeDimensions, varint(dimensionSize, n))...)
	}
	return nested(number, sizes)
}

type rawNode []byte

func node(name, op string, inputs ...string) rawNode {
	return slices.Concat(texts(1, name), texts(nodeOp, op), texts(nodeInputs, inputs...))
}

func (n rawNode) with(attribute string, value []byte) rawNode {
	return slices.Concat(n, mapEntry(nodeAttributes, attribute, value))
}

func literal(name string, t dataType, shape []int, values ...[]byte) rawNode {
	return node(name, "Const").with("value",
		nested(attrTensor, varint(tensorType, int(t)), dimensions(tensorShape, shape), bytes.Join(values, nil)))
}

func filled(name string, value float64, shape ...int) rawNode {
	return literal(name, typeFloat64, shape, nested(encodings[typeFloat64].list, protowire.AppendFixed64(nil, math.Float64bits(value))))
}

func integerList(name string, values ...int) rawNode {
	var list [][]byte
	for _, value := range values {
		list = append(list, varint(encodings[typeInt64].list, value))
	}
	return literal(name, typeInt64, []int{len(values)}, list...)
}

func callTo(name, function string, inputs ...string) rawNode {
	return node(name, "PartitionedCall", inputs...).with("f", nested(attrFunction, texts(calleeName, function)))
}

// definition is of a function from x to its node y.
func definition(name string, nodes ...rawNode) []byte {
	message := nested(functionHeader, texts(headerName, name),
		nested(headerArguments, texts(argumentName, "x")), nested(headerResults, texts(argumentName, "result")))
	for _, n := range nodes {
		message = append(message, nested(functionNodes, n)...)
	}
	return nested(libraryFunctions, message, mapEntry(functionResults, "result", []byte("y:output:0")))
}

// A sketch is a model from the placeholder x to the node y.
type sketch struct {
	input   []int    // [-1, 2] if nil
	takes   dataType // float64 if zero
	nodes   []rawNode
	library []byte
}

func (s sketch) encode() []byte {
	if s.input == nil {
		s.input = []int{-1, 2}
	}
	if s.takes == 0 {
		s.takes = typeFloat64
	}
	graph := nested(graphNodes, node("x", "Placeholder"))
	for _, n := range s.nodes {
		graph = append(graph, nested(graphNodes, n)...)
	}
	return nested(savedModelMetaGraphs,
		nested(metaGraphInfo, texts(infoTags, "serve")),
		nested(metaGraphGraph, graph, nested(graphLibrary, s.library)),
		mapEntry(metaGraphSignatures, defaultSignature,
			mapEntry(signatureInputs, "rows",
				texts(tensorInfoName, "x:0"), varint(tensorInfoType, int(s.takes)), dimensions(tensorInfoShape, s.input)),
			mapEntry(signatureOutputs, "score", texts(tensorInfoName, "y:0"))))
}

func (s sketch) folder() fstest.MapFS { return fstest.MapFS{graphFile: {Data: s.encode()}} }

func graphOf(nodes ...rawNode) sketch { return sketch{nodes: nodes} }
