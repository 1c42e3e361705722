package selector

import (
	"errors"
	"strconv"
	"strings"
	"testing"
)

// starlightAnswer is spelt as the cases spell the engine's.
func (c corpusCase) starlightAnswer() string {
	s, err := Starlight.Compile(c.Selector)
	if err != nil {
		return "error"
	}
	result := s.Eval(c.values(s))
	if result == Undecided {
		return "exception"
	}
	return strconv.FormatBool(result == True)
}

func TestCorpusInTheStarlightDialect(t *testing.T) {
	for _, c := range readCorpus(t) {
		want := c.ActiveMQ
		switch {
		case want == "timeout":
			want = "exception"
		case c.Selector == "": // Starlight never shows it to the engine
			want = "true"
		}
		if got := c.starlightAnswer(); got != want {
			t.Errorf("%s: %s gave %s, want %s", c.ID, keepStart(c.Selector), got, want)
		}
	}
}

func TestStarlightsRules(t *testing.T) {
	message := props{
		"i": Int(5), "s": String("a-b"), "n": Text("250"), "u": Unavailable(), "tags": String("new,red"), "line": String("a\n"),
		"many": String(strings.Repeat("a", 200)), "long": String(strings.Repeat("a", 100_000)), "open": String("("),
	}
	for _, c := range []struct {
		name, selector string
		want           Result
	}{
		{"text is never a number", "n > 100", False},
		{"unless the prefix says so", convertPrefix + "n > 100", True},
		{"a comment may run to a line's end", "i = 5 -- five\n", True},
		{"but not to the selector's", "i = 4 --1", True},
		{"a remainder is a double", "i % 2 = 1 AND 5.5 % 2 = 1.5", True},
		{"the functions", "REGEX('^a.b', s) AND REPLACE(s, '(.)-(.)', '$2$1') = 'ba' AND INLIST(SPLIT(tags, ','), 'red') AND INLIST(MAKELIST(4, 5), i)", True},
		{"a function's name is not reserved", "REGEX IS NULL", True},
		{"nothing takes an exception back", "s * 2 = 1 AND FALSE", Undecided},
		{"nor an unavailable value", "u = 1 OR TRUE", Undecided},
		{"what is never reached cannot throw", "missing = 1 AND s * 2 = 1", Unknown},
		{"under NOT it is reached", "NOT (missing = 1 AND s * 2 = 1)", Undecided},
		{"a search that would never end has no answer", "many LIKE '%a%a%a%a%a%a%b'", Undecided},
		{"one that matches ends at once", "many LIKE '%a%a%a%a%a%a%a'", True},
		{"and so does one that gets nowhere", "long LIKE '%b%b%b%b%b%b%b'", False},
		{"a regular expression does not backtrack", "REGEX('(a+)+b', long)", False},
		{"a bad one from a message has no answer", "REGEX(open, s)", Undecided},
		{"nor has one that Java would read otherwise", "REGEX('a$', line)", Undecided},
		{"a string cannot grow without bound", "REPLACE(REPLACE(many, 'a', many), 'a', many) = ''", Undecided},
		{"nor can the searching", "REPLACE(long, 'a*b|a', '') = ''", Undecided},
	} {
		s, err := Starlight.Compile(c.selector)
		if err != nil {
			t.Errorf("%s: %v", c.name, err)
		} else if got := message.eval(s); got != c.want {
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
		_, err := Starlight.Compile(source)
		if fault, ok := errors.AsType[*Error](err); !ok || !strings.Contains(fault.Message+fault.Hint, want) {
			t.Errorf("%s: got %v, want %q", keepStart(source), err, want)
		}
	}
}
