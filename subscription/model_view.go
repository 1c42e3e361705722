package subscription

import (
	"math"
	"slices"
	"time"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

// workPerScore is about what a large model takes.
const workPerScore = 20 * time.Microsecond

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
		if value == selector.Unavailable() {
			unavailable = true
			continue
		}
		number, ok := m.features[i].read(value)
		if !ok || math.IsNaN(number) {
			return selector.Value{}
		}
		features[i], infinite = number, infinite || math.IsInf(number, 0)
	}
	if unavailable {
		return selector.Unavailable()
	}
	score := math.NaN()
	if !infinite {
		score, v.scores = m.ready.Score(features, scratch), v.scores+1
	}
	switch {
	case math.IsNaN(score):
		return v.unavailable(noScore)
	case m.ready.Whole:
		return selector.Long(int64(score))
	}
	return selector.Double(score)
}

const noScore = "a model gives no number for features as large as these"
