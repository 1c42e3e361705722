package selector

import (
	"math"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

func (c *clause) AppendGuards(guards []program.Guard) []program.Guard {
	return program.AppendGuards(guards, c.inner)
}

func (j *junction) AppendGuards(guards []program.Guard) []program.Guard {
	if j.decisive == True {
		return program.AppendGuardOfAlternatives(guards, j.parts)
	}
	for _, part := range j.parts {
		guards = program.AppendGuards(guards, part)
	}
	return guards
}

// mayDoubt reports whether a condition of the default dialect could be undecided on properties that are all available.
func mayDoubt(c program.Condition) bool {
	isDoubtful := func(v Value) bool {
		x := math.Abs(v.Double())
		return v.Traits() != 0 || v.Kind().IsNumber() && (value.EarliestSeconds <= x && x < value.EarliestMillis || x >= value.LatestMillis)
	}
	var subject program.Operand
	switch c := c.(type) {
	case program.Constant:
		return false
	case *program.LiteralComparison:
		return isDoubtful(c.Literal)
	case *program.Negation:
		return mayDoubt(c.Inner)
	case *clause:
		return mayDoubt(c.inner)
	case *junction:
		return slices.ContainsFunc(c.parts, mayDoubt)
	case *between:
		for _, bound := range []program.Operand{c.low, c.high} {
			if l, ok := bound.(*program.Literal); !ok || isDoubtful(l.Constant) {
				return true
			}
		}
		subject = c.subject
	case *program.Membership:
		if slices.ContainsFunc(c.Numbers.All, isDoubtful) {
			return true
		}
		subject = c.Subject
	case *likeness:
		subject = c.subject
	case *program.NullTest:
		subject = c.Subject
	case *truth:
		subject = c.subject
	}
	_, isName := subject.(program.Name)
	return !isName
}
