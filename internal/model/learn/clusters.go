package learn

import (
	"math"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
)

type centroids [][]float64

// nearest gives the first of the nearest centroids, and the squared distance to it.
func (cs centroids) nearest(x []float64) (int, float64) {
	best, least := 0, math.Inf(1)
	for i, c := range cs {
		if d := squaredDistance(x, c); d < least {
			best, least = i, d
		}
	}
	return best, least
}

// nearestKnown is nearest for a row with gaps: it measures the known inputs, and scales up.
func (cs centroids) nearestKnown(x []float64) (int, float64) {
	best, least := 0, math.Inf(1)
	for i, c := range cs {
		total, known := 0.0, 0
		for input, v := range x {
			if !math.IsNaN(v) {
				total, known = total+square(v-c[input]), known+1
			}
		}
		if d := float64(total * (float64(len(x)) / float64(known))); d < least {
			best, least = i, d
		}
	}
	return best, least
}

// A partition is a sample's rows, each given to a centroid.
type partition struct {
	centroids centroids
	clusterOf []int
	sizes     []float64 // the weight of each cluster's rows
	squares   float64   // the weighted sum of squared distances
}

func (j *job) assign(s *sample, cs centroids) (*partition, error) {
	p := &partition{centroids: cs, clusterOf: make([]int, s.rows), sizes: make([]float64, len(cs))}
	return p, j.reassign(s, p)
}

func (j *job) reassign(s *sample, p *partition) error {
	nearest, steps := p.centroids.nearest, (len(p.centroids)+1)*(s.width+4)
	if s.gaps {
		nearest, steps = p.centroids.nearestKnown, 2*steps
	}
	clear(p.sizes)
	p.squares = 0
	return j.eachRow(s.rows, steps, func(i int) {
		cluster, d := nearest(s.row(i))
		p.clusterOf[i] = cluster
		p.sizes[cluster] += s.weights[i]
		p.squares += float64(s.weights[i] * d)
	})
}

// clusterModel numbers the clusters in the order of their coordinates, so that the numbers
// survive small changes to the data.
func clusterModel(j *job, p *partition) *fitted {
	order := slices.DeleteFunc(upTo(len(p.centroids)), func(c int) bool { return p.sizes[c] == 0 })
	slices.SortStableFunc(order, func(a, b int) int { return slices.Compare(p.centroids[a], p.centroids[b]) })
	var cs, places centroids
	var sizes []float64
	for _, c := range order {
		cs, places = append(cs, p.centroids[c]), append(places, j.encoder.decode(p.centroids[c]))
		sizes = append(sizes, p.sizes[c])
	}
	labels := make([]float64, len(cs))
	for c := range labels {
		labels[c] = float64(c)
	}
	ofNearest := func(values []float64) scoring.Operation {
		return oneOf(values, 0, func(x, _ []float64) int {
			cluster, _ := cs.nearest(x)
			return cluster
		})
	}
	distance := func(x, _ []float64) float64 {
		_, d := cs.nearest(x)
		return math.Sqrt(d)
	}
	return &fitted{bytes: 2 * 8 * len(cs) * j.width, offers: []offer{
		single("distance", scoring.Operation{Score: distance, Most: math.Inf(1)}),
		single("clusterlabel", ofNearest(labels)),
		{name: "centroid", indexes: len(places[0]), bind: func(feature int) scoring.Operation {
			values := make([]float64, len(places))
			for c, place := range places {
				values[c] = place[feature]
			}
			return ofNearest(values)
		}},
		{name: "clustersizes", indexes: len(cs), bind: func(c int) scoring.Operation { return constant(sizes[c]) }},
		single("totalclusters", constant(float64(len(cs)))),
		single("wcss", constant(p.squares/j.total)),
	}}
}
