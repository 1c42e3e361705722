package starlight

import (
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

type grammar struct{}

var hints = syntax.Hints{
	Functions:    "the functions are REGEX, REPLACE, SPLIT, INLIST and MAKELIST, in capitals",
	Arguments:    "an argument that has an operator needs brackets of its own: ",
	InList:       "IN takes strings in brackets: port IN ('Riga', 'Cork')",
	ReservedWord: " is a reserved word and cannot be a name",
}

func (grammar) Hints() *syntax.Hints    { return &hints }
func (grammar) IsExtraLetter(rune) bool { return false }
func (grammar) LineCommentsEnd(source string) int {
	return strings.LastIndexAny(source, "\r\n")
}
func (grammar) SelectsAll(source string) bool { return source == "" }

func (grammar) ScanWord(s *syntax.Scanner) syntax.TokenKind   { return s.ScanWord() }
func (grammar) ScanNumber(s *syntax.Scanner) syntax.TokenKind { return s.ScanNumber() }
func (grammar) ScanSymbol(s *syntax.Scanner) syntax.TokenKind { return s.ScanOperator() }

func (grammar) Conjunct(p *syntax.Parser) *syntax.Node { return equality(p) }
func (grammar) Factor(p *syntax.Parser) *syntax.Node   { return unary(p) }

func (grammar) Name(p *syntax.Parser) *syntax.Node {
	callee := p.Word()
	if p.Token.Kind != syntax.TokenOpen {
		return callee
	}
	f := syntax.Functions[callee.Value.Text()]
	if f != nil && f.IsScalar {
		f = nil
	}
	return p.Call(callee, f, unary)
}

func (grammar) Number(text string, _ bool) (value.Value, error) { return number(text) }

func (grammar) AcceptListedNumber(*syntax.Parser) (value.Value, bool) { return value.Value{}, false }

func (grammar) LikePattern(p *syntax.Parser, text string, escape rune, at syntax.Span) string {
	return misreadPattern(p, text, escape, at)
}
