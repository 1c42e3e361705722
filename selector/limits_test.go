package selector_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/selectortest"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

func TestLimitsAreExactAndRefusalIsCheap(t *testing.T) {
	for _, c := range []struct{ fits, tooMuch, want string }{
		{"a" + strings.Repeat(" ", 2<<20-1), strings.Repeat("a OR ", 2<<20/5) + "a  ", "where 2097152 are allowed"},
		{selectortest.Nest(500, "(", "a", ")"), selectortest.Nest(501, "(", "a", ")"), "deeper than 500"},
		{selectortest.Nest(250, "NOT (", "a", ")"), selectortest.Nest(300_000, "NOT (", "a", ")"), "deeper than 500"},
		{selectortest.Nest(500, "-", "a > 1", ""), selectortest.Nest(2_000_000, "-", "a > 1", ""), "deeper than 500"},
	} {
		selectortest.MustCompile(t, c.fits)
		var err error
		if allocated := selectortest.AllocatedBy(func() { _, err = selector.Compile(c.tooMuch) }); err == nil || !strings.Contains(err.Error(), c.want) || allocated > 1<<20 {
			t.Errorf("%s: got %v after allocating %d bytes, want %q", chars.Quote(c.tooMuch), err, allocated, c.want)
		}
	}
}

func TestAListPastTheLimitIsNotBuilt(t *testing.T) {
	members := slices.Repeat([]selector.Value{selector.String(strings.Repeat("x", 2000))}, 60_000)
	var list selector.Value
	if spent := selectortest.AllocatedBy(func() { list = selector.List(members...) }); list != selector.Unavailable() || spent > value.MaxBuilt {
		t.Errorf("it is of kind %d, and took %d bytes", list.Kind(), spent)
	}
}
