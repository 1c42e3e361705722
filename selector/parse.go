package selector

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	// MaxLength is the most bytes that a selector may have. Generated IN lists reach tens of kilobytes.
	MaxLength = 2 << 20
	// maxDepth bounds the recursion of every later step.
	maxDepth = 500
)

type parser struct {
	scanner
	token   token
	lastEnd int // where the token before this one ended
	depth   int

	nodes    slab[node]
	operands slab[*node]
	details  slab[details]

	regexSize  int      // of the regular expressions so far
	modelCalls []string // each once
}

// parse returns no tree for a selector with no tokens.
func parse(d Dialect, source string) (*node, *Error) {
	p := parser{scanner: scanner{source: source, starlight: d == Starlight}}
	if p.starlight {
		p.lastLineEnd = strings.LastIndexAny(source, "\r\n")
	}
	if strings.HasPrefix(source, convertPrefix) {
		p.offset, p.token.end = len(convertPrefix), len(convertPrefix)
	}
	p.checkSource()
	p.advance()
	if p.token.kind == tokenEnd && (!p.starlight || source == "") {
		return nil, p.err
	}
	tree := p.disjunction()
	if p.token.kind != tokenEnd {
		p.unexpected("after a complete expression", p.leftoverHint())
	}
	return tree, p.err
}

func (p *parser) checkSource() {
	if len(p.source) > MaxLength {
		p.fail(span{}, fmt.Sprintf("selector is %d bytes long, where %d are allowed", len(p.source), MaxLength),
			"shorten it, or have producers set a property that sums up the condition")
		return
	}
	if utf8.ValidString(p.source) {
		return
	}
	for i, r := range p.source {
		if _, size := utf8.DecodeRuneInString(p.source[i:]); r == utf8.RuneError && size == 1 {
			p.fail(span{i, i + 1}, "text is not UTF-8", "save the selector as UTF-8")
			return
		}
	}
}

func (p *parser) advance() {
	p.lastEnd = p.token.end
	p.token = p.scan()
}

func (p *parser) accept(kind tokenKind) bool {
	if p.token.kind != kind {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(kind tokenKind, where, hint string) token {
	found := p.token
	if !p.accept(kind) {
		p.unexpected(where, hint)
	}
	return found
}

func (p *parser) refuse(at span, message, hint string) {
	p.fail(at, message, hint)
	p.token.kind = tokenEnd
}

func (p *parser) unexpected(where, hint string) {
	if p.token.kind == tokenEnd {
		p.refuse(span{p.lastEnd, p.lastEnd}, "unexpected end "+where, hint)
		return
	}
	p.refuse(p.token.span, "unexpected "+quote(p.text(p.token.span))+" "+where, hint)
}

func (p *parser) leftoverHint() string {
	switch kind := p.token.kind; {
	case kind == tokenClose:
		return `no "(" is open here`
	case kind == tokenEscape:
		return `ESCAPE belongs after a pattern: sku LIKE 'a\_b' ESCAPE '\'`
	case kind.isComparison():
		return "comparisons do not chain: write a > 1 AND a < 9, or (a > 1) = TRUE"
	case p.lastEnd == p.token.start && p.lastEnd > 0 && p.source[p.lastEnd-1] == '\'':
		return "double a quote that belongs to the text: 'it''s'"
	}
	return "join values with an operator such as =, and conditions with AND or OR"
}

// newNode takes nodes from blocks, since one allocation each dominates compiling.
func (p *parser) newNode(kind nodeKind, start int, operands ...*node) *node {
	n := &p.nodes.take(1)[0]
	n.kind, n.span, n.operands, n.details = kind, span{start, p.lastEnd}, p.operands.clone(operands), &noDetails
	return n
}

func (p *parser) nested(parse func(*parser) *node) *node {
	if p.depth++; p.depth > maxDepth {
		p.refuseDepth()
	}
	n := parse(p)
	p.depth--
	return n
}

func (p *parser) refuseDepth() {
	p.refuse(p.token.span, fmt.Sprintf("nesting is deeper than %d levels", maxDepth),
		"chains of AND or OR need no brackets, and may be any length")
}

// chain joins operands by the operators from firstJoiner to lastJoiner.
func (p *parser) chain(kind nodeKind, operand func(*parser) *node, firstJoiner, lastJoiner tokenKind) *node {
	first := operand(p)
	if p.token.kind < firstJoiner || p.token.kind > lastJoiner {
		return first
	}
	operands := append(make([]*node, 0, 8), first)
	for firstJoiner <= p.token.kind && p.token.kind <= lastJoiner {
		operator := p.token.kind
		p.advance()
		next := operand(p)
		next.joiner = operator
		operands = append(operands, next)
	}
	return p.newNode(kind, first.start, operands...)
}

func (p *parser) disjunction() *node { return p.chain(nodeOr, (*parser).conjunction, tokenOr, tokenOr) }
func (p *parser) conjunction() *node { return p.chain(nodeAnd, (*parser).negation, tokenAnd, tokenAnd) }
func (p *parser) sum() *node {
	return p.chain(nodeArithmetic, (*parser).product, tokenPlus, tokenMinus)
}
func (p *parser) product() *node {
	return p.chain(nodeArithmetic, (*parser).signed, tokenTimes, tokenModulo)
}

func (p *parser) negation() *node {
	if p.starlight {
		return p.starlightEquality()
	}
	start := p.token.start
	if p.accept(tokenNot) {
		return p.newNode(nodeNot, start, p.nested((*parser).negation))
	}
	return p.predicate()
}

func (p *parser) signed() *node {
	if p.starlight {
		return p.starlightUnary()
	}
	sign := p.token
	if !p.accept(tokenMinus) && !p.accept(tokenPlus) {
		return p.primary()
	}
	if p.token.kind == tokenNumber {
		return p.number(sign.start, sign.kind == tokenMinus)
	}
	n := p.newNode(nodeSign, sign.start, p.nested((*parser).signed))
	n.operator = sign.kind
	return n
}

func (p *parser) number(start int, negative bool) *node {
	text := p.text(p.token.span)
	value, err := numberLiteral(text, negative)
	if p.starlight {
		value, err = starlightNumber(text)
	}
	if err != nil {
		p.refuse(p.token.span, "invalid number "+quote(text), err.Error())
	}
	return p.leaf(nodeLiteral, start, value)
}

func (p *parser) leaf(kind nodeKind, start int, value Value) *node {
	p.advance()
	n := p.newNode(kind, start)
	n.value = value
	return n
}

func (p *parser) primary() *node {
	t := p.token
	switch t.kind {
	case tokenName:
		p.hyphenatedFunction()
		n := p.leaf(nodeName, t.start, String(p.text(p.token.span)))
		if p.token.kind == tokenOpen {
			return p.call(n)
		}
		return n
	case tokenPath:
		return p.path()
	case tokenMacro:
		return p.macro()
	case tokenString:
		return p.leaf(nodeLiteral, t.start, String(unquote(p.text(t.span))))
	case tokenNumber:
		return p.number(t.start, false)
	case tokenTrue, tokenFalse:
		return p.leaf(nodeLiteral, t.start, Bool(t.kind == tokenTrue))
	case tokenNull:
		return p.leaf(nodeLiteral, t.start, Value{})
	case tokenOpen:
		p.advance()
		inner := p.nested((*parser).disjunction)
		if p.token.kind == tokenEnd {
			p.refuse(t.span, `"(" is never closed`, `add ")"`)
		}
		if !p.accept(tokenClose) {
			p.unexpected("in brackets", p.leftoverHint())
		}
		inner.span, inner.bracketed = span{t.start, p.lastEnd}, true
		return inner
	}
	hint := "a name, a number, a 'string' or a bracket belongs here"
	switch {
	case t.kind.isKeyword() && !p.starlight:
		hint += "; " + quote(p.text(t.span)) + " is a reserved word, and as a name needs backticks"
	case t.kind.isKeyword():
		hint += "; " + quote(p.text(t.span)) + " is a reserved word and cannot be a name"
	case t.kind == tokenModulo:
		hint += "; a wildcard belongs inside a LIKE pattern: sku LIKE 'A%'"
	case t.kind.isComparison():
		hint += "; write <>, <= and >= with no blank inside"
	}
	p.unexpected("where a value should be", hint)
	return p.newNode(nodeLiteral, t.start)
}
