package index

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/selectortest"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

func array(items ...selector.Value) selector.Value {
	var spelt []byte
	for _, item := range items {
		spelt = selector.AppendItem(spelt, item)
	}
	return selector.Array(string(spelt), selector.ArrayOrigin{ID: 1}).AsField()
}

func field(g selectortest.Generator) selector.Value {
	return selectortest.Pick(g, selector.Long(1), selector.Double(0.5), selector.Double(9007199254740992), selector.Bool(true), selector.String("1.0"), selector.String("x"), selector.String("2026-01-01T00:00Z"),
		selector.Time(1767225600000, 0), selector.Object(), array(), array(selector.Long(2), selector.String("x")), array(selector.Long(1), selector.Value{})).AsField()
}

func compiledInEitherDialect(g selectortest.Generator, t *testing.T, source string) *selector.Selector {
	if s, err := selector.Starlight.Compile(selectortest.Pick(g, "", "", "", syntax.ConvertPrefix) + source); err == nil && g.IntN(2) == 0 {
		return s
	}
	return selectortest.MustCompile(t, selectortest.Pick(g, "", "", "", "", "", syntax.ConvertPrefix)+source)
}

func TestOtherStringsAtTheTextGuardsRuleASelectorOut(t *testing.T) {
	g := selectortest.Generator{Rand: rand.New(rand.NewPCG(5, 6))}
	tried := map[selector.Dialect]int{}
	for range 30_000 {
		s := compiledInEitherDialect(g, t, g.Selector(2))
		var index Index
		for id := range 1 + g.IntN(2) { // the second is filed under another guard, if it has one
			index.Add(id, s, program.Of(s).Slots)
		}
		texts, complete := index.TextGuards()
		if !complete {
			continue
		}
		tried[s.Dialect()]++
		values := make([]selector.Value, len(s.Names()))
		for slot := range values {
			if values[slot] = selectortest.Pick(g, g.Value(), selector.Unavailable()); texts[slot] != nil {
				values[slot] = selector.String("other")
			}
		}
		if result := s.Eval(values); result != selector.False && result != selector.Unknown {
			t.Fatalf("%s (%v) is %v on %v, though its guards are %v", s, s.Dialect(), result, values, texts)
		}
	}
	if tried[selector.Default] < 1000 || tried[selector.Starlight] < 1000 {
		t.Errorf("%v had guards, which tests too little", tried)
	}
}

func TestIndexAgreesWithEvaluatingOneByOne(t *testing.T) {
	t.Run("properties", func(t *testing.T) { checkIndex(t, compiledInEitherDialect, selectortest.Generator.Value) })
	t.Run("fields", func(t *testing.T) {
		checkIndex(t, func(_ selectortest.Generator, t *testing.T, source string) *selector.Selector {
			return selectortest.MustCompile(t, source)
		},
			func(g selectortest.Generator) selector.Value { return selectortest.Pick(g, g.Value(), field(g)) })
	})
}

func checkIndex(t *testing.T, compile func(selectortest.Generator, *testing.T, string) *selector.Selector, value func(selectortest.Generator) selector.Value) {
	g := selectortest.Generator{Rand: rand.New(rand.NewPCG(3, 4))}
	var index Index
	var row Row
	selectors := map[int]*selector.Selector{}
	for range 20_000 {
		if id := g.IntN(60); g.IntN(4) == 0 {
			index.Remove(id)
			delete(selectors, id)
		} else {
			selectors[id] = compile(g, t, g.Selector(3))
			var slots []int
			for _, name := range selectors[id].Names() {
				slots = append(slots, strings.Index(selectortest.GeneratedNames, name))
			}
			index.Add(id, selectors[id], slots)
		}

		message := selectortest.Props{}
		row.Reset(len(selectortest.GeneratedNames))
		for slot, name := range selectortest.GeneratedNames {
			if g.IntN(8) > 0 {
				message[string(name)] = value(g)
				row.Set(slot, message[string(name)])
			}
		}
		want, got := map[int]selector.Result{}, map[int]selector.Result{}
		for id, s := range selectors {
			if r := message.Eval(s); r == selector.True || r == selector.Undecided {
				want[id] = r
			}
		}
		hits := index.Match(&row, nil)
		for _, hit := range hits {
			got[hit.ID] = hit.Result
		}
		if early, settled := index.Settle(&row, nil); settled == slices.Contains(slices.Collect(maps.Values(want)), selector.Undecided) || settled && len(early) != len(want) {
			t.Fatalf("on %v Settle gave %v, %v, want %v", message, early, settled, want)
		}
		if !maps.Equal(got, want) || len(hits) != len(want) {
			t.Fatalf("on %v the index gave %v, want %v, of %v", message, hits, want, selectors)
		}
	}
}

func TestIndexFilesSelectorsUnderTheirRarestValue(t *testing.T) {
	var index Index
	for id := range 100 {
		index.Add(id, selectortest.MustCompile(t, fmt.Sprintf("kind = 'order' AND customer = 'c%d'", id)), []int{0, 1})
	}
	if waiting := len(index.guarded[0].byText["order"]); waiting > 1 {
		t.Errorf("every order is tried against %d selectors", waiting)
	}
}
