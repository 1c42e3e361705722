package prover

import (
	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Assuming returns the selector with each condition that reads such an input replaced by the
// answer that favours a message. So it selects whatever this one could, for any values of those.
// It returns this very selector if that reads none.
func Assuming(s *selector.Selector, isOpen func(syntax.Input) bool) *selector.Selector {
	open := map[string]bool{}
	for _, input := range s.Inputs() {
		if isOpen(input) {
			open[input.Name] = true
		}
	}
	if len(open) == 0 {
		return s
	}
	assumed, _ := s.Dialect().Compile(s.String()) // it has passed before
	p := program.Of(assumed)
	tree := p.Tree()
	assume(tree, open, true)
	p.Compile(p.Dialect, p.Source, tree)
	return assumed
}

func assume(n *syntax.Node, open map[string]bool, favourable bool) {
	if n.Kind == syntax.NodeAnd || n.Kind == syntax.NodeOr || n.Kind == syntax.NodeNot {
		for _, operand := range n.Operands {
			assume(operand, open, favourable != (n.Kind == syntax.NodeNot))
		}
	} else if readsAny(n, open) {
		*n = syntax.Node{Span: n.Span, Kind: syntax.NodeLiteral, Value: value.Bool(favourable), Details: &syntax.NoDetails}
	}
}

func readsAny(n *syntax.Node, names map[string]bool) bool {
	reads := n.Kind == syntax.NodeName && names[n.Value.Text()]
	for _, operand := range n.Operands {
		reads = reads || readsAny(operand, names)
	}
	return reads
}
