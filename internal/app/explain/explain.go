// Package explain words explanations for a terminal.
package explain

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

const (
	// maxText is how many characters of a clause are shown.
	maxText = 60
	// maxIndent keeps a deep selector on the screen.
	maxIndent = 12
)

// Message writes an outcome and its reason, and under that each selector's clauses.
func Message(w io.Writer, e subscription.Explanation) {
	fmt.Fprintf(w, "%s: %s\n", e.Outcome, e.Reason)
	for _, part := range []struct {
		owner string
		*selector.Explanation
	}{{"subscription", e.Subscription}, {"consumer", e.Consumer}} {
		if part.Explanation == nil {
			continue
		}
		if e.Subscription != nil && e.Consumer != nil {
			fmt.Fprintf(w, "  the %s's selector:\n", part.owner)
		}
		Clauses(w, part.Clauses)
	}
}

// Clauses writes a line for each clause: its result, its text and its reason.
func Clauses(w io.Writer, clauses []selector.Clause) {
	width := 0
	for _, c := range clauses {
		width = max(width, len([]rune(Label(c))))
	}
	for _, c := range clauses {
		line := fmt.Sprintf("  %-9s  %-*s  %s", c.Result, width, Label(c), c.Reason)
		fmt.Fprintln(w, strings.TrimRight(line, " "))
	}
}

// Label shows a clause on one line, indented by its depth. One that has parts is its operator alone.
func Label(c selector.Clause) string {
	text := c.Operator
	if text == "" {
		text = OneLine(c.Text)
	}
	return strings.Repeat("  ", min(c.Depth, maxIndent)) + text
}

// OneLine cuts a selector's text short, and keeps its line ends and control characters from the terminal.
func OneLine(text string) string {
	var line []rune
	folding := false
	for _, r := range text {
		switch folds := unicode.IsSpace(r) && (r != ' ' || folding); {
		case len(line) >= maxText:
			return string(line) + "..."
		case folds && !folding:
			line, folding = append(line, ' '), true
		case folds:
		case !unicode.IsPrint(r):
			line, folding = append(line, unicode.ReplacementChar), false
		default:
			line, folding = append(line, r), false
		}
	}
	return string(line)
}
