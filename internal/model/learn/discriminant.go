package learn

import (
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/model/portable"
)

// leastRidge keeps a covariance of standardised inputs invertible when they repeat each other.
const leastRidge = 1e-9

// classMeans standardises the sample, and gives each class's mean and weight.
func (j *job) classMeans() (centroids, []float64) {
	j.standardise()
	means, weights := make(centroids, j.classes), j.classWeights()
	for class := range means {
		means[class] = make([]float64, j.width)
	}
	for i, class := range j.classOf {
		addScaled(means[class], j.weights[i]/weights[class], j.row(i))
	}
	return means, weights
}

// whitenWithin whitens the covariance of some rows about the means of their classes.
func (j *job) whitenWithin(rows []int, means centroids, weight, lambda float64) ([][]float64, error) {
	covariance, err := j.scatter(rows, func(row int) []float64 { return means[j.classOf[row]] })
	if err != nil {
		return nil, err
	}
	divide(covariance, weight)
	return j.whitener(covariance, max(lambda, leastRidge))
}

// fitLDA takes the classes as Gaussian, with one covariance.
func fitLDA(j *job) (*fitted, error) {
	means, weights := j.classMeans()
	whitener, err := j.whitenWithin(upTo(j.rows), means, j.total, j.number("lambda", 0))
	if err != nil {
		return nil, err
	}
	var l layer
	for class, mean := range means {
		unit := make([]float64, j.width)
		for _, row := range whitener {
			addScaled(unit, dot(row, mean), row)
		}
		l = append(append(l, unit...), portable.Log(weights[class]/j.total)-float64(dot(unit, mean)/2))
	}
	return l.classifier("predict").fitted(j), nil
}

// fitQDA gives each class its own covariance, or the pooled one if it has too few rows for that.
func fitQDA(j *job) (*fitted, error) {
	bytes := 4 * j.classes * j.width * (j.width + 9)
	if err := checkSize(bytes); err != nil {
		return nil, err
	}
	means, weights := j.classMeans()
	lambda, members := j.number("lambda", 0), j.rowsByClass()
	tooFew := func(rows []int) bool { return len(rows) <= len(j.encoder.values) }
	var pooled [][]float64
	var err error
	if slices.ContainsFunc(members, tooFew) {
		if pooled, err = j.whitenWithin(upTo(j.rows), means, j.total, lambda); err != nil {
			return nil, err
		}
	}
	whiteners, bases := make([][][]float64, j.classes), make([]float64, j.classes)
	for class, rows := range members {
		if whiteners[class] = pooled; !tooFew(rows) {
			if whiteners[class], err = j.whitenWithin(rows, means, weights[class], lambda); err != nil {
				return nil, err
			}
		}
		bases[class] = portable.Log(weights[class] / j.total)
		for i, row := range whiteners[class] {
			bases[class] += portable.Log(row[i])
		}
	}
	return classifier{verb: "predict", bytes: bytes, scratch: j.width, rate: func(x, ratings, gap []float64) {
		for class, mean := range means {
			for i, v := range x {
				gap[i] = v - mean[i]
			}
			squares := 0.0
			for _, row := range whiteners[class] {
				squares += square(dot(row, gap))
			}
			ratings[class] = bases[class] - float64(squares/2)
		}
	}}.fitted(j), nil
}
