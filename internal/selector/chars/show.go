package chars

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ExcerptLength bounds each part of an excerpt, in characters: a selector may be megabytes long.
const ExcerptLength = 36

// KeepStart cuts a text to [ExcerptLength] characters, and marks the cut.
func KeepStart(s string) string {
	count := 0
	for i := range s {
		if count++; count > ExcerptLength {
			return s[:i] + "..."
		}
	}
	return s
}

// KeepEnd is [KeepStart] from the other side.
func KeepEnd(s string) string {
	start := len(s)
	for range ExcerptLength {
		_, size := utf8.DecodeLastRuneInString(s[:start])
		start -= size
	}
	if start == 0 {
		return s
	}
	return "..." + s[start:]
}

// Printable keeps a selector's control characters away from terminals and logs.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsPrint(r):
			return utf8.RuneError
		}
		return r
	}, s)
}

// Quote gives the start of a text in double quotes, for a message.
func Quote(s string) string { return strconv.Quote(KeepStart(s)) }

// Visible spells out control characters and odd blanks, since one of them may be why two strings differ.
func Visible(text string) string {
	quoted := strconv.Quote(text)
	return strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(quoted[1 : len(quoted)-1])
}

// SpellString writes a selector's string literal.
func SpellString(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
