// Package program holds a compiled selector, the [Dialect] that it is compiled with, and the conditions and operands that both dialects use.
package program

import (
	"sync/atomic"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// Program is a compiled selector. It never changes, so goroutines may share it.
type Program struct {
	Source    string
	Dialect   Dialect
	Root      Condition
	Cost      Cost
	Names     []string
	Inputs    map[string]*syntax.Input // of the names that are no plain words
	Fallbacks []bool                   // by name, if some are; see Input.Fallback
	Slots     []int                    // 0, 1, 2...: the layout of values that are in the order of Names

	cached atomic.Pointer[Outline] // nil until something is explained
}

// Holder is embedded in a public type, to which it adds no exported name.
type Holder struct{ program Program }

func (h *Holder) held() *Program { return &h.program }

// Of returns the program of a *selector.Selector.
func Of(s interface{ held() *Program }) *Program { return s.held() }

// Compile fills in a program that is not in use yet. The tree is checked, and nil for an empty selector.
func (p *Program) Compile(d Dialect, source string, tree *syntax.Node) {
	p.Source, p.Dialect, p.Root = source, d, Constant(value.True)
	if tree == nil {
		return
	}
	n := NewNumbering(nil)
	p.Root, p.Cost = d.NewCompiler(n, source).Root(tree), costOf(tree)
	p.Names, p.Inputs, p.Fallbacks = n.Names, n.inputs, n.fallbacks
	p.Slots = make([]int, len(p.Names))
	for i := range p.Slots {
		p.Slots[i] = i
	}
}

// Tree parses the source again, since a program keeps no tree. It is nil for an empty selector.
func (p *Program) Tree() *syntax.Node {
	tree, _ := CheckedTree(p.Dialect, p.Source) // it has passed before
	return tree
}
