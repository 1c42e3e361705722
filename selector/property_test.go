package selector_test

import (
	"math/rand/v2"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/selectortest"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

func TestTheEngineAgreesWithANaiveEvaluator(t *testing.T) {
	g := selectortest.Generator{Rand: rand.New(rand.NewPCG(21, 22))}
	results := map[any]selector.Result{true: selector.True, false: selector.False, nil: selector.Unknown, selectortest.Lost{}: selector.Undecided}
	var counts [4]int
	for range 10_000 {
		tree := g.ConditionTerm(g.IntN(4))
		source := g.Print(tree, 0)
		s := selectortest.MustCompile(t, source)
		for range 12 {
			naive, values := map[string]any{}, selectortest.Props{}
			for _, name := range s.Names() {
				naive[name], values[name] = g.BothValues()
			}
			want := results[naiveTruth(eval(tree, naive, true))]
			if got := values.Eval(s); got != want {
				t.Fatalf("%s is %v, want %v, on %#v", source, got, want, naive)
			}
			counts[want]++
		}
	}
	for result, count := range counts {
		if count < 5000 {
			t.Errorf("only %d results were %v, which tests too little", count, selector.Result(result))
		}
	}
}
