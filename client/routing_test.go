package client

import (
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

func TestGroupsHashAsInJava(t *testing.T) {
	// String.hashCode() & Integer.MAX_VALUE
	for key, want := range map[string]uint32{"": 0, "a": 97, "polygenelubricants": 0, "é": 233, "😀": 0xd83d*31 + 0xde00} {
		if got := jms.JavaHash(key); got != want {
			t.Errorf("%q: got %d, want %d", key, got, want)
		}
	}
}

func TestPrioritiesGoWhereStarlightSendsThem(t *testing.T) {
	for _, c := range []struct {
		mapping                           PriorityMapping
		partitions, priority, first, last int
	}{
		{LinearPriority, 1, 9, 0, 0},
		{LinearPriority, 2, 4, 0, 0},
		{LinearPriority, 2, 5, 1, 1},
		{NonLinearPriority, 3, 3, 0, 0},
		{NonLinearPriority, 3, 4, 1, 1},
		{NonLinearPriority, 3, 5, 2, 2},
		{LinearPriority, 4, 9, 3, 3},
		{LinearPriority, 20, 3, 6, 7},
		{NonLinearPriority, 8, 0, 0, 1},
		{NonLinearPriority, 8, 4, 2, 5},
		{NonLinearPriority, 8, 5, 6, 7},
		{NonLinearPriority, 5, 9, 4, 4},
	} {
		if first, last := c.mapping.partition(c.priority, c.partitions, 0), c.mapping.partition(c.priority, c.partitions, 0.999); first != c.first || last != c.last {
			t.Errorf("%+v: got %d to %d", c, first, last)
		}
	}
}
