package upgradetest

import (
	"bytes"
	"compress/gzip"
	"flag"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/app/operator"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/migrate"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

var recorded = flag.String("recorded", "testdata/bbde174.gz", "the answers to compare with")

var today = sync.OnceValue(func() [][]byte { return answers(cases()) })

var kinds = []migrate.ChangeKind{
	migrate.NowRefused, migrate.WasNull, migrate.TextAsValue, migrate.AnyItem, migrate.ArrayAsText, migrate.SameTime,
	migrate.SchemaType, migrate.WrappedInt, migrate.PrivateProperty, nowReadable,
}

func earlier(t *testing.T) [][]byte {
	file := must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(*recorded)))))
	lines := bytes.Split(must(io.ReadAll(file)), []byte("\n"))
	if string(lines[0]) != digest(cases()) {
		t.Fatal("the cases are not those that were recorded: see cases_test.go")
	}
	return lines[1:]
}

// explainer finds the kinds of one selector's pairs.
type explainer struct {
	template
	judge    *subscription.Judge
	compiled map[string]*subscription.RuleSet
}

// kindsOf gives each kind that explains the pair by itself, or else some that do together, none of them needless.
func (e explainer) kindsOf(m *message, was, is answer) []migrate.ChangeKind {
	if is == refused {
		if unquotedDate(e.text) || slashInXML(e.text) {
			return []migrate.ChangeKind{migrate.NowRefused}
		}
		return nil
	}
	explains := func(some ...migrate.ChangeKind) bool {
		t, undone, changed := undo(e.template, m, some...)
		if changed && e.compiled[t.text] == nil {
			e.compiled[t.text] = t.alone()
		}
		again := ask(e.judge, e.compiled[t.text], undone)
		return changed && (again == selected || again == undecided)
	}
	possible := slices.DeleteFunc(slices.Clone(kinds), func(k migrate.ChangeKind) bool { return k == nowReadable && was != undecided })
	if was == undecided && explains(nowReadable) {
		return []migrate.ChangeKind{nowReadable}
	}
	if alone := slices.DeleteFunc(slices.Clone(possible), func(k migrate.ChangeKind) bool { return !explains(k) }); len(alone) > 0 || !explains(possible...) {
		return alone
	}
	for i := len(possible) - 1; i >= 0; i-- {
		if fewer := slices.Delete(slices.Clone(possible), i, i+1); explains(fewer...) {
			possible = fewer
		}
	}
	return possible
}

func TestWhatIsNowDroppedIsOfAKindThatTheChangelogNames(t *testing.T) {
	selectors, all := cases()
	counts, listed, delivered := map[migrate.ChangeKind]int{}, 0, 0
	var judge subscription.Judge
	for row, before := range earlier(t) {
		e := explainer{selectors[row], &judge, map[string]*subscription.RuleSet{}}
		var changes []migrate.ChangeKind
		for _, change := range operator.Changes(unmark(e.text), nil) {
			changes = append(changes, change.Kind)
		}
		if len(changes) > 0 {
			listed++
		}
		for column, m := range all {
			was, is := answer(before[column]), answer(today()[row][column])
			if was == dropped || was == refused {
				continue
			}
			if delivered++; is == selected || is == undecided {
				continue
			}
			found := e.kindsOf(m, was, is)
			// Any selector that reads a field may now decide what it could not. The audit says that once.
			at := slices.IndexFunc(found, func(kind migrate.ChangeKind) bool {
				return slices.Contains(changes, kind) || was == undecided && is != refused
			})
			if at < 0 {
				t.Errorf("%s\nwas %s and is %s, of the kinds %v, where the audit has %v:\n%s", unmark(e.text), was, is, found, changes, m)
				break
			}
			counts[found[at]]++
		}
	}
	t.Logf("%d pairs, of which %d were delivered; now dropped: %v; the audit lists %d of %d selectors", len(selectors)*len(all), delivered, counts, listed, len(selectors))

	_, section, _ := strings.Cut(string(must(os.ReadFile("../../../CHANGELOG.md"))), "### Selectors that now drop what they selected\n")
	section, _, _ = strings.Cut(section, "\n#")
	for _, kind := range kinds {
		if counts[kind] == 0 {
			t.Errorf("no pair is of the kind %s", kind)
		}
		if !strings.Contains(section, "\n| `"+string(kind)+"` |") {
			t.Errorf("the changelog does not name the kind %s", kind)
		}
	}
}

func TestJMSAndStarlightAnswerAsBefore(t *testing.T) {
	selectors, all := cases()
	for row, before := range earlier(t) {
		s := selectors[row]
		for column, m := range all {
			was, is := answer(before[column]), answer(today()[row][column])
			isJMS := s.isJMS && m.isJMS() && !m.form.hasSchema() && was != refused && !unquotedDate(s.text)
			if was != is && (s.starlight || isJMS) {
				t.Errorf("%s (starlight: %t)\nwas %s and is %s:\n%s", unmark(s.text), s.starlight, was, is, m)
				break
			}
		}
	}
}
