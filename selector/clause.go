package selector

import "github.com/pulsar-filter/pulsar-filter/internal/selector/program"

// clause is a condition with no parts. By itself it is undecided on an array, and is then tried on each item.
type clause struct {
	inner    program.Condition
	subjects []program.Subject
	room     [1]program.Subject // for the usual one
	negated  bool               // <> or NOT BETWEEN, which must hold for every item
}

func (c *clause) Test(values []Value, slots []int) Result {
	if result := c.inner.Test(values, slots); result != Undecided {
		return result
	}
	return program.EachItem(c, c.subjects, c.negated, values, slots)
}
