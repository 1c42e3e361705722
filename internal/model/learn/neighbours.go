package learn

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
)

const (
	// With many inputs a search reads every row, so this bounds the time of one score, at a millisecond or two.
	maxNeighbourCells = 2_000_000
	bucketRows        = 16
)

// neighbours is a k-d tree. Its rows are ordered so that each node is a range that splits in the middle.
type neighbours struct {
	*sample
	cuts []cut // node n has the children 2n+1 and 2n+2
	k    int
}

// A cut has no greater input to its left than low, and no smaller to its right than high.
type cut struct {
	input     int
	low, high float64
}

func fitNeighbours(j *job) (*fitted, error) {
	if len(j.cells) > maxNeighbourCells {
		return nil, fmt.Errorf("knn keeps every row, and %d rows of %d inputs are over its limit of %d cells; use fewer rows or columns", j.rows, j.width, maxNeighbourCells)
	}
	t := &neighbours{k: j.countUpTo("k", 3, j.rows), cuts: make([]cut, 1<<bits.Len(uint(j.rows/bucketRows)))}
	j.scaleIfAsked()
	order := upTo(j.rows)
	if err := t.arrange(j, 0, order); err != nil {
		return nil, err
	}
	t.sample = j.subset(order)
	for _, row := range order {
		t.classOf = append(t.classOf, j.classOf[row])
	}
	f := classifier{verb: "classify", rate: t.vote, scratch: 2*t.k + t.width, bytes: 8*t.rows*(t.width+2) + 24*len(t.cuts)}.fitted(j)
	f.offers = f.offers[:1] // a few votes are no probability
	return f, nil
}

func (t *neighbours) arrange(j *job, at int, rows []int) error {
	if len(rows) <= bucketRows {
		return nil
	}
	if err := j.spend(len(rows), j.width+200); err != nil {
		return err
	}
	lows, ranges := slices.Clone(j.row(rows[0])), slices.Clone(j.row(rows[0]))
	for _, row := range rows {
		for i, v := range j.row(row) {
			lows[i], ranges[i] = min(lows[i], v), max(ranges[i], v)
		}
	}
	addScaled(ranges, -1, lows)
	input, half := greatest(ranges), len(rows)/2
	j.sortRows(rows, input)
	t.cuts[at] = cut{input, j.row(rows[half-1])[input], j.row(rows[half])[input]}
	if err := t.arrange(j, 2*at+1, rows[:half]); err != nil {
		return err
	}
	return t.arrange(j, 2*at+2, rows[half:])
}

// sortRows orders rows by an input, and then by number.
func (s *sample) sortRows(rows []int, input int) {
	type keyed struct {
		value float64
		row   int
	}
	all := make([]keyed, len(rows))
	for i, row := range rows {
		all[i] = keyed{s.cells[row*s.width+input], row}
	}
	slices.SortFunc(all, func(a, b keyed) int {
		if a.value != b.value {
			return 1 - 2*oneIf(a.value < b.value)
		}
		return cmp.Compare(a.row, b.row)
	})
	for i, k := range all {
		rows[i] = k.row
	}
}

// A search holds the nearest rows so far, nearest first.
type search struct {
	*neighbours
	x, distances, found []float64
	gaps                []float64 // for each input, the squared distance to the present node
}

func (t *neighbours) vote(x, votes, scratch []float64) {
	s := search{t, x, scratch[:t.k], scratch[t.k : 2*t.k], scratch[2*t.k:][:t.width]}
	for i := range s.distances {
		s.distances[i] = math.Inf(1)
	}
	clear(s.gaps)
	s.visit(0, 0, t.rows, 0)
	clear(votes)
	for _, row := range s.found {
		votes[t.classOf[int(row)]] += t.weights[int(row)]
	}
}

// visit searches a node, whose rows are all at least the squared distance bound away.
func (s *search) visit(at, first, end int, bound float64) {
	if end-first <= bucketRows {
		s.scan(first, end)
		return
	}
	c, middle := &s.cuts[at], first+(end-first)/2
	v, gap := s.x[c.input], 0.0
	if v-c.low < c.high-v {
		s.visit(2*at+1, first, middle, bound)
		at, first, gap = 2*at+2, middle, square(c.high-v)
	} else {
		s.visit(2*at+2, middle, end, bound)
		at, end, gap = 2*at+1, middle, square(v-c.low)
	}
	before := s.gaps[c.input]
	if bound += gap - before; bound < s.distances[s.k-1] {
		s.gaps[c.input] = gap
		s.visit(at, first, end, bound)
		s.gaps[c.input] = before
	}
}

func (s *search) scan(first, end int) {
	for row := first; row < end; row++ {
		d, i := squaredDistance(s.x, s.row(row)), s.k-1
		if d >= s.distances[i] {
			continue
		}
		for ; i > 0 && d < s.distances[i-1]; i-- {
			s.distances[i], s.found[i] = s.distances[i-1], s.found[i-1]
		}
		s.distances[i], s.found[i] = d, float64(row)
	}
}
