package selector

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func isA(input Input) bool { return input.Name == "a" }

func TestAssumingKeepsTheOtherConditions(t *testing.T) {
	for source, want := range map[string]Result{
		"a > 1 AND b = 2":           False,
		"a > 1 OR b = 2":            True,
		"NOT (a > 1 OR b = 1)":      False,
		"NOT (a > 1 AND b = 1)":     True,
		"NOT NOT a = 1 AND b = 1":   True,
		"a + b > 100 AND c IS NULL": True,
	} {
		if got := (props{"b": Int(1)}).eval(mustCompile(t, source).Assuming(isA)); got != want {
			t.Errorf("%s is %v, want %v", source, got, want)
		}
	}
	if s := mustCompile(t, "b = 1"); s.Assuming(isA) != s {
		t.Error("a selector that reads nothing open was replaced")
	}
}

func TestAssumingRulesOutNothingThatSomeValueSelects(t *testing.T) {
	g, ruledOut := generator{rand.New(rand.NewPCG(31, 32))}, 0
	for range 3000 {
		source := g.print(g.conditionTerm(g.IntN(4)), 0)
		s := mustCompile(t, source)
		assuming := s.Assuming(isA)
		if slices.Contains(assuming.Names(), "a") {
			t.Fatalf("%s still reads the open name", source)
		}
		for range 12 {
			values := props{}
			for _, name := range s.Names() {
				_, values[name] = g.bothValues()
			}
			if got := values.eval(assuming); assuming != s && (got == False || got == Unknown) {
				if ruledOut++; values.eval(s) == True {
					t.Fatalf("%s selects %v, and assuming gives %v", source, values, got)
				}
			}
		}
	}
	if ruledOut < 1000 {
		t.Errorf("only %d messages were ruled out, which tests too little", ruledOut)
	}
}
