package learn

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/model/portable"
	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
)

// An isolationForest is that of Liu, Ting and Zhou.
//
// Its cuts are oblique: cuts across single inputs miss a row that is far out in one input of many.
// All trees draw on one pool of directions, so a row is projected once and a step stays one comparison.
// Cuts across single inputs, with no directions, do better where inputs are nearly constant, as pixels are.
type isolationForest struct {
	grove
	paths      []float64 // for each leaf, the length of the path to it
	usual      float64   // the summed path length that scores one half
	directions int       // or 0 to cut across the inputs
	projection layer
}

func fitIsolationForest(j *job) (*fitted, error) {
	trees, size := j.count("trees", 100), j.countUpTo("sample", 256, j.rows)
	depth := j.count("depth", bits.Len(uint(size-1)))
	f := &isolationForest{usual: float64(trees) * averagePath(size), directions: j.count("directions", 64)}
	drawn := &sample{rows: size, width: cmp.Or(f.directions, j.width)}
	if size*drawn.width > maxCells {
		return nil, fmt.Errorf("a sample of %d rows in %d directions is over the limit of %d cells", size, drawn.width, maxCells)
	}
	drawn.cells = make([]float64, size*drawn.width)
	f.aim(j)
	grower := isolator{job: j, drawn: drawn, forest: f, depth: depth, inputs: upTo(drawn.width)}
	all, odds, even := upTo(j.rows), newLottery(j.weights), j.evenlyWeighted()
	var shortest, longest float64
	for range trees {
		rows := pick(j.random, all, size)
		if !even {
			for i := range rows {
				rows[i] = odds.draw(j.random)
			}
		}
		err := j.eachRow(size, len(f.projection)+drawn.width, func(i int) { copy(drawn.row(i), f.project(j.row(rows[i]), drawn.row(i))) })
		if err != nil {
			return nil, err
		}
		grower.shortest, grower.longest = math.Inf(1), 0
		if err := cmp.Or(grower.grow(f.plant(), upTo(size)), checkSize(f.bytes())); err != nil {
			return nil, err
		}
		shortest, longest = shortest+grower.shortest, longest+grower.longest
	}
	threshold, err := f.threshold(j, depth)
	if err != nil {
		return nil, err
	}
	least, most := f.scoreOf(longest), f.scoreOf(shortest)
	score := func(x, scratch []float64) float64 { return min(max(f.score(x, scratch), least), most) }
	isAnomaly := func(x, scratch []float64) float64 { return float64(oneIf(score(x, scratch) > threshold)) }
	return &fitted{bytes: f.bytes(), offers: []offer{
		single("score", scoring.Operation{Score: score, Scratch: f.directions, Least: least, Most: most}),
		single("is_anomaly", scoring.Operation{Score: isAnomaly, Scratch: f.directions, Most: float64(oneIf(most > threshold)), Whole: true}),
	}}, nil
}

func (f *isolationForest) bytes() int {
	return nodeBytes*len(f.nodes) + 8*(len(f.paths)+len(f.projection))
}

// averagePath is the mean depth that a tree of some rows would need to isolate one.
func averagePath(rows int) float64 {
	const eulerGamma = 0.5772156649015329
	if rows <= 2 {
		return float64(rows - 1)
	}
	n := float64(rows)
	return float64(2 * (portable.Log(n-1) + eulerGamma - (n-1)/n))
}

// aim draws the directions, among standardised inputs so that none rules by its unit.
func (f *isolationForest) aim(j *job) {
	if f.directions == 0 {
		return
	}
	centres, scales := slices.Clone(j.means), j.inverseDeviations(1)
	for input := range j.width {
		if usual := j.withoutGlitches(input); usual.variance() > 0 {
			centres[input], scales[input] = usual.mean, 1/math.Sqrt(usual.variance())
		}
	}
	j.rescale(centres, scales)
	// A long tail is no glitch, and would rule every direction. So every second one counts all values.
	tamed := j.inverseDeviations(1)
	for direction := range f.directions {
		for input := range j.width {
			nearlyNormal := j.random.IntN(1<<20) + j.random.IntN(1<<20) - j.random.IntN(1<<20) - j.random.IntN(1<<20)
			weight := float64(nearlyNormal) / (1 << 20)
			if direction%2 == 1 {
				weight *= tamed[input]
			}
			f.projection = append(f.projection, weight)
		}
		f.projection = append(f.projection, 0)
	}
}

// withoutGlitches measures an input, but for values far beyond its quartiles. One reading of -9999
// would otherwise shrink all the others, until no direction told them apart.
func (s *sample) withoutGlitches(input int) moments {
	const enoughRows, reach = 2000, 5
	var some []float64
	for row := 0; row < s.rows; row += 1 + s.rows/enoughRows {
		some = append(some, s.row(row)[input])
	}
	slices.Sort(some)
	low, high := some[len(some)/4], some[len(some)-1-len(some)/4]
	margin := float64(reach * (high - low))
	var usual moments
	for row, weight := range s.weights {
		if value := s.row(row)[input]; value >= low-margin && value <= high+margin {
			usual.add(value, weight)
		}
	}
	return usual
}

func (f *isolationForest) project(x, scratch []float64) []float64 {
	if f.directions == 0 {
		return x
	}
	f.projection.apply(x, scratch[:f.directions])
	return scratch[:f.directions]
}

func (f *isolationForest) score(x, scratch []float64) float64 {
	x = f.project(x, scratch)
	var at [abreast]uint32
	total := 0.0
	for first := 0; first < len(f.roots); first += abreast {
		for _, leaf := range f.leaves(f.roots[first:], x, &at) {
			total += f.paths[leaf]
		}
	}
	return f.scoreOf(total)
}

func (f *isolationForest) scoreOf(paths float64) float64 {
	return portable.Exp(float64(-math.Ln2 * (paths / f.usual)))
}

// threshold is the score above which a row is an anomaly: the training scores' mean plus two
// deviations, or else what the share set as contamination exceeds.
// With only ten rows or so, or two distinct values, it can be out of every score's reach.
func (f *isolationForest) threshold(j *job, depth int) (float64, error) {
	scores, scratch := make([]float64, j.rows), make([]float64, f.directions)
	var spread moments
	err := j.eachRow(j.rows, 3*len(f.roots)*depth+len(f.projection), func(i int) {
		scores[i] = f.score(j.row(i), scratch)
		spread.add(scores[i], j.weights[i])
	})
	if err != nil {
		return 0, err
	}
	threshold := spread.mean + float64(2*math.Sqrt(spread.variance()))
	if j.plan.given["contamination"] > 0 {
		room, order := float64(j.number("contamination", 0)*j.total), upTo(j.rows)
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
		for _, i := range order {
			if threshold, room = scores[i], room-j.weights[i]; room < 0 {
				break
			}
		}
	}
	j.inForce = append(j.inForce, scoring.Figure{Name: "anomaly threshold", Value: threshold})
	return threshold, nil
}

// An isolator grows a forest's trees.
type isolator struct {
	*job
	drawn             *sample // the present tree's rows, projected
	forest            *isolationForest
	depth             int
	inputs            []int
	shortest, longest float64 // of the present tree's paths
}

func (g *isolator) grow(b bud, rows []int) error {
	for tried := 0; tried < g.drawn.width && len(rows) > 1 && b.depth < g.depth; tried++ {
		if err := g.spend(len(rows)+4, 10); err != nil {
			return err
		}
		input := pick(g.random, g.inputs[tried:], 1)[0]
		low, high := math.Inf(1), math.Inf(-1)
		for _, row := range rows {
			low, high = min(low, g.drawn.row(row)[input]), max(high, g.drawn.row(row)[input])
		}
		if low == high {
			continue
		}
		threshold := low + float64(g.random.Float64()*(high-low))
		if threshold >= high {
			threshold = low
		}
		left, right := g.forest.split(b, input, threshold)
		n := g.drawn.partitionRows(rows, input, threshold)
		if err := g.grow(left, rows[:n]); err != nil {
			return err
		}
		return g.grow(right, rows[n:])
	}
	path := float64(b.depth) + averagePath(len(rows))
	g.shortest, g.longest = min(g.shortest, path), max(g.longest, path)
	g.forest.settle(b, len(g.forest.paths))
	g.forest.paths = append(g.forest.paths, path)
	return nil
}
