package program

import (
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
)

// Numbering gives the names of a selector their places.
type Numbering struct {
	Names   []string
	numbers map[string]int
	inputs  map[string]*syntax.Input // of the names that are no plain words

	fallbacks []bool // by name, up to the last that has been one
}

// NewNumbering starts empty, or with the places of all the names of a compiled selector.
func NewNumbering(names []string) *Numbering {
	n := &Numbering{numbers: map[string]int{}}
	for number, name := range names {
		n.numbers[name] = number
	}
	return n
}

// Number gives a name's place among the selector's.
func (n *Numbering) Number(id *syntax.Node) Name {
	number, known := n.numbers[id.Value.Text()]
	if !known {
		number = len(n.Names)
		n.numbers[id.Value.Text()] = number
		n.Names = append(n.Names, id.Value.Text())
		if id.Input != nil {
			if n.inputs == nil {
				n.inputs = map[string]*syntax.Input{}
			}
			n.inputs[id.Value.Text()] = id.Input
		}
	}
	if !known && id.IsFallback {
		n.fallbacks = append(append(n.fallbacks, make([]bool, number-len(n.fallbacks))...), true)
	} else if !id.IsFallback && number < len(n.fallbacks) {
		n.fallbacks[number] = false
	}
	return Name(number)
}
