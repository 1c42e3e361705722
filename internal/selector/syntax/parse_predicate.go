package syntax

import (
	"fmt"
	"unicode/utf8"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/pattern"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

func (p *Parser) predicate() *Node {
	subject := p.Sum()
	switch {
	case p.Token.Kind.isComparison():
		return p.Comparison(subject, (*Parser).Sum)
	case p.Accept(TokenIs):
		return p.IsNull(subject)
	}
	return p.WordPredicate(subject)
}

// Comparison parses from the operator on.
func (p *Parser) Comparison(left *Node, right func(*Parser) *Node) *Node {
	operator := p.Token.Kind
	p.Advance()
	n := p.NewNode(NodeComparison, left.Start, left, right(p))
	n.Operator = operator
	return n
}

// IsNull parses what follows IS.
func (p *Parser) IsNull(subject *Node) *Node {
	negated := p.Accept(TokenNot)
	p.Expect(TokenNull, "after IS", "write IS NULL or IS NOT NULL; compare other values with =")
	n := p.NewNode(NodeIsNull, subject.Start, subject)
	n.Negated = negated
	return n
}

// WordPredicate returns the subject itself if no BETWEEN, IN or LIKE follows.
func (p *Parser) WordPredicate(subject *Node) *Node {
	negated := p.Accept(TokenNot)
	var n *Node
	switch {
	case p.Accept(TokenBetween):
		n = p.between(subject)
	case p.Accept(TokenIn):
		n = p.in(subject)
	case p.Accept(TokenLike):
		n = p.like(subject)
	default:
		if negated {
			p.unexpected("after NOT", "write NOT BETWEEN, NOT IN, NOT LIKE, IS NOT NULL, or <>")
		}
		return subject
	}
	n.Negated = negated
	return n
}

func (p *Parser) between(subject *Node) *Node {
	low := p.Sum()
	p.Expect(TokenAnd, "in BETWEEN", "give both bounds: kg BETWEEN 1 AND 5")
	return p.NewNode(NodeBetween, subject.Start, subject, low, p.Sum())
}

func (p *Parser) stringLiteral(where, hint string) (string, Span) {
	t := p.Expect(TokenString, where, hint)
	if t.Kind != TokenString {
		return "", t.Span
	}
	return unquote(p.Text(t.Span)), t.Span
}

const inAnInList = "in an IN list"

func (p *Parser) in(subject *Node) *Node {
	hint := p.grammar.Hints().InList
	p.Expect(TokenOpen, "after IN", hint)
	list := make([]string, 0, 8)
	var numbers []value.Value
	for more := true; more; more = p.Accept(TokenComma) {
		if number, found := p.grammar.AcceptListedNumber(p); found {
			numbers = append(numbers, number)
			continue
		}
		member, _ := p.stringLiteral(inAnInList, hint)
		list = append(list, member)
	}
	p.Expect(TokenClose, inAnInList, hint)
	n := p.NewNode(NodeIn, subject.Start, subject)
	n.Details = p.details.New(Details{List: append([]string(nil), list...), Numbers: numbers})
	return n
}

func (p *Parser) like(subject *Node) *Node {
	text, at := p.stringLiteral("after LIKE", "the pattern is a string: sku LIKE 'A%'")
	escape := pattern.NoEscape
	if p.Accept(TokenEscape) {
		const hint = `the escape is one character in quotes: ESCAPE '\'`
		character, escapeAt := p.stringLiteral("after ESCAPE", hint)
		if length := utf8.RuneCountInString(character); length != 1 {
			p.Refuse(escapeAt, fmt.Sprintf("escape has %d characters", length), hint)
		}
		escape, _ = utf8.DecodeRuneInString(character)
	}
	n := p.NewNode(NodeLike, subject.Start, subject)
	n.Value, n.Details = value.String(text), p.details.New(Details{})
	text = p.grammar.LikePattern(p, text, escape, Span{at.Start, p.lastEnd})
	var fits bool
	if n.Pattern, fits = pattern.CompileLike(text, escape); !fits {
		p.Refuse(at, "pattern is too costly to search for",
			fmt.Sprintf("a stretch between two %% that has _ inside may be %d characters long", pattern.MaxGappedLength))
		return n
	}
	n.Pattern.Text, n.Pattern.Escape = text, escape
	return n
}
