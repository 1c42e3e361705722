// Package learn trains models on tables: clustering, regression, classifiers, isolation forests
// and principal components. Training is seeded, uses one core, and refuses work past fixed limits.
// Scoring does not allocate, and never gives NaN.
//
// Brokers and clients train apart and must agree. Go may fuse x*y+z into one rounding on some
// processors, so every product that feeds a sum is written float64(x*y), which forbids that.
// Only gonum's factorisations, in algebra.go, may differ between processors in the last digits.
package learn

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/model/dataset"
	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
)

// A task says what a learner makes of the label, and how its quality is measured.
type task uint8

const (
	clustering task = iota
	detection
	projection
	regression
	classification
)

func (t task) supervised() bool { return t == regression || t == classification }

type learner struct {
	name      string
	task      task
	fit       func(*job) (*fitted, error)
	keys      string // its settings, apart from label
	takesGaps bool   // missing cells reach it as NaN, and not as the column's mean
}

var learners = []learner{
	{name: "k-means", task: clustering, fit: fitKMeans, keys: "k restarts iterations scale seed"},
	{name: "k-means_lloyd", task: clustering, fit: fitKMeans, keys: "k restarts iterations scale seed", takesGaps: true},
	{name: "g-means", task: clustering, fit: fitGMeans, keys: "k scale seed"},
	{name: "x-means", task: clustering, fit: fitXMeans, keys: "k scale seed"},
	{name: "hierarchical", task: clustering, fit: fitWard, keys: "k sample scale seed"},
	{name: "linear_regression", task: regression, fit: fitLeastSquares},
	{name: "ols", task: regression, fit: fitLeastSquares},
	{name: "ridge", task: regression, fit: fitRidge, keys: "lambda"},
	{name: "lasso", task: regression, fit: fitLasso, keys: "lambda"},
	{name: "decision_tree", task: classification, fit: fitDecisionTree, keys: "depth leaves leaf_rows"},
	{name: "random_forest", task: classification, fit: fitRandomForest, keys: "trees depth leaves leaf_rows split_inputs sample seed"},
	{name: "naive_bayes", task: classification, fit: fitNaiveBayes, takesGaps: true},
	{name: "logistic_regression", task: classification, fit: fitLogistic, keys: "lambda iterations"},
	{name: "mlp", task: classification, fit: fitNetwork, keys: "hidden epochs rate lambda seed"},
	{name: "lda", task: classification, fit: fitLDA, keys: "lambda"},
	{name: "qda", task: classification, fit: fitQDA, keys: "lambda"},
	{name: "knn", task: classification, fit: fitNeighbours, keys: "k scale"},
	{name: "isolation_forest", task: detection, fit: fitIsolationForest, keys: "trees sample depth directions contamination seed"},
	{name: "pca", task: projection, fit: fitPCA},
	{name: "pca_fit", task: projection, fit: fitPCA},
	{name: "pca_cor", task: projection, fit: fitCorrelationPCA},
}

// Functions lists the learners, in lower case.
func Functions() []string {
	names := make([]string, len(learners))
	for i, l := range learners {
		names[i] = l.name
	}
	return names
}

// Settings lists the keys that a function takes, or nothing if there is no such function.
func Settings(function string) []string {
	l, err := find(function)
	if err != nil {
		return nil
	}
	return l.settings()
}

// CheckSetting says what is wrong with a setting, as far as that can be told without a table.
func CheckSetting(function, key, value string) error {
	l, err := find(function)
	if err == nil {
		_, err = l.parse(map[string]string{key: value})
	}
	return err
}

// Suits says why a function, with its default settings, cannot learn from a table.
// It reads the table once, so training may still refuse the work as too much.
func Suits(function string, table *dataset.Table) error {
	_, err := newPlan(function, table, nil)
	return err
}

// Train fits a function to a table. The same arguments give the same model.
func Train(ctx context.Context, function string, table *dataset.Table, settings map[string]string) (scoring.Model, error) {
	p, err := newPlan(function, table, settings)
	if err != nil {
		return nil, err
	}
	m, err := p.train(ctx, p.rows)
	if err != nil {
		return nil, err
	}
	return m, nil
}

func find(function string) (*learner, error) {
	i := slices.IndexFunc(learners, func(l learner) bool { return l.name == function })
	if i < 0 {
		return nil, fmt.Errorf("no function is named %q; there are %s", function, strings.Join(Functions(), ", "))
	}
	return &learners[i], nil
}

func (l *learner) settings() []string { return append(strings.Fields(l.keys), labelKey, featuresKey) }
