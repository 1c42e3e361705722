package savedmodel

import (
	"bytes"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
)

const sensor = "sensor_safety_model"

// A reference holds TensorFlow's own scores, from integration/reference/tensorflow_models.py.
type reference struct {
	Model, Signature, Type string
	Rows                   [][]float64
	Scores                 []float64
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func references(t testing.TB) (all []reference) {
	t.Helper()
	for line := range bytes.Lines(must(os.ReadFile("testdata/expected.jsonl"))) {
		var r reference
		if err := json.Unmarshal(line, &r); err != nil {
			t.Fatal(err)
		}
		all = append(all, r)
	}
	if len(all) == 0 {
		t.Fatal("no expected scores")
	}
	return all
}

func openSample(name string) opener {
	archive := must(os.ReadFile("testdata/" + name + ".zip"))
	return must(openZip(bytes.NewReader(archive), int64(len(archive))))
}

func loadSample(name, signature string) (scoring.Model, error) {
	return load(openSample(name), signature)
}

func sampleOperation(t testing.TB, name, signature string) scoring.Operation {
	t.Helper()
	model, err := loadSample(name, signature)
	if err != nil {
		t.Fatalf("%s/%s: %v", name, signature, err)
	}
	return must(model.Operation("", -1))
}

// scoreOnce scores with scratch space that is as small as allowed, and as dirty as can be.
func scoreOnce(op scoring.Operation, row ...float64) float64 {
	scratch := make([]float64, op.Scratch)
	for i := range scratch {
		scratch[i] = math.NaN()
	}
	return op.Score(row, scratch)
}

func TestScoresAreTensorFlows(t *testing.T) {
	for _, r := range references(t) {
		t.Run(r.Model+"/"+r.Signature, func(t *testing.T) {
			op := sampleOperation(t, r.Model, r.Signature)
			tolerance := map[string]float64{"float32": 1e-5, "float64": 1e-12}[r.Type]
			for i, row := range r.Rows {
				got, want := scoreOnce(op, row...), r.Scores[i]
				if near := math.Abs(got-want) <= tolerance*max(math.Abs(want), 0.1); !near {
					t.Errorf("%v scores %v, and %v in TensorFlow", row, got, want)
				}
			}
		})
	}
}

func TestScoringDoesNotAllocate(t *testing.T) {
	for _, r := range references(t) {
		op := sampleOperation(t, r.Model, r.Signature)
		scratch := make([]float64, op.Scratch)
		if n := testing.AllocsPerRun(10, func() { op.Score(r.Rows[5], scratch) }); n != 0 {
			t.Errorf("%s/%s allocates %v times", r.Model, r.Signature, n)
		}
	}
}

func TestScoresKeepWithinTheirBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, r := range references(t) {
		op := sampleOperation(t, r.Model, r.Signature)
		row := make([]float64, len(r.Rows[0]))
		for _, spread := range []float64{1e-300, 0.1, 1, 10, 100, 1e4, 1e30, 1e300} {
			for range 50 {
				for i := range row {
					row[i] = spread * random.NormFloat64()
				}
				score := scoreOnce(op, row...)
				if score < op.Least || score > op.Most || op.Whole && score != math.Trunc(score) || math.IsNaN(score) && spread <= 100 {
					t.Fatalf("%s/%s scores %v for %v; bounds %v to %v", r.Model, r.Signature, score, row, op.Least, op.Most)
				}
			}
		}
	}
}

func TestBoundsFollowTheLastOperations(t *testing.T) {
	inf := math.Inf(1)
	for _, c := range []struct {
		model, signature string
		least, most      float64
		whole            bool
	}{
		{sensor, defaultSignature, 0, 1, false},
		{"window_legacy", defaultSignature, 0, 1, false},
		{"layers", defaultSignature, -inf, inf, false},
		{"activations", "relu", 0, inf, false},
		{"activations", "relu6", 0, 6, false},
		{"activations", "hard_sigmoid", 0, 1, false},
		{"activations", "tanh", -1, 1, false},
		{"activations", "softsign", -1, 1, false},
		{"activations", "elu", -1, inf, false},
		{"activations", "softplus", 0, inf, false},
		{"activations", "exponential", 0, inf, false},
		{"activations", "log_softmax", -inf, 0, false},
		{"activations", "log_sigmoid", -inf, 0, false},
		{"operations", "percent", 0, 100, false},
		{"operations", "clipped", -2, 3, false},
		{"operations", "error", 0, inf, false},
		{"operations", "flag", 0, 1, true},
		{"operations", "class", 0, 3, true},
	} {
		if op := sampleOperation(t, c.model, c.signature); op.Least != c.least || op.Most != c.most || op.Whole != c.whole {
			t.Errorf("got %v to %v, whole %v; want %+v", op.Least, op.Most, op.Whole, c)
		}
	}
}

func TestDescribeGivesInputsAndSizes(t *testing.T) {
	got := must(loadSample("dense_10_32_16_1", defaultSignature)).Describe()
	want := []scoring.Figure{
		{Name: "parameters", Value: 11*32 + 33*16 + 17},
		{Name: "layer_1_units", Value: 32}, {Name: "layer_2_units", Value: 16}, {Name: "layer_3_units", Value: 1},
	}
	if len(got.Features) != 10 || !reflect.DeepEqual(got.Settings, want) || got.Bytes < 8*897 || got.Bytes > 16*897 {
		t.Errorf("got %+v", got)
	}
}

func TestThereIsOneOperation(t *testing.T) {
	model := must(Load(os.DirFS("testdata/" + sensor)))
	for name, index := range map[string]int{"predict": -1, "": 0} {
		if _, err := model.Operation(name, index); err == nil {
			t.Errorf("%q with the index %d is accepted", name, index)
		}
	}
}

func TestConstantsAreFolded(t *testing.T) {
	if n := len(must(loadSample("operations", "constant")).(*network).kernels); n != 0 {
		t.Errorf("a constant output takes %d kernels", n)
	}
}

// BenchmarkScore has its counterpart in integration/reference/tensorflow_models.py --bench.
func BenchmarkScore(b *testing.B) {
	for _, name := range []string{sensor, "dense_10_32_16_1", "dense_32_64_64_1", "layers"} {
		b.Run(name, func(b *testing.B) {
			model := must(loadSample(name, defaultSignature))
			op, width := must(model.Operation("", -1)), len(model.Describe().Features)
			const rows = 4096 // too many for the branch predictor to learn
			random := rand.New(rand.NewPCG(1, 2))
			features, scratch := make([]float64, rows*width), make([]float64, op.Scratch)
			for i := range features {
				features[i] = random.NormFloat64()
			}
			for i := 0; b.Loop(); i++ {
				op.Score(features[i%rows*width:][:width], scratch)
			}
		})
	}
}
