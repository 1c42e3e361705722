package batch

import "slices"

// Names is a set of property names that a [Reader] should keep. Most others it
// passes with one table lookup. Names never changes, so readers may share it.
type Names struct {
	buckets [256]int32 // 0 if no name falls here, its number plus 1 if one does, else crowded
	list    []string
	numbers map[string]int
}

const crowded = -1

// NewNames numbers distinct names by their place in the list.
func NewNames(list []string) *Names {
	n := &Names{list: slices.Clone(list), numbers: make(map[string]int, len(list))}
	for number, name := range list {
		n.numbers[name] = number
		if bucket := &n.buckets[bucketOf(name)]; *bucket == 0 {
			*bucket = int32(number + 1)
		} else {
			*bucket = crowded
		}
	}
	return n
}

func bucketOf[T string | []byte](name T) byte {
	if len(name) == 0 {
		return 0
	}
	return mix(byte(len(name)), name[0], name[len(name)-1])
}

func mix(length, first, last byte) byte { return length*9 + first*5 + last }

// find returns the number of a name whose bucket holds occupant, or -1.
func (n *Names) find(name []byte, occupant int32) int {
	if occupant > 0 && n.list[occupant-1] == string(name) {
		return int(occupant - 1)
	}
	if occupant == crowded {
		if number, found := n.numbers[string(name)]; found {
			return number
		}
	}
	return -1
}
