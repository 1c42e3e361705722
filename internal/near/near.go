// Package near finds the name that another may be a misspelling of.
package near

import (
	"math/bits"
	"slices"
	"strings"
	"unicode"
)

const (
	// MaxLength bounds the names that are compared letter by letter, which costs the product of their lengths.
	MaxLength = 64
	maxEdits  = 2
	// maxCompared bounds the names that are so compared with one.
	maxCompared = 128
)

// Names is a set to search. The zero Names is empty.
type Names struct{ all []name }

type name struct {
	text    string
	letters []rune
	sketch  uint64 // a bit for each letter
}

func newName(text string) name {
	n := name{text: text, letters: letters(text)}
	for _, r := range n.letters {
		n.sketch |= 1 << (r % 64)
	}
	return n
}

// Add puts a name in the set.
func (n *Names) Add(text string) {
	if len(text) <= MaxLength {
		n.all = append(n.all, newName(text))
	}
}

// Nearest returns the one that the name may be a misspelling of, or "" if there is none.
func (n *Names) Nearest(text string) (nearest string) {
	if len(text) > MaxLength {
		return ""
	}
	wanted, least, compared := newName(text), maxEdits+1, 0
	for _, other := range n.all {
		longer := max(len(wanted.letters), len(other.letters))
		allowed := min(maxEdits, longer/4)
		if longer == 3 && wanted.sketch == other.sketch { // so qyt is near qty, and tag is not near tax
			allowed = 1
		}
		if other.text == text || longer-min(len(wanted.letters), len(other.letters)) > allowed || bits.OnesCount64(wanted.sketch^other.sketch) > 2*allowed {
			continue
		}
		if edits := countEdits(wanted.letters, other.letters); edits <= allowed && (edits < least || edits == least && other.text < nearest) {
			nearest, least = other.text, edits
		}
		if compared++; compared == maxCompared {
			break
		}
	}
	return nearest
}

// Nearest is [Names.Nearest] for a set that is searched once.
func Nearest(text string, others []string) string {
	var names Names
	for _, other := range others {
		names.Add(other)
	}
	return names.Nearest(text)
}

// letters folds case and leaves out separators, so that order_id, order-id and orderId are the same.
func letters(name string) []rune {
	return slices.DeleteFunc([]rune(strings.ToLower(name)), func(r rune) bool { return unicode.IsPunct(r) || r == ' ' })
}

// countEdits counts the letters to add, drop, change or swap with a neighbour.
func countEdits(a, b []rune) int {
	var table [MaxLength + 1][MaxLength + 1]uint8
	for i := range len(a) + 1 {
		for j := range len(b) + 1 {
			switch {
			case i == 0 || j == 0:
				table[i][j] = uint8(i + j)
			case a[i-1] == b[j-1]:
				table[i][j] = table[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				table[i][j] = 1 + min(table[i-2][j-2], table[i-1][j], table[i][j-1])
			default:
				table[i][j] = 1 + min(table[i-1][j-1], table[i-1][j], table[i][j-1])
			}
		}
	}
	return int(table[len(a)][len(b)])
}
