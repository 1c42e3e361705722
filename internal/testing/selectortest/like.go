package selectortest

import "unicode/utf8"

// NaiveLike fills the table of which start of the pattern matches which start of the value.
func NaiveLike(value, pattern string, escape rune) bool {
	var characters []string
	for value != "" {
		_, size := utf8.DecodeRuneInString(value)
		characters, value = append(characters, value[:size]), value[size:]
	}
	reached := make([]bool, len(characters)+1)
	reached[0] = true
	for rest := []rune(pattern); len(rest) > 0; rest = rest[1:] {
		escaped := rest[0] == escape && len(rest) > 1 && (rest[1] == '%' || rest[1] == '_' || rest[1] == escape)
		if escaped {
			rest = rest[1:]
		}
		next := make([]bool, len(reached))
		for n := range next {
			if rest[0] == '%' && !escaped {
				next[n] = reached[n] || n > 0 && next[n-1]
			} else {
				next[n] = n > 0 && reached[n-1] && (rest[0] == '_' && !escaped || characters[n-1] == string(rest[0]))
			}
		}
		reached = next
	}
	return reached[len(characters)]
}
