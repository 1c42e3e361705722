package selector_test

import (
	"errors"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

// checkPrintable fails unless the error is one line and its report three, with nothing that a terminal obeys or hides.
func checkPrintable(t *testing.T, fault *selector.Error) {
	t.Helper()
	text := fault.Error() + "\n" + fault.Report()
	hidden := func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }
	if !utf8.ValidString(text) || strings.ContainsFunc(text, hidden) || strings.Count(text, "\n") != 3 || len(text) > 2000 || fault.Hint == "" {
		t.Fatalf("unfit to print: %q", text)
	}
}

func TestErrorsEscapeTheSelector(t *testing.T) {
	for _, hostile := range []string{"\x1b[2J", "\x00", "\x7f", "\u009b", "\u202e", "\u2066", "\u200f", "\u2028", "\u0085", "\r", "\n", "\xff", "\xe2\x80"} {
		for _, form := range []string{
			"@ ==", "a@ b", "a b@", "1@x", "'@' ==", "== '@'", "a '@'", "a = '@", "/* @", "a LIKE 'x' ESCAPE '@@'", "'@' > 1", "a IN (b@)",
			"'" + strings.Repeat("@", 100) + "' == '" + strings.Repeat("@", 100),
		} {
			source := strings.ReplaceAll(form, "@", hostile)
			_, err := selector.Compile(source)
			fault, ok := errors.AsType[*selector.Error](err)
			if !ok {
				t.Fatalf("%q: got %v", source, err)
			}
			checkPrintable(t, fault)
		}
	}
}
