package savedmodel

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
)

// keepsItsPromises checks a model that has loaded, whatever it was loaded from.
func keepsItsPromises(t *testing.T, model scoring.Model) {
	t.Helper()
	op, row := must(model.Operation("", -1)), make([]float64, len(model.Describe().Features))
	for i := range row {
		row[i] = float64(i%5) - 1.5
	}
	dirty, clean := scoreOnce(op, row...), op.Score(row, make([]float64, op.Scratch))
	if clean < op.Least || clean > op.Most || !(op.Least <= op.Most) || fmt.Sprint(dirty) != fmt.Sprint(clean) {
		t.Errorf("scores %v, or %v with used scratch space; bounds %v to %v", clean, dirty, op.Least, op.Most)
	}
}

func FuzzLoad(f *testing.F) {
	sound := sensorFolder()
	f.Add(sound[graphFile].Data, sound[indexFile].Data)
	f.Add(doubling(2).encode(), []byte{})
	for seed := range uint64(20) {
		f.Add(randomGraph(seed).encode(), []byte{})
	}
	f.Fuzz(func(t *testing.T, graph, index []byte) {
		index = bytes.Clone(index)
		reseal(index, sound[indexFile].Data)
		if model, err := Load(fstest.MapFS{graphFile: {Data: graph}, indexFile: {Data: index}, shardFile: sound[shardFile]}); err == nil {
			keepsItsPromises(t, model)
		}
	})
}

func FuzzLoadZip(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/" + sensor + ".zip")))
	f.Fuzz(func(t *testing.T, archive []byte) {
		if model, err := loadBytes(archive); err == nil {
			keepsItsPromises(t, model)
		}
	})
}

// FuzzOperations reaches the shapes and attributes that changing bytes seldom does.
func FuzzOperations(f *testing.F) {
	f.Add(uint64(0))
	f.Fuzz(func(t *testing.T, first uint64) {
		for seed := range uint64(5000) {
			if model, err := Load(randomGraph(first + seed).folder()); err == nil {
				keepsItsPromises(t, model)
			}
		}
	})
}

// randomGraph applies one or two operations to operands that may or may not suit them.
func randomGraph(seed uint64) sketch {
	random := rand.New(rand.NewPCG(seed, 1))
	some := func(most int, from ...int) (numbers []int) {
		for range random.IntN(most + 1) {
			numbers = append(numbers, from[random.IntN(len(from))])
		}
		return numbers
	}
	s := sketch{input: append([]int{-1}, some(2, 1, 2, 2, 3)...)}
	names, kinds := []string{"x", "x"}, slices.Sorted(maps.Keys(operations))
	for _, name := range []string{"a", "b"} {
		s.nodes = append(s.nodes,
			literal(name, typeFloat64, some(3, 0, 1, 2, 2, 3)),
			filled(name+"f", float64(random.IntN(5)-2), some(3, 1, 2, 2, 3)...),
			integerList(name+"i", some(2, -2, -1, -1, 0, 0, 1, 1, 2, 3, 1<<62)...))
		names = append(names, name, name+"f", name+"i", name+"i")
	}
	for _, name := range []string{"z", "y"} {
		kind := kinds[random.IntN(len(kinds))]
		inputs := make([]string, operations[kind].inputs)
		if operations[kind].variadic {
			inputs = append(inputs, make([]string, random.IntN(3))...)
		}
		for i := range inputs {
			inputs[i] = names[random.IntN(len(names))]
		}
		if random.IntN(2) == 0 {
			inputs[0] = names[0]
		}
		n := node(name, kind, inputs...).with("DstT", varint(attrType, []int{1, 2, 3, 10}[random.IntN(4)]))
		for _, flag := range []string{"transpose_a", "transpose_b", "adj_x", "keep_dims", "is_training"} {
			n = n.with(flag, varint(attrBool, random.IntN(2)))
		}
		for _, number := range []string{"axis", "begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"} {
			n = n.with(number, varint(attrInt, []int{0, 0, 0, 1, 2, -1}[random.IntN(6)]))
		}
		s.nodes, names[0] = append(s.nodes, n), name
	}
	return s
}
