package learn

import "math"

const nodeBytes = 16

// A node is a split, or a leaf. A split's two children lie side by side.
type node struct {
	value  float64 // of a split, the greatest input that goes left; of a leaf, what the learner likes
	next   uint32  // of a split, its left child; of a leaf, what the learner likes
	input  uint16
	splits uint8 // bit 0 is set if the left child is a split, and bit 1 if the right one is
}

// A grove is trees laid out flat. Every root is a split.
type grove struct {
	nodes []node
	roots []uint32
}

// A bud is a leaf of a growing tree.
type bud struct {
	at, parent uint32 // the same for a root
	depth      int
}

// plant starts a tree.
func (g *grove) plant() bud {
	at := uint32(len(g.nodes))
	g.nodes, g.roots = append(g.nodes, node{}), append(g.roots, at)
	return bud{at: at, parent: at}
}

func (g *grove) split(b bud, input int, threshold float64) (left, right bud) {
	if b.depth > 0 {
		parent := &g.nodes[b.parent]
		parent.splits |= 1 << (b.at - parent.next)
	}
	next := uint32(len(g.nodes))
	g.nodes[b.at] = node{value: threshold, next: next, input: uint16(input)}
	g.nodes = append(g.nodes, node{}, node{})
	return bud{next, b.at, b.depth + 1}, bud{next + 1, b.at, b.depth + 1}
}

// settle makes a bud a leaf for good.
func (g *grove) settle(b bud, leaf node) {
	if b.depth == 0 {
		b, _ = g.split(b, 0, math.Inf(1))
	}
	g.nodes[b.at] = leaf
}

// leaf walks one tree.
func (g *grove) leaf(root uint32, x []float64) *node {
	for n := &g.nodes[root]; ; {
		side := oneIf(x[n.input] > n.value)
		child := &g.nodes[n.next+uint32(side)]
		if n.splits>>side&1 == 0 {
			return child
		}
		n = child
	}
}

// abreast is how many trees are walked together.
const abreast = 128

// leaves walks up to abreast trees, and returns where each ends. It takes one step in every tree
// before the next in any, and has no branch to mispredict, so the processor overlaps their loads.
func (g *grove) leaves(roots []uint32, x []float64, at *[abreast]uint32) []uint32 {
	var walking [abreast]uint8
	trees := copy(at[:], roots)
	for tree := range trees {
		walking[tree] = uint8(tree)
	}
	nodes := g.nodes
	for left := trees; left > 0; {
		still := 0
		for _, tree := range walking[:left] {
			n := &nodes[at[tree%abreast]]
			side := oneIf(x[n.input] > n.value)
			at[tree%abreast] = n.next + uint32(side)
			walking[still&(abreast-1)] = tree
			still += int(n.splits) >> (side & 1) & 1
		}
		left = still
	}
	return at[:trees]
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
