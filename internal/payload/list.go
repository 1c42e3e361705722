package payload

import "github.com/pulsar-filter/pulsar-filter/selector"

// EveryItem ends a path of a [Plan] that gives an array as a [selector.List], and anything else as it is.
const EveryItem = "[*]"

// A list past either bound gives an unavailable value. In XML one element can be in many lists, as a.b is also a[0].b.
const (
	maxItems       = 1 << 16
	maxItemsInRead = 4 * maxItems
)

// keptItems is how many items a Scratch holds room for in each list.
const keptItems = 256

// list is the part of a node whose array is wanted whole.
type list struct {
	number int   // among the plan's lists
	slots  []int // the paths that want it
	// Each item is read into the slot, which lies past the paths'. Those that no index names are read at the node.
	itemSlot int
	item     *node
}

// gathered is what a read has found of one list.
type gathered struct {
	found, tooLong bool
	items          []selector.Value
}

func (p *Plan) addList(n *node, slot int) {
	if n.list == nil {
		itemSlot := p.fields + len(p.lists)
		n.list = &list{number: len(p.lists), itemSlot: itemSlot, item: &node{index: -1, slots: []int{itemSlot}}}
		p.lists = append(p.lists, n.list)
	}
	n.list.slots = append(n.list.slots, slot)
}

// wantsList may be asked of a nil node.
func (n *node) wantsList() bool { return n != nil && n.list != nil }

// openList is for the start of an array.
func (s *Scratch) openList(n *node, out []selector.Value) {
	if n.wantsList() {
		g := &s.lists[n.list.number]
		clear(g.items)
		*g, out[n.list.itemSlot] = gathered{found: true, items: g.items[:0]}, null
	}
}

// keepItem is for the end of each item.
func (s *Scratch) keepItem(n *node, out []selector.Value) {
	if n.wantsList() {
		s.keep(n.list, out)
	}
}

func (s *Scratch) keep(l *list, out []selector.Value) {
	if g := &s.lists[l.number]; len(g.items) < maxItems && s.items < maxItemsInRead {
		g.items = append(g.items, out[l.itemSlot])
		s.items++
	} else {
		g.tooLong = true
	}
	out[l.itemSlot] = null
	for _, slot := range l.slots { // in XML and CSV nothing else says that it is an array
		out[slot] = anArray
	}
}

// decodeWithLists gives the read room for the items.
func (r *Reader) decodeWithLists(s *Scratch, m Message, out []selector.Value) error {
	for len(s.lists) < len(r.lists) {
		s.lists = append(s.lists, gathered{})
	}
	s.values = append(s.values[:0], make([]selector.Value, len(out)+len(r.lists))...)
	s.items = 0
	err := r.decode(s, m, s.values)
	copy(out, s.values)
	clear(s.values) // they would keep the payload alive
	for i, l := range r.lists {
		g := &s.lists[i]
		if err == nil && g.found && out[l.slots[0]] == anArray {
			whole := selector.Unavailable()
			if !g.tooLong {
				whole = selector.List(g.items...)
			}
			for _, slot := range l.slots {
				out[slot] = whole
			}
		}
		if cap(g.items) > keptItems {
			g.items = nil
		}
		clear(g.items)
		*g = gathered{items: g.items[:0]}
	}
	return err
}
