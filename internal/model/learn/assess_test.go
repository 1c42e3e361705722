package learn

import (
	"math"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/model/dataset"
)

func TestAssess(t *testing.T) {
	random := seeded(3)
	// The means are 2 apart, so the best accuracy is Φ(1), and the best AUC is Φ(√2).
	overlapping := generate(5000, func(i int) []float64 { return []float64{noise(random) + float64(i%2*2), float64(i % 2)} })
	line := generate(5000, func(int) []float64 { x := noise(random); return []float64{x, 4*x + 2*noise(random)} })
	unrelated := generate(5000, func(i int) []float64 { return []float64{noise(random), noise(random), flag01(i%4 == 0)} })
	for _, c := range []struct {
		function        string
		table           *dataset.Table
		settings, name  string
		want, tolerance float64
	}{
		{"lda", overlapping, "", "held-out rows", 1000, 0},
		{"lda", overlapping, "", "accuracy", 0.841, 0.03},
		{"lda", overlapping, "", "AUC", 0.921, 0.02},
		{"knn", unrelated, "k=1", "accuracy", 0.625, 0.04}, // and 1 on rows that it has seen
		{"knn", unrelated, "", "share of the commonest class", 0.75, 0},
		{"ols", line, "", "R²", 0.8, 0.03},
		{"ols", line, "", "RMSE", 2, 0.1},
		{"pca", line, "", "explained variance[0]", 0.991, 0.002},
		{"k-means", withGaps(clouds(5000, [2]float64{}, [2]float64{20, 0}), 1001), "k=2", "mean distance", math.Sqrt(math.Pi / 2), 0.08},
		{"isolation_forest", faults(2000), "contamination=0.1", "share of anomalies", 0.1, 0.04},
	} {
		figures, err := Assess(t.Context(), c.function, c.table, settingsOf(c.settings))
		if err != nil {
			t.Fatal(err)
		}
		got := math.NaN()
		for _, f := range figures {
			if f.Name == c.name {
				got = f.Value
			}
		}
		wantNear(t, c.function+" "+c.name, got, c.want, c.tolerance)
	}
	_, err := Assess(t.Context(), "ols", prices(4), nil)
	wantError(t, err, "4 rows are too few")
}

func TestAreaUnderCurveHalvesTies(t *testing.T) {
	wantNear(t, "the area", areaUnderCurve([]float64{1, 2, 2, 3}, []int{0, 0, 1, 1}, []float64{1, 1, 3, 1}), 6.5/8, 0)
}
