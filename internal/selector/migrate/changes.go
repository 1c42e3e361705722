package migrate

import (
	"math"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// ChangeKind is a way in which a selector may now drop a message that it selected before payloads were read as
// producers write them. CHANGELOG.md has an example of each.
type ChangeKind string

// The kinds of change.
const (
	NowRefused      ChangeKind = "now-refused"
	WasNull         ChangeKind = "was-null"
	TextAsValue     ChangeKind = "text-as-value"
	AnyItem         ChangeKind = "any-item"
	ArrayAsText     ChangeKind = "array-as-text"
	SameTime        ChangeKind = "same-time"
	SchemaType      ChangeKind = "schema-type"
	WrappedInt      ChangeKind = "wrapped-int"
	PrivateProperty ChangeKind = "private-property"
)

// Change is a clause that a kind of change could touch.
type Change struct {
	Kind ChangeKind `json:"kind"`
	syntax.Error
}

var changeTexts = map[ChangeKind]struct{ message, hint string }{
	WasNull: {"a name that was NULL may now have a value in the payload", "if it means only the property, set filterd.plainNames=properties"},
	TextAsValue: {"text that spells a number, a boolean or a time is now compared as one",
		"nothing changes if each value has the type that it is compared with"},
	AnyItem:     {"on an array, repeated XML elements or a CSV column, every item now counts", "nothing changes for a single value; for the first item, write name[0]"},
	ArrayAsText: {"an array is no longer the string '[...]'", "write name IS NOT NULL, or LENGTH(name) > 0"},
	SameTime:    {"two spellings of one time are now equal", "to compare the spelling, write LIKE"},
	SchemaType: {"a time, date, decimal or enum that a JSON schema declares, or Java's BigDecimal in Avro, is now read as one",
		"nothing changes for other fields; times are in milliseconds"},
	WrappedInt:      {"int literals no longer wrap beside a value of no declared type", "the old result was an overflow"},
	PrivateProperty: {"Pulsar's private properties are now NULL", "take it out of the selector"},
}

// Origin is where a name's value may come from.
type Origin uint8

// Each origin includes those before it.
const (
	FromHeader   Origin = iota // with a type of its own
	FromProperty               // perhaps as [value.Text]
	FromPayload
	FromNowhere // it is always NULL, and includes no other
)

// Changes gives the first clause of a selector in the [selector.Default] dialect that each kind of change could touch. With none,
// it still selects, or is undecided on, whatever it selected.
func Changes(source string, originOf func(syntax.Input) Origin) []Change {
	tree, err := program.CheckedTree(defaultDialect, source)
	switch {
	case err != nil && (err.Message == syntax.DateNeedsQuotes || err.Message == syntax.SlashInXML):
		return []Change{{NowRefused, *err}}
	case err != nil || tree == nil:
		return nil
	}
	f := changeFinder{source: source, originOf: originOf}
	f.condition(tree, value.True)
	return f.changes
}

type changeFinder struct {
	source   string
	originOf func(syntax.Input) Origin
	changes  []Change
}

func (f *changeFinder) note(kind ChangeKind, n *syntax.Node, applies bool) {
	if applies && !slices.ContainsFunc(f.changes, func(c Change) bool { return c.Kind == kind }) {
		f.changes = append(f.changes, Change{kind, *syntax.NewError(f.source, n.Span, changeTexts[kind].message, changeTexts[kind].hint)})
	}
}

// condition looks for ways in which n could lose the result that helps to select. For Unknown, any result may help.
func (f *changeFinder) condition(n *syntax.Node, helpful value.Result) {
	switch n.Kind {
	case syntax.NodeNot:
		f.condition(n.Operands[0], helpful.Not())
	case syntax.NodeAnd, syntax.NodeOr:
		for _, operand := range n.Operands {
			f.condition(operand, helpful)
		}
	case syntax.NodeQuantifier: // which is new
	default:
		f.clause(n, helpful)
	}
}

// makeup is what a clause is made of, without the conditions nested in it.
type makeup struct {
	names, texts, fields int  // each includes the next
	ints                 int  // headers that are
	private              bool // it names a private property
	calculates           bool // with a field
	wraps, mayWrap       bool // its literals do by themselves, or could with an int
	literals             []value.Value
}

func (f *changeFinder) survey(n *syntax.Node, m *makeup) {
	switch n.Kind {
	case syntax.NodeLiteral:
		m.literals = append(m.literals, n.Value)
	case syntax.NodeName:
		origin := f.originOf(*n.Source())
		m.names, m.private = m.names+1, m.private || origin == FromNowhere
		if origin == FromProperty || origin == FromPayload || strings.HasPrefix(f.source, syntax.ConvertPrefix) {
			m.texts++
		}
		if n.Value.Text() == "JMSPriority" || n.Value.Text() == "JMSXDeliveryCount" {
			m.ints++
		}
		if origin == FromPayload {
			m.fields++
		}
	case syntax.NodeIn:
		m.literals = append(m.literals, n.Numbers...)
		for _, text := range n.List {
			m.literals = append(m.literals, value.String(text))
		}
	}
	before := *m
	for _, operand := range n.Operands {
		if operand.Kind != syntax.NodeLiteral && operand.StaticType() == syntax.TypeBoolean {
			m.names, m.texts = m.names+1, m.texts+1 // it is as good as a name
			f.condition(operand, value.Unknown)
		} else {
			f.survey(operand, m)
		}
	}
	if n.Kind == syntax.NodeArithmetic || n.Kind == syntax.NodeSign {
		m.calculates = m.calculates || m.fields > before.fields
		m.mayWrap = m.mayWrap || (m.texts > before.texts || m.ints > before.ints) && len(m.literals) > len(before.literals)
		m.wraps = m.wraps || startWraps(n)
	}
}

// startWraps reports whether the literals with which a calculation starts overflow an int.
func startWraps(n *syntax.Node) bool {
	start := *n
	if end := slices.IndexFunc(n.Operands, hasName); end >= 0 {
		start.Operands = n.Operands[:end]
	}
	if len(start.Operands) < 2 {
		return false
	}
	c := defaultDialect.NewCompiler(program.NewNumbering(nil), "")
	return program.Compare(syntax.TokenNotEqual, c.Operand(&start).Value(nil, nil), c.Operand(widened(&start)).Value(nil, nil)) == value.True
}

// widened copies a calculation, with longs for its int literals.
func widened(n *syntax.Node) *syntax.Node {
	if n.Kind != syntax.NodeArithmetic && n.Kind != syntax.NodeSign && n.Kind != syntax.NodeCall {
		return n
	}
	wide := *n
	wide.Operands = nil
	for _, operand := range n.Operands {
		term := *widened(operand)
		if n.Kind != syntax.NodeCall && term.Kind == syntax.NodeLiteral && term.Value.Kind() == value.KindInt {
			term.Value = value.Long(term.Value.Integer())
		}
		wide.Operands = append(wide.Operands, &term)
	}
	return &wide
}

func hasName(n *syntax.Node) bool {
	return n.Kind == syntax.NodeName || slices.ContainsFunc(n.Operands, hasName)
}

func (f *changeFinder) clause(n *syntax.Node, helpful value.Result) {
	var m makeup
	f.survey(n, &m)
	has := func(test func(value.Value) bool) bool { return slices.ContainsFunc(m.literals, test) }
	isTime := func(v value.Value) bool { return value.Text(v.Text()).AsNumber().Has(value.Instant) }
	spellsValue := func(v value.Value) bool {
		return v.Kind() == value.KindString && value.Text(v.Text()).AsNumber().AsBool().Kind() != value.KindText
	}
	isNoString := func(v value.Value) bool { return v.Kind() != value.KindString }
	isMillis := func(v value.Value) bool { return v.Kind().IsNumber() && math.Abs(v.Double()) >= value.EarliestMillis }

	// Unlike types gave false. So did a miss, which <> and the NOT forms turn round.
	onFalse, onTrue := helpful != value.True, helpful != value.False
	onMiss, onHit := onFalse, onTrue
	if n.Negated || n.Kind == syntax.NodeComparison && n.Operator == syntax.TokenNotEqual {
		onMiss, onHit = onTrue, onFalse
	}
	anArray := value.String("[...]")
	field, several := m.fields > 0, m.names > 1
	orders := n.Kind == syntax.NodeBetween || n.Kind == syntax.NodeComparison && n.Operator.IsOrdering()
	searches := n.Kind == syntax.NodeCall && n.Value.Text() == "INLIST"
	equates := n.Kind == syntax.NodeIn || searches || n.Kind == syntax.NodeComparison && !orders

	f.note(PrivateProperty, n, m.private)
	f.note(WrappedInt, n, m.wraps && m.names > 0 || m.mayWrap && several)
	if n.Kind == syntax.NodeIsNull {
		f.note(WasNull, n, field && onHit)
		f.note(TextAsValue, n, m.texts > 0 && onHit && n.Operands[0].Kind != syntax.NodeName)
		f.note(AnyItem, n, field && n.Operands[0].Kind != syntax.NodeName)
		f.note(SchemaType, n, field && onHit && n.Operands[0].Kind != syntax.NodeName)
		return
	}
	f.note(WasNull, n, field && (helpful == value.Unknown || onFalse && n.Kind == syntax.NodeCall))
	converts := several || has(spellsValue) || has(isNoString)
	switch {
	case helpful == value.Unknown:
	case n.Kind == syntax.NodeIn:
		converts = onMiss && has(isNoString) && len(n.List) > 0
	default:
		converts = converts && onFalse && (equates || orders)
	}
	f.note(TextAsValue, n, converts && m.texts > 0)
	f.note(SameTime, n, m.texts > 0 && equates && onMiss && (has(isTime) || several))
	negates := onMiss || onFalse && (n.Kind == syntax.NodeComparison || n.Kind == syntax.NodeBetween)
	f.note(AnyItem, n, field && negates)
	f.note(ArrayAsText, n, field && !onMiss && (holdsOn(n, anArray) == helpful || searches && (several || slices.Contains(m.literals, anArray))))
	mayBeConverted := onHit || has(spellsValue) || has(isNoString) || mayBeSymbol(n, m.literals)
	f.note(SchemaType, n, field && (several || m.calculates || has(isMillis) || negates && mayBeConverted))
}

// mayBeSymbol holds where an enum that is written in another case could now match.
func mayBeSymbol(n *syntax.Node, literals []value.Value) bool {
	return n.Kind == syntax.NodeLike || n.Kind == syntax.NodeCall || slices.ContainsFunc(literals, func(v value.Value) bool { return v.Text() != strings.ToLower(v.Text()) })
}

// holdsOn gives a clause's result if all its names have one value.
func holdsOn(n *syntax.Node, v value.Value) value.Result {
	names := program.NewNumbering(nil)
	compiled := defaultDialect.NewCompiler(names, "").Condition(n)
	return compiled.Test([]value.Value{v}, make([]int, len(names.Names)))
}

var defaultDialect = func() program.Dialect {
	empty, _ := selector.Compile("") // which always compiles
	return program.Of(empty).Dialect
}()
