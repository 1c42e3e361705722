// Package migrate lints a selector for a move: between the dialects, or from an earlier release.
package migrate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/prover"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/starlight"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Differences lists where the two dialects could answer a selector differently, the gravest first and
// a few of each sort. With none, they agree on every message whose values are all available.
func Differences(source string, known map[string]prover.Known) []selector.Warning {
	tree, byDefault := program.CheckedTree(defaultDialect, source)
	_, byStarlight := program.CheckedTree(starlight.Dialect, source)
	switch {
	case byStarlight != nil:
		if own := ownInput(tree, byDefault); own != nil {
			byStarlight = syntax.NewError(source, own.Span, "it has no paths, backticks, macros, EXTENSION or models",
				"that matters only if a Starlight consumer reads this subscription, or if you move back")
		}
		byStarlight.Message = "Starlight's engine cannot parse this, so neither can its Java client: " + byStarlight.Message
		return []selector.Warning{{Kind: selector.StarlightRefuses, Error: *byStarlight}}
	case byDefault != nil:
		byDefault.Message = "only the starlight dialect accepts this: " + byDefault.Message
		return []selector.Warning{{Kind: selector.DefaultRefuses, Error: *byDefault}}
	case tree == nil:
		return nil
	}
	d := differ{source: source, known: known, counts: map[*departure]int{}, seen: map[string]bool{}}
	d.lineComments()
	if strings.HasPrefix(source, syntax.ConvertPrefix) {
		d.report(conversion, syntax.Span{Start: 0, End: len(syntax.ConvertPrefix)}, nil)
	}
	d.condition(tree, stakes{truth: true})
	slices.SortStableFunc(d.warnings, func(a, b selector.Warning) int { return cmp.Compare(a.Kind, b.Kind) })
	return d.warnings
}

// ownInput finds the first name that only the default dialect can spell.
func ownInput(tree *syntax.Node, fault *syntax.Error) (first *syntax.Node) {
	if tree != nil && fault == nil {
		tree.EachName(func(id *syntax.Node) {
			if first == nil && id.Input != nil {
				first = id
			}
		})
	}
	return first
}

// perDeparture is how many places are reported for each departure.
const perDeparture = 3

type differ struct {
	source   string
	known    map[string]prover.Known
	warnings []selector.Warning
	counts   map[*departure]int
	seen     map[string]bool // the messages given
}

// stakes says which of a clause's values can change whether the selector is true. Under a NOT they swap.
type stakes struct{ truth, falsity bool }

func (s stakes) negatedIf(negated bool) stakes {
	if negated {
		return stakes{s.falsity, s.truth}
	}
	return s
}

// report words a departure about the subject, if it has one, and points at the place.
func (d *differ) report(what *departure, at syntax.Span, subject *syntax.Node) {
	if d.counts[what] >= perDeparture {
		return
	}
	message := what.message
	if subject != nil {
		text := d.source[subject.Start:subject.End]
		if subject.Kind == syntax.NodeName {
			text = subject.Value.Text()
		}
		message = fmt.Sprintf(message, chars.Printable(chars.KeepStart(text)))
	}
	if d.add(what.kind, at, message, what.hint) {
		d.counts[what]++
	}
}

func (d *differ) add(kind selector.WarningKind, at syntax.Span, message, hint string) bool {
	if d.seen[message] {
		return false
	}
	d.seen[message], d.warnings = true, append(d.warnings, selector.Warning{Kind: kind, Error: *syntax.NewError(d.source, at, message, hint)})
	return true
}

func (d *differ) lineComments() {
	s, lastLineEnd := syntax.NewScanner(syntax.Standard, d.source), strings.LastIndexAny(d.source, "\r\n")
	for t := s.Scan(); t.Kind != syntax.TokenEnd && t.Start < lastLineEnd; t = s.Scan() {
		if strings.HasPrefix(d.source[t.Start:], "--") {
			d.report(lineComment, syntax.Span{Start: t.Start, End: t.Start + len("--")}, nil)
		}
	}
}

func (d *differ) condition(n *syntax.Node, at stakes) {
	at = at.negatedIf(n.Negated || n.Kind == syntax.NodeNot)
	switch n.Kind {
	case syntax.NodeLiteral:
	case syntax.NodeNot, syntax.NodeAnd, syntax.NodeOr:
		first := n.Operands[0]
		if n.Kind == syntax.NodeNot && !first.Bracketed && first.Kind != syntax.NodeName && first.Kind != syntax.NodeLiteral && first.Kind != syntax.NodeNot && first.Kind != syntax.NodeCall {
			d.report(tightNot, n.Span, nil)
		}
		for _, part := range n.Operands {
			d.condition(part, at)
		}
	case syntax.NodeComparison:
		use := max(n.Operands[0].StaticType(), n.Operands[1].StaticType())
		if n.Operator.IsOrdering() {
			use = syntax.TypeNumber
		}
		d.comparison(n, n.Operator, d.operand(n.Operands[0], use), d.operand(n.Operands[1], use), at)
	case syntax.NodeBetween:
		subject := d.operand(n.Operands[0], syntax.TypeNumber)
		d.comparison(n, syntax.TokenGreaterOrEqual, subject, d.operand(n.Operands[1], syntax.TypeNumber), at)
		d.comparison(n, syntax.TokenGreater, subject, d.operand(n.Operands[2], syntax.TypeNumber), at)
	case syntax.NodeLike:
		d.like(n, at)
	case syntax.NodeIn, syntax.NodeIsNull:
		if d.operand(n.Operands[0], syntax.TypeAny).untamed && slices.ContainsFunc(n.List, value.IsTime) {
			d.report(timeSpelling, n.Span, n.Operands[0])
		}
	default:
		if d.operand(n, syntax.TypeBoolean).untamed {
			d.report(textAsBoolean, n.Span, n)
			if at.falsity {
				d.report(notBoolean, n.Span, n)
			}
		}
	}
}

func (d *differ) like(n *syntax.Node, at stakes) {
	if d.operand(n.Operands[0], syntax.TypeString).untamed && at.falsity {
		d.report(likeOnNoString, n.Span, n.Operands[0])
	}
	if escape := n.Pattern.Escape; escape > 0xFF && strings.Contains(n.Pattern.Text, string(escape)+string(escape)) {
		d.report(doubledEscape, n.Span, nil)
	}
	if starlight.Backtracks(n.Pattern) {
		d.report(backtracking, n.Span, nil)
	}
}

// shape is what an operand could be, in the default dialect.
type shape struct {
	*syntax.Node
	use                    syntax.StaticType
	untamed                bool // a name that could be of any type, or text
	nullable               bool
	integer, float, double bool
}

func (d *differ) comparison(n *syntax.Node, operator syntax.TokenKind, left, right shape, at stakes) {
	equality := !operator.IsOrdering()
	switch {
	case equality && right.nullable && left.nullable:
		d.report(nullEqualsNull, n.Span, nil)
	case equality && right.nullable && at.negatedIf(operator == syntax.TokenNotEqual).falsity:
		d.report(nullOnTheRight, n.Span, right.Node)
	}
	numeric := left.use == syntax.TypeNumber || left.use == syntax.TypeAny
	if numeric && right.untamed {
		d.report(nameOnTheRight, n.Span, right.Node)
	}
	hasTime := slices.ContainsFunc(n.Operands, func(side *syntax.Node) bool {
		return side.Kind == syntax.NodeLiteral && value.IsTime(side.Value.Text())
	})
	for _, side := range []shape{left, right} {
		switch {
		case !side.untamed:
			continue
		case hasTime:
			d.report(timeSpelling, n.Span, side.Node)
		case side.use == syntax.TypeNumber:
			d.report(textAsNumber, n.Span, side.Node)
		case side.use == syntax.TypeBoolean:
			d.report(textAsBoolean, n.Span, side.Node)
		}
		if operator == syntax.TokenNotEqual {
			d.report(unlikeTypes, n.Span, side.Node)
		}
	}
	// NaN exceeds any literal, and -0.0 matters only beside another zero.
	harmless := right.Kind == syntax.NodeLiteral && right.Value.Double() != 0 && operator != syntax.TokenGreater && operator != syntax.TokenGreaterOrEqual
	if numeric && !harmless && (left.float || left.double || right.float || right.double) {
		d.report(totalOrdering, n.Span, nil)
	}
}

func (d *differ) operand(n *syntax.Node, use syntax.StaticType) shape {
	s := shape{Node: n, use: use}
	switch n.Kind {
	case syntax.NodeLiteral:
		kind := n.Value.Kind()
		if n.Value.Has(value.FromPayload) {
			d.report(quotedOrder, n.Span, n)
		}
		s.nullable, s.integer, s.double = kind == value.KindNull, kind == value.KindInt || kind == value.KindLong, kind == value.KindDouble
	case syntax.NodeName:
		return d.name(s)
	case syntax.NodeSign:
		inner := d.term(n.Operands[0])
		s.nullable, s.integer, s.float, s.double = inner.nullable, inner.integer, inner.float, inner.double
		if s.untamed = inner.untamed && n.Operator == syntax.TokenPlus; inner.untamed && n.Operator == syntax.TokenMinus {
			d.report(negatedName, n.Span, inner.Node)
		}
	case syntax.NodeArithmetic:
		return d.arithmetic(s)
	case syntax.NodeCall:
		d.call(n)
		s.nullable = true
	default:
		d.condition(n, stakes{true, true})
		s.nullable = true
	}
	return s
}

func (d *differ) call(n *syntax.Node) {
	switch n.Value.Text() {
	case "INLIST":
		d.report(strictList, n.Span, nil)
	case "REPLACE", "SPLIT":
		d.report(nullArgument, n.Span, n)
	default:
		d.report(unanswered, n.Span, n)
	}
	for _, argument := range n.Operands {
		d.operand(argument, syntax.TypeAny)
	}
}

func (d *differ) name(s shape) shape {
	known := d.known[s.Value.Text()]
	if known.Departure != "" {
		d.add(known.DepartureKind, s.Span, known.Departure, "have producers put the value in a property, and select on that")
	}
	s.nullable = known.Values == nil || slices.Contains(known.Values, value.Value{})
	if known.Values != nil && (&syntax.Node{Kind: syntax.NodeLiteral, Value: known.Values[0]}).StaticType() == s.use && known.Values[0].Kind() < value.KindFloat {
		s.integer = s.use == syntax.TypeNumber
	} else {
		s.untamed, s.integer, s.float, s.double = true, true, true, true
	}
	return s
}

// term is an operand of arithmetic.
func (d *differ) term(n *syntax.Node) shape {
	s := d.operand(n, syntax.TypeNumber)
	if s.untamed {
		d.report(arithmeticOnNoNumber, n.Span, n)
	}
	if v := n.Value; n.Kind == syntax.NodeLiteral && s.integer && (v.Kind() == value.KindInt) == (v.Integer() <= math.MinInt32 || v.Integer() > math.MaxInt32) {
		d.report(literalWidth, n.Span, n)
	}
	return s
}

func (d *differ) arithmetic(s shape) shape {
	sum := d.term(s.Operands[0])
	for _, n := range s.Operands[1:] {
		next := d.term(n)
		integer := sum.integer && next.integer
		float := sum.float && (next.float || next.integer) || sum.integer && next.float
		switch {
		case n.Joiner == syntax.TokenModulo:
			d.report(doubleRemainder, s.Span, nil)
		case integer && n.Joiner == syntax.TokenDivide:
			d.report(integerDivision, s.Span, nil)
		case float:
			d.report(floatArithmetic, s.Span, nil)
		}
		sum = shape{nullable: sum.nullable || next.nullable, integer: integer, float: float, double: sum.double || next.double}
	}
	sum.Node, sum.use = s.Node, s.use
	return sum
}
