package declare

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/pulsar-filter/pulsar-filter/internal/app/yamlfile"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

const clean = `filters:
  - topic: shop/live/orders-*
    subscription: billing
    selector: region = 'é' AND total > 100
    dropEarly: true
`

// changed is the clean file, with each old text replaced by the new one after it.
func changed(oldAndNew ...string) string { return strings.NewReplacer(oldAndNew...).Replace(clean) }

func declarations(content string) (all []Declaration, err error) {
	entries, err := Parse("f.yaml", []byte(content))
	for _, e := range entries {
		all = append(all, e.Declaration)
	}
	return all, err
}

func TestEntries(t *testing.T) {
	plain := Declaration{"public/default", "t", "s", selecting("a")}
	with := func(more ...string) Declaration {
		return Declaration{"public/default", "t", "s", selecting("a", more...)}
	}
	for members, want := range map[string]Entry{
		"topic: t":                                 {Declaration: plain},
		"topic: public/default/t":                  {Declaration: plain},
		"topic: persistent://public/default/t":     {Declaration: plain},
		"topic: topic://public/default/t":          {Declaration: plain},
		"topic: '*'":                               {Declaration: Declaration{"public/default", "*", "s", selecting("a")}},
		"topic: a/b/v1.*":                          {Declaration: Declaration{"a/b", "v1.*", "s", selecting("a")}},
		"topic: t, force: yes, position: Earliest": {Declaration: plain, Force: true, Position: "earliest"},
		"topic: t, countOnly: false, dropEarly: off, plainNames: all": {Declaration: plain},
		"topic: t, countOnly: true, dropEarly: on":                    {Declaration: with(jms.KeyDryRun, "true", jms.KeyDropEarly, "true")},
		"topic: t, exact: no, dialect: default":                       {Declaration: with(jms.KeyExact, "false", jms.KeyDialect, "default")},
		"topic: t, dialect: Starlight, plainNames: properties":        {Declaration: with(jms.KeyDialect, "starlight", jms.KeyPlainNames, "properties")},
	} {
		want.Place = "f.yaml:3"
		if got, err := Parse("f.yaml", []byte("filters:\n\n- {subscription: s, selector: a, "+members+"}")); err != nil || !reflect.DeepEqual(got, []Entry{want}) {
			t.Errorf("%s: %v\n got %+v\nwant %+v", members, err, got, want)
		}
	}
}

func TestTheEscapeThatLibrariesWriteForAnEmojiIsRead(t *testing.T) {
	got, err := declarations(`filters: {topic: t, subscription: s, selector: "a = '\U0001F600'"}`)
	if err != nil || got[0].Properties[jms.KeySelector] != "a = '😀'" {
		t.Errorf("got %v, %v", got, err)
	}
}

// That is how the last declaration is pruned.
func TestAListMayBeEmpty(t *testing.T) {
	for _, content := range []string{"filters:", "filters: []"} {
		if got, err := declarations(content); got != nil || err != nil {
			t.Errorf("%s: got %v, %v", content, got, err)
		}
	}
}

func TestAFileIsReadAsPeopleSaveIt(t *testing.T) {
	inUTF16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(changed("\n", "\r\n"))
		return text
	}
	want := []Declaration{{"shop/live", "orders-*", "billing", selecting("region = 'é' AND total > 100", jms.KeyDropEarly, "true")}}
	for name, content := range map[string]string{
		"clean":               clean,
		"a BOM":               "\uFEFF" + clean,
		"UTF-16":              inUTF16(unicode.LittleEndian),
		"UTF-16, big-endian":  inUTF16(unicode.BigEndian),
		"CRLF":                changed("\n", "\r\n"),
		"CR":                  changed("\n", "\r"),
		"no last newline":     strings.TrimSpace(clean),
		"blank lines":         "\n" + changed("\n", "\n\n  \n"),
		"blanks at line ends": changed("\n", " \t\n"),
		"tabs after keys":     changed(": ", ":\t"),
		"capitals":            changed("filters", "Filters", "topic", "TOPIC", "dropEarly: true", "drop_early: TRUE"),
		"comments":            "# Filters\n" + changed("\n", " # a note\n"),
		"document marks":      "---\n" + clean + "...\n---\n",
		"quotes":              changed("billing", "' billing '", "region", `"region`, "100", `100"`),
		"a block":             changed("selector: ", "selector: |\n      ", "\n", "\r\n"),
		"a folded selector":   changed(" AND", "\n      AND"),
		"one filter, no list": changed("- ", "  "),
		"JSON":                "{\n\t\"filters\": [{\"topic\": \"shop/live/orders-*\", \"subscription\": \"billing\",\n\t\"selector\": \"region = '\\u00e9' AND total > 100\", \"dropEarly\": true}]}",
	} {
		if got, err := declarations(content); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestEachFaultNamesItsLine(t *testing.T) {
	const topic, source = "shop/live/orders-*", "region = 'é' AND total > 100"
	for _, c := range []struct {
		content string
		line    int
		want    string
	}{
		{"# nothing\n", 1, "has no filters"},
		{changed("filters:\n", ""), 1, "the file needs lines of the form key: value"},
		{"Our filters\n\n" + clean, 1, "put a # before"},
		{"```yaml\n" + clean + "```\n", 1, "fence of Markdown"},
		{clean + "---\n" + clean, 6, "a second YAML document"},
		{clean + clean, 6, "first on line 1"},
		{changed("é", "\xe9"), 4, "save the file as UTF-8"},
		{changed("é", "\xe9", "\n", "\r"), 4, "save the file as UTF-8"},
		{changed("    sub", "\tsub"), 3, "indent with spaces"},
		{changed("billing\n", "billing\n\t\n"), 4, "starts with a tab"},
		{changed("billing", "*-eu"), 3, "taken for an alias"},
		{changed("billing", "billing # or: *", "true", "a: b"), 5, "mapping values are not allowed"},
		{changed("    sub", "\u00a0   sub"), 3, "non-breaking space"},
		{changed("billing", "*"), 3, "in double quotes"},
		{changed("    subscription: billing\n", ""), 2, "needs the key subscription"},
		{changed("dropEarly", "dropErly"), 5, `unknown key "dropErly"`},
		{changed("dropEarly", "Selector"), 5, "given twice"},
		{changed("true", "maybe"), 5, "not true or false"},
		{changed("dropEarly", "dialect"), 5, "not default or starlight"},
		{changed("dropEarly", "plainNames"), 5, "not all or properties"},
		{changed("dropEarly", "position"), 5, "not earliest or latest"},
		{changed("billing", "b*", "dropEarly: true", "position: latest"), 5, "its name and no pattern"},
		{changed(topic, ""), 2, "topic is empty"},
		{changed(topic, "[a, b]"), 2, "topic needs text"},
		{changed(topic, "a, b"), 2, "a filter of its own"},
		{changed(topic, "live/orders"), 2, "is not a topic"},
		{changed(topic, "shop/live/"), 2, "is not a topic"},
		{changed(topic, "shop/*/orders"), 2, "only in the topic's own name"},
		{changed(topic, "non-persistent://a/b/c"), 2, "only a persistent topic"},
		{changed(topic, "orders-partition-3"), 2, "names a partition"},
		{changed(topic, "orders-partition-*"), 2, "names a partition"},
		{changed(topic, "orders-.*"), 2, "regular expression"},
		{changed("billing", "(a|b)"), 3, "regular expression"},
		{changed("billing", "null"), 3, "YAML for no value"},
		{changed(source, ""), 4, "selector is empty"},
		{changed(source, "a == 1"), 4, `unexpected "=="`},
		{changed(source, "|\n      a = 1 AND\n      b == 2"), 6, `unexpected "=="`},
		{changed(source, "a = 'no #1'"), 4, "where YAML starts a comment"},
		{changed(source, "! a"), 4, "write NOT"},
		{changed(source, `"a LIKE 'x\_y'"`), 4, `write \\_`},
		{changed(source, "a = 1 -- b"), 4, "two minus signs"},
	} {
		_, err := declarations(c.content)
		if faults, _ := errors.AsType[*yamlfile.Faults](err); faults == nil || len(faults.List) != 1 || faults.List[0].Line != c.line || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q\n got %v\nwant line %d: %s", c.content, err, c.line, c.want)
		}
	}
}

func TestAllFaultsAreGivenAtOnce(t *testing.T) {
	_, err := declarations(changed("true", "1", "billing", ""))
	if want := "f.yaml:3: subscription is empty\n" + `f.yaml:5: dropEarly is "1", not true or false`; err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestParseReadsWhatWriteWrote(t *testing.T) {
	r := seeded()
	for range 1000 {
		want := randomDeclarations(r)
		var file strings.Builder
		if err := Write(&file, want); err != nil {
			t.Fatal(err)
		}
		if got, err := declarations(file.String()); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s%v\n got %q\nwant %q", &file, err, got, want)
		}
	}
}

func TestWriteGivesAFileAsPeopleWriteIt(t *testing.T) {
	for _, want := range []string{clean, changed("selector: ", "selector: |-\n      ", " AND", "\n      AND"), "filters: []\n"} {
		all, err := declarations(want)
		var file strings.Builder
		if err = errors.Join(err, Write(&file, all)); err != nil || file.String() != want {
			t.Errorf("%v\n%s", err, &file)
		}
	}
}

func TestCheckInFileFindsWhatCouldNotBeReadAgain(t *testing.T) {
	for name, want := range map[Pattern]string{"billing": "", "a[1]": "regular expression", "a, b": "of its own", " a": "blanks"} {
		d := Declaration{"shop/live", "orders", name, map[string]string{jms.KeyFiltering: "true", jms.KeySelector: "a = 1"}}
		if err := d.CheckInFile(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", name, err, want)
		}
	}
}

func TestASyntaxErrorNamesItsOwnLine(t *testing.T) {
	for _, selector := range []string{`"region" = 'eu'`, `'a' = b`, `note = 'a: b'`, `"open`, `{a} = 1`} {
		_, err := Parse("f", []byte(clean+"  - topic: a\n    subscription: b\n    selector: "+selector+"\n    force: true\n"))
		if err == nil || !strings.Contains(err.Error(), "f:8:") {
			t.Errorf("%s: %v", selector, err)
		}
	}
}
