package selector

import (
	"github.com/pulsar-filter/pulsar-filter/internal/selector/pattern"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// junction is AND, where False is decisive, or OR, where True is.
type junction struct {
	parts    []program.Condition
	decisive Result
}

func (j *junction) Test(values []Value, slots []int) Result {
	result := j.decisive.Not()
	for _, part := range j.parts {
		r := part.Test(values, slots)
		if r == j.decisive {
			return r
		}
		result = max(result, r) // Undecided outranks Unknown, which outranks both truths
	}
	return result
}

func (j *junction) Parts() []program.Condition { return j.parts }

// truth is a value that stands as a condition by itself.
type truth struct{ subject program.Operand }

func (t *truth) Test(values []Value, slots []int) Result {
	return program.TruthOf(t.subject.Value(values, slots))
}

type between struct {
	subject, low, high program.Operand
	negated            bool
}

// NOT BETWEEN is no negation of BETWEEN: for a string or NaN both are false.
func (b *between) Test(values []Value, slots []int) Result {
	subject := b.subject.Value(values, slots).AsNumber()
	lowOperator, highOperator := syntax.TokenGreaterOrEqual, syntax.TokenLessOrEqual
	if b.negated {
		lowOperator, highOperator = syntax.TokenLess, syntax.TokenGreater
	}
	decisive := value.ResultOf(b.negated)
	low := program.Compare(lowOperator, subject, b.low.Value(values, slots))
	if low == decisive {
		return low
	}
	high := program.Compare(highOperator, subject, b.high.Value(values, slots))
	if high == decisive {
		return high
	}
	return max(low, high)
}

type likeness struct {
	subject program.Operand
	pattern *pattern.Like
}

func (l *likeness) Test(values []Value, slots []int) Result {
	v := l.subject.Value(values, slots)
	if !v.Kind().IsString() {
		return program.NoAnswer(v)
	}
	return value.ResultOf(l.pattern.Matches(v.Text()))
}

type comparison struct {
	left, right program.Operand
	operator    syntax.TokenKind
}

func (c *comparison) Test(values []Value, slots []int) Result {
	return program.Compare(c.operator, c.left.Value(values, slots), c.right.Value(values, slots))
}
