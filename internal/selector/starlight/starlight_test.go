package starlight_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/selectortest"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// starlightAnswer is spelt as the cases spell the engine's.
func starlightAnswer(c selectortest.CorpusCase) string {
	s, err := selector.Starlight.Compile(c.Selector)
	if err != nil {
		return "error"
	}
	result := s.Eval(c.Values(s))
	if result == selector.Undecided {
		return "exception"
	}
	return strconv.FormatBool(result == selector.True)
}

func TestCorpusInTheStarlightDialect(t *testing.T) {
	for _, c := range selectortest.ReadCorpus(t) {
		want := c.ActiveMQ
		switch {
		case want == "timeout":
			want = "exception"
		case c.Selector == "": // Starlight never shows it to the engine
			want = "true"
		}
		if got := starlightAnswer(c); got != want {
			t.Errorf("%s: %s gave %s, want %s", c.ID, chars.KeepStart(c.Selector), got, want)
		}
	}
}

func TestStarlightsRules(t *testing.T) {
	message := selectortest.Props{
		"i": selector.Int(5), "s": selector.String("a-b"), "n": selector.Text("250"), "u": selector.Unavailable(), "tags": selector.String("new,red"), "line": selector.String("a\n"),
		"many": selector.String(strings.Repeat("a", 200)), "long": selector.String(strings.Repeat("a", 100_000)), "open": selector.String("("),
	}
	for _, c := range []struct {
		name, selector string
		want           selector.Result
	}{
		{"text is never a number", "n > 100", selector.False},
		{"unless the prefix says so", syntax.ConvertPrefix + "n > 100", selector.True},
		{"a comment may run to a line's end", "i = 5 -- five\n", selector.True},
		{"but not to the selector's", "i = 4 --1", selector.True},
		{"a remainder is a double", "i % 2 = 1 AND 5.5 % 2 = 1.5", selector.True},
		{"the functions", "REGEX('^a.b', s) AND REPLACE(s, '(.)-(.)', '$2$1') = 'ba' AND INLIST(SPLIT(tags, ','), 'red') AND INLIST(MAKELIST(4, 5), i)", selector.True},
		{"a function's name is not reserved", "REGEX IS NULL", selector.True},
		{"nothing takes an exception back", "s * 2 = 1 AND FALSE", selector.Undecided},
		{"nor an unavailable value", "u = 1 OR TRUE", selector.Undecided},
		{"what is never reached cannot throw", "missing = 1 AND s * 2 = 1", selector.Unknown},
		{"under NOT it is reached", "NOT (missing = 1 AND s * 2 = 1)", selector.Undecided},
		{"a search that would never end has no answer", "many LIKE '%a%a%a%a%a%a%b'", selector.Undecided},
		{"one that matches ends at once", "many LIKE '%a%a%a%a%a%a%a'", selector.True},
		{"and so does one that gets nowhere", "long LIKE '%b%b%b%b%b%b%b'", selector.False},
		{"a regular expression does not backtrack", "REGEX('(a+)+b', long)", selector.False},
		{"a bad one from a message has no answer", "REGEX(open, s)", selector.Undecided},
		{"nor has one that Java would read otherwise", "REGEX('a$', line)", selector.Undecided},
		{"a string cannot grow without bound", "REPLACE(REPLACE(many, 'a', many), 'a', many) = ''", selector.Undecided},
		{"nor can the searching", "REPLACE(long, 'a*b|a', '') = ''", selector.Undecided},
	} {
		s, err := selector.Starlight.Compile(c.selector)
		if err != nil {
			t.Errorf("%s: %v", c.name, err)
		} else if got := message.Eval(s); got != c.want {
			t.Errorf("%s: %s is %v, want %v", c.name, c.selector, got, c.want)
		}
	}
}

func TestStarlightsRefusals(t *testing.T) {
	for source, want := range map[string]string{
		"NOT a > 1":                           "write NOT (a > 1)",
		"a = 0L":                              "L only after",
		"größe = 1":                           "not ASCII",
		" ":                                   "unexpected end",
		"regex('a', b)":                       "in capitals",
		"REGEX('a')":                          "cannot take 1",
		"REGEX('a(?=b)', b)":                  "(?=",
		`REGEX('(a)\1', b)`:                   `\1`,
		"REGEX('[a-z&&[^b]]', b)":             "class within",
		"REGEX('a++', b)":                     "possessive",
		"a" + strings.Repeat(" = a", 100_000): "chained",
		strings.Repeat("SPLIT(", 1000):        "deeper",
		strings.Repeat("REGEX('a{90}', b) OR ", 20): "too large",
		"REGEX('(?i)é', b)":                         "non-ASCII",
	} {
		_, err := selector.Starlight.Compile(source)
		if fault, ok := errors.AsType[*selector.Error](err); !ok || !strings.Contains(fault.Message+fault.Hint, want) {
			t.Errorf("%s: got %v, want %q", chars.KeepStart(source), err, want)
		}
	}
}
