package syntax

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
)

// Scanner cuts a selector into tokens. After a fault it gives only TokenEnd,
// so the parser unwinds without checking each step.
type Scanner struct {
	source string
	offset int
	err    *Error

	grammar     Grammar
	lastLineEnd int // "--" starts a comment before this offset
}

// NewScanner starts after any ConvertPrefix.
func NewScanner(g Grammar, source string) Scanner {
	offset := len(source) - len(strings.TrimPrefix(source, ConvertPrefix))
	return Scanner{source: source, offset: offset, grammar: g, lastLineEnd: g.LineCommentsEnd(source)}
}

func (s *Scanner) fail(at Span, message, hint string) {
	if s.err == nil {
		s.err = NewError(s.source, at, message, hint)
	}
	s.offset = len(s.source)
}

// Text returns a stretch of the source.
func (s *Scanner) Text(at Span) string { return s.source[at.Start:at.End] }

// Scan returns the next token.
func (s *Scanner) Scan() Token {
	s.skipBlanks()
	start := s.offset
	kind := TokenEnd
	if start < len(s.source) {
		kind = s.scanToken()
	}
	if s.err != nil {
		kind = TokenEnd
	}
	return Token{Span{start, s.offset}, kind}
}

func (s *Scanner) skipBlanks() {
	for s.offset < len(s.source) {
		switch s.source[s.offset] {
		case ' ', '\t', '\f', '\r', '\n':
			s.offset++
		case '/':
			body, isComment := strings.CutPrefix(s.source[s.offset:], "/*")
			if !isComment {
				return
			}
			length := strings.Index(body, "*/")
			if length < 0 {
				s.fail(Span{s.offset, s.offset + 2}, "comment is never closed", `end it with "*/"`)
				return
			}
			s.offset += len("/*") + length + len("*/")
		case '-':
			if s.offset >= s.lastLineEnd || !strings.HasPrefix(s.source[s.offset:], "--") {
				return
			}
			s.offset += strings.IndexAny(s.source[s.offset:], "\r\n")
		default:
			return
		}
	}
}

func (s *Scanner) scanToken() TokenKind {
	rest := s.source[s.offset:]
	switch r, _ := utf8.DecodeRuneInString(rest); {
	case r == '\'':
		return s.scanString()
	case chars.IsDigit(rest[0]), r == '.' && len(rest) > 1 && chars.IsDigit(rest[1]):
		return s.grammar.ScanNumber(s)
	case s.startsName(r):
		return s.grammar.ScanWord(s)
	case r == '%':
		s.offset++
		return TokenModulo
	}
	return s.grammar.ScanSymbol(s)
}

// ScanWord passes a keyword or a plain name.
func (s *Scanner) ScanWord() TokenKind {
	start := s.offset
	s.offset = s.endOfName(start)
	return wordKind(s.source[start:s.offset])
}

// ScanOperator passes an operator, a bracket or a comma, and refuses any other character.
func (s *Scanner) ScanOperator() TokenKind {
	start := s.offset
	rest := s.source[start:]
	if len(rest) >= 2 {
		if hint := foreignOperatorHint(rest[:2]); hint != "" {
			s.fail(Span{start, start + 2}, "unexpected "+chars.Quote(rest[:2]), hint)
			return TokenEnd
		}
	}
	kind, length := operatorAt(rest)
	if length == 0 {
		r, size := utf8.DecodeRuneInString(rest)
		s.fail(Span{start, start + size}, "unexpected "+chars.Quote(rest[:size]), strayCharacterHint(r))
	}
	s.offset = min(s.offset+length, len(s.source))
	return kind
}

func operatorAt(text string) (kind TokenKind, length int) {
	switch text[:min(2, len(text))] {
	case "<>":
		return TokenNotEqual, 2
	case "<=":
		return TokenLessOrEqual, 2
	case ">=":
		return TokenGreaterOrEqual, 2
	}
	kinds := [...]TokenKind{
		TokenOpen, TokenClose, TokenComma, TokenPlus, TokenMinus, TokenTimes, TokenDivide,
		TokenEqual, TokenLess, TokenGreater,
	}
	if i := strings.IndexByte("(),+-*/=<>", text[0]); i >= 0 {
		return kinds[i], 1
	}
	return TokenEnd, 0
}

func foreignOperatorHint(operator string) string {
	switch operator {
	case "==":
		return `equality is a single "=": region = 'eu'`
	case "!=":
		return `"not equal" is written "<>": region <> 'eu'`
	case "=<":
		return `write "<="`
	case "=>":
		return `write ">="`
	case "&&":
		return "write AND"
	case "||":
		return "write OR"
	}
	return ""
}

func strayCharacterHint(r rune) string {
	switch r {
	case '"', '`', '‘', '’', '“', '”':
		return "strings stand in plain single quotes: region = 'eu'"
	case '!':
		return "write NOT"
	case '.', '[':
		return "a name holds letters, digits, _ and $, and a number needs a digit"
	case ';':
		return "a selector is one condition, with no semicolon"
	}
	if unicode.IsSpace(r) || !unicode.IsPrint(r) {
		return "this character is invisible: retype it as a plain space, or remove it"
	}
	return "put text in single quotes; the operators are = <> < <= > >= + - * /"
}

func (s *Scanner) scanString() TokenKind {
	start := s.offset
	if !s.skipQuoted('\'') {
		s.fail(Span{start, len(s.source)}, "string is never closed",
			"end it with ', and double a quote that belongs to the text: 'it''s'")
	}
	return TokenString
}

// skipQuoted passes text in which the quote is doubled.
func (s *Scanner) skipQuoted(quote byte) (closed bool) {
	for s.offset < len(s.source) && s.source[s.offset] == quote {
		length := strings.IndexByte(s.source[s.offset+1:], quote)
		if length < 0 {
			s.offset = len(s.source)
			return false
		}
		s.offset += length + 2
	}
	return true
}

func unquote(literal string) string {
	return strings.ReplaceAll(literal[1:len(literal)-1], "''", "'")
}

// ScanNumber passes a number, without its sign.
func (s *Scanner) ScanNumber() TokenKind {
	start := s.offset
	s.offset = endOfNumber(s.source, start)
	// A keyword may touch a number, as in "a=1AND b", but a name may not.
	if end := s.endOfName(s.offset); end > s.offset && wordKind(s.source[s.offset:end]) == TokenName {
		s.fail(Span{start, end}, "malformed number "+chars.Quote(s.source[start:end]),
			"numbers look like 12, 12L, 0xFF, 1.5 or 2e3; a name cannot start with a digit; text needs single quotes")
	}
	return TokenNumber
}

// startsJavaName follows Java's Character.isJavaIdentifierStart.
func startsJavaName(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || r == '_' || r == '$'
	}
	return unicode.In(r, unicode.L, unicode.Nl, unicode.Sc, unicode.Pc)
}

// continuesJavaName follows Java's Character.isJavaIdentifierPart.
func continuesJavaName(r rune) bool {
	ignorable := r <= 0x08 || 0x0e <= r && r <= 0x1b || 0x7f <= r && r <= 0x9f
	return startsJavaName(r) || '0' <= r && r <= '9' || ignorable ||
		r >= utf8.RuneSelf && unicode.In(r, unicode.Nd, unicode.Mc, unicode.Mn, unicode.Cf)
}
