package learn

import (
	"github.com/pulsar-filter/pulsar-filter/internal/model/portable"
	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
)

// A classifier rates each class for a row of inputs. The first of the best rated wins.
type classifier struct {
	verb    string // names its operations, as "classify" does classify and classifyprob
	rate    func(x, ratings, scratch []float64)
	scratch int
	bytes   int

	// Ratings are the logarithms of probabilities, give or take a constant, unless surest is set:
	// then they are probabilities, and none is greater.
	surest float64
}

func (c classifier) fitted(j *job) *fitted {
	n, rate := j.classes, c.rate
	label := oneOf(j.plan.classes, n+c.scratch, func(x, scratch []float64) int {
		rate(x, scratch[:n], scratch[n:])
		return greatest(scratch[:n])
	})
	least, most := 1/float64(n), 1.0
	winning := func(ratings []float64) float64 { return 1 / exponentiate(ratings) }
	if c.surest > 0 {
		most = max(least, c.surest)
		winning = func(ratings []float64) float64 { return min(max(ratings[greatest(ratings)], least), most) }
	}
	probability := scoring.Operation{Scratch: label.Scratch, Least: least, Most: most, Score: func(x, scratch []float64) float64 {
		rate(x, scratch[:n], scratch[n:])
		return winning(scratch[:n])
	}}
	return &fitted{bytes: c.bytes, offers: []offer{single(c.verb, label), single(c.verb+"prob", probability)}}
}

// exponentiate turns logarithms into odds against the greatest, and returns their sum.
func exponentiate(ratings []float64) float64 {
	best, total := greatest(ratings), 0.0
	top := ratings[best]
	for i, rating := range ratings {
		ratings[i] = 1
		if i != best {
			ratings[i] = portable.Exp(rating - top)
		}
		total += ratings[i]
	}
	return total
}

// A layer is an affine map: for each output, a weight for each input and then a bias.
type layer []float64

func (l layer) apply(x, out []float64) {
	n := len(x)
	for len(out) >= 2 { // two sums at once keep the adder busy
		first, second := l[:n], l[n+1:][:n]
		a, b := l[n], l[2*n+1]
		for i, v := range x {
			a += float64(first[i] * v)
			b += float64(second[i] * v)
		}
		out[0], out[1] = a, b
		l, out = l[2*n+2:], out[2:]
	}
	if len(out) == 1 {
		out[0] = l[n] + dot(x, l)
	}
}

// accumulate adds one row's gradient, given the slope of the loss at each output.
func (l layer) accumulate(x, slopes []float64) {
	for o, slope := range slopes {
		if slope != 0 {
			unit := l[o*(len(x)+1):]
			addScaled(unit, slope, x)
			unit[len(x)] += slope
		}
	}
}

func (l layer) classifier(verb string) classifier {
	return classifier{verb: verb, bytes: 8 * len(l), rate: func(x, ratings, _ []float64) { l.apply(x, ratings) }}
}

// crossEntropySlopes turns ratings into the slopes of a row's weighted loss, given the
// sum that exponentiate returned for them.
func crossEntropySlopes(odds []float64, total float64, class int, weight float64) {
	share := weight / total
	for c := range odds {
		odds[c] = float64(odds[c] * share)
	}
	odds[class] -= weight
}
