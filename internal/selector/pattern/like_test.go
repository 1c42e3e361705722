package pattern_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/pattern"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/selectortest"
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
		p, _ := pattern.CompileLike(c.pattern, c.escape)
		if !p.Matches(c.match) || p.Matches(c.other) {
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
		if p, _ := pattern.CompileLike(text, pattern.NoEscape); p.Matches(value) != want {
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

func FuzzLike(f *testing.F) {
	f.Add("TOOL-12-XL", "TOOL-%-XL", pattern.NoEscape)
	f.Add("a%螺\xffbc", "a!%_%_b%", '!')
	f.Add("xaybz", "%a_b%_", '_')
	f.Fuzz(func(t *testing.T, value, like string, escape rune) {
		if !utf8.ValidString(like) || len(like) > 300 || len(value) > 300 {
			return // a selector is UTF-8, and the table is slow
		}
		p, _ := pattern.CompileLike(like, escape)
		if want := selectortest.NaiveLike(value, like, escape); p.Matches(value) != want {
			t.Fatalf("%q LIKE %q ESCAPE %q should be %v", value, like, escape, want)
		}
	})
}
