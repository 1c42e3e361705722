package subscription

import (
	"math"
	"slices"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// pace lets others have a turn between scores. It goes by the clock, since a score takes from nanoseconds to milliseconds.
type pace struct {
	yield     func() bool
	scores    int
	yieldedAt time.Time
	abandoned bool
}

func (p *pace) mayScore() bool {
	const scoresPerLook = 4
	if p.scores++; p.yield == nil || p.abandoned || p.scores%scoresPerLook != 1 {
		return !p.abandoned
	}
	if now := time.Now(); p.scores == 1 {
		p.yieldedAt = now
	} else if now.Sub(p.yieldedAt) >= workPerYield {
		p.abandoned = !p.yield()
		p.yieldedAt = time.Now()
	}
	return !p.abandoned
}

// boundModel is a call of a model as one layout finds it.
type boundModel struct {
	*scorer
	slot  int
	slots []int // of its features
}

// loadModels comes last, since a feature can be any other value. Like a payload, a model waits
// until the properties have left some selector open.
func (v *view) loadModels() {
	for i := range v.layout.models {
		switch m := &v.layout.models[i]; {
		case m.fault != nil:
			v.row.Set(m.slot, v.unavailable(m.doubt))
		case m.constant != (selector.Value{}):
			v.row.Set(m.slot, m.constant)
		case !v.defers(m.slot):
			v.row.Set(m.slot, v.score(m))
		}
	}
}

func (v *view) score(m *boundModel) selector.Value {
	size := len(m.slots) + m.ready.Scratch
	v.numbers = slices.Grow(v.numbers[:0], size)[:size]
	features, scratch := v.numbers[:len(m.slots):len(m.slots)], v.numbers[len(m.slots):]
	unavailable, infinite := false, false
	for i, slot := range m.slots {
		value := v.row.Get(slot)
		number, ok := m.features[i].read(value)
		if !ok && isUnusable(value) {
			unavailable = true
			continue
		}
		if !ok || math.IsNaN(number) {
			return selector.Value{}
		}
		features[i], infinite = number, infinite || math.IsInf(number, 0)
	}
	if unavailable {
		return selector.Unavailable()
	}
	score := math.NaN()
	if !infinite && v.pace.mayScore() {
		score = m.ready.Score(features, scratch)
	}
	switch {
	case math.IsNaN(score):
		return v.unavailable(noScore)
	case m.ready.Whole:
		return selector.Long(int64(score))
	}
	return selector.Double(score)
}

// isUnusable reports whether a value that a model cannot take leaves it undecided, as a field that is there does.
func isUnusable(value selector.Value) bool { return !value.IsAbsent() && value == value.AsField() }

// missingModel says why a model that the loaded message needs cannot be used. It gives "" if the
// rule is undecided for another reason, as when model_exists guards the call.
func (v *view) missingModel(m *member) string {
	names := m.rule.selector.Names()
	values := make([]selector.Value, len(names))
	for i := range values {
		values[i] = v.row.Get(m.slots[i])
	}
	for _, blamed := range program.Of(m.rule.selector).UndecidedBy(values) {
		if s := m.rule.scorerOf(&selector.Input{Name: names[blamed], Kind: selector.ModelInput}); s != nil && s.fault != nil {
			return s.doubt
		}
	}
	return ""
}

const noScore = "a model gives no number for features as large as these"
