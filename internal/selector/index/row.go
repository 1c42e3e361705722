package index

import (
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// Row holds one message's values for an [Index], by slot. Slots that are not
// set are NULL. Its cost follows the values set, not the number of slots.
type Row struct {
	values   []value.Value
	filled   []int
	doubtful bool // some value is unavailable or a field, and so could leave a clause undecided
	spent    program.Cost

	settling, unsettled bool // see Index.Settle
}

// Reset makes the row hold the given number of slots, all NULL.
func (r *Row) Reset(slots int) {
	for _, slot := range r.filled {
		r.values[slot] = value.Value{} // its text may point into memory that is gone
	}
	r.filled, r.doubtful, r.spent = r.filled[:0], false, program.Cost{}
	if slots > len(r.values) {
		r.values = make([]value.Value, slots)
	}
}

// Set gives a slot its value. Set each slot at most once between resets.
func (r *Row) Set(slot int, v value.Value) {
	r.values[slot] = v
	r.filled = append(r.filled, slot)
	r.doubtful = r.doubtful || v.Kind() == value.KindUnavailable || v.Has(value.FromPayload)
}

// Get returns a slot's value.
func (r *Row) Get(slot int) value.Value { return r.values[slot] }

// Work estimates, without a clock, how long [Index.Match] has spent on the row since its reset.
// It serves only to pace work.
func (r *Row) Work() time.Duration {
	longest := 0
	for _, slot := range r.filled {
		longest = max(longest, len(r.values[slot].Text()))
	}
	return time.Duration(r.spent.Fixed + r.spent.PerByte*longest)
}
