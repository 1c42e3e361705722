package syntax

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"golang.org/x/text/width"
)

// Error says why a selector does not compile, and where.
type Error struct {
	Line    int    `json:"line"`   // from 1
	Column  int    `json:"column"` // from 1, in characters
	Message string `json:"message"`
	Hint    string `json:"hint"` // how to repair it

	before, fault, after string // the stretch of the line that Report shows
}

// Span is a stretch of a selector's text, in bytes.
type Span struct{ Start, End int }

// NewError points at a stretch of the source.
func NewError(source string, at Span, message, hint string) *Error {
	head := source[:at.Start]
	before := head[strings.LastIndexAny(head, "\r\n")+1:]
	rest := source[at.Start:]
	if end := strings.IndexAny(rest, "\r\n"); end >= 0 {
		rest = rest[:end]
	}
	faultLength := min(at.End-at.Start, len(rest))
	e := &Error{
		Line:    1 + strings.Count(head, "\n") + strings.Count(head, "\r") - strings.Count(head, "\r\n"),
		Column:  1 + utf8.RuneCountInString(before),
		Message: message,
		Hint:    hint,
		before:  chars.Printable(chars.KeepEnd(before)),
		fault:   chars.Printable(chars.KeepStart(rest[:faultLength])),
	}
	if utf8.RuneCountInString(rest[:faultLength]) <= chars.ExcerptLength {
		e.after = chars.Printable(chars.KeepStart(rest[faultLength:]))
	}
	return e
}

// Error returns one line, for logs.
func (e *Error) Error() string {
	return fmt.Sprintf("selector:%d:%d: %s", e.Line, e.Column, e.Message)
}

// Report returns the lines that a person should see under the error: the text
// around the fault, a caret, and the hint.
func (e *Error) Report() string {
	if e.before+e.fault+e.after == "" {
		return "hint: " + e.Hint
	}
	return fmt.Sprintf("    %s%s%s\n    %s%s\nhint: %s", e.before, e.fault, e.after,
		strings.Repeat(" ", displayWidth(e.before)), strings.Repeat("^", max(1, displayWidth(e.fault))), e.Hint)
}

func displayWidth(s string) int {
	columns := 0
	for _, r := range s {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.Is(unicode.Mn, r):
		case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
			columns += 2
		default:
			columns++
		}
	}
	return columns
}
