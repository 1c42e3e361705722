// Package pattern matches LIKE patterns and Java's regular expressions, in linear time.
package pattern

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Stand-ins for what is not a literal character of a pattern.
const (
	NoEscape rune = -1 - iota
	AnyOne        // _
	BadByte       // in a value that is not UTF-8; only a wildcard matches it
)

// Like is a LIKE pattern cut at each %. The head and the tail are anchored.
// Taking the leftmost place for each piece between them is never worse than a
// later one, so nothing backtracks.
type Like struct {
	Head, Tail []stretch
	Pieces     []piece
	hasRun     bool

	Text   string // what it was compiled from
	Escape rune
}

// stretch is skip characters of any kind, and then text.
type stretch struct {
	skip int
	text string
}

// piece is what stands between two %: text or a gapped search, with its outer _ as counts.
type piece struct {
	before, after int
	text          string
	Gapped        *gappedSearch
}

// CompileLike reports false if a piece is past MaxGappedLength.
func CompileLike(text string, escape rune) (*Like, bool) {
	parts := SplitLike(make([][]rune, 0, 4), []rune(text), escape)
	p := &Like{Head: stretchesOf(parts[0]), hasRun: len(parts) > 1}
	if !p.hasRun {
		return p, true
	}
	p.Tail = stretchesOf(parts[len(parts)-1])
	for _, part := range parts[1 : len(parts)-1] {
		var next piece
		for ; len(part) > 0 && part[0] == AnyOne; part = part[1:] {
			next.before++
		}
		for ; len(part) > 0 && part[len(part)-1] == AnyOne; part = part[:len(part)-1] {
			next.after++
		}
		switch {
		case !slices.Contains(part, AnyOne):
			next.text = string(part)
		case len(part) > MaxGappedLength:
			return nil, false
		default:
			next.Gapped = newGappedSearch(part)
		}
		if next != (piece{}) {
			p.Pieces = append(p.Pieces, next)
		}
	}
	return p, true
}

// SplitLike appends the parts between the runs.
func SplitLike(parts [][]rune, source []rune, escape rune) [][]rune {
	part := source[:0] // rewritten in place: it never outgrows what was read
	for i := 0; i < len(source); i++ {
		switch r := source[i]; {
		case r == escape && i+1 < len(source) && (source[i+1] == '%' || source[i+1] == '_' || source[i+1] == escape):
			i++
			part = append(part, source[i])
		case r == '%':
			parts = append(parts, part)
			part = part[len(part):]
		case r == '_':
			part = append(part, AnyOne)
		default:
			part = append(part, r)
		}
	}
	return append(parts, part)
}

func stretchesOf(part []rune) []stretch {
	var stretches []stretch
	for len(part) > 0 {
		skip := 0
		for skip < len(part) && part[skip] == AnyOne {
			skip++
		}
		end := skip
		for end < len(part) && part[end] != AnyOne {
			end++
		}
		stretches = append(stretches, stretch{skip, string(part[skip:end])})
		part = part[end:]
	}
	return stretches
}

// Matches tests the whole of s.
func (p *Like) Matches(s string) bool {
	var ok bool
	for _, next := range p.Head {
		if s, ok = skipFirst(s, next.skip); !ok {
			return false
		}
		if s, ok = strings.CutPrefix(s, next.text); !ok {
			return false
		}
	}
	if !p.hasRun {
		return s == ""
	}
	for _, last := range slices.Backward(p.Tail) {
		if s, ok = strings.CutSuffix(s, last.text); !ok {
			return false
		}
		if s, ok = skipLast(s, last.skip); !ok {
			return false
		}
	}
	for i := range p.Pieces {
		if s, ok = p.Pieces[i].pass(s); !ok {
			return false
		}
	}
	return true
}

// pass returns what follows the leftmost match.
func (p *piece) pass(s string) (rest string, ok bool) {
	if s, ok = skipFirst(s, p.before); !ok {
		return "", false
	}
	if p.Gapped != nil {
		s, ok = p.Gapped.pass(s)
	} else {
		_, s, ok = strings.Cut(s, p.text)
	}
	if !ok {
		return "", false
	}
	return skipFirst(s, p.after)
}

func skipFirst(s string, characters int) (string, bool) {
	for ; characters > 0 && s != ""; characters-- {
		_, size := utf8.DecodeRuneInString(s)
		s = s[size:]
	}
	return s, characters == 0
}

func skipLast(s string, characters int) (string, bool) {
	for ; characters > 0 && s != ""; characters-- {
		_, size := utf8.DecodeLastRuneInString(s)
		s = s[:len(s)-size]
	}
	return s, characters == 0
}
