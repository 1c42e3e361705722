package syntax

import "strings"

// TokenKind is a sort of token. The parser relies on the order of the kinds.
type TokenKind uint8

// The kinds of token.
const (
	TokenEnd TokenKind = iota
	TokenName
	TokenPath // a name with dots, indexes or backticks
	TokenMacro
	TokenString
	TokenNumber
	TokenOpen
	TokenClose
	TokenComma
	TokenRealDivide // never scanned; it divides whole numbers as reals
	TokenPlus
	TokenMinus
	TokenTimes
	TokenDivide
	TokenModulo

	TokenEqual
	TokenNotEqual
	TokenLess
	TokenLessOrEqual
	TokenGreater
	TokenGreaterOrEqual

	TokenNot
	TokenAnd
	TokenOr
	TokenBetween
	TokenLike
	TokenIn
	TokenIs
	TokenEscape
	TokenNull
	TokenTrue
	TokenFalse
)

// Token is a word, a literal or an operator.
type Token struct {
	Span
	Kind TokenKind
}

func (k TokenKind) isComparison() bool { return k >= TokenEqual && k <= TokenGreaterOrEqual }

// IsOrdering holds for < <= > and >=.
func (k TokenKind) IsOrdering() bool { return k >= TokenLess && k <= TokenGreaterOrEqual }
func (k TokenKind) isKeyword() bool  { return k >= TokenNot }

// Mirrored is the comparison that holds with its operands swapped.
func (k TokenKind) Mirrored() TokenKind {
	switch k {
	case TokenLess:
		return TokenGreater
	case TokenLessOrEqual:
		return TokenGreaterOrEqual
	case TokenGreater:
		return TokenLess
	case TokenGreaterOrEqual:
		return TokenLessOrEqual
	}
	return k
}

// keywords is in the order of their kinds.
var keywords = [...]string{"NOT", "AND", "OR", "BETWEEN", "LIKE", "IN", "IS", "ESCAPE", "NULL", "TRUE", "FALSE"}

// wordKind folds ASCII alone, so that "ıs" and "falſe" stay names.
func wordKind(word string) TokenKind {
	for i, keyword := range &keywords {
		// Equal lengths keep out the letters beyond ASCII that fold to these.
		if len(word) == len(keyword) && word[0]&^0x20 == keyword[0] && strings.EqualFold(word, keyword) {
			return TokenNot + TokenKind(i)
		}
	}
	return TokenName
}
