package selector

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
)

const recordedCases = "testdata/starlight.jsonl"

var (
	engineClassPath = flag.String("starlight", "", "the class path of Starlight's filter; see testdata/README.md")
	record          = flag.Bool("record", false, "rewrite "+recordedCases)
)

// loose expands a rule of a grammar that heeds neither types nor precedence.
func (g generator) loose(rule string, depth int) string {
	var out strings.Builder
	for _, c := range []byte(rule) {
		choices := looseGrammar[c]
		if choices == nil {
			out.WriteByte(c)
			continue
		}
		if depth <= 0 {
			choices = choices[:(len(choices)+3)/4]
		}
		out.WriteString(g.loose(pick(g, choices...), depth-1))
	}
	return out.String()
}

// looseGrammar has its rules under control characters. The first quarter of each is the simplest.
var looseGrammar = map[byte][]string{
	1: { // a condition
		"\x03 \x06 \x02", "\x02 \x06 \x02", "\x03 = \x05", "\x03", "\x03 \x07IN (\x05, \x05)", "\x02 IS \x07NULL",
		"\x1c \x07LIKE '\x0e\x0e\x0e'\x0f", "\x02 \x07BETWEEN \x02 AND \x02", "\x02 \x06 \x02", "\x02 \x06 \x02", "\x1c \x06 \x1c",
		"\x01 AND \x01", "\x01 and \x01", "\x01 OR \x01", "(\x01 OR \x01)", "NOT (\x01)", "NOT (\x01 AND \x01)", "NOT \x01", "(\x01) = \x02", "\x01 IS NULL",
		"REGEX(\x10, \x1c)", "INLIST(\x1d, \x1c)", "\x01 -- c\n", "\x1d = \x1d",
	},
	2: { // a value
		"\x03", "\x03", "\x04", "\x04", "\x03", "\x03", "\x04", "-\x02", "+\x02", "\x02 + \x02", "\x02 - \x02", "\x02*\x02", "\x02 / \x02", "\x02 % \x02",
		"(\x02)", "\x1e",
	},
	3:    {"a", "b", "c", "a", "b", "c", "a", "b", "c", "a", "b", "c"},
	4:    {"0", "1", "7", "0.5", "7.0", "2", "07", "0x10", "7L", "2147483647", "2147483648", "16777217", "0.0", "1e1", ".1", "9223372036854775807"},
	5:    {"'a'", "'7'", "'ab'", "''", "'true'", "'a7'", "'it''s'", "'0.5'"},
	6:    {"=", "<>", ">", "<", "<=", ">=", "=", "=", "<>", ">", "<", "="},
	7:    {"", "NOT ", "", "", "", "NOT ", "", ""},
	0x0e: {"%", "_", "a", "", "b", "!", "€€", "!!", "7", "%", "", ""},
	0x0f: {"", "", " ESCAPE '!'", " ESCAPE '€'", " ESCAPE '%'", ""},
	0x10: {"'\x1f'", "'\x1f\x1f'", "'\x1f\x1f\x1f'", "'\x1f|\x1f'", "\x03", "'(?i)A'", "'(?i:B)|[C-Z]'"},
	0x1c: {"\x03", "\x05", "\x03", "\x03", "\x04", "(\x03 + \x02)", "REPLACE(\x03, \x10, \x15)", "(\x05 + \x03)"}, // mostly a string
	0x1d: {"SPLIT(\x03, \x10)", "MAKELIST(\x04, \x05, \x03)", "SPLIT(\x1c, \x10, \x16)", "MAKELIST(\x1c)", "SPLIT(\x03, ',')"},
	0x1e: { // what is odd in any place
		"TRUE", "false", "NULL", "\x05", "9223372036854775808", "18446744073709551623", "99999999999999999999", "0L", "1f", "1e999", "XQUERY 'x'", "é",
		"\x1d", "09", "\x05", "TRUE",
	},
	0x15: {"''", "'x'", "'$0$0'", "'<$1>'", `'\$'`, "'$'", "\x03", "'$10'"},
	0x16: {"0", "1", "2", "-1", "\x03"},
	0x1f: {"a", "b", ",", ".", "a*", "[a-c]+", "^", "$", `\d`, `\s`, "(a|b)", "(b)?", "A", `\b`, ".*?", "[^a]", `\p{Alpha}`, "(?s).", `\Q.\E`, "7{1,2}", "(?m)", `\u0061`, ""},
}

func (g generator) looseCase() corpusCase {
	c := corpusCase{Selector: pick(g, "", "", "", "", convertPrefix) + g.loose("\x01", 1+g.IntN(6)), Properties: map[string]string{}}
	for _, name := range []string{"a", "b", "c"} {
		typeName := pick(g, "", "boolean", "byte", "short", "int", "int", "long", "float", "double", "string", "string", "string", "string")
		values, listed := map[string][]string{
			"boolean": {"true", "false"}, "byte": {"0", "1", "7", "-128"}, "short": {"1", "7", "300"}, "int": {"0", "1", "7", "16777217", "-2147483648"},
			"long":  {"1", "7", "2147483648", "9223372036854775807"},
			"float": {"0.5", "7", "0.1", "16777216", "NaN", "-0.0"}, "double": {"0.5", "7", "0.1", "-0.0", "0", "NaN", "Infinity", "1e10"},
			"string": {"a", "ab", "a7", "", "7", "0.5", " 7d", "true", "a,b,,", "baaac", "a b\n", "a\rb", "É", "\uffff", "🙂", " ac", "A"},
		}[typeName]
		if listed && strings.Contains(c.Selector, name) {
			c.Properties[name], c.Properties[name+"_jsmtype"] = pick(g, values...), typeName
		}
	}
	return c
}

// TestAgainstStarlightsEngine asks the engine itself. The recorded cases are its first.
func TestAgainstStarlightsEngine(t *testing.T) {
	if *engineClassPath == "" {
		t.Skip("needs -starlight; see testdata/README.md")
	}
	g := generator{rand.New(rand.NewPCG(31, 32))}
	cases := make([]corpusCase, 200_000)
	var questions bytes.Buffer
	for i := range cases {
		cases[i] = g.looseCase()
		fmt.Fprintf(&questions, "%x", cases[i].Selector)
		for name, value := range cases[i].Properties {
			if typeName, typed := cases[i].Properties[name+"_jsmtype"]; typed {
				fmt.Fprintf(&questions, ",%x,%x,%x", name, typeName, value)
			}
		}
		questions.WriteByte('\n')
	}
	engine := exec.CommandContext(t.Context(), "java", "-cp", *engineClassPath, "testdata/StarlightEngine.java")
	engine.Stdin, engine.Stderr = &questions, os.Stderr
	output, err := engine.Output()
	answers := strings.Fields(string(output))
	if err != nil || len(answers) != len(cases) {
		t.Fatalf("%d answers: %v", len(answers), err)
	}
	for i := range cases {
		cases[i].ActiveMQ = answers[i]
	}
	checkAgainstEngine(t, cases)
	if *record {
		writeCases(t, cases[:1500])
	}
}

func writeCases(t *testing.T, cases []corpusCase) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for _, c := range cases {
		if err := encoder.Encode(map[string]any{"selector": c.Selector, "properties": c.Properties, "activemq": c.ActiveMQ}); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(recordedCases, out.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestRecordedAnswersOfStarlightsEngine(t *testing.T) {
	checkAgainstEngine(t, readCases(t, recordedCases))
}

// checkAgainstEngine allows one departure: a regular expression that Java might read otherwise is left undecided.
func checkAgainstEngine(t *testing.T, cases []corpusCase) {
	counts, withheld, wrong := map[string]int{}, 0, 0
	for _, c := range cases {
		counts[c.ActiveMQ]++
		hasRegex := strings.Contains(c.Selector, "REGEX") || strings.Contains(c.Selector, "REPLACE") || strings.Contains(c.Selector, "SPLIT")
		switch got := c.starlightAnswer(); {
		case got == c.ActiveMQ:
		case got == "exception" && c.ActiveMQ != "error" && hasRegex:
			withheld++
		default:
			t.Errorf("%q on %q: got %s, and the engine %s", c.Selector, c.Properties, got, c.ActiveMQ)
			if wrong++; wrong > 20 {
				t.FailNow()
			}
		}
	}
	t.Logf("the engine's answers: %v; withheld: %d", counts, withheld)
	if withheld > len(cases)/100 || len(counts) != 4 {
		t.Errorf("%d answers of %v were withheld", withheld, counts)
	}
}
