package prover

import (
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// beyondFunction finds a clause that asks a function for what it never gives.
func (p *prover) beyondFunction(n *syntax.Node) *selector.Warning {
	switch {
	case n.Negated:
	case n.Kind == syntax.NodeIn && len(n.Numbers) == 0:
		return p.inOtherCase(n, n.Operands[0], n.List...)
	case n.Kind == syntax.NodeLike && !strings.Contains(strings.ToUpper(p.source[n.Start:n.End]), "ESCAPE"):
		return p.inOtherCase(n, n.Operands[0], n.Value.Text())
	case n.Kind == syntax.NodeComparison:
		for i, below := range []syntax.TokenKind{syntax.TokenLess, syntax.TokenGreater} {
			subject, other := n.Operands[i], n.Operands[1-i]
			if n.Operator == syntax.TokenEqual && other.IsStringLiteral() {
				return p.inOtherCase(n, subject, other.Value.Text())
			}
			if n.Operator == below && isNeverNegative(subject) && other.Kind == syntax.NodeLiteral && other.Value.Kind().IsNumber() && other.Value.Double() <= 0 {
				return p.warning(n, chars.KeepStart(p.source[subject.Start:subject.End])+" is never negative", "for a tenth of the messages, write HASH(id) % 100 < 10")
			}
		}
	}
	return nil
}

func (p *prover) inOtherCase(n, subject *syntax.Node, texts ...string) *selector.Warning {
	change := map[string]func(string) string{"LOWER": strings.ToLower, "UPPER": strings.ToUpper}[subject.Value.Text()]
	if subject.Kind != syntax.NodeCall || change == nil || len(texts) == 0 || slices.ContainsFunc(texts, func(text string) bool { return change(text) == text }) {
		return nil
	}
	return p.warning(n, subject.Value.Text()+" gives only "+strings.ToLower(subject.Value.Text())+" case", "write "+value.String(change(texts[0])).Literal())
}

// isNeverNegative holds for a hash, and for its remainders.
func isNeverNegative(n *syntax.Node) bool {
	if n.Kind == syntax.NodeArithmetic {
		return isNeverNegative(n.Operands[0]) && !slices.ContainsFunc(n.Operands[1:], func(next *syntax.Node) bool { return next.Joiner != syntax.TokenModulo })
	}
	return n.Kind == syntax.NodeCall && n.Value.Text() == "HASH"
}
