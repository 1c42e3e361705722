package subscription

import "slices"

// Lack lists the messages in which one name is absent. It serves to count drops by their cause, and changes no
// verdict. It may leave out a message that its properties rule out whatever the name's value.
type Lack struct {
	Name     int // as RuleSet.namesOf numbers it
	Messages Bitmap
}

// Lacks returns those of an answer.
func Lacks(a *Answer) []Lack { return a.lacks }

// namesOf numbers the properties and fields that a rule reads. The numbers hold while the rule is in the set.
func (s *RuleSet) namesOf(id uint64) (names []int) {
	handle, found := s.handles[id]
	if !found {
		return nil
	}
	m := &s.members[handle]
	for i, input := range m.rule.inputs() {
		if m.rule.identifier(&input).mayBeLacked(&input) {
			names = append(names, m.slots[i])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (j *Judge) noteLacks(index int) {
	v, a := &j.view, &j.answer
	if len(j.lackPlaces) < v.layout.slots {
		j.lackPlaces = append(j.lackPlaces, make([]int, v.layout.slots-len(j.lackPlaces))...)
	}
	for _, slot := range v.layout.named {
		if !v.row.Get(slot).IsAbsent() {
			continue
		}
		if j.lackPlaces[slot] == 0 { // it reuses the bitmap that an earlier answer left
			a.lacks = slices.Grow(a.lacks, 1)[:len(a.lacks)+1]
			lack := &a.lacks[len(a.lacks)-1]
			lack.Name, lack.Messages, j.lackPlaces[slot] = slot, lack.Messages[:0], len(a.lacks)
		}
		a.lacks[j.lackPlaces[slot]-1].Messages.add(index)
	}
}
