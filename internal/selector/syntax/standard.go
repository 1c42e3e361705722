package syntax

import (
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// Standard is the grammar of the default dialect: the JMS specification's, with paths, macros and more functions.
var Standard Grammar = standard{}

type standard struct{}

var standardHints = Hints{
	Functions:    "the functions are ANY, ALL, LOWER, UPPER, LENGTH, ABS, FLOOR, HASH, EXTENSION, REGEX, REPLACE, SPLIT, INLIST, MAKELIST, and those of models, such as k-means",
	Arguments:    "for example: ",
	InList:       "IN takes strings or numbers in brackets: port IN ('Riga', 'Cork')",
	ReservedWord: " is a reserved word, and as a name needs backticks",
}

func (standard) Hints() *Hints              { return &standardHints }
func (standard) IsExtraLetter(r rune) bool  { return isWideLetter(r) }
func (standard) LineCommentsEnd(string) int { return 0 }
func (standard) SelectsAll(string) bool     { return true }

func (standard) ScanWord(s *Scanner) TokenKind {
	start := s.offset
	kind := s.ScanWord()
	switch rest := s.source[s.offset:]; {
	case rest == "" || rest[0] != '.' && rest[0] != '[':
		return kind
	case kind != TokenName && len(rest) > 1 && rest[0] == '.' && chars.IsDigit(rest[1]): // as in "BETWEEN.5 AND.7"
		return kind
	}
	s.offset = start
	s.scanPath()
	return TokenPath
}

func (standard) ScanNumber(s *Scanner) TokenKind {
	if s.refuseDate(s.offset) {
		return TokenEnd
	}
	return s.ScanNumber()
}

func (standard) ScanSymbol(s *Scanner) TokenKind {
	switch rest := s.source[s.offset:]; {
	case rest[0] == '`':
		s.scanPath()
		return TokenPath
	case rest[0] == '{':
		return s.scanMacro()
	case rest[0] == '"':
		s.fail(Span{s.offset, s.offset + 1}, "unexpected double quote", "a string stands in single quotes, as in region = 'eu', and a name in backticks, as in `order-id`")
		return TokenEnd
	case strings.HasPrefix(rest, "!="):
		s.offset += len("!=")
		return TokenNotEqual
	}
	return s.ScanOperator()
}

func (standard) Conjunct(p *Parser) *Node {
	start := p.Token.Start
	if p.Accept(TokenNot) {
		return p.NewNode(NodeNot, start, p.Nested((*Parser).conjunct))
	}
	return p.predicate()
}

func (standard) Factor(p *Parser) *Node {
	sign := p.Token
	if !p.Accept(TokenMinus) && !p.Accept(TokenPlus) {
		return p.Primary()
	}
	if p.Token.Kind == TokenNumber {
		return p.number(sign.Start, sign.Kind == TokenMinus)
	}
	n := p.NewNode(NodeSign, sign.Start, p.Nested((*Parser).factor))
	n.Operator = sign.Kind
	return n
}

func (standard) Name(p *Parser) *Node {
	p.hyphenatedFunction()
	callee := p.Word()
	if p.Token.Kind != TokenOpen {
		return callee
	}
	if chars.IsASCII(callee.Value.Text()) {
		name := strings.ToLower(callee.Value.Text())
		if _, isModel := ModelFunctions[name]; isModel {
			return p.modelCall(callee.Start, name)
		}
		callee.Value = value.String(strings.ToUpper(callee.Value.Text()))
	}
	switch callee.Value.Text() {
	case "EXTENSION":
		return p.extension(callee.Start)
	case "ANY", "ALL":
		return p.quantifier(callee)
	}
	n := p.Call(callee, Functions[callee.Value.Text()], (*Parser).disjunction)
	if n.Value.Text() == "INLIST" {
		n.Operands[0].wantList()
	}
	return n
}

func (standard) Number(text string, negative bool) (value.Value, error) {
	return NumberLiteral(text, negative)
}

func (standard) AcceptListedNumber(p *Parser) (value.Value, bool) {
	first := p.Token
	if !p.Accept(TokenMinus) && !p.Accept(TokenPlus) && first.Kind != TokenNumber {
		return value.Value{}, false
	}
	if p.Token.Kind != TokenNumber {
		p.unexpected(inAnInList, standardHints.InList)
		return value.Value{}, true
	}
	return p.number(first.Start, first.Kind == TokenMinus).Value, true
}

func (standard) LikePattern(_ *Parser, text string, _ rune, _ Span) string { return text }
