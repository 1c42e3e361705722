package learn

import (
	"fmt"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
)

func fitPCA(j *job) (*fitted, error) {
	j.rescale(j.means, slices.Repeat([]float64{1}, j.width))
	return principalComponents(j)
}

func fitCorrelationPCA(j *job) (*fitted, error) {
	j.standardise()
	return principalComponents(j)
}

// principalComponents leaves the choice among components of equal variance to rounding, so processors may differ there.
func principalComponents(j *job) (*fitted, error) {
	if slices.Max(j.variances) == 0 {
		return nil, fmt.Errorf("%s needs a feature that varies, and all are constant", j.plan.name)
	}
	scatter, err := j.totalScatter()
	if err != nil {
		return nil, err
	}
	shares, components, err := j.eigen(scatter)
	if err != nil {
		return nil, err
	}
	divide(shares, sum(shares))
	explained := func(i int) scoring.Operation {
		if i >= len(shares) {
			return constant(0) // no variance is left, and MAPS's examples ask for it
		}
		return constant(shares[i])
	}
	return &fitted{bytes: 8 * j.width * (j.width + 1), offers: []offer{
		{name: "explainedvariance", indexes: j.width, endless: true, bind: explained},
		{name: "applypca", indexes: j.width, bind: func(i int) scoring.Operation { return linear(components[i], 0) }},
	}}, nil
}
