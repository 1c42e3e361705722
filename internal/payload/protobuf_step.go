package payload

import "github.com/pulsar-filter/pulsar-filter/selector"

// protoStep is a field, or one item or entry of it, at one place of a plan.
//
// A message may come in pieces that merge, so a read keeps state for each step:
// at first, whether a message was seen or how many items were, and after it, a
// time's seconds and nanos. The state of the steps below follows, up to last.
type protoStep struct {
	node        *node
	field       *protoField
	first, last int

	members []*protoStep         // of a message, by the field's index; nil where not wanted
	wanted  []*protoStep         // the same without the gaps
	items   map[int64]*protoStep // of a repeated field
	other   *protoStep           // its other items, if they are wanted
	entries map[*node]*protoStep // of a map
}

type protoBinder struct{ states int }

func (m *protoMessage) bind(root *node) decoder {
	var b protoBinder
	step := b.single(&protoField{message: m}, root)
	return func(s *Scratch, data []byte, out []selector.Value) error {
		s.clearState(b.states)
		r := protoReader{scratch: s, out: out}
		return outcome(r.message(data, 0, m, step, 0, 0), data, errProtobuf)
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
	step := b.begin(f, n, 1)
	if f.isMap() {
		step.entries = map[*node]*protoStep{}
		for _, child := range n.children {
			value := *child
			value.name = f.message.field(2).name
			entry := &node{below: child.below}
			entry.adopt(&value)
			step.entries[child] = b.single(f, entry)
		}
	} else {
		step.items = map[int64]*protoStep{}
		for _, item := range n.items {
			step.items[item.index] = b.single(f, item)
		}
		if n.wantsList() {
			step.other = b.single(f, n.list.item)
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
		self = selector.Long(0)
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
			member.node.set(r.out, anArray)
			r.scratch.openList(member.node, r.out)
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
