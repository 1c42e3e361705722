package prover

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/selectortest"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

func isA(input selector.Input) bool { return input.Name == "a" }

func TestAssumingKeepsTheOtherConditions(t *testing.T) {
	for source, want := range map[string]selector.Result{
		"a > 1 AND b = 2":           selector.False,
		"a > 1 OR b = 2":            selector.True,
		"NOT (a > 1 OR b = 1)":      selector.False,
		"NOT (a > 1 AND b = 1)":     selector.True,
		"NOT NOT a = 1 AND b = 1":   selector.True,
		"a + b > 100 AND c IS NULL": selector.True,
	} {
		if got := (selectortest.Props{"b": selector.Int(1)}).Eval(Assuming(selectortest.MustCompile(t, source), isA)); got != want {
			t.Errorf("%s is %v, want %v", source, got, want)
		}
	}
	if s := selectortest.MustCompile(t, "b = 1"); Assuming(s, isA) != s {
		t.Error("a selector that reads nothing open was replaced")
	}
}

func TestAssumingRulesOutNothingThatSomeValueSelects(t *testing.T) {
	g, ruledOut := selectortest.Generator{Rand: rand.New(rand.NewPCG(31, 32))}, 0
	for range 3000 {
		source := g.Print(g.ConditionTerm(g.IntN(4)), 0)
		s := selectortest.MustCompile(t, source)
		assuming := Assuming(s, isA)
		if slices.Contains(assuming.Names(), "a") {
			t.Fatalf("%s still reads the open name", source)
		}
		for range 12 {
			values := selectortest.Props{}
			for _, name := range s.Names() {
				_, values[name] = g.BothValues()
			}
			if got := values.Eval(assuming); assuming != s && (got == selector.False || got == selector.Unknown) {
				if ruledOut++; values.Eval(s) == selector.True {
					t.Fatalf("%s selects %v, and assuming gives %v", source, values, got)
				}
			}
		}
	}
	if ruledOut < 1000 {
		t.Errorf("only %d messages were ruled out, which tests too little", ruledOut)
	}
}
