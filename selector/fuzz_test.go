package selector_test

import (
	"errors"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/index"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/migrate"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/prover"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/selectortest"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

func FuzzCompile(f *testing.F) {
	for _, c := range selectortest.ReadCorpus(f)[:309] {
		if len(c.Selector) < 200 {
			f.Add(c.Selector, "5", false)
		}
	}
	for _, c := range selectortest.ReadCases(f, selectortest.RecordedCases)[:200] {
		f.Add(c.Selector, "5", true)
	}
	for _, c := range extendedCases {
		f.Add(c.selector, "5", false)
	}
	f.Fuzz(func(t *testing.T, source, text string, starlight bool) {
		dialect := selector.Default
		if starlight {
			dialect = selector.Starlight
		}
		s, err := dialect.Compile(source)
		if fault, ok := errors.AsType[*selector.Error](err); ok {
			checkPrintable(t, fault)
			return
		}
		values := make([]selector.Value, len(s.Names()))
		for i := range values {
			values[i] = selector.Text(text)
		}
		result := s.Eval(values)
		if tree := program.Of(s).Tree(); result == selector.Undecided && !starlight && !tree.HasCall() {
			t.Fatal("undecided, though every value is there")
		}
		if explained := s.Explain(values, nil).Clauses[0].Result; explained != result {
			t.Fatalf("%v, but explained as %v", result, explained)
		}
		if never := prover.NeverTrue(s, nil); never != nil && result == selector.True {
			t.Fatalf("true, but: %s", never.Message)
		}
		if len(migrate.Differences(source, nil)) == 0 {
			if other, err := (1 - dialect).Compile(source); err != nil || selectortest.Effect(other.Eval(values)) != selectortest.Effect(result) {
				t.Fatalf("the dialects differ with no warning (%v)", err)
			}
		}
		var x index.Index
		var row index.Row
		for id := range index.FewSelectors + 1 {
			x.Add(id, s, program.Of(s).Slots)
		}
		row.Reset(len(values))
		for slot, value := range values {
			row.Set(slot, value)
		}
		if hits := x.Match(&row, nil); (len(hits) > 0) != (result == selector.True || result == selector.Undecided) {
			t.Fatalf("%v alone, but %v through an index", result, hits)
		}
	})
}
