package selector

import (
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// arithmeticMode is a way to calculate with whole numbers.
type arithmeticMode uint8

const (
	javaArithmetic  arithmeticMode = iota
	wholeArithmetic                // literals are longs, so that 30 * 86400000 does not wrap
	realArithmetic                 // and 9 / 2 is 4.5
)

// readings is a clause whose arithmetic depends on types that a value may not declare. Then whole-number
// and real division both count, and the one that favours the message wins.
type readings struct {
	by     [realArithmetic + 1]program.Condition
	names  []program.Name
	favour Result
}

func (r *readings) Test(values []Value, slots []int) Result {
	if !slices.ContainsFunc(r.names, func(n program.Name) bool {
		v := &values[slots[n]]
		return v.Kind() == value.KindText || v.Has(value.Undeclared|value.Instant)
	}) {
		return r.by[javaArithmetic].Test(values, slots)
	}
	whole := r.by[wholeArithmetic].Test(values, slots)
	if whole == r.favour || r.by[realArithmetic] == nil {
		return whole
	}
	if other := r.by[realArithmetic].Test(values, slots); other == r.favour || other == Undecided {
		return other
	}
	return whole
}

// finestArithmetic gives the last mode that can change an expression's value. A clause's only name is a long if its type is not declared.
func finestArithmetic(n *syntax.Node, hasOneName bool) (mode arithmeticMode) {
	for i, operand := range n.Operands {
		if n.Kind == syntax.NodeArithmetic && i > 0 && operand.Joiner == syntax.TokenDivide {
			return realArithmetic
		}
		if n.Kind == syntax.NodeArithmetic && operand.Kind != syntax.NodeName && (!hasOneName || n.Operands[0].Kind != syntax.NodeName) {
			mode = max(mode, wholeArithmetic)
		}
		mode = max(mode, finestArithmetic(operand, hasOneName))
	}
	return mode
}

func countNames(n *syntax.Node) (count int) {
	if n.Kind == syntax.NodeName {
		return 1
	}
	for _, operand := range n.Operands {
		count += countNames(operand)
	}
	return count
}

// readings gives a plain predicate where there is only one.
func (c *compiler) readings(n *syntax.Node) program.Condition {
	finest := finestArithmetic(n, countNames(n) == 1)
	if finest == javaArithmetic {
		return c.predicate(n)
	}
	r := &readings{favour: value.ResultOf(!c.negated)}
	n.EachName(func(id *syntax.Node) { r.names = append(r.names, c.Number(id)) })
	for c.mode = range finest + 1 {
		r.by[c.mode] = c.predicate(n)
	}
	c.mode = javaArithmetic
	return r
}

// term compiles an operand of arithmetic.
func (c *compiler) term(n *syntax.Node) program.Operand {
	if c.mode != javaArithmetic && n.Kind == syntax.NodeLiteral && n.Value.Kind() == value.KindInt {
		return &program.Literal{Constant: Long(n.Value.Integer())}
	}
	return c.Operand(n)
}
