package selector_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/selectortest"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

func TestRulesBeyondTheCorpus(t *testing.T) {
	message := selectortest.Props{
		"zero": selector.Int(0), "max": selector.Int(math.MaxInt32), "min": selector.Long(math.MinInt64), "nan": selector.Double(math.NaN()),
		"s": selector.String("a"), "t": selector.String("b"), "yes": selector.Bool(true), "u": selector.Unavailable(), "face": selector.String("🙂"),
		"n": selector.Text("250"), "m": selector.Text("1000"), "padded": selector.Text("0250"), "real": selector.Text("-2.5e1"), "word": selector.Text("inf"),
		"flag": selector.Text("TrUe"), "huge": selector.Text("9223372036854775808"), "exact": selector.Text("9223372036854775807"),
		"blank": selector.Text(""), "ıs": selector.Int(1), "broken": selector.String("a\xffb"),
	}
	for _, c := range []struct {
		name, selector string
		want           selector.Result
	}{
		{"an integer divided by zero is unknown", "1 / zero = 1", selector.Unknown},
		{"a double divided by zero is infinite", "1.0 / zero > 1e308", selector.True},
		{"NaN differs from itself", "nan <> nan AND NOT (nan = nan OR nan < 1 OR nan >= 1)", selector.True},
		{"NaN is neither between nor outside", "nan BETWEEN 0 AND 1 OR nan NOT BETWEEN 0 AND 1", selector.False},
		{"an int wraps", "max + 1 = -2147483648", selector.True},
		{"an L literal does not", "max + 1L = 2147483648", selector.True},
		{"the least int literal is an int", "-2147483648 - 1 = max", selector.True},
		{"the least long divided by -1 wraps", "min / -1 = min AND -min = min", selector.True},
		{"negating keeps the sign of zero", "1 / -(zero * 1.0) < 0", selector.True},
		{"hex is not two's complement", "0xFFFFFFFF = 4294967295", selector.True},
		{"float suffixes on integers", "7f = 7d AND 010f = 10", selector.True},
		{"IN on a number", "zero NOT IN ('0')", selector.Unknown},
		{"LIKE on a number", "zero NOT LIKE '0'", selector.Unknown},
		{"arithmetic on a string", "s + 1 = 1", selector.Unknown},
		{"a string as a condition", "s", selector.Unknown},
		{"ordering two strings", "s < t", selector.Unknown},
		{"NULL as a literal", "NULL OR zero + NULL > 1", selector.Unknown},
		{"a bracketed condition is a value", "(zero < 1) = TRUE AND (absent < 1) IS NULL", selector.True},
		{"two minus signs are no comment", "zero--2 = 2", selector.True},
		{"comments", "/* a */ zero /* b */ = 0", selector.True},
		{"only blanks and comments", " \t/**/\n", selector.True},
		{"a keyword may touch a number", "zero=0AND yes", selector.True},
		{"keywords fold in ASCII only", "ıs = 1", selector.True},
		{"_ is one code point", "face LIKE '_'", selector.True},
		{"_ matches a stray byte", "broken LIKE '%a_b%' AND broken NOT LIKE '%a\uFFFD%'", selector.True},

		{"text reads as a number", "n > 100 AND 250.0 = n AND n + 1 = 251 AND n BETWEEN 1 AND m", selector.True},
		{"text is still a string", "n = '250' AND n LIKE '2%' AND n IN ('250')", selector.True},
		{"two texts are ordered as numbers", "n < m", selector.True},
		{"two texts are equal as strings", "n = padded", selector.False},
		{"text is never octal", "padded = 250", selector.True},
		{"text with an exponent", "real = -25", selector.True},
		{"text keeps every digit of a long", "exact > 9223372036854775806 AND huge > 9e18", selector.True},
		{"text that is no number compares false", "word > 1 OR word <> 1 OR blank = 0", selector.False},
		{"text reads as a boolean in any case", "flag AND flag = TRUE AND flag = yes", selector.True},
		{"text that is no boolean compares false", "n = TRUE OR n <> TRUE", selector.False},

		{"FALSE AND undecided", "u = 1 AND zero = 1", selector.False},
		{"TRUE OR undecided", "u = 1 OR zero = 0", selector.True},
		{"undecided outranks unknown", "absent = 1 AND u = 1", selector.Undecided},
		{"undecided spreads through NOT and arithmetic", "NOT (-u + absent > 1)", selector.Undecided},
		{"undecided under IS NULL", "u IS NULL", selector.Undecided},
		{"undecided under IN and LIKE", "u IN ('a') AND u LIKE 'a' AND u", selector.Undecided},
		{"one bound can settle BETWEEN", "zero BETWEEN u AND -1", selector.False},
	} {
		if got := message.Eval(selectortest.MustCompile(t, c.selector)); got != c.want {
			t.Errorf("%s: %s is %v, want %v", c.name, c.selector, got, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ selector, at, hint string }{
		{"a = 9223372036854775808", "1:5", "integers run"},
		{"a -9223372036854775808 = 0", "1:4", "integers run"},
		{"a = 0x8000000000000000", "1:5", "integers run"},
		{"a = 1e999", "1:5", "a double lies"},
		{"a = 1e-999", "1:5", "a double lies"},
		{"a = 1e39f", "1:5", "a float"},
		{"a = 09", "1:5", "octal"},
		{"a = 1_000", "1:5", "numbers look like"},
		{"a = 0b11", "1:5", "numbers look like"},
		{"a = 0x1p3", "1:5", "numbers look like"},
		{"a < 'x'", "1:5", "only = and <>"},
		{"a BETWEEN 'a' AND 'b'", "1:11", "only = and <>"},
		{"TRUE = 0", "1:1", "same type"},
		{"a <> NULL", "1:6", "IS NULL"},
		{"1 < a < 9", "1:7", "do not chain"},
		{"a = 1 = TRUE", "1:7", "do not chain"},
		{"a + 1", "1:1", "compare it"},
		{"5 LIKE '5'", "1:1", "with ="},
		{`région = "eu"`, "1:10", "single quotes"},
		{"a = 1\r\nAND b =< 2", "2:7", "<="},
		{"a = 1 /* b", "1:7", "*/"},
		{"(a = 1", "1:1", `")"`},
		{"a IN ()", "1:7", "IN takes"},
		{"a LIKE 'x' ESCAPE ''", "1:19", "one character"},
		{"a = '\xff'", "1:6", "UTF-8"},
		{"a\u00a0= 1", "1:2", "invisible"},
		{strings.Repeat("(", 100_000), "1:502", "no brackets"},
		{strings.Repeat("NOT ", 100_000) + "a", "1:2005", "no brackets"},
		{strings.Repeat("-", 100_000) + "a = 1", "1:502", "no brackets"},
		{"a LIKE '%" + strings.Repeat("x_", 3000) + "%'", "1:8", "4096"},
		{strings.Repeat(" ", selector.MaxLength+1), "1:1", "shorten"},
	} {
		_, err := selector.Compile(c.selector)
		fault, ok := errors.AsType[*selector.Error](err)
		if !ok || !strings.HasPrefix(fault.Error(), "selector:"+c.at+":") || !strings.Contains(fault.Hint, c.hint) {
			t.Errorf("%s: got %#v, want an error at %s that hints %q", chars.Quote(c.selector), err, c.at, c.hint)
		}
	}
}

func TestReportPointsAtTheFault(t *testing.T) {
	long := strings.Repeat("a = 1 AND ", 1000)
	for source, want := range map[string]string{
		"priority > 4 AND region == 'eu'": "" +
			"    priority > 4 AND region == 'eu'\n" +
			"                            ^^\n",
		"市 = '\x1b'\t==": "" +
			"    市 = '\uFFFD' ==\n" +
			"             ^^\n",
		long + "b == 2 AND " + long: "" +
			"    ...AND a = 1 AND a = 1 AND a = 1 AND b == 2 AND a = 1 AND a = 1 AND a = 1 AND...\n" +
			"                                           ^^\n",
	} {
		_, err := selector.Compile(source)
		want += `hint: equality is a single "=": region = 'eu'`
		if fault, ok := errors.AsType[*selector.Error](err); !ok || fault.Report() != want {
			t.Errorf("got\n%s\nwant\n%s", fault.Report(), want)
		}
	}
}

func TestChainsAreNotLimitedByDepth(t *testing.T) {
	for _, source := range []string{
		strings.Repeat("a = 0 OR ", 200_000) + "a = 1",
		strings.Repeat("a = 1 AND ", 200_000) + "a = 1",
		"a" + strings.Repeat(" + 1 * 1", 200_000) + " = 200001",
	} {
		if got := (selectortest.Props{"a": selector.Int(1)}).Eval(selectortest.MustCompile(t, source)); got != selector.True {
			t.Errorf("%s is %v", chars.KeepStart(source), got)
		}
	}
}
