package learn

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
)

// maxSteps bounds one training. A step costs about a multiplication and an addition. Work is
// counted and not timed, so that every machine refuses the same models.
// The limit is 10 to 20 seconds of one core.
const maxSteps = 20e9

const maxModelBytes = 64 << 20

func checkSize(bytes int) error {
	if bytes > maxModelBytes {
		return fmt.Errorf("the model takes more than the limit of %d MB; use smaller settings, or fewer columns or classes", maxModelBytes>>20)
	}
	return nil
}

// A job is one training under way.
type job struct {
	*sample
	ctx     context.Context
	plan    *plan
	encoder *encoder
	random  *rand.Rand
	steps   float64
	inForce []scoring.Figure
}

func (p *plan) train(ctx context.Context, rows []int) (*model, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	description := p.describe()
	j := &job{ctx: ctx, plan: p, encoder: newEncoder(description.Features, p.width), random: seeded(p.given["seed"])}
	j.sample = p.gather(rows, j.encoder)
	j.measure()
	means := slices.Clone(j.means)
	if !p.takesGaps {
		j.fill(means)
	}
	fit, err := p.fit(j)
	if err != nil {
		return nil, err
	}
	description.Rows, description.Settings, description.Bytes = len(rows), j.inForce, fit.bytes+3*8*p.width
	return &model{function: p.name, description: description, encoder: j.encoder, means: means, fitted: fit}, nil
}

func seeded(seed float64) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0x9e3779b97f4a7c15)) }

// number reads a setting, and notes it for the description.
func (j *job) number(key string, fallback float64) float64 {
	value, ok := j.plan.given[key]
	if !ok {
		value = fallback
	}
	j.inForce = append(j.inForce, scoring.Figure{Name: key, Value: value})
	return value
}

func (j *job) count(key string, fallback int) int { return int(j.number(key, float64(fallback))) }

// countUpTo is count for a setting that the data caps.
func (j *job) countUpTo(key string, fallback, most int) int {
	value := min(j.count(key, fallback), most)
	j.inForce[len(j.inForce)-1].Value = float64(value)
	return value
}

// afford refuses at once work that is sure to pass the limit: the product of the factors.
func (j *job) afford(factors ...int) error {
	if j.steps+product(factors) > maxSteps {
		return fmt.Errorf("%s on %d rows of %d inputs takes more than the limit of %g billion steps; use fewer rows or columns, or smaller settings",
			j.plan.name, j.rows, j.width, maxSteps/1e9)
	}
	return j.ctx.Err()
}

// spend counts the next piece of work, and says if training must stop instead.
func (j *job) spend(factors ...int) error {
	err := j.afford(factors...)
	j.steps += product(factors)
	return err
}

func product(factors []int) float64 {
	result := 1.0
	for _, f := range factors {
		result = float64(result * float64(f))
	}
	return result
}

// eachRow visits the rows in order, at a cost of steps for each.
func (j *job) eachRow(rows, steps int, visit func(i int)) error {
	if err := j.afford(rows, steps); err != nil {
		return err
	}
	stride := max(1, 4_000_000/steps)
	for first := 0; first < rows; first += stride {
		end := min(rows, first+stride)
		if err := j.spend(end-first, steps); err != nil {
			return err
		}
		for i := first; i < end; i++ {
			visit(i)
		}
	}
	return nil
}

// rescale replaces each input x with (x-centre)*scale, in the sample and for scoring.
// A job calls it once at most.
func (j *job) rescale(centres, scales []float64) {
	j.encoder.centres, j.encoder.scales = slices.Clone(centres), scales
	for i := range j.rows {
		j.encoder.rescale(j.row(i))
	}
	j.measure()
}

// standardise gives each input mean 0 and variance 1. A constant input becomes 0, whatever is scored.
func (j *job) standardise() { j.rescale(j.means, j.inverseDeviations(0)) }

// scaleIfAsked standardises for a learner that measures distances, where constant inputs still count.
func (j *job) scaleIfAsked() {
	if j.plan.given["scale"] != 0 {
		j.number("scale", 0)
		j.rescale(j.means, j.inverseDeviations(1))
	}
}
