package syntax

// Slab hands out values from blocks that double in size, since allocations set the cost of compiling.
type Slab[T any] struct {
	spare []T
	size  int
}

const maxSlab = 64

// take returns so many values, with no room to append in place.
func (s *Slab[T]) take(count int) []T {
	if len(s.spare) < count {
		s.size = min(maxSlab, 2*s.size+1)
		s.spare = make([]T, max(count, s.size))
	}
	taken := s.spare[:count:count]
	s.spare = s.spare[count:]
	return taken
}

// New returns a pointer to a copy of the value.
func (s *Slab[T]) New(value T) *T {
	place := &s.take(1)[0]
	*place = value
	return place
}

func (s *Slab[T]) clone(values []T) []T {
	if len(values) == 0 {
		return nil
	}
	return append(s.take(len(values))[:0], values...)
}
