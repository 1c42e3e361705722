package pattern

import "unicode/utf8"

// MaxGappedLength keeps a search's state on the stack, and its cost at 64 words a character.
const MaxGappedLength = 4096

// gappedSearch finds a piece that has _ inside, by shift-and: bit i of the state
// says that the piece's first i+1 characters end here. It reads each character once.
type gappedSearch struct {
	length int
	Gaps   []uint64
	// Sparse, so that a piece of many different characters takes linear space.
	places map[rune][]wordBits
}

type wordBits struct {
	word int
	bits uint64
}

func newGappedSearch(part []rune) *gappedSearch {
	g := &gappedSearch{length: len(part), Gaps: make([]uint64, (len(part)+63)/64), places: map[rune][]wordBits{}}
	for i, r := range part {
		word, bit := i/64, uint64(1)<<(i%64)
		switch places := g.places[r]; {
		case r == AnyOne:
			g.Gaps[word] |= bit
		case len(places) > 0 && places[len(places)-1].word == word:
			places[len(places)-1].bits |= bit
		default:
			g.places[r] = append(places, wordBits{word, bit})
		}
	}
	return g
}

func (g *gappedSearch) pass(s string) (rest string, found bool) {
	var words [MaxGappedLength / 64]uint64
	state := words[:len(g.Gaps)]
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if s = s[size:]; r == utf8.RuneError && size == 1 {
			r = BadByte
		}
		places, carry := g.places[r], uint64(1)
		for word, allowed := range g.Gaps {
			if len(places) > 0 && places[0].word == word {
				allowed |= places[0].bits
				places = places[1:]
			}
			state[word], carry = (state[word]<<1|carry)&allowed, state[word]>>63
		}
		if state[len(state)-1]>>((g.length-1)%64)&1 != 0 {
			return s, true
		}
	}
	return "", false
}
