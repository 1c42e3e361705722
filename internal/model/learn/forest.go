package learn

import (
	"math"
	"slices"
)

// A forest is classification trees. Each leaf's number says where its shares start.
type forest struct {
	grove
	shares []float64 // for each leaf, the probability of each class, times its tree's say
}

func (f *forest) bytes() int { return nodeBytes*len(f.nodes) + 8*len(f.shares) }

func (f *forest) rate(x, ratings, _ []float64) {
	if len(f.roots) == 1 {
		copy(ratings, f.shares[f.leaf(f.roots[0], x):])
		return
	}
	clear(ratings)
	var at [abreast]uint32
	for first := 0; first < len(f.roots); first += abreast {
		leaves := f.leaves(f.roots[first:], x, &at)
		for class, rating := range ratings {
			shares := f.shares[class:]
			for _, start := range leaves {
				rating += shares[start]
			}
			ratings[class] = rating
		}
	}
}

func fitDecisionTree(j *job) (*fitted, error) {
	c, err := newCART(j, max(2, j.rows/j.usualLeafRows()))
	if err != nil {
		return nil, err
	}
	if err := c.grow(upTo(j.rows), j.weights); err != nil {
		return nil, err
	}
	return c.forest.fitted(j, slices.Max(c.forest.shares)), nil
}

// fitRandomForest grows each tree on rows drawn from each class with replacement, and gives it a
// say in proportion to its accuracy on rows that it did not draw.
// The default leaves and sample favour speed: on large, hard data, more of each is more accurate.
func fitRandomForest(j *job) (*fitted, error) {
	trees := j.count("trees", 100)
	fitting := maxModelBytes / (trees * (2*nodeBytes + 8*j.classes))
	c, err := newCART(j, min(1024, fitting))
	if err != nil {
		return nil, err
	}
	c.tried = j.countUpTo("split_inputs", int(math.Sqrt(float64(j.width))), j.width)
	size := j.countUpTo("sample", 25_000, j.rows)
	f, members, weights := c.forest, j.rowsByClass(), make([]float64, j.rows)
	var says, surest float64
	var rows []int
	for range trees {
		if err := j.spend(j.rows, 10); err != nil {
			return nil, err
		}
		clear(weights)
		for _, class := range members {
			for range max(1, len(class)*size/j.rows) {
				row := class[j.random.IntN(len(class))]
				weights[row] += j.weights[row]
			}
		}
		rows = rows[:0]
		for row, weight := range weights {
			if weight > 0 {
				rows = append(rows, row)
			}
		}
		first := len(f.shares)
		if err := c.grow(rows, weights); err != nil {
			return nil, err
		}
		say := f.outOfBag(j, weights)
		for i := first; i < len(f.shares); i++ {
			f.shares[i] = float64(f.shares[i] * say)
		}
		says, surest = says+say, surest+slices.Max(f.shares[first:])
	}
	divide(f.shares, says)
	return f.fitted(j, surest/says), nil
}

// outOfBag is the newest tree's accuracy on some thousands of rows that it did not draw.
// It is smoothed, so that it is never 0 and needs no such row.
func (f *forest) outOfBag(j *job, drawn []float64) float64 {
	right, all := j.total/float64(j.rows), float64(2*j.total)/float64(j.rows)
	for row := 0; row < j.rows; row += 1 + j.rows/maxHeldOut {
		if drawn[row] == 0 {
			leaf := f.leaf(f.roots[len(f.roots)-1], j.row(row))
			if greatest(f.shares[leaf:][:j.classes]) == j.classOf[row] {
				right += j.weights[row]
			}
			all += j.weights[row]
		}
	}
	return right / all
}

func (f *forest) fitted(j *job, surest float64) *fitted {
	return classifier{verb: "classify", rate: f.rate, bytes: f.bytes(), surest: surest}.fitted(j)
}
