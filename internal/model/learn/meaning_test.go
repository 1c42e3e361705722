package learn

import "testing"

func TestClusteringOperations(t *testing.T) {
	table := tableOf([]float64{10, 1}, []float64{10, 3}, []float64{10, 5}, []float64{0, 0}, []float64{0, 2})
	for _, function := range []string{"k-means", "k-means_lloyd"} {
		m := train(t, function, table, "k=2")
		for operation, want := range map[string]float64{
			"distance": 5, "clusterlabel": 1, "centroid[0]": 10, "centroid[1]": 3,
			"clustersizes[0]": 2, "clustersizes[1]": 3, "totalclusters": 2, "wcss": 2,
		} {
			wantNear(t, function+" "+operation, score(t, m, operation, 13, 7), want, 1e-12)
		}
	}
}

func TestLeastSquaresFindsAPlane(t *testing.T) {
	table := generate(20, func(i int) []float64 {
		a, b := float64(i), float64(i*i%7)
		return []float64{a, b, 5 + 2*a - 3*b}
	})
	wantNear(t, "the prediction", score(t, train(t, "ols", table, ""), "predict", 100, 10), 175, 1e-9)
}

func TestIsolationForestFlagsAFarRow(t *testing.T) {
	random := seeded(1)
	m := train(t, "isolation_forest", generate(500, func(int) []float64 { return []float64{random.NormFloat64(), random.NormFloat64()} }), "")
	wantNear(t, "is_anomaly far out", score(t, m, "is_anomaly", 6, -6), 1, 0)
	wantNear(t, "is_anomaly in the middle", score(t, m, "is_anomaly", 0, 0), 0, 0)
}
