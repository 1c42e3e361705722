package batch

import "slices"

// Names is a set of property names that a [Reader] should keep. Most others it
// passes with one table lookup. Names never changes, so readers may share it.
type Names struct {
	// sizesByInitial has, for each first byte, a bit for each size modulo 64.
	sizesByInitial [256]uint64
	buckets        [256]int32 // 0 if no name falls here, its number plus 1 if one does, else crowded
	list           []string
	numbers        map[string]int
}

const crowded = -1

// NewNames numbers distinct names by their place in the list.
func NewNames(list []string) *Names {
	n := &Names{list: slices.Clone(list), numbers: make(map[string]int, len(list))}
	for number, name := range list {
		n.numbers[name] = number
		initial := byte(tagPropertyValue) // what stands there if the name is empty
		if name != "" {
			initial = name[0]
		}
		n.sizesByInitial[initial] |= 1 << (len(name) % 64)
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
	return byte(len(name))*9 + name[0]*5 + name[len(name)-1]
}

// find returns a name's number, or -1.
func (n *Names) find(name []byte) int {
	occupant := n.buckets[bucketOf(name)]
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
