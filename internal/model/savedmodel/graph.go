package savedmodel

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers, from TensorFlow's .proto files.
const (
	savedModelMetaGraphs = 2

	metaGraphInfo, metaGraphGraph, metaGraphSaver, metaGraphSignatures = 1, 2, 3, 5
	infoTags                                                           = 4
	saverRestoreOp                                                     = 3
	signatureInputs, signatureOutputs                                  = 1, 2
	tensorInfoName, tensorInfoType, tensorInfoShape                    = 1, 2, 3

	graphNodes, graphLibrary = 1, 2
	libraryFunctions         = 1

	functionHeader, functionNodes, functionResults, functionEffects = 1, 3, 4, 6
	headerName, headerArguments, headerResults                      = 1, 2, 3
	argumentName                                                    = 1

	nodeOp, nodeInputs, nodeAttributes = 2, 3, 5

	attrList, attrText, attrInt, attrFloat, attrBool, attrType, attrTensor, attrFunction = 1, 2, 3, 4, 5, 6, 8, 10
	listInts                                                                             = 3
	calleeName                                                                           = 1
)

// A graph expands the calls among a model's nodes, as far as it is asked to.
type graph struct {
	*decoder
	library   map[string][]byte
	functions map[string]*function
	top       *scope
	steps     []*step
}

type function struct {
	nodes     map[string][]byte
	arguments map[string]int
	results   []string
	effects   []string // nodes that run whether or not a result needs them
}

// A scope is the top of the graph, or one call of a function.
type scope struct {
	*function
	passed []port
	depth  int
	steps  map[string]*step
}

// A step is a node in one scope.
type step struct {
	name, op   string
	attributes map[string]field
	inputs     []port
	callee     *scope
	visited    bool
}

// A port is one output of a step that is neither a call nor an identity.
type port struct {
	*step
	index int
}

func newGraph(d *decoder, definition []byte) *graph {
	g := &graph{decoder: d, library: map[string][]byte{}, functions: map[string]*function{}}
	g.top = &scope{function: &function{nodes: d.byName(definition, graphNodes)}, steps: map[string]*step{}}
	for f := range d.each(d.one(definition, graphLibrary).content, libraryFunctions) {
		g.library[d.name(d.one(f.content, functionHeader).content, headerName)] = f.content
	}
	return g
}

func (g *graph) function(name string) *function {
	if f := g.functions[name]; f != nil {
		return f
	}
	definition, found := g.library[name]
	if !found {
		g.fail("the graph calls the function %q, which it does not hold", name)
	}
	f := &function{nodes: g.byName(definition, functionNodes), arguments: map[string]int{}}
	header := g.one(definition, functionHeader).content
	for argument := range g.each(header, headerArguments) {
		f.arguments[g.name(argument.content, argumentName)] = len(f.arguments)
	}
	results := g.table(definition, functionResults)
	for result := range g.each(header, headerResults) {
		f.results = append(f.results, g.text(results[g.name(result.content, argumentName)]))
	}
	effects := g.table(definition, functionEffects)
	for _, key := range slices.Sorted(maps.Keys(effects)) {
		f.effects = append(f.effects, g.text(effects[key]))
	}
	g.functions[name] = f
	return f
}

// resolve follows a reference to what computes it. At the top, a reference is "node" or "node:index".
// In a function, it is "argument" or "node:output:index".
func (g *graph) resolve(in *scope, reference string) port {
	g.spend()
	parts := strings.SplitN(reference, ":", 3)
	if position, found := in.arguments[parts[0]]; found && len(parts) == 1 && position < len(in.passed) {
		return in.passed[position]
	}
	p := port{step: g.visit(in, parts[0])}
	if len(parts) > 1 {
		index, err := strconv.ParseUint(parts[len(parts)-1], 10, 31)
		if err != nil {
			g.fail("the graph has the malformed reference %q", reference)
		}
		p.index = int(index)
	}
	switch {
	case g.err != nil:
	case p.callee != nil && p.index < len(p.callee.results):
		return g.resolve(p.callee, p.callee.results[p.index])
	case isIdentity(p.op) && p.index < len(p.inputs):
		return p.inputs[p.index]
	case isCall(p.op) || isIdentity(p.op):
		g.fail("the graph refers to %q, an output that does not exist", reference)
	case strings.HasPrefix(p.op, "FusedBatchNorm") && len(parts) == 3 && parts[1] != "y":
		p.index++ // its statistics, which are told apart by name alone
	}
	return p
}

// visit adds a node to the steps, with everything that has to run before it.
func (g *graph) visit(in *scope, name string) *step {
	if s := in.steps[name]; s != nil {
		if !s.visited {
			g.fail("the graph has a loop through the node %q", name)
		}
		return s
	}
	node, found := in.nodes[name]
	if !found {
		g.fail("the graph refers to the node %q, which it does not hold", name)
	}
	if len(g.steps) >= maxSteps {
		g.fail("the graph is too large: it has more than %d nodes once its calls are expanded", maxSteps)
	}
	s := &step{name: name, op: g.name(node, nodeOp), attributes: g.table(node, nodeAttributes)}
	in.steps[name] = s
	g.steps = append(g.steps, s)
	for input := range g.each(node, nodeInputs) {
		reference, isControl := strings.CutPrefix(g.text(input), "^")
		if !isControl {
			s.inputs = append(s.inputs, g.resolve(in, reference))
		} else if _, isArgument := in.arguments[reference]; !isArgument {
			g.visit(in, reference)
		}
	}
	if isCall(s.op) {
		g.call(in, s)
	}
	s.visited = true
	return s
}

func (g *graph) call(from *scope, s *step) {
	name := g.name(g.attribute(s, "f", attrFunction).content, calleeName)
	if from.depth == maxCallDepth {
		g.fail("the function %q is recursive, or lies more than %d calls deep", name, maxCallDepth)
	}
	s.callee = &scope{function: g.function(name), passed: s.inputs, depth: from.depth + 1, steps: map[string]*step{}}
	if len(s.inputs) != len(s.callee.arguments) {
		g.fail("the function %q takes %d arguments and is given %d", name, len(s.callee.arguments), len(s.inputs))
	}
	for _, effect := range s.callee.effects {
		if g.spend(); g.err != nil {
			return
		}
		g.visit(s.callee, effect)
	}
}

func isCall(op string) bool { return op == "StatefulPartitionedCall" || op == "PartitionedCall" }

func isIdentity(op string) bool {
	return op == "Identity" || op == "IdentityN" || op == "StopGradient" || op == "EnsureShape"
}

// attribute gives zero for one that is absent: TensorFlow leaves out those that have their default.
func (d *decoder) attribute(s *step, name string, kind protowire.Number) field {
	return d.one(s.attributes[name].content, kind)
}

func (d *decoder) flag(s *step, name string) bool { return d.attribute(s, name, attrBool).bits != 0 }

func (d *decoder) integer(s *step, name string) int {
	return int(int64(d.attribute(s, name, attrInt).bits))
}

func (d *decoder) real(s *step, name string, fallback float32) float64 {
	if _, found := s.attributes[name]; !found {
		return float64(fallback)
	}
	return float64(math.Float32frombits(uint32(d.attribute(s, name, attrFloat).bits)))
}
