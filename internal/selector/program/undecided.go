package program

import (
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// UndecidedBy lists the [value.Unavailable] values that leave the selector Undecided, by their places in Names.
// Those in a part that is settled without them are left out. It allocates.
func (p *Program) UndecidedBy(values []value.Value) (names []int) {
	settledBelow := -1 // the depth of a settled clause whose parts are being passed
	for _, c := range p.Outline().Clauses {
		if settledBelow >= 0 && c.Depth > settledBelow {
			continue
		}
		if settledBelow = -1; c.Program.Test(values, p.Slots) != value.Undecided {
			settledBelow = c.Depth
			continue
		}
		for _, m := range c.Mentions {
			if values[m.Name].Kind() == value.KindUnavailable {
				names = append(names, int(m.Name))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
