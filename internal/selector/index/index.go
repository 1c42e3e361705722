// Package index evaluates many selectors on one message.
package index

import (
	"math"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Index evaluates many selectors on one message. A selector that needs a name to
// equal a literal, or to be IN a list, costs nothing on messages with another value.
//
// Adding or removing a selector does not rebuild the index. Goroutines may share
// Match, but not while another adds or removes. The zero Index is empty.
type Index struct {
	members   map[int]*member
	all       []*member
	unguarded []*member
	guarded   []*slotIndex // by slot
	doubting  int          // how many of the guarded may be undecided on any row
}

// Hit is a selector that is True or Undecided for a message.
type Hit struct {
	ID     int
	Result value.Result
}

type member struct {
	id       int
	root     program.Condition
	cost     program.Cost
	slots    []int
	guard    program.Guard // empty if it has none
	first    program.Guard // stands in for a late guard in TextGuards
	mayDoubt bool
}

type slotIndex struct {
	byText   map[string][]*member
	byNumber map[float64][]*member
	numeric  []*member
	all      []*member
	late     int // how many have a late guard
}

// FewSelectors is the size up to which evaluating them all beats a lookup.
const FewSelectors = 3

// Add puts a selector in the index, in place of any with that id. slots says
// where a [Row] holds each of the selector's [selector.Selector.Names].
func (x *Index) Add(id int, s *selector.Selector, slots []int) {
	x.Remove(id)
	p := program.Of(s)
	m := &member{id: id, root: p.Root, cost: p.Cost, slots: slices.Clone(slots)}
	if x.members == nil {
		x.members = map[int]*member{}
	}
	x.members[id] = m
	x.all = append(x.all, m)
	guards := program.AppendGuards(nil, p.Root)
	if len(guards) == 0 {
		x.unguarded = append(x.unguarded, m)
		return
	}
	if m.mayDoubt = p.Dialect.MayDoubt(p.Root); m.mayDoubt {
		x.doubting++
	}
	least := math.MaxInt
	for _, g := range guards {
		if crowding := x.crowding(g, slots); crowding < least {
			m.guard, least = g, crowding
		}
	}
	if m.guard.Late {
		m.first = guards[0]
	}
	m.guard = m.guard.WithoutRepeats()
	slot := slots[m.guard.Name]
	for len(x.guarded) <= slot {
		x.guarded = append(x.guarded, nil)
	}
	if x.guarded[slot] == nil {
		x.guarded[slot] = &slotIndex{byText: map[string][]*member{}, byNumber: map[float64][]*member{}}
	}
	index := x.guarded[slot]
	if index.all = append(index.all, m); m.guard.Late {
		index.late++
	}
	enlist(index.byText, m.guard.Texts, m)
	enlist(index.byNumber, m.guard.Numbers, m)
	if len(m.guard.Numbers) > 0 {
		index.numeric = append(index.numeric, m)
	}
}

// crowding counts the selectors that already wait on a guard's values, so that
// "kind = 'order' AND customer = 'c17'" is filed under its customer.
func (x *Index) crowding(g program.Guard, slots []int) int {
	slot := slots[g.Name]
	if slot >= len(x.guarded) || x.guarded[slot] == nil {
		return 0
	}
	most := 0
	for _, text := range g.Texts {
		most = max(most, len(x.guarded[slot].byText[text]))
	}
	for _, number := range g.Numbers {
		most = max(most, len(x.guarded[slot].byNumber[number]))
	}
	return most
}

// Remove takes out the selector with that id, if there is one.
func (x *Index) Remove(id int) {
	m := x.members[id]
	if m == nil {
		return
	}
	delete(x.members, id)
	x.all = without(x.all, m)
	if m.guard.Size() == 0 {
		x.unguarded = without(x.unguarded, m)
		return
	}
	if m.mayDoubt {
		x.doubting--
	}
	index := x.guarded[m.slots[m.guard.Name]]
	delist(index.byText, m.guard.Texts, m)
	delist(index.byNumber, m.guard.Numbers, m)
	index.numeric = without(index.numeric, m)
	if index.all = without(index.all, m); m.guard.Late {
		index.late--
	}
}

func enlist[K comparable](lists map[K][]*member, keys []K, m *member) {
	for _, key := range keys {
		lists[key] = append(lists[key], m)
	}
}

func delist[K comparable](lists map[K][]*member, keys []K, m *member) {
	for _, key := range keys {
		if lists[key] = without(lists[key], m); len(lists[key]) == 0 {
			delete(lists, key)
		}
	}
}

func without(members []*member, m *member) []*member {
	if i := slices.Index(members, m); i >= 0 {
		return slices.Delete(members, i, i+1)
	}
	return members
}

// TextGuards lists, by slot, the strings that selectors wait on. If complete, a
// row that has some other string in each of these slots makes every selector False.
func (x *Index) TextGuards() (texts map[int][]string, complete bool) {
	if len(x.unguarded) > 0 {
		return nil, false
	}
	texts = map[int][]string{}
	for _, m := range x.all {
		g := m.guard
		if g.Late {
			g = m.first
		}
		if len(g.Numbers) > 0 || g.Late {
			return nil, false
		}
		slot := m.slots[g.Name]
		texts[slot] = append(texts[slot], g.Texts...)
	}
	return texts, true
}

// Match appends to hits, in no fixed order, each selector that the row does not rule out.
func (x *Index) Match(row *Row, hits []Hit) []Hit {
	if len(x.all) <= FewSelectors {
		return evaluate(x.all, row, hits)
	}
	hits = evaluate(x.unguarded, row, hits)
	if row.doubtful || x.doubting > 0 {
		return x.matchIncomplete(row, hits)
	}
	for _, slot := range row.filled {
		if slot < len(x.guarded) && x.guarded[slot] != nil {
			hits = x.guarded[slot].match(row.values[slot], row, hits)
		}
	}
	return hits
}

// Settle is [Index.Match], but gives up at the first selector that is Undecided. It tells cheaply
// whether values that are dear to get, and so were set as [value.Unavailable], are needed at all.
func (x *Index) Settle(row *Row, hits []Hit) (_ []Hit, settled bool) {
	row.settling = true
	hits = x.Match(row, hits)
	settled = !row.unsettled
	row.settling, row.unsettled = false, false
	return hits, settled
}

// matchIncomplete skips a selector only if its guard is false: one that is unknown does not settle "guard AND undecided".
func (x *Index) matchIncomplete(row *Row, hits []Hit) []Hit {
	for slot, index := range x.guarded {
		switch {
		case index == nil || len(index.all) == 0:
		case index.decides(row.values[slot]):
			hits = index.match(row.values[slot], row, hits)
		default:
			hits = evaluate(index.all, row, hits)
		}
	}
	return hits
}

// decides reports whether every guard is true or false on the value.
func (index *slotIndex) decides(v value.Value) bool {
	return index.late == 0 && (len(index.numeric) == 0 || v.AsNumber().Kind().IsNumber()) && (len(index.byText) == 0 || v.Kind().IsString())
}

func (index *slotIndex) match(v value.Value, row *Row, hits []Hit) []Hit {
	var byText, byNumber []*member
	if v.Kind().IsString() {
		byText = index.byText[v.Text()]
		hits = evaluate(byText, row, hits)
	}
	if len(index.numeric) == 0 {
		return hits
	}
	switch v = v.AsNumber(); {
	case v.Kind() == value.KindFloat, v.Has(value.Instant):
		byNumber = index.numeric
	case v.Kind().IsNumber():
		byNumber = index.byNumber[v.Double()]
	}
	for i, m := range byNumber {
		// "n = 5 OR n = '5'" stands in both lists.
		if len(m.guard.Texts) == 0 || !slices.Contains(byText, m) {
			hits = evaluate(byNumber[i:i+1], row, hits)
		}
	}
	return hits
}

func evaluate(members []*member, row *Row, hits []Hit) []Hit {
	for _, m := range members {
		if row.unsettled {
			break
		}
		row.spent.Add(m.cost)
		if r := m.root.Test(row.values, m.slots); r == value.True || r == value.Undecided {
			hits = append(hits, Hit{m.id, r})
			row.unsettled = row.settling && r == value.Undecided
		}
	}
	return hits
}
