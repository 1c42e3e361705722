package stored

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
)

func TestIDsAsToolsPrintThem(t *testing.T) {
	for text, want := range map[string]string{
		"12:345": "12:345:-1",
		"1000000000000000012:7999999990000000345:-1:2": "12:345:-1:2",
		"12:345:-1":                  "12:345:-1",
		" 12:345:2:7\n":              "12:345:2:7",
		"ID:12:345:-1:7":             "12:345:-1:7",
		"(12,345,-1,-1)":             "12:345:-1",
		"(12, 345, 3, 0)":            "12:345:3:0",
		"12:345:-1;12:347:-1":        "12:345:-1",
		"(12,345,0,-1);(13,1,0,-1)":  "12:345:0",
		"Message ID: 12:345":         "12:345:-1",
		"Batch Message ID: 12:345:7": "12:345:-1:7",
	} {
		if id, err := ParseID(text); err != nil || id.String() != want {
			t.Errorf("%q gives %v, %v; want %s", text, id, err, want)
		}
	}
	for _, text := range []string{"", "12", "-1:-1", "12:x", "1:2:3:4:5", "1:2:-2", "ID:order-1", "99999999999999999999:1"} {
		if id, err := ParseID(text); err == nil {
			t.Errorf("%q gives %v", text, id)
		}
	}
}

// logWith has the entries 3:0 to 3:9, 5:0 to 5:4 and 9:0 to 9:4, at the places 0 to 19.
func logWith(t *testing.T, markDelete, ranges string) *Log {
	var stats internalStats
	if err := json.Unmarshal(fmt.Appendf(nil, `{"lastConfirmedEntry": "9:4", "ledgers": [
		{"ledgerId": 3, "entries": 10}, {"ledgerId": 4}, {"ledgerId": 5, "entries": 5}, {"ledgerId": 9}, {"ledgerId": 11}],
		"cursors": {"a+b%%2Fc": {"markDeletePosition": %q, "individuallyDeletedMessages": %q}}}`, markDelete, ranges), &stats); err != nil {
		t.Fatal(err)
	}
	return newLog("t", stats)
}

func TestPlaces(t *testing.T) {
	log := logWith(t, "3:-1", "[]")
	for place := range int64(20) {
		if got, isStored := log.Place(log.At(place)); got != place || !isStored {
			t.Errorf("%v, at %d, is placed at %d", log.At(place), place, got)
		}
	}
	for position, want := range map[Position]int64{{2, 7}: 0, {3, -1}: 0, {3, 10}: 10, {4, 0}: 10, {9, 5}: 20, {11, 0}: 20} {
		if got, isStored := log.Place(position); got != want || isStored {
			t.Errorf("%v is placed at %d, stored %t; want %d", position, got, isStored, want)
		}
	}
}

func TestTheSearchForAFirstChunkGrowsAndEnds(t *testing.T) {
	log := &Log{ledgers: []ledger{{id: 3, entries: 10 * maxScatter}}}
	for start, furthest := range map[int64]int64{0: 0, 10: 0, 5000: 0, 5 * maxScatter: 4*maxScatter - 22} {
		tail := &intact.Tail{Position: intact.Position{Ledger: 3, Entry: start + 2}, Chunks: 25}
		from, tries := start, 0
		for next := log.reachFor(tail, start, from); next != from && tries < 100; next = log.reachFor(tail, start, from) {
			from, tries = next, tries+1
		}
		if from != furthest || tries > 6 {
			t.Errorf("from %d it ends at %d after %d tries, want %d", start, from, tries, furthest)
		}
	}
}

func TestBacklog(t *testing.T) {
	for _, c := range []struct {
		name, markDelete, ranges string
		want                     Backlog
	}{
		{"nothing acknowledged", "3:-1", "[]", Backlog{{0, 20}}},
		{"a mark in a deleted ledger", "1:99", "[]", Backlog{{0, 20}}},
		{"all acknowledged", "9:4", "[]", nil},
		{"a mark in an empty ledger", "11:-1", "[]", nil},
		{"holes", "3:1", "[(3:2..3:4],(3:7..3:9],(5:-1..5:0],(9:2..9:4]]", Backlog{{2, 3}, {5, 8}, {11, 18}}},
		{"a range over ledgers", "3:-1", "[(3:0..9:1]]", Backlog{{0, 1}, {17, 20}}},
		{"other bounds", "3:-1", "[[3:2‥3:4), (5:0..5:1]]", Backlog{{0, 2}, {4, 11}, {12, 20}}},
	} {
		if got, err := logWith(t, c.markDelete, c.ranges).Backlog("a b/c"); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: %v, %v; want %v", c.name, got, err, c.want)
		}
	}
	if got, err := logWith(t, "3:1", "[(3:2..3:4], 5:0-5:3]").Backlog("a b/c"); err == nil {
		t.Errorf("ranges in an unknown form give %v", got)
	}
	if got, err := logWith(t, "3:1", "[]").Backlog("other"); err == nil {
		t.Errorf("a missing subscription has the backlog %v", got)
	}
}

func TestPartsOfABacklog(t *testing.T) {
	backlog := Backlog{{2, 3}, {5, 8}, {9000, 9002}}
	for entries, want := range map[int64]Backlog{0: {}, 2: {{9000, 9002}}, 3: {{7, 8}, {9000, 9002}}, 6: backlog, 7: backlog} {
		if got := backlog.Newest(entries); !slices.Equal(got, want) {
			t.Errorf("the newest %d are %v, want %v", entries, got, want)
		}
	}
	if got := backlog.Stretches(); !slices.Equal(got, []Span{{2, 8}, {9000, 9002}}) {
		t.Errorf("stretches: %v", got)
	}
	for place := range int64(10) {
		if want := place == 2 || 5 <= place && place < 8; backlog.Has(place) != want {
			t.Errorf("Has(%d) is not %t", place, want)
		}
	}
}
