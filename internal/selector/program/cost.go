package program

import (
	"github.com/pulsar-filter/pulsar-filter/internal/selector/pattern"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
)

// Cost is a rough bound on the nanoseconds that one evaluation takes.
type Cost struct {
	Fixed   int
	PerByte int // of the longest value
}

// Add counts another evaluation in.
func (c *Cost) Add(other Cost) {
	c.Fixed += other.Fixed
	c.PerByte += other.PerByte
}

func costOf(n *syntax.Node) Cost {
	const perStep, perLookup = 5, 20
	c := Cost{Fixed: perStep}
	switch n.Kind {
	case syntax.NodeName:
		c.PerByte = 1
	case syntax.NodeCall:
		c = callCost(n)
	case syntax.NodeLike:
		c.Fixed += perStep * (len(n.Pattern.Head) + len(n.Pattern.Pieces) + len(n.Pattern.Tail))
		for _, piece := range n.Pattern.Pieces {
			if piece.Gapped != nil { // pieces share the value, so the dearest sets the price
				c.PerByte = max(c.PerByte, perLookup+len(piece.Gapped.Gaps))
			}
		}
	}
	for _, operand := range n.Operands {
		c.Add(costOf(operand))
	}
	return c
}

func callCost(n *syntax.Node) Cost {
	const perCall, perInstruction = 200, 10
	switch {
	case syntax.Functions[n.Value.Text()].IsScalar:
		return Cost{perInstruction, 1}
	case n.Regex != nil:
		return Cost{perCall, perInstruction * n.Regex.Size}
	case syntax.Functions[n.Value.Text()].RegexAt >= 0:
		return Cost{perCall * pattern.SmallRegexSize, perInstruction * pattern.SmallRegexSize}
	}
	return Cost{perCall, len(n.Operands)}
}
