package selector

import (
	"cmp"
	"slices"
	"strings"
)

// compiler turns a checked tree into conditions and operands, numbering its names.
type compiler struct {
	names   []string
	numbers map[string]int
	inputs  map[string]*Input // of the names that are no plain words

	fallbacks []bool // by name, up to the last that has been one

	negated     bool // an odd number of NOTs stands above
	mode        arithmeticMode
	inClause    bool
	subjects    []subject // of the clauses being compiled
	quantifiers int       // how many are being compiled
	mentioned   []name    // within those

	spare struct {
		clauses     slab[clause]
		comparisons slab[comparison]
		literals    slab[literal]
	}

	starlight      bool
	convertStrings bool // the selector starts with convertPrefix
}

func newCompiler(d Dialect, source string) *compiler {
	return &compiler{numbers: map[string]int{}, starlight: d == Starlight, convertStrings: strings.HasPrefix(source, convertPrefix)}
}

func (c *compiler) root(n *node) condition {
	if c.starlight {
		return c.starlightCondition(n, true)
	}
	return c.condition(n)
}

// nested compiles a condition as it stands under a NOT, where false and unknown differ.
func (c *compiler) nested(n *node) condition {
	if c.starlight {
		return c.starlightCondition(n, false)
	}
	return c.condition(n)
}

func (c *compiler) operandInDialect(n *node) operand {
	if c.starlight {
		return c.starlightOperand(n)
	}
	return c.operand(n)
}

// number gives a name's place among the selector's.
func (c *compiler) number(n *node) name {
	number, known := c.numbers[n.value.text]
	if !known {
		number = len(c.names)
		c.numbers[n.value.text] = number
		c.names = append(c.names, n.value.text)
		if n.input != nil {
			if c.inputs == nil {
				c.inputs = map[string]*Input{}
			}
			c.inputs[n.value.text] = n.input
		}
	}
	if !known && n.isFallback {
		c.fallbacks = append(append(c.fallbacks, make([]bool, number-len(c.fallbacks))...), true)
	} else if !n.isFallback && number < len(c.fallbacks) {
		c.fallbacks[number] = false
	}
	return name(number)
}

func (c *compiler) name(n *node) name {
	number := c.number(n)
	if c.quantifiers > 0 {
		c.mentioned = append(c.mentioned, number)
	}
	return number
}

func (c *compiler) condition(n *node) condition {
	switch n.kind {
	case nodeLiteral:
		return constant(truthOf(n.value))
	case nodeQuantifier:
		return c.quantifier(n)
	case nodeNot:
		c.negated = !c.negated
		inner := c.condition(n.operands[0])
		c.negated = !c.negated
		return &negation{inner}
	case nodeAnd, nodeOr:
		j := &junction{parts: make([]condition, len(n.operands)), decisive: resultOf(n.kind == nodeOr)}
		for i, operand := range n.operands {
			j.parts[i] = c.condition(operand)
		}
		return j
	case nodeComparison:
		if quick := c.literalComparison(n.operator, n.operands[0], n.operands[1]); quick != nil {
			return quick
		}
	}
	return c.clause(n)
}

func (c *compiler) clause(n *node) condition {
	// These two are negated after any item has been found, and the others item by item.
	negatedAfter := n.negated && (n.kind == nodeIn || n.kind == nodeLike)
	first, wasInClause := len(c.subjects), c.inClause
	c.inClause, c.negated = true, c.negated != negatedAfter
	compiled := c.spare.clauses.new(clause{negated: n.kind == nodeBetween && n.negated || n.kind == nodeComparison && n.operator == tokenNotEqual})
	if !wasInClause {
		compiled.inner = c.readings(n)
	} else {
		compiled.inner = c.predicate(n)
	}
	compiled.subjects = append(compiled.room[:0], distinct(c.subjects[first:])...)
	c.subjects, c.inClause, c.negated = c.subjects[:first], wasInClause, c.negated != negatedAfter
	return negateIf(negatedAfter, compiled)
}

// distinct lists each name once, as a whole if it is ever taken so.
func distinct(subjects []subject) []subject {
	if len(subjects) < 2 {
		return subjects
	}
	slices.SortFunc(subjects, func(a, b subject) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(resultOf(b.whole), resultOf(a.whole)))
	})
	return slices.CompactFunc(subjects, func(a, b subject) bool { return a.name == b.name })
}

func (c *compiler) predicate(n *node) condition {
	switch n.kind {
	case nodeComparison:
		return c.spare.comparisons.new(comparison{c.compared(n.operands[0]), c.compared(n.operands[1]), n.operator})
	case nodeBetween:
		return &between{c.compared(n.operands[0]), c.compared(n.operands[1]), c.compared(n.operands[2]), n.negated}
	case nodeIn:
		compile := c.operand
		if len(n.numbers) > 0 {
			compile = c.compared
		}
		m := newMembership(compile(n.operands[0]), n.list, n.numbers)
		m.hasTimes = slices.ContainsFunc(n.list, isTime)
		return m
	case nodeLike:
		return &likeness{c.operand(n.operands[0]), n.pattern}
	case nodeIsNull:
		return &nullTest{c.whole(n.operands[0]), n.negated}
	}
	return &truth{c.operand(n)}
}

func negateIf(negated bool, inner condition) condition {
	if negated {
		return &negation{inner}
	}
	return inner
}

// literalComparison returns nil for any other comparison.
func (c *compiler) literalComparison(operator tokenKind, left, right *node) *literalComparison {
	if left.kind == nodeLiteral && right.kind == nodeName {
		operator, left, right = operator.mirrored(), right, left
	}
	if left.kind != nodeName || right.kind != nodeLiteral || c.convertStrings || right.value.kind == kindString && isTime(right.value.text) {
		return nil
	}
	return &literalComparison{c.name(left), operator, right.value}
}

// whole compiles an operand that takes an array as it is.
func (c *compiler) whole(n *node) operand {
	compiled := c.operand(n)
	if n.kind == nodeName {
		c.subjects[len(c.subjects)-1].whole = true
	}
	return compiled
}

func (c *compiler) operand(n *node) operand {
	switch n.kind {
	case nodeLiteral:
		return c.spare.literals.new(literal{n.value})
	case nodeName:
		number := c.name(n)
		if !c.starlight {
			c.subjects = append(c.subjects, subject{name: number})
		}
		return number
	case nodeCall:
		return c.call(n)
	case nodeSign:
		return &signed{c.term(n.operands[0]), n.operator == tokenMinus}
	case nodeArithmetic:
		a := &arithmetic{first: c.term(n.operands[0]), steps: make([]step, len(n.operands)-1)}
		for i, operand := range n.operands[1:] {
			a.steps[i] = step{c.term(operand), operand.joiner}
			if c.mode == realArithmetic && operand.joiner == tokenDivide {
				a.steps[i].operator = tokenRealDivide
			}
		}
		return a
	}
	return &conditionValue{c.condition(n)}
}
