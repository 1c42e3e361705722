package selector_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/migrate"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/selectortest"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

var extendedCases = []struct {
	name, selector string
	want           selector.Result
}{
	{"paths", "engine.temp > 85 AND a.b[0].name = 'x' AND grid[1][02] = 1", selector.True},
	{"backticks", "`order-id` = 7 AND `n` = 9 AND `in` IS NULL AND a.`b c` IS NULL", selector.True},
	{"a keyword may be a step", "in.or IS NULL", selector.True},
	{"a keyword may still touch a fraction", "n BETWEEN.5 AND.9e1", selector.True},
	{"subscripts are letters", "CO₂ = 400", selector.True},
	{"macros, in any case", "{Time} - 5 = 95 AND {key} IS NULL", selector.True},
	{"EXTENSION is a value", "extension('JSON', 'a.0') + 1 = 3", selector.True},
	{"no new word is reserved", "extension IS NULL AND regex IS NULL AND split IS NULL AND time IS NULL AND key IS NULL", selector.True},
	{"!= is <>", "n != 8 AND NOT (n != 9)", selector.True},
	{"a remainder keeps its type and sign", "n % 4 = 1 AND -n % 3 = 0 AND -n % 4 = -1 AND 5.5 % 2 = 1.5 AND 9007199254740993 % 2 = 1", selector.True},
	{"an integer's remainder by zero", "n % 0 = 0", selector.Unknown},
	{"numbers in IN", "n IN (-1, +9.0) AND text IN (250) AND n + 1 NOT IN (9) AND sku IN (1, 'A17-x')", selector.True},
	{"numbers in IN, on a string", "sku NOT IN (1)", selector.Unknown},
	{"REGEX", `regex('^A\d+', sku) AND NOT REGEX('x', absent)`, selector.True},
	{"REPLACE", "REPLACE(sku, '-(.)', '$1') = 'A17x'", selector.True},
	{"SPLIT and INLIST", "INLIST(SPLIT(sku, '-'), 'x') AND NOT INLIST(SPLIT(sku, '-', 1), 'x')", selector.True},
	{"INLIST compares as = does", "INLIST(MAKELIST(1, 9L), n) AND INLIST(MAKELIST(n + 241), text)", selector.True},
	{"functions of NULL", "INLIST(SPLIT(absent, ','), 'x') OR REPLACE(absent, 'a', 'b') = 'c'", selector.Unknown},
	{"INLIST of what is no list", "INLIST(sku, 'x')", selector.Undecided},
	{"INLIST of a list that is given", "INLIST(tags, 5) AND INLIST(tags, 'red') AND NOT INLIST(tags, 'x') AND tags = '[...]' AND INLIST(partly, 1)", selector.True},
	{"INLIST of a member that cannot be had", "INLIST(partly, 2)", selector.Undecided},
	{"the prefix converts declared strings", syntax.ConvertPrefix + "declared > 100 AND declared IN (250) AND n = '9' AND declared BETWEEN 1 AND 300", selector.True},
	{"without it they stay strings", "declared > 100 OR n = '9'", selector.False},
}

func TestTheLanguageBeyondJMS(t *testing.T) {
	message := selectortest.Props{
		"engine.temp": selector.Double(90), "a.b[0].name": selector.String("x"), "grid[1][2]": selector.Int(1), "`order-id`": selector.Text("7"), "CO₂": selector.Int(400), "{time}": selector.Long(100),
		"EXTENSION('json', 'a.0')": selector.Long(2), "n": selector.Int(9), "text": selector.Text("250"), "declared": selector.String("250"), "sku": selector.String("A17-x"),
		"sku[*]": selector.String("A17-x"), "tags": selector.String("[...]"), "tags[*]": selector.List(selector.Text("5"), selector.Value{}, selector.String("red")), "partly[*]": selector.List(selector.Unavailable(), selector.Int(1)),
	}
	for _, c := range extendedCases {
		s := selectortest.MustCompile(t, c.selector)
		if got := message.Eval(s); got != c.want {
			t.Errorf("%s: %s is %v, want %v", c.name, c.selector, got, c.want)
		}
	}
}

func TestTheStarlightDialectHasNoneOfIt(t *testing.T) {
	for _, source := range []string{"a.b = 1", "a[0] = 1", "`a` = 1", "a# = 1", "{time} > 1", "EXTENSION('json', 'a') = 1", "a != 1", "a IN (1)", "regex('a', b)"} {
		selectortest.MustCompile(t, source)
		if _, err := selector.Starlight.Compile(source); err == nil {
			t.Errorf("%s compiles", source)
		}
	}
}

func TestAPathIsNamedAsWhatStarlightLacks(t *testing.T) {
	if w := migrate.Differences("a = 1 AND engine.temp > 4", nil); len(w) != 1 || w[0].Column != 11 || !strings.HasSuffix(w[0].Message, "no paths, backticks, macros, EXTENSION or models") {
		t.Errorf("got %+v", w)
	}
}

func TestInputs(t *testing.T) {
	got := selectortest.MustCompile(t, "a AND `a` AND `x.y`[0].`b-c` AND {KEY} AND EXTENSION('Csv', '0') AND EXTENSION(`content-type`, 'it''s', 'b')").Inputs()
	want := []selector.Input{
		{Name: "a", Property: "a", Path: "a"},
		{Name: "`x.y`[0].`b-c`", Property: "x.y[0].b-c", Path: `["x.y"][0].b-c`},
		{Name: "{key}", Kind: selector.MacroInput},
		{Name: "EXTENSION('csv', '0')", Kind: selector.ExtensionInput, Parser: "csv", Arguments: []string{"0"}},
		{Name: "EXTENSION(`content-type`, 'it''s', 'b')", Kind: selector.ExtensionInput, Property: "content-type", Arguments: []string{"it's", "b"}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestRefusalsBeyondJMS(t *testing.T) {
	for source, hint := range map[string]string{
		`region = "eu"`: "single quotes", `"order-id" = 1`: "backticks", "a. = 1": "a path looks", "a..b": "a path looks", "a.": "a path looks",
		"a[] = 1": "counts from 0", "a[-1] = 1": "counts from 0", "a['k'] = 1": "map's key", "a[1": "counts from 0", "`a = 1": "double a backtick", "`` = 1": "double a backtick",
		"order-id = 'x'": "`order-id`", "x-b3-id LIKE 'a%'": "`x-b3-id`", "a - b = 'x'": "same type", "in = 1": "backticks",
		"{now} > 1": "{time}", "{time > 1": "{time}", "{": "{time}", "{time} = 'noon'": "same type",
		"EXTENSION('yaml', 'a') = 1": "json, cbor", "EXTENSION('json') = 1": "a path looks", "EXTENSION('json', 'a..b') = 1": "a path looks",
		"EXTENSION('json', a) = 1": "for example", "EXTENSION(1, 'a') = 1": "for example", "EXTENSION({key}, 'a') = 1": "for example",
		"a IN (-'x')": "strings or numbers", "a IN (NULL)": "strings or numbers", "SPLIT(a, ',') = b": "INLIST", "trim(a) = 'x'": "EXTENSION",
		"a > 2026-10-15": "'2026-10-15'", "a > 2026-1-5T08:00:00Z": "'2026-10-15'", "a = 2026/10/15": "blanks", "a IN (15-10-2026)": "blanks", "a > '2026-02-30'": "a time looks",
		"ANY(1, a)": "for example", "ALL({key}, a)": "for example", "ANY(a)": "for example", "ANY(a, 1)": "compare it", "LOWER(5) = 'a'": "compare numbers",
		"ANY(a, ANY(b, ANY(c, ANY(d, ANY(e, ANY(f, ANY(g, ANY(h, ANY(i, j)))))))))": "less deeply", "EXTENSION('xml', '/r/a') = 1": "sum.net",
	} {
		_, err := selector.Compile(source)
		if fault, ok := errors.AsType[*selector.Error](err); !ok || !strings.Contains(fault.Hint, hint) {
			t.Errorf("%s: got %#v, want the hint %q", source, err, hint)
		}
	}
}
