package program

import (
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// Dialect is all that one dialect does otherwise than the other. A [Program] is given its dialect
// when it is compiled, and nothing asks which one that is.
type Dialect interface {
	Grammar() syntax.Grammar
	// CheckSelector and CheckExpression refuse what is ill-typed whatever the message holds.
	CheckSelector(source string, tree *syntax.Node) *syntax.Error
	CheckExpression(source string, tree *syntax.Node) *syntax.Error
	NewCompiler(names *Numbering, source string) Compiler
	// MayDoubt reports whether a selector whose guard is unknown could be undecided on properties that are all available.
	MayDoubt(root Condition) bool
	// Misreading says why a clause is never true as the dialect reads it, or gives "".
	Misreading(source string, n *syntax.Node) (why, hint string)

	// NeedsNumbers reports whether the operands of arithmetic or of a comparison with a number must be numbers.
	NeedsNumbers(n *syntax.Node) bool
	// Reads gives a value as the dialect takes it.
	Reads(v value.Value) value.Value
	// WhyUndecided explains a clause whose values are all available. It is given the traits of them all.
	WhyUndecided(all value.Traits, sides []value.Value) string
	// WhyNotConverted explains a string that spells what a clause needs, or gives "".
	WhyNotConverted(v value.Value) string
	// Surprise names a rule of comparison that the two values alone do not show, or gives "".
	Surprise(a, b value.Value, ordering bool) string
}

// Compiler turns a checked tree into conditions and operands.
type Compiler interface {
	// Root compiles a whole selector.
	Root(n *syntax.Node) Condition
	// Condition compiles one as it stands under a NOT, where false and unknown differ.
	Condition(n *syntax.Node) Condition
	Operand(n *syntax.Node) Operand
}

// CheckedTree returns no tree for a selector that is none.
func CheckedTree(d Dialect, source string) (*syntax.Node, *syntax.Error) {
	tree, err := syntax.Parse(d.Grammar(), source)
	if tree == nil || err != nil {
		return nil, err
	}
	return tree, d.CheckSelector(source, tree)
}
