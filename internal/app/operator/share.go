package operator

import "math"

// shareOf gives a partition that holds own of all entries its part of those wanted, rounded up. Wanting 0 is wanting all.
func shareOf(wanted, own, all int64) int64 {
	if wanted <= 0 || wanted >= all {
		return own
	}
	return int64(math.Ceil(float64(own) * float64(wanted) / float64(all)))
}
