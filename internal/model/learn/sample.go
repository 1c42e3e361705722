package learn

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"
)

// A sample is rows of inputs, as a learner reads them.
type sample struct {
	rows, width int
	cells       []float64
	weights     []float64
	total       float64   // of the weights
	targets     []float64 // for regression
	classOf     []int     // for classification
	classes     int
	gaps        bool // some cell is NaN

	means, variances []float64 // of each input's known cells; the variance of a constant is exactly 0
}

func (p *plan) gather(rows []int, e *encoder) *sample {
	s := &sample{rows: len(rows), width: p.width, classes: len(p.classes)}
	s.cells, s.weights = make([]float64, s.rows*s.width), make([]float64, s.rows)
	features := make([]float64, len(p.columns))
	for i, row := range rows {
		for f, c := range p.columns {
			features[f] = p.table.Row(row)[c]
			s.gaps = s.gaps || math.IsNaN(features[f])
		}
		e.encode(features, s.row(i))
		s.weights[i] = p.weight(row)
		s.total += s.weights[i]
		switch p.task {
		case regression:
			s.targets = append(s.targets, p.labelOf(row))
		case classification:
			s.classOf = append(s.classOf, p.classOf(row))
		}
	}
	return s
}

func (s *sample) row(i int) []float64 { return s.cells[i*s.width : (i+1)*s.width] }

// subset copies the inputs and weights of some rows.
func (s *sample) subset(rows []int) *sample {
	part := &sample{rows: len(rows), width: s.width, gaps: s.gaps}
	part.cells, part.weights = make([]float64, 0, len(rows)*s.width), make([]float64, 0, len(rows))
	for _, i := range rows {
		part.cells = append(part.cells, s.row(i)...)
		part.weights = append(part.weights, s.weights[i])
		part.total += s.weights[i]
	}
	return part
}

func (s *sample) measure() {
	columns := make([]moments, s.width)
	for i, weight := range s.weights {
		for c, value := range s.row(i) {
			columns[c].add(value, weight)
		}
	}
	s.means, s.variances = make([]float64, s.width), make([]float64, s.width)
	for c, m := range columns {
		s.means[c], s.variances[c] = m.mean, m.variance()
	}
}

// fill puts a value for each input in the place of missing cells.
func (s *sample) fill(values []float64) {
	if !s.gaps {
		return
	}
	for i := range s.rows {
		fillGaps(s.row(i), values)
	}
	s.gaps = false
	s.measure()
}

func fillGaps(x, values []float64) {
	for c, value := range x {
		if math.IsNaN(value) {
			x[c] = values[c]
		}
	}
}

func (s *sample) inverseDeviations(ofConstant float64) []float64 {
	scales := make([]float64, s.width)
	for c, variance := range s.variances {
		scales[c] = ofConstant
		if variance > 0 {
			scales[c] = 1 / math.Sqrt(variance)
		}
	}
	return scales
}

func (s *sample) classWeights() []float64 {
	totals := make([]float64, s.classes)
	for i, class := range s.classOf {
		totals[class] += s.weights[i]
	}
	return totals
}

func (s *sample) rowsByClass() [][]int {
	members := make([][]int, s.classes)
	for i, class := range s.classOf {
		members[class] = append(members[class], i)
	}
	return members
}

func (s *sample) evenlyWeighted() bool { return slices.Min(s.weights) == slices.Max(s.weights) }

// moments is a running weighted mean and variance that skips NaN, by West's method.
type moments struct{ weight, mean, squares float64 }

func (m *moments) add(value, weight float64) {
	if math.IsNaN(value) {
		return
	}
	before, gap := m.weight, value-m.mean
	m.weight += weight
	step := float64(gap * (weight / m.weight))
	m.mean += step
	m.squares += float64(before * gap * step)
}

// variance is 0 for a spread so small that dividing by it could overflow.
func (m *moments) variance() float64 {
	if m.squares <= m.weight/(maxValue*maxValue) {
		return 0
	}
	return m.squares / m.weight
}

// A lottery draws positions in proportion to their odds. It holds their running totals.
type lottery []float64

func newLottery(odds []float64) lottery {
	totals := slices.Clone(odds)
	for i := 1; i < len(totals); i++ {
		totals[i] += totals[i-1]
	}
	return totals
}

func (l lottery) total() float64 { return l[len(l)-1] }

func (l lottery) draw(random *rand.Rand) int {
	ticket := random.Float64() * l.total()
	return sort.Search(len(l)-1, func(i int) bool { return l[i] > ticket })
}

func upTo(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// pick moves n items, chosen evenly, to the front and returns them.
func pick(random *rand.Rand, items []int, n int) []int {
	for i := range n {
		other := i + random.IntN(len(items)-i)
		items[i], items[other] = items[other], items[i]
	}
	return items[:n]
}
