package payload

import "github.com/pulsar-filter/pulsar-filter/selector"

// protoStep is a field, or one item or entry of it, at one place of a plan.
//
// A message may come in pieces that merge, so a read keeps state for each step:
// at first, whether a message was seen or how many items were, and after it, a
// time's seconds and nanos, or the items' array. The state of the steps below follows, up to last.
type protoStep struct {
	node        *node
	field       *protoField
	first, last int

	members []*protoStep         // of a message, by the field's index; nil where not wanted
	wanted  []*protoStep         // the same without the gaps
	items   map[int64]*protoStep // of a repeated field
	each    *protoStep           // every item, if they are wanted
	entries map[*node]*protoStep // of a map
	arrays  []*protoStep         // of the root or of every item: the repeated fields that end only with it
}

type protoBinder struct {
	states int
	arrays []*protoStep
}

func (m *protoMessage) part() part {
	return part{m.bind, protoShapes{}.of(m), func(w *jsonWriter, data []byte) { w.protoMessage(m, data) }}
}

func (m *protoMessage) bind(root *node) decoder {
	var b protoBinder
	step := b.whole(&protoField{message: m}, root)
	return func(s *Scratch, data []byte, out []selector.Value) error {
		s.clearState(b.states)
		r := protoReader{scratch: s, out: out}
		end := r.message(data, 0, m, step, 0, 0)
		r.closeArrays(step)
		return outcome(end, data, errProtobuf)
	}
}

// whole binds a value that comes in one piece.
func (b *protoBinder) whole(f *protoField, n *node) *protoStep {
	outer := b.arrays
	b.arrays = nil
	step := b.single(f, n)
	step.arrays, b.arrays = b.arrays, outer
	return step
}

func (r *protoReader) closeArrays(whole *protoStep) {
	for _, member := range whole.arrays {
		r.scratch.closeArray(r.arrayOf(member), r.out, false)
	}
}

func (b *protoBinder) begin(f *protoField, n *node, states int) *protoStep {
	b.states += states
	return &protoStep{node: n, field: f, first: b.states - states}
}

func (b *protoBinder) field(f *protoField, n *node) *protoStep {
	if !f.repeated {
		return b.single(f, n)
	}
	step := b.begin(f, n, 2)
	if f.isMap() {
		step.entries = map[*node]*protoStep{}
		bindEntry := func(child *node) {
			value := *child
			value.name = f.message.field(2).name
			entry := &node{below: child.below}
			entry.adopt(&value)
			step.entries[child] = b.single(f, entry)
		}
		if held := f.message.field(2).message; held == nil || held.role == roleWrapper || held.role == roleTime {
			n.eachBelow(bindEntry) // for keys with dots; in a map of messages, each level would double the steps
		} else {
			for _, child := range n.children {
				bindEntry(child)
			}
		}
	} else {
		step.items = map[int64]*protoStep{}
		for _, item := range n.items {
			step.items[item.index] = b.single(f, item)
		}
		if n.spread != nil {
			step.each = b.whole(f, n.spread)
			b.arrays = append(b.arrays, step)
		}
	}
	step.last = b.states
	return step
}

// single binds one value of a field.
func (b *protoBinder) single(f *protoField, n *node) *protoStep {
	if f.message == nil {
		return &protoStep{node: n, field: f}
	}
	step := b.begin(f, n, 3)
	step.members = make([]*protoStep, len(f.message.fields))
	for i, member := range f.message.fields {
		if child := n.member(member.name); child != nil {
			step.members[i] = b.field(member, child)
			step.wanted = append(step.wanted, step.members[i])
		}
	}
	step.last = b.states
	return step
}

// open gives a message's fields the values that they have until they are seen.
func (r *protoReader) open(step *protoStep) {
	r.scratch.state[step.first] = 1
	if step.field.unset != null {
		step.node.fill(r.out, null)
	}
	self := anObject
	switch m := step.field.message; m.role {
	case roleOpaque:
		step.node.fill(r.out, selector.Unavailable())
	case roleTime:
		self = m.time(0, 0)
	case roleWrapper:
		if value := m.field(1); value != nil {
			self = value.unset
		}
	}
	step.node.set(r.out, self)
	for _, member := range step.wanted {
		switch f := member.field; {
		case f.isMap():
			member.node.set(r.out, anObject)
			for i := 0; f.message.inferred && i < len(member.node.items); i++ {
				member.node.items[i].fill(r.out, selector.Unavailable())
			}
		case f.repeated:
			r.scratch.state[member.first+1] = r.scratch.openArray(member.node)
		case f.message == nil:
			member.node.set(r.out, f.unset)
		case step.field.isMap():
			r.open(member)
		default:
			member.node.fill(r.out, f.unset)
		}
	}
}

// forget undoes a value that a later one replaces.
func (r *protoReader) forget(step *protoStep) {
	step.node.fill(r.out, null)
	clear(r.scratch.state[step.first:step.last])
}
