package learn

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/model/dataset"
	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
)

// quick makes the costly learners small.
func quick(function string) string {
	return map[string]string{"mlp": "epochs=3", "random_forest": "trees=7", "isolation_forest": "trees=7"}[function]
}

// awkwardTable mixes columns that have broken learners: constant, repeated, empty, huge and tiny.
func awkwardTable(seed int) *dataset.Table {
	random := seeded(float64(seed))
	kinds := make([]int, 1+random.IntN(4))
	for c := range kinds {
		kinds[c] = random.IntN(10)
	}
	classes := 2 + random.IntN(3)
	table := generate([]int{2, 3, 6, 30, 90}[random.IntN(5)], func(i int) []float64 {
		var row []float64
		for _, kind := range kinds {
			v := noise(random)
			row = append(row, []float64{float64(random.IntN(3)), v, 0.1, float64(i % classes), math.NaN(), v * 1e49, v * 1e-49, v * 1e-300, 1.7e12 + v, 1e50 * flag01(i == 1)}[kind])
		}
		return append(row, float64(i%classes))
	})
	for c, kind := range kinds {
		if kind == 0 {
			table.Columns[c].Kind, table.Columns[c].Values = dataset.Nominal, []string{"a", "b", "c", "unused"}
		}
	}
	if seed%3 == 0 {
		for range table.Rows() {
			table.Weights = append(table.Weights, []float64{0, 1e-15, 1, 2.5, 1e15}[random.IntN(5)])
		}
	}
	if seed%4 == 0 {
		withGaps(table, 7)
	}
	return table
}

func TestScoresKeepTheirBoundsOnAwkwardTables(t *testing.T) {
	const tables = 300
	values := []float64{0, 1, 2, 0.1, -3, 1e-320, 1e49, 1.7e12, math.MaxFloat64, -math.MaxFloat64}
	for _, function := range Functions() {
		trained := 0
		for seed := range tables {
			table, random := awkwardTable(seed), seeded(1)
			before := fmt.Sprint(table)
			m, err := Train(t.Context(), function, table, settingsOf(quick(function)))
			if errors.Is(err, errFactorisation) || fmt.Sprint(table) != before {
				t.Errorf("%s changed table %d, or: %v", function, seed, err)
			}
			if err != nil {
				continue
			}
			trained++
			x := make([]float64, len(m.Describe().Features))
			for _, operation := range operationsOf(m) {
				op := bind(t, m, operation)
				for range 10 {
					for i := range x {
						x[i] = values[random.IntN(len(values))]
					}
					got := op.Score(x, slices.Repeat([]float64{math.NaN()}, op.Scratch))
					if !(got >= op.Least && got <= op.Most) || math.IsInf(got, 0) || op.Whole && got != math.Trunc(got) {
						t.Errorf("%s %s of table %d gives %v for %v, against %+v", function, operation, seed, got, x, op)
						break
					}
				}
			}
		}
		if trained < tables/2 {
			t.Errorf("%s took only %d of %d tables", function, trained, tables)
		}
	}
}

func TestScoringDoesNotAllocate(t *testing.T) {
	for _, function := range Functions() {
		m := train(t, function, sites(200), quick(function))
		for _, operation := range operationsOf(m) {
			op := bind(t, m, operation)
			x, scratch := []float64{1, 0.5, 1}, make([]float64, op.Scratch)
			if n := testing.AllocsPerRun(10, func() { op.Score(x, scratch) }); n != 0 || !slices.Equal(x, []float64{1, 0.5, 1}) {
				t.Errorf("%s %s allocates %v times, and leaves the features as %v", function, operation, n, x)
			}
		}
	}
}

func fingerprint(t *testing.T, m scoring.Model, table *dataset.Table, format string) uint32 {
	hash := fnv.New32a()
	for _, operation := range operationsOf(m) {
		for i := range 50 {
			fmt.Fprintf(hash, format, score(t, m, operation, table.Row(i)...))
		}
	}
	return hash.Sum32()
}

// A changed fingerprint means that brokers and clients of two releases would disagree.
func TestScoresAreTheSameEverywhere(t *testing.T) {
	want := map[string]uint32{
		"k-means":             0x28a7c410,
		"k-means_lloyd":       0x9041c9dc,
		"g-means":             0x11e50dca,
		"x-means":             0x3a6cfd51,
		"hierarchical":        0x5688b2bc,
		"linear_regression":   0x0867b2c5,
		"ols":                 0x0867b2c5,
		"ridge":               0x6a03be0b,
		"lasso":               0x7eca0cc0,
		"decision_tree":       0xccf99fb7,
		"random_forest":       0x8b0fb807,
		"naive_bayes":         0x40a9a61f,
		"logistic_regression": 0xf77c515c,
		"mlp":                 0x049e2083,
		"lda":                 0x3d8b8753,
		"qda":                 0x2e53630a,
		"knn":                 0x030b31f6,
		"isolation_forest":    0xeebe8fdf,
		"pca":                 0x105df69b,
		"pca_fit":             0x105df69b,
		"pca_cor":             0xf8ece083,
	}
	factorised := []string{"linear_regression", "ols", "ridge", "lda", "qda", "pca", "pca_fit", "pca_cor"}
	table := withGaps(weighted(machines(400)), 23)
	for _, function := range Functions() {
		format := "%x"
		if slices.Contains(factorised, function) {
			format = "%.9f"
		}
		if got := fingerprint(t, train(t, function, table, ""), machines(50), format); got != want[function] {
			t.Errorf("the fingerprint is now %q: %#08x,", function, got)
		}
	}
}

func TestEverySettingChangesTheModel(t *testing.T) {
	values := map[string]string{
		"k": "2", "restarts": "1", "iterations": "1", "scale": "true", "seed": "5", "sample": "40", "lambda": "0.5", "depth": "2",
		"leaves": "3", "leaf_rows": "20", "trees": "3", "split_inputs": "1", "hidden": "3", "epochs": "1", "rate": "0.1", "contamination": "0.3",
		"directions": "0",
	}
	for _, function := range Functions() {
		base := quick(function) + " label=x4 " + map[string]string{"k-means": "k=20", "k-means_lloyd": "k=20", "hierarchical": "sample=99"}[function]
		table := machines(300)
		if function == "g-means" || function == "x-means" { // these find clear clusters whatever the seed
			table = generate(300, func(i int) []float64 { return []float64{float64(i * i % 97), float64(i * i % 11), 0, 0, 0} })
		}
		usual := fingerprint(t, train(t, function, table, base), table, "%x")
		for _, key := range Settings(function) {
			if key != labelKey && key != featuresKey && fingerprint(t, train(t, function, table, base+" "+key+"="+values[key]), table, "%x") == usual {
				t.Errorf("%s ignores %s", function, key)
			}
		}
	}
}

// A fuse is a context that ends once it has been asked so many times.
type fuse struct {
	context.Context
	left int
}

func (f *fuse) Err() error {
	if f.left--; f.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestTrainingStopsWhereverItsContextEnds(t *testing.T) {
	table := readings(120, 3)
	for _, function := range Functions() {
		counter := &fuse{t.Context(), math.MaxInt}
		if _, err := Train(counter, function, table, settingsOf(quick(function))); err != nil {
			t.Fatal(err)
		}
		asked := math.MaxInt - counter.left
		if asked < 2 {
			t.Errorf("%s asks its context %d times", function, asked)
		}
		for left := 0; left < asked; left += 1 + asked/20 {
			if m, err := Train(&fuse{t.Context(), left}, function, table, settingsOf(quick(function))); m != nil || !errors.Is(err, context.Canceled) {
				t.Errorf("%s, stopped at %d of %d, gives %v", function, left, asked, err)
			}
		}
	}
}
