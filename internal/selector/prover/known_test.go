package prover

import (
	"testing"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

func TestScoresThatNoModelCanGive(t *testing.T) {
	for source, never := range map[string]bool{
		"isolation_forest(score, m) > 1.2":          true,
		"isolation_forest(score, m) > 1":            true,
		"isolation_forest(score, m) >= 1":           false,
		"isolation_forest(score, m) > 0.999":        false,
		"isolation_forest(score, m) * 2 > 1.2":      false,
		"isolation_forest(score, m) IS NULL":        false,
		"isolation_forest(is_anomaly, m) = 2 AND a": true,
		"isolation_forest(is_anomaly, m) = 2 OR a":  false,
		"pca_fit(explainedvariance[0], m) > 0.7":    false,
		"pca_fit(explainedvariance[1], m) > 0.7":    true,
		"pca_fit(explainedvariance[1], m) > 0.4":    false,
		"k-means(distance, m) < 0":                  true,
		"NOT (k-means(distance, m) >= 0)":           true,
		"k-means(distance, m) > 1e300":              false,
		"lda(predictprob, m) BETWEEN 90 AND 100":    true,
		"ols(predict, m) < -5":                      false,
		"model_exists(m) IS NULL":                   true,
	} {
		s, err := selector.Compile(source)
		if err != nil {
			t.Fatal(source, err)
		}
		if got := NeverTrue(s, nil); (got != nil) != never {
			t.Errorf("%s: the warning is %v", source, got)
		}
	}
}
