// Package syntax scans, parses and type-checks selectors. A [Grammar] supplies what the dialects do not share.
package syntax

import (
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/pattern"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// NodeKind is a sort of expression.
type NodeKind uint8

// The kinds of node.
const (
	NodeLiteral NodeKind = iota
	NodeName
	NodeSign       // operator is + or -
	NodeArithmetic // operands of one precedence; each after the first has its joiner
	NodeComparison // operator, and two operands
	NodeBetween    // the subject, the low bound, the high bound
	NodeIn         // the subject, and list
	NodeLike       // the subject, and pattern
	NodeIsNull
	NodeNot
	NodeAnd
	NodeOr
	NodeCall       // value.text names the function
	NodeQuantifier // value.text is ANY or ALL; the array, and the condition
)

// Node is the syntax tree. Chains are flat, so only brackets, NOT and signs add depth.
type Node struct {
	Span
	Kind       NodeKind
	Operator   TokenKind
	Joiner     TokenKind // the operator between this operand and the one before it
	Negated    bool      // NOT BETWEEN, NOT IN, NOT LIKE, IS NOT NULL
	Bracketed  bool
	IsFallback bool // of a name; see Input.Fallback
	Operands   []*Node
	Value      value.Value // a literal's value; a name, or a pattern as written, stands in value.text
	Input      *Input      // of a name that is no plain word
	*Details
}

// Details is what few nodes have. It stands apart since the nodes' size sets the cost of compiling.
type Details struct {
	List      []string
	Numbers   []value.Value // those of an IN list
	Pattern   *pattern.Like
	Regex     *pattern.Regex // of a call whose regular expression is a literal
	ItemNames []ItemName     // of ANY or ALL
}

// NoDetails is shared, and never written.
var NoDetails Details

// EachName visits the names of an expression, from left to right.
func (n *Node) EachName(visit func(*Node)) {
	if n.Kind == NodeName {
		visit(n)
	}
	for _, operand := range n.Operands {
		operand.EachName(visit)
	}
}

// IsStringLiteral holds for text in quotes.
func (n *Node) IsStringLiteral() bool { return n.Kind == NodeLiteral && n.Value.Kind().IsString() }

// HasCall looks for a function, ANY or ALL at any depth.
func (n *Node) HasCall() bool {
	return n.Kind == NodeCall || n.Kind == NodeQuantifier || slices.ContainsFunc(n.Operands, (*Node).HasCall)
}

// LogicalOperators names the kinds of node whose operands are clauses.
var LogicalOperators = map[NodeKind]string{NodeAnd: "AND", NodeOr: "OR", NodeNot: "NOT"}
