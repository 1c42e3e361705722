package selector

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Starlight's grammar departs from the specification's in three ways: NOT binds as
// tightly as a sign, = <> and IS bind less tightly than the other predicates, and predicates chain.

func (p *parser) starlightEquality() *node {
	n := p.starlightOrdering()
	for {
		switch {
		case p.token.kind == tokenEqual, p.token.kind == tokenNotEqual:
			n = p.comparison(n, (*parser).starlightOrdering)
		case p.accept(tokenIs):
			n = p.isNull(n)
		default:
			return n
		}
	}
}

func (p *parser) starlightOrdering() *node {
	for n := p.sum(); ; {
		subject := n
		if p.token.kind.isOrdering() {
			n = p.comparison(subject, (*parser).sum)
		} else if n = p.wordPredicate(subject); n == subject {
			return n
		}
	}
}

func (p *parser) starlightUnary() *node {
	t := p.token
	switch {
	case p.accept(tokenPlus):
		n := p.nested((*parser).starlightUnary)
		n.start = t.start
		return n
	case p.accept(tokenMinus):
		n := p.newNode(nodeSign, t.start, p.nested((*parser).starlightUnary))
		n.operator = tokenMinus
		return n
	case p.accept(tokenNot):
		return p.newNode(nodeNot, t.start, p.nested((*parser).starlightUnary))
	case t.kind != tokenName:
		return p.primary()
	}
	word := p.text(t.span)
	switch {
	case strings.ContainsFunc(word, func(r rune) bool { return r < ' ' || r > '~' }):
		p.refuse(t.span, "name "+quote(word)+" is not ASCII", "Starlight's names hold only A to Z, a to z, digits, _ and $")
	case strings.EqualFold(word, "XPATH"):
		p.refuse(t.span, quote(word)+" is reserved", "Starlight reserves XPATH, and comes with nothing that evaluates it")
	case strings.EqualFold(word, "XQUERY"):
		p.advance()
		p.expect(tokenString, "after XQUERY", "Starlight reserves XQUERY, so it cannot be a name")
		n := p.newNode(nodeCall, t.start)
		n.value = String(xquery)
		return n
	}
	return p.primary()
}

var errSuffix = errors.New("Starlight takes no f or d after a number, and L only after a decimal integer other than 0") //nolint:staticcheck // a name

// starlightNumber has no sign to take, since a minus is an operator there.
func starlightNumber(literal string) (Value, error) {
	digits := strings.TrimRight(literal, "lL")
	switch {
	case !isHex(literal) && strings.ContainsAny(literal, "fFdD"), literal[0] == '0' && digits != literal:
		return Value{}, errSuffix
	case !isHex(literal) && strings.ContainsAny(literal, ".eE"):
		f, _ := strconv.ParseFloat(literal, 64) // past the range it is an infinity
		return Double(f), nil
	}
	v, err := numberLiteral(digits, false)
	if err == nil || literal[0] == '0' {
		return v, err
	}
	var wrapped int64
	for _, digit := range []byte(digits) {
		wrapped = wrapped*10 + int64(digit-'0')
	}
	if math.MinInt32 <= wrapped && wrapped <= math.MaxInt32 {
		return Int(int32(wrapped)), nil
	}
	return Value{kind: kindHuge, text: digits, bits: uint64(wrapped)}, nil
}

// starlightPattern rewrites a LIKE pattern as Starlight misreads it. It spells a doubled escape as
// \x and the character's code in a regular expression, where only two digits count.
func (p *parser) starlightPattern(text string, escape rune, at span) string {
	doubled := string(escape) + string(escape)
	switch {
	case escape > 0xFFFF, 0 <= escape && escape < 0x10 && strings.Contains(text, doubled):
		p.refuse(at, "Starlight cannot use this escape character", `choose one in ASCII: ESCAPE '\'`)
	case escape > 0xFF:
		code := strconv.FormatInt(int64(escape), 16)
		first, _ := strconv.ParseInt(code[:2], 16, 32)
		misread := string(utf8.AppendRune(nil, rune(first))) + code[2:]
		if first == '%' || first == '_' {
			misread = string(escape) + misread
		}
		return strings.ReplaceAll(text, doubled, misread)
	}
	return text
}
