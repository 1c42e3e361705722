package selector

import (
	"fmt"
	"unicode/utf8"
)

func (p *parser) predicate() *node {
	subject := p.sum()
	switch {
	case p.token.kind.isComparison():
		return p.comparison(subject, (*parser).sum)
	case p.accept(tokenIs):
		return p.isNull(subject)
	}
	return p.wordPredicate(subject)
}

func (p *parser) comparison(left *node, right func(*parser) *node) *node {
	operator := p.token.kind
	p.advance()
	n := p.newNode(nodeComparison, left.start, left, right(p))
	n.operator = operator
	return n
}

func (p *parser) isNull(subject *node) *node {
	negated := p.accept(tokenNot)
	p.expect(tokenNull, "after IS", "write IS NULL or IS NOT NULL; compare other values with =")
	n := p.newNode(nodeIsNull, subject.start, subject)
	n.negated = negated
	return n
}

// wordPredicate returns the subject itself if no BETWEEN, IN or LIKE follows.
func (p *parser) wordPredicate(subject *node) *node {
	negated := p.accept(tokenNot)
	var n *node
	switch {
	case p.accept(tokenBetween):
		n = p.between(subject)
	case p.accept(tokenIn):
		n = p.in(subject)
	case p.accept(tokenLike):
		n = p.like(subject)
	default:
		if negated {
			p.unexpected("after NOT", "write NOT BETWEEN, NOT IN, NOT LIKE, IS NOT NULL, or <>")
		}
		return subject
	}
	n.negated = negated
	return n
}

func (p *parser) between(subject *node) *node {
	low := p.sum()
	p.expect(tokenAnd, "in BETWEEN", "give both bounds: kg BETWEEN 1 AND 5")
	return p.newNode(nodeBetween, subject.start, subject, low, p.sum())
}

func (p *parser) stringLiteral(where, hint string) (string, span) {
	t := p.expect(tokenString, where, hint)
	if t.kind != tokenString {
		return "", t.span
	}
	return unquote(p.text(t.span)), t.span
}

func (p *parser) in(subject *node) *node {
	const where = "in an IN list"
	hint := "IN takes strings or numbers in brackets: port IN ('Riga', 'Cork')"
	if p.starlight {
		hint = "IN takes strings in brackets: port IN ('Riga', 'Cork')"
	}
	p.expect(tokenOpen, "after IN", hint)
	list := make([]string, 0, 8)
	var numbers []Value
	for more := true; more; more = p.accept(tokenComma) {
		if first := p.token; !p.starlight && (p.accept(tokenMinus) || p.accept(tokenPlus) || first.kind == tokenNumber) {
			if p.token.kind != tokenNumber {
				p.unexpected(where, hint)
				break
			}
			numbers = append(numbers, p.number(first.start, first.kind == tokenMinus).value)
			continue
		}
		member, _ := p.stringLiteral(where, hint)
		list = append(list, member)
	}
	p.expect(tokenClose, where, hint)
	n := p.newNode(nodeIn, subject.start, subject)
	n.details = p.details.new(details{list: append([]string(nil), list...), numbers: numbers})
	return n
}

func (p *parser) like(subject *node) *node {
	text, at := p.stringLiteral("after LIKE", "the pattern is a string: sku LIKE 'A%'")
	escape := noEscape
	if p.accept(tokenEscape) {
		const hint = `the escape is one character in quotes: ESCAPE '\'`
		character, escapeAt := p.stringLiteral("after ESCAPE", hint)
		if length := utf8.RuneCountInString(character); length != 1 {
			p.refuse(escapeAt, fmt.Sprintf("escape has %d characters", length), hint)
		}
		escape, _ = utf8.DecodeRuneInString(character)
	}
	n := p.newNode(nodeLike, subject.start, subject)
	n.value, n.details = String(text), p.details.new(details{})
	if p.starlight {
		text = p.starlightPattern(text, escape, span{at.start, p.lastEnd})
	}
	var fits bool
	if n.pattern, fits = compilePattern(text, escape); !fits {
		p.refuse(at, "pattern is too costly to search for",
			fmt.Sprintf("a stretch between two %% that has _ inside may be %d characters long", maxGappedLength))
		return n
	}
	n.pattern.text, n.pattern.escape = text, escape
	return n
}
