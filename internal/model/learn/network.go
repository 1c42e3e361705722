package learn

import (
	"math"
	"slices"
)

// A network has one hidden layer of rectified linear units.
type network struct {
	all           []float64 // both layers
	hidden, final layer
	units         int
}

func newNetwork(inputs, units, classes int) *network {
	first := units * (inputs + 1)
	all := make([]float64, first+classes*(units+1))
	return &network{all: all, hidden: all[:first], final: all[first:], units: units}
}

func (n *network) rate(x, ratings, scratch []float64) {
	active := scratch[:n.units]
	n.hidden.apply(x, active)
	for i, v := range active {
		bits := math.Float64bits(v)
		active[i] = math.Float64frombits(bits &^ uint64(int64(bits)>>63)) // max(0, v), with no branch
	}
	n.final.apply(active, ratings)
}

// fitNetwork minimises cross entropy on standardised inputs by Adam, in shuffled batches, with a
// rate that falls evenly to nothing.
func fitNetwork(j *job) (*fitted, error) {
	const batch, usualRows = 32, 1_000_000
	units := j.count("hidden", 64)
	epochs := j.count("epochs", min(max(usualRows/j.rows, 5), max(50, min(200, 100_000/j.rows))))
	rate, lambda := j.number("rate", 0.01), j.number("lambda", 1e-4)
	n, gradient := newNetwork(j.width, units, j.classes), newNetwork(j.width, units, j.classes)
	rowSteps := 3*len(n.all) + 30*j.classes
	if err := j.afford(epochs, j.rows, rowSteps); err != nil {
		return nil, err
	}
	j.standardise()
	j.scatterWeights(n.hidden, j.width+units)
	j.scatterWeights(n.final, units+j.classes)
	descent := newAdam(len(n.all))
	active, slopes, ratings := make([]float64, units), make([]float64, units), make([]float64, j.classes)
	order, batches := upTo(j.rows), float64(epochs)*float64((j.rows+batch-1)/batch)
	perBatch := float64(j.rows) / j.total / float64(min(batch, j.rows))
	for range epochs {
		for rows := range slices.Chunk(pick(j.random, order, j.rows), batch) {
			if err := j.spend(len(rows), rowSteps); err != nil {
				return nil, err
			}
			clear(gradient.all)
			addScaled(gradient.all, lambda, n.all)
			for _, i := range rows {
				n.rate(j.row(i), ratings, active)
				crossEntropySlopes(ratings, exponentiate(ratings), j.classOf[i], float64(j.weights[i]*perBatch))
				gradient.final.accumulate(active, ratings)
				clear(slopes)
				for class, slope := range ratings {
					addScaled(slopes, slope, n.final[class*(units+1):][:units])
				}
				for u, v := range active {
					slopes[u] *= float64(oneIf(v > 0))
				}
				gradient.hidden.accumulate(j.row(i), slopes)
			}
			descent.step(n.all, gradient.all, rate*(1-descent.steps/batches))
		}
	}
	return classifier{verb: "predict", rate: n.rate, scratch: units, bytes: 8 * len(n.all)}.fitted(j), nil
}

// scatterWeights starts a layer as Glorot and Bengio do. fan counts its inputs and outputs.
func (j *job) scatterWeights(l layer, fan int) {
	reach := math.Sqrt(6 / float64(fan))
	for i := range l {
		l[i] = reach * (float64(2*float64(j.random.Float64())) - 1)
	}
}

// adam is the descent of Kingma and Ba.
type adam struct {
	means, squares       []float64
	meanBias, squareBias float64
	steps                float64
}

func newAdam(size int) *adam {
	return &adam{means: make([]float64, size), squares: make([]float64, size), meanBias: 1, squareBias: 1}
}

func (a *adam) step(weights, gradient []float64, rate float64) {
	const meanKept, squareKept, epsilon = 0.9, 0.999, 1e-8
	a.steps++
	a.meanBias, a.squareBias = flush(a.meanBias*meanKept), flush(a.squareBias*squareKept)
	rate *= math.Sqrt(1-a.squareBias) / (1 - a.meanBias)
	for i, g := range gradient {
		a.means[i] = flush(float64(meanKept*a.means[i]) + float64((1-meanKept)*g))
		a.squares[i] = flush(float64(squareKept*a.squares[i]) + float64((1-squareKept)*square(g)))
		weights[i] = flush(weights[i] - rate*a.means[i]/(math.Sqrt(a.squares[i])+epsilon))
	}
}

// flush keeps the weights of dead units from decaying into subnormal numbers, which are very slow.
func flush(x float64) float64 {
	if math.Abs(x) < 1e-60 {
		return 0
	}
	return float64(x)
}
