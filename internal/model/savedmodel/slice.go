package savedmodel

import "math/bits"

// slice is Python's x[...]. Each item between the brackets has a begin, an end, a stride, and a bit in each mask.
func (c *compiler) slice(s *step, in []tensor) tensor {
	x, begins, ends, jumps := in[0], c.integers(in[1]), c.integers(in[2]), c.integers(in[3])
	items := len(begins)
	if len(ends) != items || len(jumps) != items || items > 2*maxRank {
		c.fail("its begins, ends and strides differ in number, or are too many")
		return tensor{}
	}
	mask := func(name string) uint { return uint(c.integer(s, name)) & (1<<items - 1) }
	ellipsis, openBegin, openEnd, single := mask("ellipsis_mask"), mask("begin_mask"), mask("end_mask"), mask("shrink_axis_mask")
	added := mask("new_axis_mask") &^ ellipsis
	unnamed := len(x.shape) - items + bits.OnesCount(ellipsis|added)
	if unnamed < 0 || bits.OnesCount(ellipsis) > 1 {
		c.fail("the slice does not fit the shape %v", x.shape)
		return tensor{}
	}
	if ellipsis == 0 {
		ellipsis, items = 1<<items, items+1
	}

	var shape, steps []int
	start, axis, distances := 0, 0, strides(x.shape)
	take := func(first, count, jump int) {
		shape, steps = append(shape, count), append(steps, jump*distances[axis])
		start += first * distances[axis]
		axis++
	}
	for i := range items {
		switch bit := uint(1) << i; {
		case ellipsis&bit != 0:
			for range unnamed {
				take(0, x.shape[axis], 1)
			}
		case added&bit != 0:
			shape, steps = append(shape, 1), append(steps, 0)
		case jumps[i] == 0 || single&bit != 0 && (begins[i] < -x.shape[axis] || begins[i] >= x.shape[axis]):
			c.fail("the slice is outside the shape %v, or has a stride of 0", x.shape)
			return tensor{}
		case single&bit != 0:
			start += (begins[i] + x.shape[axis]) % x.shape[axis] * distances[axis]
			axis++
		default:
			first, count := sliceRange(x.shape[axis], begins[i], ends[i], jumps[i], openBegin&bit != 0, openEnd&bit != 0)
			take(first, count, jumps[i])
		}
	}
	return c.view(x, shape, start, steps)
}

// sliceRange gives the first of n positions that begin:end:jump takes, and how many it takes.
func sliceRange(n, begin, end, jump int, openBegin, openEnd bool) (first, count int) {
	from, to, sign := 0, n, 1
	if jump < 0 {
		from, to, sign = n-1, -1, -1
	}
	locate := func(i int, open bool, whenOpen int) int {
		if open {
			return whenOpen
		} else if i < 0 {
			i += n
		}
		return max(min(from, to), min(i, max(from, to)))
	}
	first = locate(begin, openBegin, from)
	return first, max(0, (locate(end, openEnd, to)-first+jump-sign)/jump)
}
