package starlight

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// Starlight's grammar departs from the specification's in three ways: NOT binds as
// tightly as a sign, = <> and IS bind less tightly than the other predicates, and predicates chain.

func equality(p *syntax.Parser) *syntax.Node {
	n := ordering(p)
	for {
		switch {
		case p.Token.Kind == syntax.TokenEqual, p.Token.Kind == syntax.TokenNotEqual:
			n = p.Comparison(n, ordering)
		case p.Accept(syntax.TokenIs):
			n = p.IsNull(n)
		default:
			return n
		}
	}
}

func ordering(p *syntax.Parser) *syntax.Node {
	for n := p.Sum(); ; {
		subject := n
		if p.Token.Kind.IsOrdering() {
			n = p.Comparison(subject, (*syntax.Parser).Sum)
		} else if n = p.WordPredicate(subject); n == subject {
			return n
		}
	}
}

func unary(p *syntax.Parser) *syntax.Node {
	t := p.Token
	switch {
	case p.Accept(syntax.TokenPlus):
		n := p.Nested(unary)
		n.Start = t.Start
		return n
	case p.Accept(syntax.TokenMinus):
		n := p.NewNode(syntax.NodeSign, t.Start, p.Nested(unary))
		n.Operator = syntax.TokenMinus
		return n
	case p.Accept(syntax.TokenNot):
		return p.NewNode(syntax.NodeNot, t.Start, p.Nested(unary))
	case t.Kind != syntax.TokenName:
		return p.Primary()
	}
	word := p.Text(t.Span)
	switch {
	case strings.ContainsFunc(word, func(r rune) bool { return r < ' ' || r > '~' }):
		p.Refuse(t.Span, "name "+chars.Quote(word)+" is not ASCII", "Starlight's names hold only A to Z, a to z, digits, _ and $")
	case strings.EqualFold(word, "XPATH"):
		p.Refuse(t.Span, chars.Quote(word)+" is reserved", "Starlight reserves XPATH, and comes with nothing that evaluates it")
	case strings.EqualFold(word, "XQUERY"):
		p.Advance()
		p.Expect(syntax.TokenString, "after XQUERY", "Starlight reserves XQUERY, so it cannot be a name")
		n := p.NewNode(syntax.NodeCall, t.Start)
		n.Value = value.String(syntax.Xquery)
		return n
	}
	return p.Primary()
}

var errSuffix = errors.New("Starlight takes no f or d after a number, and L only after a decimal integer other than 0") //nolint:staticcheck // a name

// number has no sign to take, since a minus is an operator there.
func number(literal string) (value.Value, error) {
	digits := strings.TrimRight(literal, "lL")
	switch {
	case !syntax.IsHex(literal) && strings.ContainsAny(literal, "fFdD"), literal[0] == '0' && digits != literal:
		return value.Value{}, errSuffix
	case !syntax.IsHex(literal) && strings.ContainsAny(literal, ".eE"):
		f, _ := strconv.ParseFloat(literal, 64) // past the range it is an infinity
		return value.Double(f), nil
	}
	v, err := syntax.NumberLiteral(digits, false)
	if err == nil || literal[0] == '0' {
		return v, err
	}
	var wrapped int64
	for _, digit := range []byte(digits) {
		wrapped = wrapped*10 + int64(digit-'0')
	}
	if math.MinInt32 <= wrapped && wrapped <= math.MaxInt32 {
		return value.Int(int32(wrapped)), nil
	}
	return value.Huge(digits, wrapped), nil
}

// misreadPattern rewrites a LIKE pattern as Starlight misreads it. It spells a doubled escape as
// \x and the character's code in a regular expression, where only two digits count.
func misreadPattern(p *syntax.Parser, text string, escape rune, at syntax.Span) string {
	doubled := string(escape) + string(escape)
	switch {
	case escape > 0xFFFF, 0 <= escape && escape < 0x10 && strings.Contains(text, doubled):
		p.Refuse(at, "Starlight cannot use this escape character", `choose one in ASCII: ESCAPE '\'`)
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
