package syntax

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// Input says where the value of one of [selector.Selector.Names] comes from.
type Input struct {
	Name string // as [selector.Selector.Names] has it: in backticks only where it must be
	Kind InputKind

	// Property is the property to look for. Of an [ExtensionInput] it is the one that names the parser, if Parser is empty.
	Property string
	// Path is the field to read if there is no such property, as in a.b[0]["c.d"].
	Path string

	Parser    string // in lower case
	Arguments []string

	// AsList marks the first argument of INLIST, ANY or ALL, whose Name ends in "[*]".
	AsList bool
	// Fallback marks a name that is read only within ANY or ALL, and only if no item has a field of that name.
	Fallback bool

	Call *ModelCall // of a [ModelInput]
}

// PlainInput describes a name that is one word.
func PlainInput(name string) *Input { return &Input{Name: name, Property: name, Path: name} }

// InputKind is the form that an [Input] has in the selector.
type InputKind uint8

// The kinds of input.
const (
	NamedInput     InputKind = iota // a name or a path
	MacroInput                      // {time}, {key}, {orderingKey}, {publishTime}, {eventTime} or {producerName}
	ExtensionInput                  // a call of EXTENSION
	ModelInput                      // a call of a model's function
)

var macros = map[string]StaticType{
	"{time}": TypeNumber, "{publishTime}": TypeNumber, "{eventTime}": TypeNumber,
	"{key}": TypeAny, "{orderingKey}": TypeAny, "{producerName}": TypeAny,
}

const macroHint = "in braces stand {time}, {key}, {orderingKey}, {publishTime}, {eventTime} and {producerName}"

func (s *Scanner) scanMacro() TokenKind {
	start := s.offset
	end := s.endOfName(start + 1)
	if s.offset = chars.SkipOneOf(s.source, end, "}"); s.offset == end {
		s.fail(Span{start, end}, `"{" is never closed`, macroHint)
	}
	return TokenMacro
}

func (p *Parser) macro() *Node {
	t := p.Token
	for name := range macros {
		if strings.EqualFold(name, p.Text(t.Span)) {
			p.Advance()
			return p.input(t.Start, &Input{Name: name, Kind: MacroInput})
		}
	}
	p.Refuse(t.Span, "unknown macro "+chars.Quote(p.Text(t.Span)), macroHint)
	return p.NewNode(NodeLiteral, t.Start)
}

func (p *Parser) input(start int, input *Input) *Node {
	n := p.NewNode(NodeName, start)
	n.Value, n.Input = value.String(input.Name), input
	return n
}

// ListSuffix ends the name of an input that is read as a list.
const ListSuffix = "[*]"

// wantList makes a name an input of its own, since a lone XML element is a list only here.
func (n *Node) wantList() {
	if n.Kind != NodeName || n.Input != nil && (n.Input.Kind == MacroInput || n.Input.Kind == ModelInput) {
		return
	}
	input := *n.Source()
	input.Name, input.AsList = input.Name+ListSuffix, true
	n.Value, n.Input = value.String(input.Name), &input
}

// isWideLetter holds for what MAPS takes into a name and Java does not, such as the ₂ of CO₂.
func isWideLetter(r rune) bool {
	if r < utf8.RuneSelf {
		return r == '#'
	}
	listed := 0xC0 <= r && r <= 0x1FFF && r != '×' && r != '÷' || 0x2070 <= r && r <= 0x209F || 0x3040 <= r && r <= 0x318F || 0x3300 <= r && r <= 0x337F
	return listed && unicode.IsPrint(r)
}

func (s *Scanner) startsName(r rune) bool {
	return startsJavaName(r) || s.grammar.IsExtraLetter(r)
}

func (s *Scanner) endOfName(start int) int {
	for i, r := range s.source[start:] {
		if isLetter := 'a' <= r|0x20 && r|0x20 <= 'z'; !isLetter && !continuesJavaName(r) && !s.grammar.IsExtraLetter(r) {
			return start + i
		}
	}
	return len(s.source)
}

// pathStep is a name, or an index in brackets.
type pathStep struct {
	text    string
	isIndex bool
}

func (s *Scanner) scanPath() []pathStep {
	steps := []pathStep{{text: s.scanStep()}}
	for s.offset < len(s.source) {
		switch start := s.offset; s.source[start] {
		case '.':
			s.offset++
			steps = append(steps, pathStep{text: s.scanStep()})
		case '[':
			const maxDigits = 9
			end := chars.SkipWhile(s.source, start+1, chars.IsDigit)
			digits := s.source[start+1 : end]
			if s.offset = chars.SkipOneOf(s.source, end, "]"); s.offset == end || digits == "" || len(digits) > maxDigits {
				s.fail(Span{start, s.offset}, "malformed index", "an index counts from 0, as in items[2]; a map's key follows a dot, as in tags.`a-b`")
			}
			steps = append(steps, pathStep{digits, true})
		default:
			return steps
		}
	}
	return steps
}

func (s *Scanner) scanStep() string {
	start := s.offset
	if !strings.HasPrefix(s.source[start:], "`") {
		if s.offset = s.endOfName(start); s.offset == start {
			s.fail(Span{start - 1, start}, `no name follows "."`, "a path looks like engine.temp or items[0].`unit price`")
			return ""
		}
		return s.source[start:s.offset]
	}
	closed := s.skipQuoted('`')
	if !closed || s.offset == start+len("``") {
		s.fail(Span{start, s.offset}, "name in backticks is empty or never closed", "write `order-id`, and double a backtick that belongs to the name")
		return ""
	}
	name := strings.ReplaceAll(s.source[start+1:s.offset-1], "``", "`")
	if strings.Contains(name, `"]`) {
		s.fail(Span{start, s.offset}, `a name cannot hold "]`, "rename the property or the field")
	}
	return name
}

func (p *Parser) path() *Node {
	t := p.Token
	own := Scanner{source: p.Text(t.Span), grammar: p.grammar}
	var name, property, path []string
	for i, step := range own.scanPath() {
		dot := "."[:min(i, 1)]
		if step.isIndex {
			index := "[" + cmp.Or(strings.TrimLeft(step.text, "0"), "0") + "]"
			name, property, path = append(name, index), append(property, index), append(path, index)
			continue
		}
		name, property = append(name, dot, spellStep(step.text, i == 0)), append(property, dot, step.text)
		if strings.ContainsAny(step.text, ".[") {
			path = append(path, `["`, step.text, `"]`)
		} else {
			path = append(path, dot, step.text)
		}
	}
	p.Advance()
	return p.input(t.Start, &Input{Name: strings.Join(name, ""), Property: strings.Join(property, ""), Path: strings.Join(path, "")})
}

// spellStep puts a name in backticks if it needs them.
func spellStep(text string, first bool) string {
	s := Scanner{source: text, grammar: standard{}}
	initial, _ := utf8.DecodeRuneInString(text)
	if s.endOfName(0) == len(text) && (!first || s.startsName(initial) && wordKind(text) == TokenName) {
		return text
	}
	return "`" + strings.ReplaceAll(text, "`", "``") + "`"
}
