package subscription

import (
	"fmt"
	"hash/fnv"
	"iter"
	"slices"
)

// NameKeys stands for the names that RuleSet.namesOf numbers, but needs no set: each key is a hash.
func NameKeys(r *Rule) (keys []uint64) {
	for _, key := range r.keyedInputs() {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// NameKeysOf gives each of a rule's names by its number in a [Lack], with its key in [NameKeys].
func NameKeysOf(s *RuleSet, id uint64) map[int]uint64 {
	keys := map[int]uint64{}
	if handle, found := s.handles[id]; found {
		m := &s.members[handle]
		for i, key := range m.rule.keyedInputs() {
			keys[m.slots[i]] = key
		}
	}
	return keys
}

func (r *Rule) keyedInputs() iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		for i, input := range r.inputs() {
			if id := r.identifier(&input); id.mayBeLacked(&input) {
				hash := fnv.New64a()
				_, _ = fmt.Fprint(hash, id) // a hash does not fail
				if !yield(i, hash.Sum64()) {
					return
				}
			}
		}
	}
}
