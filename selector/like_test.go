package selector

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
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
