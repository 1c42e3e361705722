package selector

import (
	"runtime"
	"slices"
	"strings"
	"testing"
)

func allocatedBy(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func nest(levels int, open, core, closing string) string {
	return strings.Repeat(open, levels) + core + strings.Repeat(closing, levels)
}

func TestLimitsAreExactAndRefusalIsCheap(t *testing.T) {
	for _, c := range []struct{ fits, tooMuch, want string }{
		{"a" + strings.Repeat(" ", 2<<20-1), strings.Repeat("a OR ", 2<<20/5) + "a  ", "where 2097152 are allowed"},
		{nest(500, "(", "a", ")"), nest(501, "(", "a", ")"), "deeper than 500"},
		{nest(250, "NOT (", "a", ")"), nest(300_000, "NOT (", "a", ")"), "deeper than 500"},
		{nest(500, "-", "a > 1", ""), nest(2_000_000, "-", "a > 1", ""), "deeper than 500"},
	} {
		mustCompile(t, c.fits)
		var err error
		if allocated := allocatedBy(func() { _, err = Compile(c.tooMuch) }); err == nil || !strings.Contains(err.Error(), c.want) || allocated > 1<<20 {
			t.Errorf("%s: got %v after allocating %d bytes, want %q", quote(c.tooMuch), err, allocated, c.want)
		}
	}
}

func TestNestingDoesNotMultiplyTheCostOfIndexing(t *testing.T) {
	list := "a IN (" + strings.Repeat("'x', ", 20_000) + "'y')"
	for _, source := range []string{
		nest(maxDepth, "(", list, " OR a = 'z')"),
		nest(maxDepth, "(a = 'z' OR ", list, ")"),
		nest(maxDepth/2, "(a = 'z' OR (b AND ", list, "))"),
		nest(maxDepth, "(b AND ", strings.Repeat("a = 1 AND ", 10_000)+"b", ")"),
	} {
		s := mustCompile(t, source)
		if allocated := allocatedBy(func() { new(Index).Add(0, s, s.slots) }); allocated > 100*len(source) {
			t.Errorf("%s: %d bytes to index %d", quote(source), allocated, len(source))
		}
	}
}

func TestAListPastTheLimitIsNotBuilt(t *testing.T) {
	members := slices.Repeat([]Value{String(strings.Repeat("x", 2000))}, 60_000)
	var list Value
	if spent := allocatedBy(func() { list = List(members...) }); list != Unavailable() || spent > maxBuilt {
		t.Errorf("it is of kind %d, and took %d bytes", list.kind, spent)
	}
}
