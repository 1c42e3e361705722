package selector

import "strings"

// compiler turns a checked tree into conditions and operands, numbering its names.
type compiler struct {
	names   []string
	numbers map[string]int
	inputs  map[string]*Input // of the names that are no plain words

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

func (c *compiler) name(n *node) name {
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
	return name(number)
}

func (c *compiler) condition(n *node) condition {
	switch n.kind {
	case nodeLiteral:
		return constant(truthOf(n.value))
	case nodeComparison:
		return c.comparison(n.operator, n.operands[0], n.operands[1])
	case nodeBetween:
		return &between{c.compared(n.operands[0]), c.compared(n.operands[1]), c.compared(n.operands[2]), n.negated}
	case nodeIn:
		if len(n.numbers) > 0 {
			return negateIf(n.negated, newNumberMembership(newMembership(c.compared(n.operands[0]), n.list), n.numbers))
		}
		return negateIf(n.negated, newMembership(c.operand(n.operands[0]), n.list))
	case nodeLike:
		return negateIf(n.negated, &likeness{c.operand(n.operands[0]), n.pattern})
	case nodeIsNull:
		return negateIf(n.negated, &nullTest{c.operand(n.operands[0])})
	case nodeNot:
		return &negation{c.condition(n.operands[0])}
	case nodeAnd, nodeOr:
		j := &junction{parts: make([]condition, len(n.operands)), decisive: resultOf(n.kind == nodeOr)}
		for i, operand := range n.operands {
			j.parts[i] = c.condition(operand)
		}
		return j
	}
	return &truth{c.operand(n)}
}

func negateIf(negated bool, inner condition) condition {
	if negated {
		return &negation{inner}
	}
	return inner
}

func (c *compiler) comparison(operator tokenKind, left, right *node) condition {
	if left.kind == nodeLiteral && right.kind == nodeName {
		operator, left, right = operator.mirrored(), right, left
	}
	if left.kind == nodeName && right.kind == nodeLiteral && !c.convertStrings {
		return &literalComparison{c.name(left), operator, right.value}
	}
	return &comparison{c.compared(left), c.compared(right), operator}
}

func (c *compiler) operand(n *node) operand {
	switch n.kind {
	case nodeLiteral:
		return &literal{n.value}
	case nodeName:
		return c.name(n)
	case nodeCall:
		return c.call(n)
	case nodeSign:
		return &signed{c.operand(n.operands[0]), n.operator == tokenMinus}
	case nodeArithmetic:
		a := &arithmetic{first: c.operand(n.operands[0]), steps: make([]step, len(n.operands)-1)}
		for i, operand := range n.operands[1:] {
			a.steps[i] = step{c.operand(operand), operand.joiner}
		}
		return a
	}
	return &conditionValue{c.condition(n)}
}
