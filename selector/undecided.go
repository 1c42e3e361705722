package selector

import "slices"

// UndecidedBy lists the [Unavailable] values that leave the selector Undecided, by their places in [Selector.Names].
// Those in a part that is settled without them are left out. It allocates.
func (s *Selector) UndecidedBy(values []Value) (names []int) {
	settledBelow := -1 // the depth of a settled clause whose parts are being passed
	for _, c := range s.currentOutline().clauses {
		if settledBelow >= 0 && c.Depth > settledBelow {
			continue
		}
		if settledBelow = -1; c.program.test(values, s.slots) != Undecided {
			settledBelow = c.Depth
			continue
		}
		for _, m := range c.mentions {
			if values[m.name].kind == kindUnavailable {
				names = append(names, int(m.name))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
