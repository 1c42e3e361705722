package selector

// cost is a rough bound on the nanoseconds that one evaluation takes.
type cost struct {
	fixed   int
	perByte int // of the longest value
}

func (c *cost) add(other cost) {
	c.fixed += other.fixed
	c.perByte += other.perByte
}

func (n *node) cost() cost {
	const perStep, perLookup = 5, 20
	c := cost{fixed: perStep}
	switch n.kind {
	case nodeName:
		c.perByte = 1
	case nodeCall:
		c = callCost(n)
	case nodeLike:
		c.fixed += perStep * (len(n.pattern.head) + len(n.pattern.pieces) + len(n.pattern.tail))
		for _, piece := range n.pattern.pieces {
			if piece.gapped != nil { // pieces share the value, so the dearest sets the price
				c.perByte = max(c.perByte, perLookup+len(piece.gapped.gaps))
			}
		}
	}
	for _, operand := range n.operands {
		c.add(operand.cost())
	}
	return c
}
