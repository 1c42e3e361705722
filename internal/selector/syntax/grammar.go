package syntax

import "github.com/pulsar-filter/pulsar-filter/internal/selector/value"

// Grammar is what a dialect's scanning and parsing do not share with the other's.
type Grammar interface {
	// IsExtraLetter holds for what a name may have beyond Java's letters.
	IsExtraLetter(r rune) bool
	// LineCommentsEnd gives the offset before which "--" starts a comment.
	LineCommentsEnd(source string) int
	// ScanWord, ScanNumber and ScanSymbol each pass one token, chosen by its first character.
	ScanWord(s *Scanner) TokenKind
	ScanNumber(s *Scanner) TokenKind
	ScanSymbol(s *Scanner) TokenKind

	// SelectsAll reports whether a text with no tokens is a selector.
	SelectsAll(source string) bool
	// Conjunct parses an operand of AND, and Factor one of * or /.
	Conjunct(p *Parser) *Node
	Factor(p *Parser) *Node
	// Name parses a plain name, or the call that it starts.
	Name(p *Parser) *Node
	// Number gives the value of a number's token.
	Number(text string, negative bool) (value.Value, error)
	// AcceptListedNumber passes a number in an IN list, if one follows and may stand there.
	AcceptListedNumber(p *Parser) (value.Value, bool)
	// LikePattern gives the pattern that is matched for the one that is written.
	LikePattern(p *Parser, text string, escape rune, at Span) string

	Hints() *Hints
}

// Hints is the advice that depends on the grammar.
type Hints struct {
	Functions    string // for a function that is unknown
	Arguments    string // precedes a function's usage
	InList       string
	ReservedWord string // follows the word
}
