package selector

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestEscapes(t *testing.T) {
	for _, c := range []struct {
		pattern      string
		escape       rune
		match, other string
	}{
		{"a!!b", '!', "a!b", "a!!b"},
		{"a!b!", '!', "a!b!", "ab"},
		{"a%%b", '%', "a%b", "axb"},
		{"a%b", '%', "axyb", "a"},
		{"a__b", '_', "a_b", "axyb"},
		{"🙂%🙂🙂", '🙂', "%🙂", "x🙂"},
	} {
		p, _ := compilePattern(c.pattern, c.escape)
		if !p.matches(c.match) || p.matches(c.other) {
			t.Errorf("%q escaped by %q should match %q and not %q", c.pattern, c.escape, c.match, c.other)
		}
	}
}

func TestLikeAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(alphabet []rune, length int) string {
		runes := make([]rune, length)
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(runes)
	}
	matched := 0
	for round := range 20_000 {
		text, value := draw([]rune("aab螺__%%"), random.IntN(9)), draw([]rune("aab螺\n"), random.IntN(10))
		if round%20 == 0 { // a gapped piece that spans several words of state
			text, value = "%a"+draw([]rune("a___"), 150)+"b%", draw([]rune(strings.Repeat("a", 40)+"b"), 300)
		}
		want := regexp.MustCompile("(?s)^" + strings.NewReplacer("%", ".*", "_", ".").Replace(text) + "$").MatchString(value)
		if p, _ := compilePattern(text, noEscape); p.matches(value) != want {
			t.Fatalf("%q LIKE %q should be %v", value, text, want)
		}
		if want {
			matched++
		}
	}
	if matched < 1000 {
		t.Errorf("only %d pairs matched, which tests too little", matched)
	}
}

// naiveLike fills the table of which start of the pattern matches which start of the value.
func naiveLike(value, pattern string, escape rune) bool {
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

func FuzzLike(f *testing.F) {
	f.Add("TOOL-12-XL", "TOOL-%-XL", noEscape)
	f.Add("a%螺\xffbc", "a!%_%_b%", '!')
	f.Add("xaybz", "%a_b%_", '_')
	f.Fuzz(func(t *testing.T, value, pattern string, escape rune) {
		if !utf8.ValidString(pattern) || len(pattern) > 300 || len(value) > 300 {
			return // a selector is UTF-8, and the table is slow
		}
		p, _ := compilePattern(pattern, escape)
		if want := naiveLike(value, pattern, escape); p.matches(value) != want {
			t.Fatalf("%q LIKE %q ESCAPE %q should be %v", value, pattern, escape, want)
		}
	})
}
