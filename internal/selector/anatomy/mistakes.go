package anatomy

import (
	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// maxMistakes is how many are enough to report.
const maxMistakes = 3

// Mistakes lists what compiles and is probably not meant: a name with hyphens, such as order-id, that lacks its backticks,
// or a code such as 01234 that lacks its quotes.
func Mistakes(s *selector.Selector) (warnings []selector.Warning) {
	source, tree := s.String(), program.Of(s).Tree()
	if tree == nil || s.Dialect() != selector.Default {
		return nil
	}
	c := syntax.Checker{Source: source}
	for pending := []*syntax.Node{tree}; len(pending) > 0 && len(warnings) < maxMistakes; pending = pending[1:] {
		n := pending[0]
		if hint := c.Hint(n, ""); hint != "" && n.Operands[1].Kind == syntax.NodeName {
			warnings = append(warnings, selector.Warning{Kind: selector.Slip, Error: *syntax.NewError(source, n.Span, "this is a subtraction, not one name", hint+"; to subtract, put blanks around it")})
		}
		if text := source[n.Start:n.End]; n.Kind == syntax.NodeLiteral && n.Value.Kind() == value.KindInt && len(text) > 2 && text[0] == '0' && chars.IsDigit(text[1]) && n.Value.Integer() > 7 {
			warnings = append(warnings, selector.Warning{Kind: selector.Slip, Error: *syntax.NewError(source, n.Span, "a leading 0 means octal, so this is "+n.Value.Literal(), "drop the zero, or put a code in single quotes")})
		}
		pending = append(pending, n.Operands...)
	}
	return warnings
}
