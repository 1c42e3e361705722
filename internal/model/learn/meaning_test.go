package learn

import (
	"math"
	"slices"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/model/dataset"
)

func TestClusteringOperations(t *testing.T) {
	table := tableOf([]float64{10, 1}, []float64{10, 3}, []float64{10, 5}, []float64{0, 0}, []float64{0, 2})
	for _, function := range []string{"k-means", "k-means_lloyd", "hierarchical"} {
		m := train(t, function, table, "k=2")
		for operation, want := range map[string]float64{
			"distance": 5, "clusterlabel": 1, "centroid[0]": 10, "centroid[1]": 3,
			"clustersizes[0]": 2, "clustersizes[1]": 3, "totalclusters": 2, "wcss": 2,
		} {
			wantNear(t, function+" "+operation, score(t, m, operation, 13, 7), want, 1e-12)
		}
		scaled := train(t, function, table, "k=2 scale=true")
		wantNear(t, function+" scaled centroid", score(t, scaled, "centroid[0]", 13, 7), 10, 1e-12)
		wantNear(t, function+" scaled distance", score(t, scaled, "distance", 13, 3), 3/math.Sqrt(24), 1e-12)
	}
}

func TestHowManyClustersAreFound(t *testing.T) {
	five := clouds(1000, [2]float64{0, 0}, [2]float64{9, 1}, [2]float64{1, 12}, [2]float64{20, 20}, [2]float64{30, 0})
	var grid [][2]float64
	for i := range 9 {
		grid = append(grid, [2]float64{float64(i / 3 * 10), float64(i % 3 * 10)})
	}
	stretched := clouds(1000, [2]float64{})
	for i := range stretched.Rows() {
		stretched.Row(i)[0] *= 10
	}
	twoPoints := generate(100, func(i int) []float64 { return []float64{0.1 + float64(i%2)} })
	for _, c := range []struct {
		name, function, settings string
		table                    *dataset.Table
		least, most              float64
	}{
		{"five clouds", "g-means", "", five, 5, 5},
		{"five clouds", "x-means", "", five, 5, 5},
		{"k is the most", "g-means", "k=3", five, 3, 3},
		{"k is the most", "x-means", "k=3", five, 3, 3},
		{"one cloud", "g-means", "", clouds(1000, [2]float64{}), 1, 1},
		{"one cloud", "x-means", "", clouds(1000, [2]float64{}), 1, 1},
		{"a grid, whose first cut gains nothing", "x-means", "k=20", clouds(900, grid...), 9, 9},
		{"a long cloud is Gaussian", "g-means", "", stretched, 1, 1},
		{"a long cloud is not round", "x-means", "", stretched, 3, 10},
		{"under 25 rows are not split", "g-means", "", clouds(24, [2]float64{}, [2]float64{50, 50}), 1, 1},
		{"equal rows stay together", "k-means", "", twoPoints, 2, 2},
		{"equal rows stay together", "hierarchical", "", twoPoints, 2, 2},
		{"equal rows stay together", "g-means", "", twoPoints, 2, 2},
		{"equal rows stay together", "x-means", "", twoPoints, 2, 2},
	} {
		if got := score(t, train(t, c.function, c.table, c.settings), "totalclusters"); got < c.least || got > c.most {
			t.Errorf("%s: %s finds %v, want %v to %v", c.name, c.function, got, c.least, c.most)
		}
	}
}

func TestHierarchicalGivesRowsBeyondItsSampleToClusters(t *testing.T) {
	m := train(t, "hierarchical", clouds(900, [2]float64{}, [2]float64{20, 0}, [2]float64{20, 0}), "k=2 sample=50")
	wantNear(t, "the first size", score(t, m, "clustersizes[0]"), 300, 0)
	wantNear(t, "the second size", score(t, m, "clustersizes[1]"), 600, 0)
}

func TestMissingCells(t *testing.T) {
	gap := math.NaN()
	points := tableOf([]float64{0, 0}, []float64{0, 0}, []float64{100, 9}, []float64{100, 9}, []float64{100, gap}, []float64{gap, gap})
	wantNear(t, "k-means_lloyd, which skips them,", score(t, train(t, "k-means_lloyd", points, "k=2"), "centroid[1]", 100, 0), 9, 1e-12)
	wantNear(t, "k-means, which takes the mean,", score(t, train(t, "k-means", points, "k=2"), "centroid[1]", 100, 0), 7.5, 1e-12)

	m := train(t, "ols", tableOf([]float64{0, 1}, []float64{1, 3}, []float64{2, 5}, []float64{50, gap}), "")
	wantNear(t, "a line without the unlabelled row", score(t, m, "predict", 10), 21, 1e-9)
	wantNear(t, "its count of rows", float64(m.Describe().Rows), 3, 0)
}

func TestAWeightCountsAsCopiesOfItsRow(t *testing.T) {
	table := weighted(readings(300, 3))
	table.Weights[0] = 0
	copies := &dataset.Table{Columns: table.Columns}
	for i, weight := range table.Weights {
		copies.Cells = append(copies.Cells, slices.Repeat(table.Row(i), int(weight))...)
	}
	for _, c := range [][3]string{
		{"k-means", "distance", "k=1"}, {"hierarchical", "distance"}, {"ridge", "predict"}, {"naive_bayes", "classifyprob"},
		{"decision_tree", "classifyprob", "leaf_rows=1 depth=3"}, {"lda", "predictprob"}, {"qda", "predictprob"}, {"pca_cor", "applypca[1]"},
	} {
		at := func(table *dataset.Table) float64 {
			return score(t, train(t, c[0], table, c[2]+" label=x3"), c[1], 1, 2, 0)
		}
		wantNear(t, c[0], at(table), at(copies), 1e-9)
	}
}

func TestHeavyRowsOutweighLightOnes(t *testing.T) {
	table := generate(200, func(i int) []float64 { return []float64{float64(i / 2), float64(i % 2)} })
	for heavy := range 2 {
		table.Weights = slices.Repeat([]float64{1 + 20*flag01(heavy == 0), 1 + 20*flag01(heavy == 1)}, 100)
		for _, function := range []string{"random_forest", "mlp", "knn"} {
			m := train(t, function, table, "")
			wantNear(t, function, score(t, m, operationsOf(m)[0], 50), float64(heavy), 0)
		}
	}
	table = generate(200, func(i int) []float64 { return []float64{float64(i)} })
	table.Weights = append(slices.Repeat([]float64{100}, 100), slices.Repeat([]float64{1}, 100)...)
	m := train(t, "isolation_forest", table, "")
	wantNear(t, "is_anomaly among heavy rows", score(t, m, "is_anomaly", 50), 0, 0)
	wantNear(t, "is_anomaly among light rows", score(t, m, "is_anomaly", 150), 1, 0)
}

func TestClassesAreDeclaredPositionsOrTheNumbersThemselves(t *testing.T) {
	random := seeded(1)
	labelled := func(low, high float64) *dataset.Table {
		return generate(60, func(i int) []float64 { return []float64{noise(random) + float64(i%2*10), []float64{low, high}[i%2]} })
	}
	numeric, nominal := labelled(404, -5), labelled(2, 1)
	nominal.Columns[1] = dataset.Column{Name: "level", Kind: dataset.Nominal, Values: []string{"unused", "high", "low"}}
	for _, l := range learners {
		if l.task != classification {
			continue
		}
		for _, c := range []struct {
			table     *dataset.Table
			low, high float64
			classes   []string
		}{{numeric, 404, -5, []string{"-5", "404"}}, {nominal, 2, 1, nominal.Columns[1].Values}} {
			m := train(t, l.name, c.table, "")
			verb := operationsOf(m)[0]
			wantNear(t, l.name+" of a low value", score(t, m, verb, 0), c.low, 0)
			wantNear(t, l.name+" of a high value", score(t, m, verb, 10), c.high, 0)
			if op := bind(t, m, verb); op.Least != c.high || op.Most != c.low || !op.Whole || !slices.Equal(m.Describe().Classes, c.classes) {
				t.Errorf("%s gives %+v, of the classes %q", l.name, op, m.Describe().Classes)
			}
		}
	}
}

func TestNominalValuesHaveNoOrder(t *testing.T) {
	m := train(t, "k-means", sites(300), "k=1 label=x2")
	east, north, west := score(t, m, "distance", 0, 0), score(t, m, "distance", 1, 0), score(t, m, "distance", 2, 0)
	wantNear(t, "the middle value's distance", north, (east+west)/2, 0.1)
	if op := bind(t, train(t, "k-means", sites(300), ""), "centroid[0]"); !op.Whole {
		t.Errorf("a nominal coordinate is not one of its values: %+v", op)
	}
}

func TestTextAndTheLabelAreNoFeatures(t *testing.T) {
	table := generate(40, func(i int) []float64 { return []float64{float64(i % 2), float64(i % 3), float64(i), float64(i % 5)} })
	table.Columns[1].Kind, table.Columns[1].Values = dataset.Text, []string{"a", "b", "c"}
	for _, c := range []struct{ function, settings, features, label string }{
		{"ols", "", "x0x2", "x3"}, {"lda", "label=x0", "x2x3", "x0"}, {"lda", "label=x1", "x0x2x3", "x1"},
		{"pca", "", "x0x2x3", ""}, {"pca", "label=x3", "x0x2", ""},
	} {
		d, names := train(t, c.function, table, c.settings).Describe(), ""
		for _, f := range d.Features {
			names += f.Name
		}
		if names != c.features || d.Label != c.label {
			t.Errorf("%+v takes %s and predicts %q", c, names, d.Label)
		}
	}
}

func TestLeastSquaresCopesWithDatesAndRepeatedColumns(t *testing.T) {
	const start = 1.7e12
	table := generate(20, func(i int) []float64 {
		a, b := float64(i), float64(i*i%7)
		return []float64{start + a, b, 2 * b, 0.1, 5 + 2*a - 3*b}
	})
	wantNear(t, "the prediction", score(t, train(t, "ols", table, ""), "predict", start+100, 10, 20, 99), 175, 1e-6)
}

func TestARowFarOutInOneFeatureOfManyIsAnAnomaly(t *testing.T) {
	random := seeded(1)
	for _, features := range []int{1, 3, 8, 20} {
		m := train(t, "isolation_forest", generate(600, func(int) []float64 {
			row := make([]float64, features)
			for c := range row {
				row[c] = noise(random) * float64(1+100*c)
			}
			return row
		}), "")
		x := make([]float64, features)
		wantNear(t, "is_anomaly in the middle", score(t, m, "is_anomaly", x...), 0, 0)
		x[0] = 10
		wantNear(t, "is_anomaly far out", score(t, m, "is_anomaly", x...), 1, 0)
	}
}

func TestContaminationSetsTheShareOfAnomalies(t *testing.T) {
	table := faults(500)
	m, flagged := train(t, "isolation_forest", table, "contamination=0.2 trees=150"), 0.0
	for i := range table.Rows() {
		flagged += score(t, m, "is_anomaly", table.Row(i)...)
	}
	wantNear(t, "the count of anomalies", flagged, 100, 0)
}

func TestTreesWalkedAbreastEndWhereEachAloneDoes(t *testing.T) {
	var g grove
	random := seeded(1)
	var grow func(b bud)
	grow = func(b bud) {
		if random.IntN(20) <= b.depth {
			g.settle(b, int(b.at))
			return
		}
		left, right := g.split(b, random.IntN(2), noise(random))
		grow(left)
		grow(right)
	}
	for range abreast {
		grow(g.plant())
	}
	for range 50 {
		x := []float64{noise(random), noise(random)}
		var alone []uint32
		for _, root := range g.roots {
			alone = append(alone, g.leaf(root, x))
		}
		if together := g.leaves(g.roots, x, new([abreast]uint32)); !slices.Equal(slices.Sorted(slices.Values(together)), alone) {
			t.Fatalf("for %v they end at %v, and alone at %v", x, together, alone)
		}
	}
}

// MAPS's examples include comparisons that can never be true, which these bounds let a check find.
func TestBoundsAreTight(t *testing.T) {
	table := readings(300, 2)
	for _, c := range []struct {
		function, operation, settings string
		least, most                   [2]float64
	}{
		{"isolation_forest", "score", "", [2]float64{0.2, 0.45}, [2]float64{0.7, 0.95}},
		{"isolation_forest", "is_anomaly", "", [2]float64{0, 0}, [2]float64{1, 1}},
		{"pca_fit", "explainedvariance[1]", "", [2]float64{0.1, 0.5}, [2]float64{0.1, 0.5}},
		{"pca_cor", "explainedvariance[4]", "", [2]float64{0, 0}, [2]float64{0, 0}},
		{"k-means", "clusterlabel", "", [2]float64{0, 0}, [2]float64{2, 2}},
		{"lda", "predictprob", "", [2]float64{0.5, 0.5}, [2]float64{1, 1}},
		{"decision_tree", "classifyprob", "", [2]float64{0.5, 0.5}, [2]float64{0.9, 0.999}},
		{"lasso", "predict", "lambda=1e6", [2]float64{0.1, 0.9}, [2]float64{0.1, 0.9}},
	} {
		op := bind(t, train(t, c.function, table, c.settings+" label=x2"), c.operation)
		if op.Least < c.least[0] || op.Least > c.least[1] || op.Most < c.most[0] || op.Most > c.most[1] {
			t.Errorf("%+v is from %v to %v", c, op.Least, op.Most)
		}
	}
}
