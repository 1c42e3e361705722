package selector_test

import (
	"errors"
	"strconv"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/selectortest"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

func TestCorpus(t *testing.T) {
	cases := selectortest.ReadCorpus(t)
	if len(cases) != 1284 {
		t.Fatalf("read %d cases, want 1284", len(cases))
	}
	for _, c := range cases {
		s, err := selector.Compile(c.Selector)
		if err != nil {
			if fault, ok := errors.AsType[*selector.Error](err); c.Want != "error" || !ok || fault.Hint == "" {
				t.Errorf("%s: want %s, got %#v", c.ID, c.Want, err)
			}
			continue
		}
		values := c.Values(s)
		if got := strconv.FormatBool(s.Eval(values) == selector.True); got != c.Want {
			t.Errorf("%s: %s gave %s, want %s", c.ID, chars.KeepStart(c.Selector), got, c.Want)
		}
		if allocations := testing.AllocsPerRun(1, func() { s.Eval(values) }); allocations > 0 {
			t.Errorf("%s: evaluating allocates", c.ID)
		}
	}
}
