package index

import (
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/selectortest"
)

func TestNestingDoesNotMultiplyTheCostOfIndexing(t *testing.T) {
	list := "a IN (" + strings.Repeat("'x', ", 20_000) + "'y')"
	for _, source := range []string{
		selectortest.Nest(syntax.MaxDepth, "(", list, " OR a = 'z')"),
		selectortest.Nest(syntax.MaxDepth, "(a = 'z' OR ", list, ")"),
		selectortest.Nest(syntax.MaxDepth/2, "(a = 'z' OR (b AND ", list, "))"),
		selectortest.Nest(syntax.MaxDepth, "(b AND ", strings.Repeat("a = 1 AND ", 10_000)+"b", ")"),
	} {
		s := selectortest.MustCompile(t, source)
		if allocated := selectortest.AllocatedBy(func() { new(Index).Add(0, s, program.Of(s).Slots) }); allocated > 100*len(source) {
			t.Errorf("%s: %d bytes to index %d", chars.Quote(source), allocated, len(source))
		}
	}
}
