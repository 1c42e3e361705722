package learn

import (
	"container/heap"
	"math/bits"
	"slices"
)

// A cart grows trees by Gini impurity, always making the split that gains most next.
type cart struct {
	*job
	forest                  *forest
	depth, leaves, leafRows int
	tried                   int // how many inputs a split chooses among
	inputs                  []int
	ranks                   []uint32 // for each input and then each row, how many distinct values are smaller

	counts      []float64 // the present tree's weight for each row
	keys, spare []uint64  // a rank, then a row
	whole, left []float64 // the weight of each class
}

// A candidate is a leaf, with the best way to split it.
type candidate struct {
	bud
	rows            []int
	found           bool
	input           int
	threshold, gain float64
}

type candidates []candidate

func (c candidates) Len() int      { return len(c) }
func (c candidates) Swap(a, b int) { c[a], c[b] = c[b], c[a] }
func (c candidates) Less(a, b int) bool {
	return c[a].gain > c[b].gain || c[a].gain == c[b].gain && c[a].at < c[b].at
}
func (c *candidates) Push(x any) { *c = append(*c, x.(candidate)) }
func (c *candidates) Pop() any {
	last := (*c)[len(*c)-1]
	*c = (*c)[:len(*c)-1]
	return last
}

// usualLeafRows is 5, or fewer where that would leave a short table's classes no leaves of their own.
func (j *job) usualLeafRows() int { return min(5, max(1, j.rows/(4*j.classes))) }

func newCART(j *job, leaves int) (*cart, error) {
	c := &cart{
		job: j, forest: &forest{}, tried: j.width, inputs: upTo(j.width),
		depth: j.count("depth", 20), leaves: j.count("leaves", leaves), leafRows: j.count("leaf_rows", j.usualLeafRows()),
		ranks: make([]uint32, len(j.cells)), keys: make([]uint64, j.rows), spare: make([]uint64, j.rows),
		whole: make([]float64, j.classes), left: make([]float64, j.classes),
	}
	for input := range j.width {
		if err := j.spend(j.rows, 200); err != nil {
			return nil, err
		}
		order, ranks := upTo(j.rows), c.ranks[input*j.rows:]
		j.sortRows(order, input)
		for i, row := range order[1:] {
			ranks[row] = ranks[order[i]] + uint32(oneIf(j.row(row)[input] > j.row(order[i])[input]))
		}
	}
	return c, nil
}

// grow adds a tree to the forest. It reorders the rows.
func (c *cart) grow(rows []int, weights []float64) error {
	c.counts = weights
	var open candidates
	consider := func(b bud, rows []int) error {
		best, err := c.bestSplit(b, rows)
		if best.found {
			heap.Push(&open, best)
		} else {
			c.settle(best)
		}
		return err
	}
	if err := consider(c.forest.plant(), rows); err != nil {
		return err
	}
	for leaves := 1; leaves < c.leaves && len(open) > 0; leaves++ {
		if err := checkSize(c.forest.bytes() + 8*c.classes*len(open)); err != nil {
			return err
		}
		next := heap.Pop(&open).(candidate)
		left, right := c.forest.split(next.bud, next.input, next.threshold)
		n := c.partitionRows(next.rows, next.input, next.threshold)
		if err := consider(left, next.rows[:n]); err != nil {
			return err
		}
		if err := consider(right, next.rows[n:]); err != nil {
			return err
		}
	}
	for _, leaf := range open {
		c.settle(leaf)
	}
	return checkSize(c.forest.bytes())
}

func (c *cart) weigh(rows []int) float64 {
	clear(c.whole)
	for _, row := range rows {
		c.whole[c.classOf[row]] += c.counts[row]
	}
	return sum(c.whole)
}

// settle makes a leaf whose probabilities have Laplace's smoothing.
func (c *cart) settle(leaf candidate) {
	f, total := c.forest, c.weigh(leaf.rows)
	f.settle(leaf.bud, len(f.shares))
	for _, weight := range c.whole {
		f.shares = append(f.shares, (weight+1)/(total+float64(c.classes)))
	}
}

func (c *cart) bestSplit(b bud, rows []int) (candidate, error) {
	best := candidate{bud: b, rows: rows}
	if b.depth >= c.depth || len(rows)/2 < c.leafRows {
		return best, nil
	}
	total := c.weigh(rows)
	if slices.Max(c.whole) == total {
		return best, nil
	}
	for i, varied := 0, 0; i < c.width && varied < c.tried; i++ {
		if err := c.spend(25*len(rows) + 4*c.classes + 100); err != nil {
			return best, err
		}
		if c.tried < c.width {
			pick(c.random, c.inputs[i:], 1)
		}
		if keys := c.sorted(rows, c.inputs[i]); keys != nil {
			c.improve(&best, c.inputs[i], keys, total)
			varied++
		}
	}
	return best, nil
}

// improve tries every cut of one input. The impurity that a cut removes is the sum over both
// sides of Σ class² / weight, less the same for the whole.
func (c *cart) improve(best *candidate, input int, keys []uint64, total float64) {
	clear(c.left)
	left, whole, classOf, counts := c.left, c.whole, c.classOf, c.counts
	leftWeight, leftSquares, rightSquares := 0.0, 0.0, dot(whole, whole)
	unsplit := rightSquares / total
	// A cut that gains nothing is better than none: in an exclusive or, only the second cut gains.
	record, at := 0.0, -1
	if best.found {
		record = unsplit + max(best.gain, float64(1e-12*total))
	}
	for i, key := range keys[:len(keys)-c.leafRows] {
		class, weight := classOf[uint32(key)], counts[uint32(key)]
		before := left[class]
		after := before + weight
		left[class], leftWeight = after, leftWeight+weight
		leftSquares += float64(weight * (before + after))
		rightSquares -= float64(weight * ((whole[class] - before) + (whole[class] - after)))
		if purity := leftSquares/leftWeight + rightSquares/(total-leftWeight); purity > record &&
			i+1 >= c.leafRows && key>>32 != keys[i+1]>>32 && leftWeight < total {
			record, at = purity, i
		}
	}
	if at < 0 {
		return
	}
	low, high := c.row(int(uint32(keys[at])))[input], c.row(int(uint32(keys[at+1])))[input]
	best.found, best.input, best.gain, best.threshold = true, input, record-unsplit, low+float64((high-low)/2)
	if best.threshold >= high {
		best.threshold = low
	}
}

// sorted orders rows by an input's rank, or gives nil if they all have the same.
func (c *cart) sorted(rows []int, input int) []uint64 {
	const digitBits, fewRows = 9, 48
	keys, spare, ranks := c.keys[:len(rows)], c.spare[:len(rows)], c.ranks[input*c.rows:]
	first, differing := ranks[rows[0]], uint32(0)
	for i, row := range rows {
		keys[i] = uint64(ranks[row])<<32 | uint64(row)
		differing |= ranks[row] ^ first
	}
	if differing == 0 {
		return nil
	}
	if len(rows) <= fewRows {
		slices.Sort(keys)
		return keys
	}
	for shift := uint(32); shift < 32+uint(bits.Len32(differing)); shift += digitBits {
		var starts [1 << digitBits]int32
		for _, key := range keys {
			starts[key>>(shift&63)%(1<<digitBits)]++
		}
		next := int32(0)
		for digit, count := range &starts {
			starts[digit], next = next, next+count
		}
		for _, key := range keys {
			start := &starts[key>>(shift&63)%(1<<digitBits)]
			spare[*start] = key
			*start++
		}
		keys, spare = spare, keys
	}
	return keys
}
