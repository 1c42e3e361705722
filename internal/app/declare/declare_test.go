package declare

import (
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

type props = map[string]string

func selecting(source string, more ...string) props {
	properties := props{jms.KeyFiltering: "true", jms.KeySelector: source}
	for pair := range slices.Chunk(more, 2) {
		properties[pair[0]] = pair[1]
	}
	return properties
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(2, 3)) }

func pick(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

func randomText(r *rand.Rand, longest int, pieces ...string) (text string) {
	for range r.IntN(longest + 1) {
		text += pick(r, pieces...)
	}
	return text
}

// randomDeclarations are in order, and have what YAML and URLs treat specially.
func randomDeclarations(r *rand.Rand) (all []Declaration) {
	for _, topic := range []string{"*", "0", "null", "orders-*"}[:r.IntN(5)] {
		text := randomText(r, 5, "a", " ", "''", `"`, `\`, `\_`, " #", ": ", "--", "&", "%", "+", ";", "é", "😀", "\t", "\n", "\r", "\x00", "\x1b", "\u0085", "\u00a0", "\u2028", "\ufeff")
		all = append(all, Declaration{"t/n", Pattern(topic), Pattern(pick(r, "*", "s", "no", "~", "1e3", "!", "&", "#", "- a", "{", "é") + randomText(r, 2, "*", "a", "=", "/", ": a")),
			Declarable(selecting(pick(r, "a = ", "'x' <> ", "a = 1 OR\n  b = ", "a = 1 OR \r\n\tb = ")+"'"+text+"'",
				jms.KeyDialect, pick(r, "", "default", "starlight"), jms.KeyPlainNames, pick(r, "", jms.PlainNamesProperties),
				jms.KeyExact, pick(r, "", "true", "false"), jms.KeyDropEarly, pick(r, "", "true"), jms.KeyDryRun, pick(r, "false", "true")))})
	}
	return all
}

func TestDecodeReadsWhatEncodeWrote(t *testing.T) {
	r := seeded()
	for range 500 {
		want := randomDeclarations(r)
		shuffled := slices.Clone(want)
		r.Shuffle(len(want), reflect.Swapper(shuffled))
		if got, err := Decode("t/n", Encode(shuffled)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%v\n got %q\nwant %q", err, got, want)
		}
	}
}

func storedCases(t *testing.T, kind string) (cases []string) {
	content, err := os.ReadFile("testdata/stored.txt")
	for line := range strings.SplitSeq(string(content), "\n") {
		if rest, isOfKind := strings.CutPrefix(line, kind+" "); isOfKind {
			cases = append(cases, rest)
		}
	}
	if len(cases) == 0 {
		t.Fatalf("no case of the kind %s: %v", kind, err)
	}
	return cases
}

// The plugin's DeclarationTest reads the same file.
func TestTheStoredFormIsThePlugins(t *testing.T) {
	stored := strings.Join(storedCases(t, "stored"), "\n") + "\n"
	all, err := Decode("t/n", stored)
	if err != nil || Encode(all) != stored {
		t.Fatalf("%v; it is written again as\n%s", err, Encode(all))
	}
	for _, line := range storedCases(t, "gets") {
		words, got := strings.SplitN(line, " ", 3), "nothing"
		if i := slices.IndexFunc(all, func(d Declaration) bool {
			return d.MatchesTopic("persistent://t/n/"+words[0]) && d.Subscription.Matches(words[1])
		}); i >= 0 {
			var pairs []string
			for _, key := range slices.Sorted(maps.Keys(all[i].Properties)) {
				pairs = append(pairs, key+"="+all[i].Properties[key])
			}
			got = strings.Join(pairs, "; ")
		}
		if got != words[2] {
			t.Errorf("%s: got %s", line, got)
		}
	}
	for _, line := range storedCases(t, "refused") {
		if got, err := Decode("t/n", stored+line); got != nil || err == nil || !strings.Contains(err.Error(), "filterd.filters of t/n") {
			t.Errorf("%s: got %v, %v", line, got, err)
		}
	}
}

// Two patterns of four characters that overlap have a name of at most six letters in common.
func TestPatternsAgreeWithRegularExpressions(t *testing.T) {
	r, names := seeded(), []string{""}
	for i := 0; len(names[i]) < 6; i++ {
		names = append(names, names[i]+"a", names[i]+"b")
	}
	random := func(longest int) (p Pattern, matched []string) {
		p = Pattern(randomText(r, longest, "a", "b", "*"))
		reference := regexp.MustCompile("^" + strings.ReplaceAll(string(p), "*", ".*") + "$")
		for _, name := range names {
			if want := reference.MatchString(name); p.Matches(name) != want {
				t.Fatalf("%q matches %q: want %v", p, name, want)
			} else if want {
				matched = append(matched, name)
			}
		}
		return p, matched
	}
	for range 1000 {
		random(8)
		one, ones := random(4)
		other, others := random(4)
		if want := slices.ContainsFunc(ones, func(name string) bool { return slices.Contains(others, name) }); one.Overlaps(other) != want {
			t.Fatalf("%q overlaps %q: want %v", one, other, want)
		}
	}
}

func TestAStarKeepsToTheUsersTopicsOfItsNamespace(t *testing.T) {
	for topic, want := range map[string]bool{
		"persistent://t/n/a": true, "persistent://t/n/__mine": true, "persistent://t/n2/a": false, "non-persistent://t/n/a": false,
		"persistent://t/n/__change_events": false, "persistent://t/n/__transaction_buffer_snapshot": false, "persistent://t/n/a-s__transaction_pending_ack": false,
	} {
		if (Declaration{Namespace: "t/n", Topic: "*"}).MatchesTopic(topic) != want {
			t.Errorf("%s: want %v", topic, want)
		}
	}
}

func TestConflicts(t *testing.T) {
	declared := Declaration{"t/n", "orders-*", "billing", selecting("a")}
	for _, c := range []struct {
		name  string
		other Declaration
		want  bool
	}{
		{"another selector for a topic that may come", Declaration{"t/n", "*-eu", "bill*", selecting("b")}, true},
		{"another option", Declaration{"t/n", "orders-eu", "*", selecting("a", jms.KeyExact, "true")}, true},
		{"the same properties", Declaration{"t/n", "*", "*", selecting("a")}, false},
		{"another namespace", Declaration{"t/m", "*", "*", selecting("b")}, false},
		{"other topics", Declaration{"t/n", "refunds-*", "*", selecting("b")}, false},
		{"other subscriptions", Declaration{"t/n", "*", "audit*", selecting("b")}, false},
	} {
		if declared.ConflictsWith(c.other) != c.want || c.other.ConflictsWith(declared) != c.want {
			t.Errorf("%s: want %v", c.name, c.want)
		}
	}
}
