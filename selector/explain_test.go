package selector_test

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/selectortest"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Each clause's text, compiled alone, must select just when the explanation says that it is true.
func TestAnExplanationAgreesWithTheVerdict(t *testing.T) {
	g := selectortest.Generator{Rand: rand.New(rand.NewPCG(41, 42))}
	clauses := 0
	for range 6000 {
		source := selectortest.Pick(g, g.Print(g.ConditionTerm(g.IntN(4)), 0), g.Loose("\x01", 5))
		s, err := selectortest.Pick(g, selector.Default, selector.Starlight).Compile(source)
		if err != nil {
			continue
		}
		message := selectortest.Props{}
		for _, name := range s.Names() {
			_, message[name] = g.BothValues()
		}
		e := s.Explain(message.Values(s), nil)
		if got, want := e.Clauses[0].Result, message.Eval(s); got != want {
			t.Fatalf("%s is %v on %v, and is explained as %v", source, want, message, got)
		}
		negated := []bool{false} // by depth
		for _, c := range e.Clauses {
			negated = append(negated[:c.Depth+1], negated[c.Depth] != (c.Operator == "NOT"))
			text, underNot := c.Text, negated[c.Depth] && s.Dialect() == selector.Default
			if underNot { // which decides between whole and real division
				text = "NOT (" + text + "\n)"
			}
			alone, err := s.Dialect().Compile(text)
			if err != nil {
				t.Fatalf("%q, a clause of %q: %v", c.Text, source, err)
			}
			if want := message.Eval(alone).NotIf(underNot); want != c.Result && (s.Dialect() == selector.Default || want == selector.True || c.Result == selector.True) {
				t.Fatalf("%s is %v on %v, and %v within %s", c.Text, want, message, c.Result, source)
			}
			if c.Operator == "" && len(alone.Names()) > 0 && c.Reason == "" {
				t.Fatalf("%s has no reason", c.Text)
			}
			clauses++
		}
	}
	if clauses < 5000 {
		t.Errorf("only %d clauses, which tests too little", clauses)
	}
}

func TestReasons(t *testing.T) {
	message := selectortest.Props{
		"region": selector.String("us\u00a0"), "total": selector.String("250"), "text": selector.Text("n/a"), "raw": selector.Text("250"), "n": selector.Int(4), "zero": selector.Int(0),
		"small": selector.Short(4), "u": selector.Unavailable(), "long": selector.String(strings.Repeat("x", 100)),
	}
	for _, c := range []struct {
		dialect          selector.Dialect
		selector, reason string
	}{
		{selector.Default, "region = 'us'", `region is 'us\u00a0'`},
		{selector.Default, "gone IN ('a')", "gone is not set"},
		{selector.Default, "u = 1", "u cannot be had"},
		{selector.Default, "total > 100", "total is the string '250', not a number (a declared string is never converted)"},
		{selector.Default, "text > 100", "text is the text 'n/a', not a number"},
		{selector.Default, "n LIKE '4'", "n is the int 4, not a string"},
		{selector.Default, "n", "n is the int 4, not a boolean"},
		{selector.Default, "n * raw > 2000", "n is 4; raw is '250'; n * raw is 1000"},
		{selector.Default, "n / zero = 1", "n is 4; zero is 0; n / zero is NULL"},
		{selector.Default, "n = total", "n is 4; total is '250'; their types differ: int and string"},
		{selector.Default, "long = 'y'", "long is '" + strings.Repeat("x", chars.ExcerptLength) + "...'"},
		{selector.Default, "", "an empty selector selects everything"},
		{selector.Starlight, "raw > 100", "raw is the text '250', not a number (the starlight dialect converts no string)"},
		{selector.Starlight, syntax.ConvertPrefix + "raw > 100", "raw is '250'"},
		{selector.Starlight, "n = small", "n is 4; small is 4; Starlight's engine cannot compare with a short on the right of a wider number"},
		{selector.Starlight, "a = b", "a is not set; b is not set; in Starlight's engine NULL equals NULL"},
		{selector.Starlight, "text * 2 = 1", "text is the text 'n/a', not a number; Starlight's engine gives no answer here"},
		{selector.Starlight, "INLIST(SPLIT(text, '/'), 'b')", "text is 'n/a'; SPLIT(text, '/') is [n, a]"},
	} {
		s, err := c.dialect.Compile(c.selector)
		if err != nil {
			t.Fatal(err)
		}
		if got := s.Explain(message.Values(s), nil).Clauses[0].Reason; got != c.reason {
			t.Errorf("%s: got %q, want %q", c.selector, got, c.reason)
		}
	}
}

func TestExplainListsClausesAndIdentifiers(t *testing.T) {
	s := selectortest.MustCompile(t, "n > 1 AND NOT (s = 'a' OR s > 2 OR gone IS NULL)")
	got := s.Explain(selectortest.Props{"n": selector.Bool(true), "s": selector.Text("a")}.Values(s), func(name string) string { return name + " is away" })
	want := selector.Explanation{
		Clauses: []selector.Clause{
			{Text: s.String(), Depth: 0, Operator: "AND", Result: selector.False, Reason: ""},
			{Text: "n > 1", Depth: 1, Operator: "", Result: selector.False, Reason: "n is the boolean TRUE, not a number"},
			{Text: "NOT (s = 'a' OR s > 2 OR gone IS NULL)", Depth: 1, Operator: "NOT", Result: selector.False, Reason: ""},
			{Text: "(s = 'a' OR s > 2 OR gone IS NULL)", Depth: 2, Operator: "OR", Result: selector.True, Reason: ""},
			{Text: "s = 'a'", Depth: 3, Operator: "", Result: selector.True, Reason: "s is 'a'"},
			{Text: "s > 2", Depth: 3, Operator: "", Result: selector.False, Reason: "s is the text 'a', not a number"},
			{Text: "gone IS NULL", Depth: 3, Operator: "", Result: selector.True, Reason: "gone is away"},
		},
		Identifiers: []selector.Identifier{{Name: "n", UsedAs: []string{"number"}, Type: "boolean", Value: "TRUE", Misfit: true, InPayload: false, Near: ""}, {Name: "s", UsedAs: []string{"string", "number"}, Type: "text", Value: "'a'", Misfit: false, InPayload: false, Near: ""}, {Name: "gone"}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}
