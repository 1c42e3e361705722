package learn

import "github.com/pulsar-filter/pulsar-filter/internal/model/portable"

// varianceFloor, as a share of an input's whole variance, is added to its variance within each
// class. Without it an input that is constant in one class would divide by zero.
const varianceFloor = 1e-9

// A bell is one input's term in the logarithm of a class's likelihood: steepness*(x-centre)².
type bell struct{ centre, steepness float64 }

// fitNaiveBayes takes numbers as Gaussian, and counts nominal values with Laplace's smoothing.
func fitNaiveBayes(j *job) (*fitted, error) {
	n := j.width
	spreads := make([]moments, j.classes*n)
	err := j.eachRow(j.rows, 10*n, func(i int) {
		for input, value := range j.row(i) {
			spreads[j.classOf[i]*n+input].add(value, j.weights[i])
		}
	})
	if err != nil {
		return nil, err
	}
	bells, bases := make([]bell, 0, len(spreads)), j.classWeights()
	for class := range bases {
		bases[class] = portable.Log(bases[class] / j.total)
		for _, values := range j.encoder.values {
			at := len(bells)
			for _, m := range spreads[at : at+values] { // these inputs are 0 or 1, so x² is x
				bells = append(bells, bell{steepness: portable.Log((float64(m.mean*m.weight) + 1) / (m.weight + float64(values)))})
			}
			if values == 0 {
				b, height := gaussian(spreads[at], j.means[at%n], j.variances[at%n])
				bells, bases[class] = append(bells, b), bases[class]+height
			}
		}
	}
	return classifier{verb: "classify", bytes: 16 * len(bells), rate: func(x, ratings, _ []float64) {
		for class, rating := range bases {
			for input, b := range bells[class*n : (class+1)*n] {
				rating += float64(b.steepness * square(x[input]-b.centre))
			}
			ratings[class] = rating
		}
	}}.fitted(j), nil
}

// gaussian fits an input within a class, given its mean and variance over all classes.
func gaussian(within moments, mean, variance float64) (b bell, logHeight float64) {
	if variance == 0 {
		return bell{}, 0
	}
	if within.weight > 0 {
		mean, variance = within.mean, within.variance()+float64(varianceFloor*variance)
	}
	return bell{mean, -0.5 / variance}, float64(-0.5 * portable.Log(variance))
}
