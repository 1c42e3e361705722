package learn

import (
	"cmp"
	"math"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/model/portable"
)

// G-means and X-means find k by splitting clusters in two for as long as a test approves.

const (
	defaultMostClusters = 10
	leastRowsToSplit    = 25
	// The Anderson-Darling statistic that a normal sample exceeds once in 10,000 times.
	andersonDarlingLimit = 1.8692
)

// A proposal is a cluster split in two. Its merit is above 0 if the test approves.
type proposal struct {
	cluster int
	halves  centroids
	merit   float64
}

// A splitTest rates the split of a cluster's rows, given their weighted squared distances to its centroid.
type splitTest func(s *sample, squares float64, halves *partition) float64

// fitGMeans is Hamerly and Elkan's: it splits clusters that are not Gaussian along the line between their halves.
func fitGMeans(j *job) (*fitted, error) {
	return growClusters(j, false, func(s *sample, _ float64, halves *partition) float64 {
		axis := slices.Clone(halves.centroids[0])
		addScaled(axis, -1, halves.centroids[1])
		line := &sample{rows: s.rows, width: 1, cells: make([]float64, s.rows), weights: s.weights, total: s.total}
		for i := range line.cells {
			line.cells[i] = dot(axis, s.row(i))
		}
		return andersonDarling(line) - andersonDarlingLimit
	})
}

// fitXMeans is Pelleg and Moore's: it splits where the Bayesian information criterion gains.
// A first cut through a ring or grid of clusters gains nothing, so it looks on to k, and keeps the best.
func fitXMeans(j *job) (*fitted, error) {
	return growClusters(j, true, func(s *sample, squares float64, halves *partition) float64 {
		return information(s, halves) - information(s, &partition{sizes: []float64{s.total}, squares: squares})
	})
}

func growClusters(j *job, lookOn bool, test splitTest) (*fitted, error) {
	most := j.count("k", defaultMostClusters)
	j.scaleIfAsked()
	p, err := j.assign(j.sample, centroids{slices.Clone(j.means)})
	if err != nil {
		return nil, err
	}
	best := p
	for len(p.centroids) < most {
		proposals, err := j.propose(p, test)
		if err != nil {
			return nil, err
		}
		var cs centroids
		for _, c := range p.centroids {
			cs = append(cs, slices.Clone(c))
		}
		for i, split := range proposals {
			if len(cs) < most && (split.merit > 0 || lookOn && i == 0) {
				cs = append(cs, split.halves[1])
				cs[split.cluster] = split.halves[0]
			}
		}
		if len(cs) == len(p.centroids) {
			break
		}
		if p, err = j.lloyd(j.sample, cs, defaultIterations); err != nil {
			return nil, err
		}
		if !lookOn || information(j.sample, p) > information(j.sample, best) {
			best = p
		}
	}
	return clusterModel(j, best), nil
}

// propose splits each cluster that is large enough, and returns the greatest merit first.
func (j *job) propose(p *partition, test splitTest) ([]proposal, error) {
	const iterations = 20 // all centroids settle together afterwards
	members := make([][]int, len(p.centroids))
	for i, cluster := range p.clusterOf {
		members[cluster] = append(members[cluster], i)
	}
	var proposals []proposal
	for cluster, rows := range members {
		if len(rows) < leastRowsToSplit {
			continue
		}
		s := j.subset(rows)
		halves, err := j.kMeans(s, 2, 2, iterations)
		if err != nil {
			return nil, err
		}
		if len(halves.sizes) < 2 || slices.Min(halves.sizes) == 0 {
			continue
		}
		whole, err := j.assign(s, p.centroids[cluster:cluster+1])
		if err = cmp.Or(err, j.spend(s.rows, 300)); err != nil {
			return nil, err
		}
		proposals = append(proposals, proposal{cluster, halves.centroids, test(s, whole.squares, halves)})
	}
	slices.SortStableFunc(proposals, func(a, b proposal) int { return cmp.Compare(b.merit, a.merit) })
	return proposals, nil
}

// information is the criterion for spherical Gaussians of one variance, less a constant.
// Weights count only against each other: the evidence is the number of rows.
func information(s *sample, p *partition) float64 {
	n, k, d := float64(s.rows), float64(len(p.sizes)), float64(s.width)
	variance := max(p.squares/s.total*n/(d*(n-k)), 1e-300)
	likelihood := -float64(n*d/2*portable.Log(variance)) - float64(d*(n-k)/2)
	for _, size := range p.sizes {
		if share := size / s.total; share > 0 {
			likelihood += float64(n * share * portable.Log(share))
		}
	}
	return likelihood - float64(k*(d+1)/2*portable.Log(n))
}

// andersonDarling measures how far one input is from normal, corrected for an estimated mean and variance.
func andersonDarling(s *sample) float64 {
	s.measure()
	if s.variances[0] == 0 {
		return 0
	}
	order := upTo(s.rows)
	s.sortRows(order, 0)
	n, deviation := float64(s.rows), math.Sqrt(s.variances[0]*float64(s.rows)/float64(s.rows-1))
	before, total := 0.0, 0.0
	for _, i := range order {
		share := s.weights[i] / s.total
		rank := before + float64(share/2)
		z := (s.cells[i] - s.means[0]) / deviation
		total += float64(share * (float64(rank*logNormalBelow(z)) + float64((1-rank)*logNormalBelow(-z))))
		before += share
	}
	return float64(-n * (1 + float64(2*total)) * (1 + 4/n - 25/(n*n)))
}

// logNormalBelow is the logarithm of the chance that a standard normal value is below z.
func logNormalBelow(z float64) float64 {
	return portable.Log(max(portable.Erfc(-z/math.Sqrt2)/2, 1e-300))
}
