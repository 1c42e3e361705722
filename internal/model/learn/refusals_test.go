package learn

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/model/dataset"
)

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("the error is %v, want one with %q", err, part)
	}
}

func TestRefusals(t *testing.T) {
	usual := readings(50, 2)
	text, identifiers := sites(20), sites(20)
	text.Columns[0].Kind, identifiers.Columns[0].Values = dataset.Text, make([]string, 1500)
	negative := weighted(readings(20, 2))
	negative.Weights[4] = -1
	zeros := func(rows, columns int) *dataset.Table {
		table := tableOf(make([]float64, columns))
		table.Cells = make([]float64, rows*columns)
		table.Cells[columns-1] = 1
		return table
	}
	long := sites(30_000)
	long.Columns[0].Values = make([]string, 900)
	counting := func(rows, classes int) *dataset.Table {
		return generate(rows, func(i int) []float64 { return []float64{float64(i), float64(i % classes)} })
	}
	for _, c := range []struct {
		function string
		table    *dataset.Table
		settings string
		want     string
		cheap    bool // Suits finds it too
	}{
		{"svm", usual, "", `no function is named "svm"; there are k-means, `, true},
		{"ols", &dataset.Table{}, "", "no columns", true},
		{"ols", usual, "k=3", `ols has no setting "k"; it takes label`, false},
		{"ols", usual, "label=price", `label is "price", but no column has that name`, false},
		{"ols", text, "label=x0", `column "x0" holds text`, false},
		{"ols", tableOf([]float64{1}, []float64{2}), "", "needs a numeric or nominal column", true},
		{"ols", tableOf([]float64{1, 2}, []float64{2, math.NaN()}), "", "at least 2 usable rows, and the data has 1", true},
		{"ols", tableOf([]float64{1, 2, 3}, []float64{2, 1, 0}), "", "a row for each of its 3 coefficients, and has 2", false},
		{"ols", tableOf([]float64{1, 2}, []float64{math.Inf(1), 1}), "", `row 2: "x0" is +Inf, beyond the limit`, true},
		{"ols", tableOf([]float64{1, 2}, []float64{1, -1e51}), "", `row 2: "x1" is -1e+51, beyond the limit`, true},
		{"ols", negative, "", "row 5: the weight is -1", true},
		{"ols", identifiers, "", `1501 inputs, over the limit of 1000; each nominal value is one, and column "x0" has 1500`, true},
		{"ols", zeros(2, 1002), "", "1001 features, over the limit of 1000", true},
		{"ols", long, "", "over the limit of 20000000 cells", true},
		{"lda", prices(20), "", "needs classes: nominal values or whole numbers", true},
		{"lda", counting(20, 1), "", "at least 2 classes", true},
		{"lda", counting(300, 300), "", "more classes than the limit of 256", true},
		{"pca", tableOf([]float64{1}, []float64{1}), "", "all are constant", false},
		{"k-means", usual, "k=51", "cannot make 51 clusters of 50 rows", false},
		{"knn", zeros(2100, 1000), "", "over its limit of 2000000 cells", false},
		{"mlp", usual, "hidden=1024 epochs=100000", "more than the limit of 20 billion steps", false},
		{"k-means", counting(20_000, 2), "k=1000 restarts=100", "20 billion steps", false},
		{"hierarchical", counting(50_000, 2), "sample=50000", "20 billion steps", false},
		{"qda", generate(20, func(i int) []float64 { return append(make([]float64, 1000), float64(i)) }), "", "the limit of 64 MB", false},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := Train(t.Context(), c.function, c.table, settingsOf(c.settings))
			wantError(t, err, c.want)
			if c.cheap {
				wantError(t, Suits(c.function, c.table), c.want)
			}
		})
	}
	for _, function := range Functions() {
		if err := Suits(function, usual); err != nil {
			t.Error(err)
		}
	}
}

func TestCheckSetting(t *testing.T) {
	for _, value := range []string{"", "three", "0", "2.5", "1001", "NaN"} {
		wantError(t, CheckSetting("knn", "k", value), fmt.Sprintf("k is %q, but must be a whole number from 1 to 1000", value))
	}
	wantError(t, CheckSetting("knn", "scale", "maybe"), "must be true or false")
	wantError(t, CheckSetting("ridge", "lambda", "-1"), "must be a number from 0 to")
	if err := CheckSetting("knn", "k", " 5 "); err != nil {
		t.Error(err)
	}
}

func TestAWrongOperationIsToldWhatThereIs(t *testing.T) {
	m := train(t, "k-means", readings(50, 2), "k=2")
	for _, c := range []struct {
		name  string
		index int
	}{{"predict", -1}, {"", -1}, {"distance", 0}, {"centroid", -1}, {"centroid", 3}, {"clustersizes", 2}} {
		_, err := m.Operation(c.name, c.index)
		wantError(t, err, "it has distance, clusterlabel, centroid[0 to 2], clustersizes[0 to 1], totalclusters, wcss")
	}
	_, err := train(t, "pca", readings(50, 2), "").Operation("applypca", 3)
	wantError(t, err, `no operation "applypca[3]"; it has explainedvariance[0 to 2], applypca[0 to 2]`)
}
