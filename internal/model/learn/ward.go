package learn

import (
	"cmp"
	"math"
	"slices"
)

// A merge joins the clusters that hold two rows.
type merge struct {
	kept, absorbed int
	cost           float64
}

// fitWard merges rows by Ward's linkage, and cuts the tree at k clusters. That takes time in the
// square of the rows, so of a long table it merges a sample, and gives every row to the nearest centroid.
func fitWard(j *job) (*fitted, error) {
	k, err := j.clusterCount()
	if err != nil {
		return nil, err
	}
	size := j.countUpTo("sample", 5000, j.rows)
	j.scaleIfAsked()
	rows := pick(j.random, upTo(j.rows), max(size, k))
	slices.Sort(rows)
	merges, err := j.wardMerges(j.subset(rows))
	if err != nil {
		return nil, err
	}
	s := j.subset(rows)
	p := cutTree(s, merges, k)
	if s.rows < j.rows {
		if p, err = j.assign(j.sample, p.centroids); err != nil {
			return nil, err
		}
	}
	return clusterModel(j, p), nil
}

// wardMerges follows chains of nearest neighbours, which needs no matrix of distances. It turns
// the sample's rows into centroids as it goes, and returns the cheapest merge first.
func (j *job) wardMerges(s *sample) ([]merge, error) {
	if err := j.afford(s.rows, s.rows, s.width+8); err != nil {
		return nil, err
	}
	cost := func(a, b int) float64 {
		return s.weights[a] * s.weights[b] / (s.weights[a] + s.weights[b]) * squaredDistance(s.row(a), s.row(b))
	}
	var merges []merge
	var chain []int
	heights := make([]float64, s.rows)
	for active := upTo(s.rows); len(active) > 1; {
		if err := j.spend(len(active), s.width+8); err != nil {
			return nil, err
		}
		if len(chain) == 0 {
			chain = append(chain, active[0])
		}
		tip, previous, least := chain[len(chain)-1], -1, math.Inf(1)
		if len(chain) > 1 {
			previous = chain[len(chain)-2]
			least = cost(tip, previous)
		}
		nearest := previous
		for _, other := range active {
			if c := cost(tip, other); c < least && other != tip {
				nearest, least = other, c
			}
		}
		// Only rounding can make the nearest an earlier link than the previous one.
		if !slices.Contains(chain, nearest) {
			chain = append(chain, nearest)
			continue
		}
		heights[previous] = max(least, heights[tip], heights[previous])
		chain, merges = chain[:len(chain)-2], append(merges, merge{previous, tip, heights[previous]})
		s.weights[previous] += s.weights[tip]
		addScaled(s.row(tip), -1, s.row(previous))
		addScaled(s.row(previous), s.weights[tip]/s.weights[previous], s.row(tip))
		at, _ := slices.BinarySearch(active, tip)
		active = slices.Delete(active, at, at+1)
	}
	slices.SortStableFunc(merges, func(a, b merge) int { return cmp.Compare(a.cost, b.cost) })
	return merges, nil
}

// cutTree makes all merges but the last k-1. Equal rows are never parted.
func cutTree(s *sample, merges []merge, k int) *partition {
	made := s.rows - k
	for made < len(merges) && merges[made].cost == 0 {
		made++
	}
	root := upTo(s.rows)
	for _, m := range slices.Backward(merges[:made]) {
		root[m.absorbed] = root[m.kept]
	}
	p, numbers := &partition{}, map[int]int{}
	for i := range s.rows {
		if _, seen := numbers[root[i]]; !seen {
			numbers[root[i]] = len(p.centroids)
			p.centroids, p.sizes = append(p.centroids, slices.Clone(s.row(i))), append(p.sizes, 0)
		}
		p.clusterOf = append(p.clusterOf, numbers[root[i]])
	}
	p.recentre(s)
	for i, cluster := range p.clusterOf {
		p.sizes[cluster] += s.weights[i]
		p.squares += float64(s.weights[i] * squaredDistance(s.row(i), p.centroids[cluster]))
	}
	return p
}
