package subscription

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/pacing"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

func setOf(t testing.TB, selectors ...string) *RuleSet {
	t.Helper()
	set := NewRuleSet(orders)
	for i, source := range selectors {
		rule, err := NewSubscriptionRule(Scope{}, selecting(source))
		if err != nil {
			t.Fatal(err)
		}
		set.Add(uint64(i+1), rule)
	}
	return set
}

func batchOf(count int, m entrytest.Message) Entry {
	return Entry{Data: entrytest.Batch(entrytest.None, slices.Repeat([]entrytest.Message{m}, count)...)}
}

func TestYieldFollowsTheWork(t *testing.T) {
	var indexed []string
	for i := range 1000 {
		indexed = append(indexed, fmt.Sprintf("a = 'v%d' AND b > 1", i))
	}
	short, long := entrytest.With("a", "v7"), entrytest.With("a", strings.Repeat("x", 10_000))
	for _, c := range []struct {
		name        string
		selectors   []string
		entry       Entry
		least, most int
	}{
		{"a small rule", []string{"a = 'x'"}, batchOf(1000, short), 0, 0},
		{"many rules that the index passes over", indexed, batchOf(1000, short), 0, 0},
		{"a long rule", []string{strings.Repeat("a > 1 OR ", 5000) + "b"}, batchOf(100, short), 5, 30},
		{"a search through long values", []string{"a LIKE '%y_z%'"}, batchOf(100, long), 10, 50},
		{"very many members", []string{"a = 'x'"}, batchOf(100_000, short), 2, 20},
	} {
		calls, set := 0, setOf(t, c.selectors...)
		judge := yielding(func() bool { calls++; return true })
		if got, want := fmt.Sprint(judge.Entry(set, c.entry)), fmt.Sprint(new(Judge).Entry(set, c.entry)); got != want {
			t.Errorf("%s: yielding changes the answer from %s to %s", c.name, want, got)
		}
		if calls < c.least || calls > c.most {
			t.Errorf("%s: %d calls, want %d to %d", c.name, calls, c.least, c.most)
		}
	}
}

func TestAnAbandonedEntryIsUnreadable(t *testing.T) {
	calls, set := 0, setOf(t, "a = 'x'")
	judge := yielding(func() bool { calls++; return false })
	a := judge.Entry(set, batchOf(100_000, entrytest.With("a", "x", "JMSExpiration", "5")))
	if calls != 1 || a.Unreadable == nil || a.Size != 100_000 || len(a.Matches)+len(a.ExpiresAt) > 0 {
		t.Errorf("after %d calls: %v, size %d, %d matches, %d expiries", calls, a.Unreadable, a.Size, len(a.Matches), len(a.ExpiresAt))
	}
	if a = judge.Entry(set, batchOf(2, entrytest.With("a", "x"))); a.Unreadable != nil || len(a.Matches) != 1 {
		t.Errorf("the next entry: %+v", a)
	}
}

func yielding(yield func() bool) *Judge {
	judge := new(Judge)
	pacing.SetYield(judge, yield)
	return judge
}
