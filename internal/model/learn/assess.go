package learn

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/model/dataset"
	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
)

const (
	heldOutShare = 5    // one row in so many
	maxHeldOut   = 5000 // enough to know an accuracy within a point or so
)

// Assess measures how well a function does on rows that it has not seen. It holds out a seeded
// fifth of the table, and trains on the rest. A figure that those rows leave undefined is left out.
func Assess(ctx context.Context, function string, table *dataset.Table, settings map[string]string) ([]scoring.Figure, error) {
	p, err := newPlan(function, table, settings)
	if err != nil {
		return nil, err
	}
	kept, held := p.holdOut()
	if len(held) == 0 {
		return nil, fmt.Errorf("%d rows are too few to hold any out", len(p.rows))
	}
	m, err := p.train(ctx, kept)
	if err != nil {
		return nil, fmt.Errorf("with %d of %d rows held out: %w", len(held), len(p.rows), err)
	}
	e := &exam{sample: p.gather(held, m.encoder), ctx: ctx, model: m}
	e.fill(m.means)
	for i := range e.rows {
		m.encoder.rescale(e.row(i))
	}
	e.note("held-out rows", float64(e.rows))
	switch p.task {
	case clustering:
		e.note("mean distance", e.mean(e.scores(0, -1)))
	case detection:
		e.note("mean score", e.mean(e.scores(0, -1)))
		e.note("share of anomalies", e.mean(e.scores(1, -1)))
	case projection:
		e.gradeProjection()
	case regression:
		e.gradeRegression()
	case classification:
		e.gradeClassifier(p.classes)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return e.figures, nil
}

// holdOut takes the same share of each class, so that every class is still trained on.
func (p *plan) holdOut() (kept, held []int) {
	groups := make([][]int, max(1, len(p.classes)))
	for _, row := range p.rows {
		group := 0
		if p.task == classification {
			group = p.classOf(row)
		}
		groups[group] = append(groups[group], row)
	}
	random, share := seeded(0), max(heldOutShare, float64(len(p.rows))/maxHeldOut)
	for _, rows := range groups {
		n := int(float64(len(rows)) / share)
		held, kept = append(held, pick(random, rows, n)...), append(kept, rows[n:]...)
	}
	slices.Sort(kept)
	return kept, held
}

// An exam is a model and the rows held out from it.
type exam struct {
	*sample
	ctx     context.Context
	model   *model
	figures []scoring.Figure
}

func (e *exam) note(name string, value float64) {
	if !math.IsNaN(value) && !math.IsInf(value, 0) {
		e.figures = append(e.figures, scoring.Figure{Name: name, Value: value})
	}
}

// scores runs one of the model's offers on every row. It stops short if the context ends.
func (e *exam) scores(offer, index int) []float64 {
	op := e.model.offers[offer].bind(index)
	scores, scratch := make([]float64, e.rows), make([]float64, op.Scratch)
	for i := 0; i < e.rows && e.ctx.Err() == nil; i++ {
		scores[i] = op.Score(e.row(i), scratch)
	}
	return scores
}

func (e *exam) mean(values []float64) float64 { return dot(values, e.weights) / e.total }

func (e *exam) variance(values []float64) float64 {
	var m moments
	for i, v := range values {
		m.add(v, e.weights[i])
	}
	return m.variance()
}

func (e *exam) gradeProjection() {
	e.measure()
	for i := range min(3, e.width) {
		e.note(fmt.Sprintf("explained variance[%d]", i), e.variance(e.scores(1, i))/sum(e.variances))
	}
}

func (e *exam) gradeRegression() {
	errors := e.scores(0, -1)
	for i, target := range e.targets {
		errors[i] = square(errors[i] - target)
	}
	e.note("R²", 1-e.mean(errors)/e.variance(e.targets))
	e.note("RMSE", math.Sqrt(e.mean(errors)))
}

func (e *exam) gradeClassifier(classes []float64) {
	answers, right := e.scores(0, -1), make([]float64, e.rows)
	for i, class := range e.classOf {
		right[i] = float64(oneIf(answers[i] == classes[class]))
	}
	e.note("accuracy", e.mean(right))
	e.note("share of the commonest class", slices.Max(e.classWeights())/e.total)
	if len(classes) == 2 && len(e.model.offers) > 1 {
		leanings := e.scores(1, -1)
		for i, answer := range answers {
			if answer == classes[0] {
				leanings[i] = 1 - leanings[i]
			}
		}
		e.note("AUC", areaUnderCurve(leanings, e.classOf, e.weights))
	}
}

// areaUnderCurve is the chance that a row of class 1 outscores one of class 0. A tie counts half.
func areaUnderCurve(scores []float64, classOf []int, weights []float64) float64 {
	order := upTo(len(scores))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[a], scores[b]) })
	var wins float64
	var below, tied [2]float64
	for n, i := range order {
		tied[classOf[i]] += weights[i]
		if n+1 == len(order) || scores[order[n+1]] != scores[i] {
			wins += float64(tied[1] * (below[0] + float64(tied[0]/2)))
			below, tied = [2]float64{below[0] + tied[0], below[1] + tied[1]}, [2]float64{}
		}
	}
	return wins / (below[0] * below[1])
}
