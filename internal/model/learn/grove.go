package learn

import "math"

const nodeBytes = 16

// A node is a split, whose two children lie side by side, or a leaf. A step from a leaf stays
// there, since no input exceeds its threshold: a NaN whose low bits hold the leaf's number.
type node struct {
	threshold float64 // the greatest input that goes left
	left      uint32
	input     uint32
}

func (n *node) step(x []float64) uint32 { return n.left + uint32(oneIf(x[n.input] > n.threshold)) }

func (n *node) number() uint32 { return uint32(math.Float64bits(n.threshold)) }

// A grove is trees laid out flat.
type grove struct {
	nodes []node
	roots []uint32
}

// A bud is a leaf of a growing tree.
type bud struct {
	at    uint32
	depth int
}

// plant starts a tree.
func (g *grove) plant() bud {
	at := uint32(len(g.nodes))
	g.nodes, g.roots = append(g.nodes, node{}), append(g.roots, at)
	return bud{at: at}
}

func (g *grove) split(b bud, input int, threshold float64) (left, right bud) {
	at := uint32(len(g.nodes))
	g.nodes[b.at] = node{threshold, at, uint32(input)}
	g.nodes = append(g.nodes, node{}, node{})
	return bud{at, b.depth + 1}, bud{at + 1, b.depth + 1}
}

// settle makes a bud a leaf for good, with a number of the learner's choice.
func (g *grove) settle(b bud, number int) {
	const quietNaN = 0x7ff8 << 48
	g.nodes[b.at] = node{threshold: math.Float64frombits(quietNaN | uint64(number)), left: b.at}
}

// leaf walks one tree, and gives the number of the leaf where it ends.
func (g *grove) leaf(at uint32, x []float64) uint32 {
	for g.nodes[at].left != at {
		at = g.nodes[at].step(x)
	}
	return g.nodes[at].number()
}

// abreast is how many trees are walked together.
const abreast = 128

// leaves is leaf for the first abreast trees, in some fixed order. It takes a step in every tree
// before the next in any, with no branch to mispredict, so the processor overlaps their loads.
func (g *grove) leaves(roots []uint32, x []float64, space *[abreast]uint32) []uint32 {
	const firstSteps, laterSteps = 8, 3 // before the trees that have ended are set aside
	nodes, all := g.nodes, space[:copy(space[:], roots)]
	for walking, steps := all, firstSteps; len(walking) > 0; steps = laterSteps {
		advance(nodes, walking, x, steps)
		still := 0
		for i, at := range walking {
			walking[i], walking[still] = walking[still], at
			still += oneIf(nodes[at].left != at)
		}
		walking = walking[:still]
	}
	for i, at := range all {
		all[i] = nodes[at].number()
	}
	return all
}

// Inlined, its loop would run out of registers.
//
//go:noinline
func advance(nodes []node, walking []uint32, x []float64, steps int) {
	for range steps {
		for i, at := range walking {
			walking[i] = nodes[at].step(x)
		}
	}
}

// partitionRows moves the rows that go left to the front, and counts them.
func (s *sample) partitionRows(rows []int, input int, threshold float64) int {
	left := 0
	for i, row := range rows {
		rows[i], rows[left] = rows[left], row
		left += oneIf(s.cells[row*s.width+input] <= threshold)
	}
	return left
}
