package savedmodel

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func TestWhatDoesNotRunIsRefusedByName(t *testing.T) {
	for _, c := range []struct{ model, signature, want string }{
		{"convolution", defaultSignature, "not supported (Conv2D, MaxPool): only dense networks"},
		{"two_inputs", defaultSignature, "2 inputs (temp, vib): export it with one"},
		{"refused", defaultSignature, "no signature serving_default (it has branching, counting, half, random, text)"},
		{"refused", "counting", "(AssignAddVariableOp)"},
		{"refused", "random", "(RandomUniform): if it was exported with training=True"},
		{"refused", "branching", "(StatelessIf)"},
		{"refused", "half", "the type float16 is not supported"},
		{"refused", "text", "(AsString)"},
	} {
		_, err := loadSample(c.model, c.signature)
		wantError(t, err, c.want)
	}
}

// chain applies an operation so many times over, from x to y.
func chain(length int, op string, others ...string) (nodes []rawNode) {
	previous := "x"
	for i := range length {
		name := fmt.Sprint("n", i)
		nodes, previous = append(nodes, node(name, op, append([]string{previous}, others...)...)), name
	}
	return append(nodes, node("y", "Identity", previous))
}

// doubling calls the last of its functions 2^depth times.
func doubling(depth int) sketch {
	library := definition(fmt.Sprint("f", depth), node("y", "Relu", "x"))
	for i := range depth {
		next := fmt.Sprint("f", i+1)
		library = append(library, definition(fmt.Sprint("f", i), callTo("a", next, "x"), callTo("y", next, "a:output:0"))...)
	}
	return sketch{nodes: []rawNode{callTo("y", "f0", "x")}, library: library}
}

func TestUnsoundGraphsAreRefused(t *testing.T) {
	callF := []rawNode{callTo("y", "f", "x")}
	relu := []rawNode{node("y", "Relu", "x")}
	for name, c := range map[string]struct {
		sketch
		want string
	}{
		"a loop":               {graphOf(node("y", "Relu", "z"), node("z", "Relu", "y")), `a loop through the node "y"`},
		"a loop of control":    {graphOf(node("y", "Relu", "x", "^y")), "a loop"},
		"recursion":            {sketch{nodes: callF, library: definition("f", callF...)}, `"f" is recursive`},
		"calls that double":    {doubling(30), "the graph is too large"},
		"a long chain":         {graphOf(chain(maxSteps, "Relu")...), "more than 50000 nodes"},
		"too many fields":      {graphOf(node("y", "AddN", slices.Repeat([]string{"x"}, maxFields)...)), "Protobuf fields"},
		"a long name":          {graphOf(node("y", strings.Repeat("a", 2000))), "a name of more than 1024 bytes"},
		"a missing node":       {graphOf(node("y", "Relu", "z")), `the node "z", which it does not hold`},
		"a missing function":   {graphOf(callF...), `the function "f", which it does not hold`},
		"a missing argument":   {sketch{nodes: []rawNode{callTo("y", "f")}, library: definition("f", relu...)}, "takes 1 arguments and is given 0"},
		"a missing input":      {graphOf(node("y", "MatMul", "x")), "has 1 inputs, and needs 2"},
		"a missing output":     {graphOf(node("y", "Relu", "x:1")), "only the first output"},
		"a bad reference":      {graphOf(node("y", "Relu", "x:-1")), "malformed reference"},
		"a second placeholder": {graphOf(node("y", "Placeholder")), "is not the model's input"},
		"a hidden effect":      {graphOf(node("y", "Relu", "x", "^z"), node("z", "WriteFile")), "(WriteFile)"},
		"a JAX model":          {graphOf(node("y", "XlaCallModule", "x")), "KERAS_BACKEND=tensorflow"},
		"a text input":         {sketch{takes: 7, nodes: relu}, "the type string"},
		"any width":            {sketch{input: []int{-1, -1}, nodes: relu}, "no fixed number of features"},
		"a huge input":         {sketch{input: []int{-1, 1 << 40, 1 << 40}, nodes: relu}, "more than 4096 features"},
		"a huge constant":      {graphOf(filled("y", 1, 1<<32, 1<<32)), "hold more than"},
		"a huge empty shape":   {graphOf(literal("y", typeFloat32, []int{1 << 60, 0})), "hold more than"},
		"a negative size":      {graphOf(filled("y", 1, -3)), "negative size"},
		"too many dimensions":  {graphOf(filled("y", 1, slices.Repeat([]int{1}, 9)...)), "more than 8 dimensions"},
		"an empty output":      {graphOf(literal("y", typeFloat32, []int{0})), "output is empty"},
		"too few bytes":        {graphOf(literal("y", typeFloat32, []int{2}, texts(tensorRaw, "abcd"))), "4 bytes do not fit"},
		"unequal widths":       {graphOf(node("y", "MatMul", "x", "w"), filled("w", 1, 3, 1)), "rows of 2 values with columns of 3"},
		"unequal shapes":       {graphOf(node("y", "AddV2", "x", "w"), filled("w", 1, 3)), "do not match"},
		"a wrong reshape":      {graphOf(node("y", "Reshape", "x", "s"), integerList("s", 3, -1)), "does not fit 2 values"},
		"a moving shape":       {graphOf(node("y", "Reshape", "x", "x")), "do not depend on the features"},
		"a wrong axis":         {graphOf(node("y", "Sum", "x", "a"), integerList("a", 2)), "no axis 2"},
		"a wrong position":     {graphOf(node("y", "GatherV2", "x", "i", "a"), integerList("i", 2), integerList("a", 1)), "outside the shape"},
		"a huge activation":    {graphOf(node("y", "BroadcastTo", "x", "s"), integerList("s", maxScratch, 2)), "a score passes through more than"},
		"a slow score": {
			sketch{input: []int{-1, 256}, nodes: append(chain(65, "MatMul", "w"), filled("w", 1, 256, 256))},
			"a score takes more than",
		},
		"a slow constant": {graphOf(node("y", "MatMul", "w", "w"), filled("w", 1, 600, 600)), "working out its constants"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Load(c.folder())
			wantError(t, err, c.want)
		})
	}
}

func TestGraphsJustWithinTheLimitsRun(t *testing.T) {
	for _, s := range []sketch{doubling(12), graphOf(chain(maxSteps-2, "Relu")...)} {
		if got := scoreOnce(must(must(Load(s.folder())).Operation("", -1)), 7, 8); got != 7 {
			t.Errorf("got %v, want 7", got)
		}
	}
}

func TestFeaturesTakeTheInputsType(t *testing.T) {
	for takes, want := range map[dataType]float64{typeFloat64: -2.6, typeFloat32: float64(float32(-2.6)), typeInt32: -2} {
		s := sketch{takes: takes, nodes: []rawNode{node("y", "Cast", "x").with("DstT", varint(attrType, int(typeFloat64)))}}
		if got := scoreOnce(must(must(Load(s.folder())).Operation("", -1)), -2.6, 0); got != want {
			t.Errorf("type %d: got %v, want %v", takes, got, want)
		}
	}
}

func TestEveryOperationIsComparedWithTensorFlowAndDocumented(t *testing.T) {
	compared := map[string]bool{}
	for _, r := range references(t) {
		d := &decoder{}
		meta := servedGraph(d, must(openSample(r.Model).read(graphFile, maxGraphBytes, 0)))
		_, output := endpoints(d, meta, r.Signature)
		g := newGraph(d, d.one(meta, metaGraphGraph).content)
		g.resolve(g.top, d.name(output, tensorInfoName))
		for _, s := range g.steps {
			compared[s.op] = true
		}
	}
	manual := strings.Fields(strings.ReplaceAll(string(must(os.ReadFile("../../../docs/tensorflow.md"))), "`", " "))
	for name := range operations {
		if !compared[name] {
			t.Errorf("no reference model uses %s", name)
		}
		if !slices.Contains(manual, name) {
			t.Errorf("docs/tensorflow.md does not list %s", name)
		}
	}
}
