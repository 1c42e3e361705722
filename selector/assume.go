package selector

// Assuming returns the selector with each condition that reads such an input replaced by the
// answer that favours a message. So it selects whatever this one could, for any values of those.
// It returns this very selector if that reads none.
func (s *Selector) Assuming(isOpen func(Input) bool) *Selector {
	open := map[string]bool{}
	for _, input := range s.Inputs() {
		if isOpen(input) {
			open[input.Name] = true
		}
	}
	if len(open) == 0 {
		return s
	}
	tree, _ := s.dialect.checkedTree(s.source) // it has passed before
	tree.assume(open, true)
	return s.dialect.compileTree(s.source, tree)
}

func (n *node) assume(open map[string]bool, favourable bool) {
	if n.kind == nodeAnd || n.kind == nodeOr || n.kind == nodeNot {
		for _, operand := range n.operands {
			operand.assume(open, favourable != (n.kind == nodeNot))
		}
	} else if n.readsAny(open) {
		*n = node{span: n.span, kind: nodeLiteral, value: Bool(favourable), details: &noDetails}
	}
}

func (n *node) readsAny(names map[string]bool) bool {
	reads := n.kind == nodeName && names[n.value.text]
	for _, operand := range n.operands {
		reads = reads || operand.readsAny(names)
	}
	return reads
}
