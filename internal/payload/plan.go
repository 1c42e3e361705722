package payload

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Plan is a set of paths, merged so that one pass serves them all.
type Plan struct {
	root   *node
	fields int
	lists  []*list
}

// NewPlan numbers the paths as they are given; one may come twice. A path that
// [CheckPath] refuses is taken as a single name, as a property's may be anything.
func NewPlan(paths []string) *Plan {
	root := &node{}
	p := &Plan{root: root, fields: len(paths)}
	for slot, path := range paths {
		path, isList := strings.CutSuffix(path, EveryItem)
		steps, err := splitPath(path)
		if err != nil {
			steps = []string{path}
		}
		// A payload that went further would be refused.
		steps = steps[:min(len(steps), 2*maxDepth+2)]
		n := root
		n.below = append(n.below, slot)
		for _, step := range steps {
			n = n.add(step)
			n.below = append(n.below, slot)
		}
		if n.slots = append(n.slots, slot); isList {
			p.addList(n, slot)
		}
	}
	root.finish(0)
	return p
}

// Len is the number of paths.
func (p *Plan) Len() int { return p.fields }

// node is a place in a payload that some path ends at or goes through.
type node struct {
	id, endID int // its number in the plan, and the first after those below it
	name      string
	index     int64 // the name as an array index, or -1
	slots     []int // the paths that end here
	below     []int // those, and the paths that go on
	children  []*node
	items     []*node // the children that are indexes, in order
	list      *list   // nil unless a path wants every item
	byName    map[string]*node
	sketch    [4]uint64 // a bit for each child's name, to turn most others away
}

// fewChildren is how many names are quicker to compare than to hash.
const fewChildren = 8

func (n *node) add(name string) *node {
	if child := n.byName[name]; child != nil {
		return child
	}
	child := &node{name: name, index: -1}
	if index, err := strconv.ParseInt(name, 10, 64); err == nil && index >= 0 && strconv.FormatInt(index, 10) == name {
		child.index = index
		n.items = append(n.items, child)
	}
	n.adopt(child)
	return child
}

func (n *node) adopt(child *node) {
	if n.byName == nil {
		n.byName = map[string]*node{}
	}
	n.byName[child.name] = child
	n.children = append(n.children, child)
	bit := sketchOf(child.name)
	n.sketch[bit>>6] |= 1 << (bit & 63)
}

// finish numbers the nodes from an id on, and sorts their items.
func (n *node) finish(id int) {
	n.id, n.endID = id, id+1
	slices.SortFunc(n.items, func(a, b *node) int { return cmp.Compare(a.index, b.index) })
	for i := 0; n.list != nil && i < len(n.items); i++ {
		n.items[i].slots = append(n.items[i].slots, n.list.itemSlot)
	}
	for _, child := range n.children {
		child.finish(n.endID)
		n.endID = child.endID
	}
}

func sketchOf(name string) uint8 {
	if name == "" {
		return 0
	}
	return uint8(len(name))*29 + name[0]*7 + name[len(name)-1]
}

// mayHave is false for most names that are no child's.
func (n *node) mayHave(name string) bool {
	bit := sketchOf(name)
	return n.sketch[bit>>6]&(1<<(bit&63)) != 0
}

// member returns the child of that name, or nil. So does a nil node, which stands for what is skipped.
func (n *node) member(name string) *node {
	if n == nil || !n.mayHave(name) {
		return nil
	}
	if len(n.children) > fewChildren {
		return n.byName[name]
	}
	for _, child := range n.children {
		if child.name == name {
			return child
		}
	}
	return nil
}

// item returns the node for the item at an index, or nil.
func (n *node) item(index int64) *node {
	if i, found := slices.BinarySearchFunc(n.items, index, func(item *node, index int64) int { return cmp.Compare(item.index, index) }); found {
		return n.items[i]
	}
	return n.otherItems()
}

func (n *node) otherItems() *node {
	if n.list == nil {
		return nil
	}
	return n.list.item
}

// cursor hands out a node's children as an array's items go by.
type cursor struct {
	ahead []*node
	other *node // for the items that no index names
	index int64
}

func (n *node) cursor() cursor {
	if n == nil {
		return cursor{}
	}
	return cursor{ahead: n.items, other: n.otherItems()}
}

// next returns the node of the next item, or nil if no path wants it.
func (c *cursor) next() *node {
	c.index++
	if len(c.ahead) == 0 || c.ahead[0].index != c.index-1 {
		return c.other
	}
	item := c.ahead[0]
	c.ahead = c.ahead[1:]
	return item
}

// set gives a value to the paths that end here.
func (n *node) set(out []selector.Value, v selector.Value) {
	if n == nil {
		return
	}
	for _, slot := range n.slots {
		out[slot] = v
	}
}

// fill gives a value to the paths that end here or go on.
func (n *node) fill(out []selector.Value, v selector.Value) {
	if n == nil {
		return
	}
	for _, slot := range n.below {
		out[slot] = v
	}
}
