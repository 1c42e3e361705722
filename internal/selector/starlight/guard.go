package starlight

import (
	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

func (c *comparison) AppendGuards(guards []program.Guard) []program.Guard {
	if subject, constant, ok := c.nameAndLiteral(); ok && !c.convertStrings {
		return program.AppendGuardOfEquality(guards, subject, c.operator, constant)
	}
	return guards
}

func (j *junction) AppendGuards(guards []program.Guard) []program.Guard {
	if j.decisive == value.True {
		return program.AppendGuardOfAlternatives(guards, j.parts)
	}
	return appendGuardsInOrder(guards, j.parts)
}

// appendGuardsInOrder takes the guards of Starlight's AND, up to the first part that could throw.
func appendGuardsInOrder(guards []program.Guard, parts []program.Condition) []program.Guard {
	for i, part := range parts {
		from := len(guards)
		guards = program.AppendGuards(guards, part)
		for at := from; i > 0 && at < len(guards); at++ {
			guards[at].Late = true
		}
		if !alwaysAnswers(part) {
			break
		}
	}
	return guards
}

// alwaysAnswers reports whether a condition of the Starlight dialect is sure to
// be decided when its values are available.
func alwaysAnswers(c program.Condition) bool {
	var subject program.Operand
	switch c := c.(type) {
	case program.Constant, *program.LiteralComparison:
		return true
	case *program.Negation:
		return alwaysAnswers(c.Inner)
	case *junction:
		return c.alwaysAnswers
	case *comparison:
		_, _, ok := c.nameAndLiteral()
		return ok && !c.convertStrings
	case *program.Membership:
		subject = c.Subject
	case *program.NullTest:
		subject = c.Subject
	case *truth:
		subject = c.subject
	}
	_, isName := subject.(program.Name)
	return isName
}
