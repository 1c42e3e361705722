package learn

import (
	"fmt"
	"math"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/model/portable"
)

const (
	defaultClusters   = 3
	defaultIterations = 100
)

func fitKMeans(j *job) (*fitted, error) {
	k, err := j.clusterCount()
	if err != nil {
		return nil, err
	}
	restarts, iterations := j.count("restarts", 4), j.count("iterations", defaultIterations)
	j.scaleIfAsked()
	p, err := j.kMeans(j.sample, k, restarts, iterations)
	if err != nil {
		return nil, err
	}
	return clusterModel(j, p), nil
}

func (j *job) clusterCount() (int, error) {
	k := j.count("k", defaultClusters)
	if k > j.rows {
		return 0, fmt.Errorf("%s cannot make %d clusters of %d rows; set k lower", j.plan.name, k, j.rows)
	}
	return k, nil
}

// kMeans keeps the best of some runs. It finds fewer than k clusters if fewer rows differ.
func (j *job) kMeans(s *sample, k, restarts, iterations int) (*partition, error) {
	if err := j.afford(restarts, s.rows, k, s.width+4, 4); err != nil {
		return nil, err
	}
	var best *partition
	for range restarts {
		start, err := j.spreadOut(s, k)
		if err != nil {
			return nil, err
		}
		p, err := j.lloyd(s, start, iterations)
		if err != nil {
			return nil, err
		}
		if best == nil || p.squares < best.squares {
			best = p
		}
	}
	return best, nil
}

// spreadOut chooses starting centroids by greedy k-means++: each is the best of a few rows,
// drawn in proportion to their squared distance from the centroids so far.
func (j *job) spreadOut(s *sample, k int) (centroids, error) {
	var chosen centroids
	costs := slices.Repeat([]float64{math.Inf(1)}, s.rows)
	trial, best := make([]float64, s.rows), make([]float64, s.rows)
	for odds := newLottery(s.weights); len(chosen) < k && odds.total() > 0; odds = newLottery(costs) {
		var winner []float64
		least := math.Inf(1)
		for range 2 + int(portable.Log(float64(k))) {
			candidate := centroids{slices.Clone(s.row(odds.draw(j.random)))}
			fillGaps(candidate[0], j.means)
			nearest := candidate.nearest
			if s.gaps {
				nearest = candidate.nearestKnown
			}
			err := j.eachRow(s.rows, s.width+8, func(i int) {
				_, d := nearest(s.row(i))
				trial[i] = min(costs[i], s.weights[i]*d)
			})
			if err != nil {
				return nil, err
			}
			if total := sum(trial); total < least {
				winner, least, trial, best = candidate[0], total, best, trial
			}
		}
		chosen, costs, best = append(chosen, winner), best, costs
	}
	return chosen, nil
}

// lloyd moves each centroid, in place, to the mean of its rows until that gains next to nothing.
func (j *job) lloyd(s *sample, cs centroids, iterations int) (*partition, error) {
	const tolerance = 1e-5
	p, err := j.assign(s, cs)
	for i := 0; i < iterations && err == nil; i++ {
		before := p.squares
		p.recentre(s)
		if err = j.reassign(s, p); before-p.squares <= tolerance*before {
			break
		}
	}
	return p, err
}

// recentre sums offsets from the old centroid, which keeps the digits of large values such as dates.
func (p *partition) recentre(s *sample) {
	offsets, weights := make([]float64, len(p.centroids)*s.width), make([]float64, len(p.centroids)*s.width)
	for i, cluster := range p.clusterOf {
		centroid, at, weight := p.centroids[cluster], cluster*s.width, s.weights[i]
		for input, v := range s.row(i) {
			if !math.IsNaN(v) {
				offsets[at+input] += float64(weight * (v - centroid[input]))
				weights[at+input] += weight
			}
		}
	}
	for at, weight := range weights {
		if weight > 0 {
			p.centroids[at/s.width][at%s.width] += offsets[at] / weight
		}
	}
}
