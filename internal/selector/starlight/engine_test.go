package starlight_test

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

	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/selectortest"
)

var (
	engineClassPath = flag.String("starlight", "", "the class path of Starlight's filter; see selector/testdata/README.md")
	record          = flag.Bool("record", false, "rewrite "+selectortest.RecordedCases)
)

func looseCase(g selectortest.Generator) selectortest.CorpusCase {
	c := selectortest.CorpusCase{Selector: selectortest.Pick(g, "", "", "", "", syntax.ConvertPrefix) + g.Loose("\x01", 1+g.IntN(6)), Properties: map[string]string{}}
	for _, name := range []string{"a", "b", "c"} {
		typeName := selectortest.Pick(g, "", "boolean", "byte", "short", "int", "int", "long", "float", "double", "string", "string", "string", "string")
		values, listed := map[string][]string{
			"boolean": {"true", "false"}, "byte": {"0", "1", "7", "-128"}, "short": {"1", "7", "300"}, "int": {"0", "1", "7", "16777217", "-2147483648"},
			"long":  {"1", "7", "2147483648", "9223372036854775807"},
			"float": {"0.5", "7", "0.1", "16777216", "NaN", "-0.0"}, "double": {"0.5", "7", "0.1", "-0.0", "0", "NaN", "Infinity", "1e10"},
			"string": {"a", "ab", "a7", "", "7", "0.5", " 7d", "true", "a,b,,", "baaac", "a b\n", "a\rb", "É", "\uffff", "🙂", " ac", "A"},
		}[typeName]
		if listed && strings.Contains(c.Selector, name) {
			c.Properties[name], c.Properties[name+"_jsmtype"] = selectortest.Pick(g, values...), typeName
		}
	}
	return c
}

// TestAgainstStarlightsEngine asks the engine itself. The recorded cases are its first.
func TestAgainstStarlightsEngine(t *testing.T) {
	if *engineClassPath == "" {
		t.Skip("needs -starlight; see selector/testdata/README.md")
	}
	g := selectortest.Generator{Rand: rand.New(rand.NewPCG(31, 32))}
	cases := make([]selectortest.CorpusCase, 200_000)
	var questions bytes.Buffer
	for i := range cases {
		cases[i] = looseCase(g)
		fmt.Fprintf(&questions, "%x", cases[i].Selector)
		for name, value := range cases[i].Properties {
			if typeName, typed := cases[i].Properties[name+"_jsmtype"]; typed {
				fmt.Fprintf(&questions, ",%x,%x,%x", name, typeName, value)
			}
		}
		questions.WriteByte('\n')
	}
	engine := exec.CommandContext(t.Context(), "java", "-cp", *engineClassPath, selectortest.CaseFile("StarlightEngine.java"))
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

func writeCases(t *testing.T, cases []selectortest.CorpusCase) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for _, c := range cases {
		if err := encoder.Encode(map[string]any{"selector": c.Selector, "properties": c.Properties, "activemq": c.ActiveMQ}); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(selectortest.RecordedCases, out.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestRecordedAnswersOfStarlightsEngine(t *testing.T) {
	checkAgainstEngine(t, selectortest.ReadCases(t, selectortest.RecordedCases))
}

// checkAgainstEngine allows one departure: a regular expression that Java might read otherwise is left undecided.
func checkAgainstEngine(t *testing.T, cases []selectortest.CorpusCase) {
	counts, withheld, wrong := map[string]int{}, 0, 0
	for _, c := range cases {
		counts[c.ActiveMQ]++
		hasRegex := strings.Contains(c.Selector, "REGEX") || strings.Contains(c.Selector, "REPLACE") || strings.Contains(c.Selector, "SPLIT")
		switch got := starlightAnswer(c); {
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
