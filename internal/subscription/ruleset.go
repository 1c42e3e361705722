package subscription

import (
	"sync/atomic"

	"github.com/pulsar-filter/pulsar-filter/internal/batch/sieve"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/index"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// RuleSet holds the rules of one topic, so that one pass over an entry serves
// them all. Judges may share it, but not while it changes.
type RuleSet struct {
	topic   string
	handles map[uint64]int // by rule id
	members []member       // by handle
	numbers numberPool     // of handles
	slots   map[identifier]*slotUse
	slotIDs numberPool
	index   index.Index
	layout  atomic.Pointer[layout]       // nil when the identifiers have changed
	sieve   atomic.Pointer[*sieve.Sieve] // nil when the rules have changed
}

type member struct {
	id    uint64
	rule  *Rule
	slots []int
}

type slotUse struct {
	slot, users int
	input       selector.Input
	scorer      *scorer // of a model's call
}

// numberPool hands out small numbers, and reuses them.
type numberPool struct {
	limit int
	free  []int
}

func (p *numberPool) take() int {
	if last := len(p.free) - 1; last >= 0 {
		n := p.free[last]
		p.free = p.free[:last]
		return n
	}
	p.limit++
	return p.limit - 1
}

func (p *numberPool) give(n int) { p.free = append(p.free, n) }

// NewRuleSet returns an empty set for a topic, named in full.
func NewRuleSet(topic string) *RuleSet {
	return &RuleSet{
		topic:   topic,
		handles: map[uint64]int{},
		slots:   map[identifier]*slotUse{},
	}
}

// inputs lists the selector's, and after them its models' features.
func (r *Rule) inputs() []selector.Input {
	inputs := r.selector.Inputs()
	listed := map[string]bool{}
	for _, s := range r.scorers {
		for i := range s.features {
			if input := &s.features[i].input; !listed[input.Name] {
				inputs, listed[input.Name] = append(inputs, *input), true
			}
		}
	}
	return inputs
}

func (r *Rule) identifier(input *selector.Input) identifier {
	if s := r.scorerOf(input); s != nil {
		return identifier{name: input.Name, queue: r.queue, propertyOnly: r.propertiesOnly, generation: s.generation()}
	}
	return identifier{
		name: input.Name, queue: r.queue && input.Name == destinationHeader, starlight: r.selector.Dialect() == selector.Starlight,
		propertyOnly: r.propertiesOnly && isPlain(input), fallback: input.Fallback,
	}
}

func (r *Rule) scorerOf(input *selector.Input) *scorer {
	for _, s := range r.scorers {
		if input.Kind == selector.ModelInput && s.name == input.Name {
			return s
		}
	}
	return nil
}

// Add puts a rule in the set, in place of any with that id. Ids start at 1: a [Party] with rule 0 selects every message.
func (s *RuleSet) Add(id uint64, rule *Rule) {
	s.Remove(id)
	if rule.terms.SelectsAll {
		return
	}
	handle := s.numbers.take()
	if handle == len(s.members) {
		s.members = append(s.members, member{})
	}

	var slots []int
	before := len(s.slots)
	for _, input := range rule.inputs() {
		name := rule.identifier(&input)
		if s.slots[name] == nil {
			s.slots[name] = &slotUse{slot: s.slotIDs.take(), input: input, scorer: rule.scorerOf(&input)}
		}
		s.slots[name].users++
		slots = append(slots, s.slots[name].slot)
	}
	s.handles[id], s.members[handle] = handle, member{id, rule, slots}
	s.index.Add(handle, rule.selector, slots)
	s.changed(before)
}

// Remove takes out the rule with that id, if there is one.
func (s *RuleSet) Remove(id uint64) {
	handle, found := s.handles[id]
	if !found {
		return
	}
	s.index.Remove(handle)
	before := len(s.slots)
	rule := s.members[handle].rule
	for _, input := range rule.inputs() {
		name := rule.identifier(&input)
		use := s.slots[name]
		if use.users--; use.users == 0 {
			delete(s.slots, name)
			s.slotIDs.give(use.slot)
		}
	}
	delete(s.handles, id)
	s.members[handle] = member{}
	s.numbers.give(handle)
	s.changed(before)
}

func (s *RuleSet) changed(identifiersBefore int) {
	s.sieve.Store(nil)
	if len(s.slots) != identifiersBefore {
		s.layout.Store(nil)
	}
}

// currentLayout waits until it is needed, so that many rules added together cost one layout.
func (s *RuleSet) currentLayout() *layout {
	l := s.layout.Load()
	if l == nil { // judges that race here make equal ones
		l = newLayout(s.topic, s.slots, s.slotIDs.limit)
		s.layout.Store(l)
	}
	return l
}

// currentSieve returns nil if the rules allow none.
func (s *RuleSet) currentSieve() *sieve.Sieve {
	current := s.sieve.Load()
	if current == nil {
		current = new(newSieve(s))
		s.sieve.Store(current)
	}
	return *current
}
