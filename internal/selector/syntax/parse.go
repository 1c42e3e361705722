package syntax

import (
	"fmt"
	"unicode/utf8"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

const (
	// MaxLength is the most bytes that a selector may have. Generated IN lists reach tens of kilobytes.
	MaxLength = 2 << 20
	// MaxDepth bounds the recursion of every later step.
	MaxDepth = 500
)

// Parser reads by recursive descent. After a fault it sees only [TokenEnd].
type Parser struct {
	Scanner
	Token   Token
	lastEnd int // where the token before this one ended
	depth   int

	nodes    Slab[Node]
	operands Slab[*Node]
	details  Slab[Details]

	regexSize  int      // of the regular expressions so far
	modelCalls []string // each once
}

// Parse returns no tree for a selector with no tokens.
func Parse(g Grammar, source string) (*Node, *Error) {
	p := Parser{Scanner: NewScanner(g, source)}
	p.Token.End = p.offset
	p.checkSource()
	p.Advance()
	if p.Token.Kind == TokenEnd && g.SelectsAll(source) {
		return nil, p.err
	}
	tree := p.disjunction()
	if p.Token.Kind != TokenEnd {
		p.unexpected("after a complete expression", p.leftoverHint())
	}
	return tree, p.err
}

func (p *Parser) checkSource() {
	if len(p.source) > MaxLength {
		p.fail(Span{}, fmt.Sprintf("selector is %d bytes long, where %d are allowed", len(p.source), MaxLength),
			"shorten it, or have producers set a property that sums up the condition")
		return
	}
	if utf8.ValidString(p.source) {
		return
	}
	for i, r := range p.source {
		if _, size := utf8.DecodeRuneInString(p.source[i:]); r == utf8.RuneError && size == 1 {
			p.fail(Span{i, i + 1}, "text is not UTF-8", "save the selector as UTF-8")
			return
		}
	}
}

// Advance moves to the next token.
func (p *Parser) Advance() {
	p.lastEnd = p.Token.End
	p.Token = p.Scan()
}

// Accept passes the current token if it is of that kind.
func (p *Parser) Accept(kind TokenKind) bool {
	if p.Token.Kind != kind {
		return false
	}
	p.Advance()
	return true
}

// Expect is [Parser.Accept], but refuses any other token.
func (p *Parser) Expect(kind TokenKind, where, hint string) Token {
	found := p.Token
	if !p.Accept(kind) {
		p.unexpected(where, hint)
	}
	return found
}

// Refuse ends the parse. Only the first fault is kept.
func (p *Parser) Refuse(at Span, message, hint string) {
	p.fail(at, message, hint)
	p.Token.Kind = TokenEnd
}

func (p *Parser) unexpected(where, hint string) {
	if p.Token.Kind == TokenEnd {
		p.Refuse(Span{p.lastEnd, p.lastEnd}, "unexpected end "+where, hint)
		return
	}
	p.Refuse(p.Token.Span, "unexpected "+chars.Quote(p.Text(p.Token.Span))+" "+where, hint)
}

func (p *Parser) leftoverHint() string {
	switch kind := p.Token.Kind; {
	case kind == TokenClose:
		return `no "(" is open here`
	case kind == TokenEscape:
		return `ESCAPE belongs after a pattern: sku LIKE 'a\_b' ESCAPE '\'`
	case kind.isComparison():
		return "comparisons do not chain: write a > 1 AND a < 9, or (a > 1) = TRUE"
	case p.lastEnd == p.Token.Start && p.lastEnd > 0 && p.source[p.lastEnd-1] == '\'':
		return "double a quote that belongs to the text: 'it''s'"
	}
	return "join values with an operator such as =, and conditions with AND or OR"
}

// NewNode takes nodes from blocks, since one allocation each dominates compiling.
func (p *Parser) NewNode(kind NodeKind, start int, operands ...*Node) *Node {
	n := &p.nodes.take(1)[0]
	n.Kind, n.Span, n.Operands, n.Details = kind, Span{start, p.lastEnd}, p.operands.clone(operands), &NoDetails
	return n
}

// Nested parses one level deeper, within [MaxDepth].
func (p *Parser) Nested(parse func(*Parser) *Node) *Node {
	if p.depth++; p.depth > MaxDepth {
		p.refuseDepth()
	}
	n := parse(p)
	p.depth--
	return n
}

func (p *Parser) refuseDepth() {
	p.Refuse(p.Token.Span, fmt.Sprintf("nesting is deeper than %d levels", MaxDepth),
		"chains of AND or OR need no brackets, and may be any length")
}

// chain joins operands by the operators from firstJoiner to lastJoiner.
func (p *Parser) chain(kind NodeKind, operand func(*Parser) *Node, firstJoiner, lastJoiner TokenKind) *Node {
	first := operand(p)
	if p.Token.Kind < firstJoiner || p.Token.Kind > lastJoiner {
		return first
	}
	operands := append(make([]*Node, 0, 8), first)
	for firstJoiner <= p.Token.Kind && p.Token.Kind <= lastJoiner {
		operator := p.Token.Kind
		p.Advance()
		next := operand(p)
		next.Joiner = operator
		operands = append(operands, next)
	}
	return p.NewNode(kind, first.Start, operands...)
}

func (p *Parser) disjunction() *Node { return p.chain(NodeOr, (*Parser).conjunction, TokenOr, TokenOr) }
func (p *Parser) conjunction() *Node { return p.chain(NodeAnd, (*Parser).conjunct, TokenAnd, TokenAnd) }

// Sum parses arithmetic.
func (p *Parser) Sum() *Node {
	return p.chain(NodeArithmetic, (*Parser).product, TokenPlus, TokenMinus)
}
func (p *Parser) product() *Node {
	return p.chain(NodeArithmetic, (*Parser).factor, TokenTimes, TokenModulo)
}

func (p *Parser) conjunct() *Node { return p.grammar.Conjunct(p) }
func (p *Parser) factor() *Node   { return p.grammar.Factor(p) }

// Word takes the current token for a plain name.
func (p *Parser) Word() *Node {
	return p.leaf(NodeName, p.Token.Start, value.String(p.Text(p.Token.Span)))
}

func (p *Parser) number(start int, negative bool) *Node {
	text := p.Text(p.Token.Span)
	v, err := p.grammar.Number(text, negative)
	if err != nil {
		p.Refuse(p.Token.Span, "invalid number "+chars.Quote(text), err.Error())
	}
	return p.leaf(NodeLiteral, start, v)
}

func (p *Parser) leaf(kind NodeKind, start int, v value.Value) *Node {
	p.Advance()
	n := p.NewNode(kind, start)
	n.Value = v
	return n
}

// Primary parses a literal, a name, a call or a bracket.
func (p *Parser) Primary() *Node {
	t := p.Token
	switch t.Kind {
	case TokenName:
		return p.grammar.Name(p)
	case TokenPath:
		return p.path()
	case TokenMacro:
		return p.macro()
	case TokenString:
		return p.leaf(NodeLiteral, t.Start, value.String(unquote(p.Text(t.Span))))
	case TokenNumber:
		return p.number(t.Start, false)
	case TokenTrue, TokenFalse:
		return p.leaf(NodeLiteral, t.Start, value.Bool(t.Kind == TokenTrue))
	case TokenNull:
		return p.leaf(NodeLiteral, t.Start, value.Value{})
	case TokenOpen:
		p.Advance()
		inner := p.Nested((*Parser).disjunction)
		if p.Token.Kind == TokenEnd {
			p.Refuse(t.Span, `"(" is never closed`, `add ")"`)
		}
		if !p.Accept(TokenClose) {
			p.unexpected("in brackets", p.leftoverHint())
		}
		inner.Span, inner.Bracketed = Span{t.Start, p.lastEnd}, true
		return inner
	}
	hint := "a name, a number, a 'string' or a bracket belongs here"
	switch {
	case t.Kind.isKeyword():
		hint += "; " + chars.Quote(p.Text(t.Span)) + p.grammar.Hints().ReservedWord
	case t.Kind == TokenModulo:
		hint += "; a wildcard belongs inside a LIKE pattern: sku LIKE 'A%'"
	case t.Kind.isComparison():
		hint += "; write <>, <= and >= with no blank inside"
	}
	p.unexpected("where a value should be", hint)
	return p.NewNode(NodeLiteral, t.Start)
}
