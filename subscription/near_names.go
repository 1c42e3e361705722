package subscription

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

// maxCompared bounds the names that are compared letter by letter, which costs the product of their lengths.
const maxCompared = 64

func nearestProperty(name string, properties map[string]string) string {
	return nearestName(name, slices.DeleteFunc(slices.Collect(maps.Keys(properties)), func(other string) bool { return strings.HasSuffix(other, jms.TypeSuffix) }))
}

// nearestName returns the one that the name may be a slip for, or "" if there is none.
func nearestName(name string, others []string) string {
	if len(name) > maxCompared {
		return ""
	}
	wanted := letters(name)
	nearest, least := "", min(2, len(wanted)/4)+1
	for _, other := range others {
		if other == name || len(other) > maxCompared {
			continue
		}
		if slips := countSlips(wanted, letters(other)); slips < least || slips == least && other < nearest {
			nearest, least = other, slips
		}
	}
	return nearest
}

// letters folds case and leaves out separators, so that order_id, order-id and orderId are the same.
func letters(name string) []rune {
	return slices.DeleteFunc([]rune(strings.ToLower(name)), func(r rune) bool { return unicode.IsPunct(r) || r == ' ' })
}

// countSlips counts the letters to add, drop, change or swap with a neighbour.
func countSlips(a, b []rune) int {
	var table [maxCompared + 1][maxCompared + 1]uint8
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
