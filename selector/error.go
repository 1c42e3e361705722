package selector

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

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

// excerptLength bounds each part of an excerpt, in characters: a selector may be megabytes long.
const excerptLength = 36

type span struct{ start, end int }

func newError(source string, at span, message, hint string) *Error {
	head := source[:at.start]
	before := head[strings.LastIndexAny(head, "\r\n")+1:]
	rest := source[at.start:]
	if end := strings.IndexAny(rest, "\r\n"); end >= 0 {
		rest = rest[:end]
	}
	faultLength := min(at.end-at.start, len(rest))
	e := &Error{
		Line:    1 + strings.Count(head, "\n") + strings.Count(head, "\r") - strings.Count(head, "\r\n"),
		Column:  1 + utf8.RuneCountInString(before),
		Message: message,
		Hint:    hint,
		before:  printable(keepEnd(before)),
		fault:   printable(keepStart(rest[:faultLength])),
	}
	if utf8.RuneCountInString(rest[:faultLength]) <= excerptLength {
		e.after = printable(keepStart(rest[faultLength:]))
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

func keepStart(s string) string {
	count := 0
	for i := range s {
		if count++; count > excerptLength {
			return s[:i] + "..."
		}
	}
	return s
}

func keepEnd(s string) string {
	start := len(s)
	for range excerptLength {
		_, size := utf8.DecodeLastRuneInString(s[:start])
		start -= size
	}
	if start == 0 {
		return s
	}
	return "..." + s[start:]
}

// printable keeps a selector's control characters away from terminals and logs.
func printable(s string) string {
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

func quote(s string) string { return strconv.Quote(keepStart(s)) }
