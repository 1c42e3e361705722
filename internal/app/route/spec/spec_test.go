package spec

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/pulsar-filter/pulsar-filter/internal/app/yamlfile"
)

const own = "pulsar://localhost:6650"

func parse(t *testing.T, text string) *File {
	t.Helper()
	file, err := Parse("r.yaml", []byte(text), own)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// expectFaults wants each fault to start with its line, a colon and some words.
func expectFaults(t *testing.T, text string, want ...string) {
	t.Helper()
	_, err := Parse("r.yaml", []byte(text), own)
	faults, _ := errors.AsType[*yamlfile.Faults](err)
	if faults == nil || !slices.EqualFunc(faults.List, want, func(f yamlfile.Fault, want string) bool {
		line, words, _ := strings.Cut(want, ": ")
		return fmt.Sprint(f.Line) == line && strings.Contains(f.Message, words)
	}) {
		t.Errorf("%s\ngives\n%v\nwant %q", text, err, want)
	}
}

const sample = `# Température
targets:
  hook: {http: "https://example.com/${{key}}", token: {file: token}}
routes:
  - name: a   # the first
    from: t/n/in
    rules:
      - when: |
          x > 1
          AND y = 'a #b'
        forward: [out, {to: hook}]
      - when: >
          x > 2
          OR z
        drop: true
`

func TestAFileIsReadAsPeopleSaveIt(t *testing.T) {
	want := parse(t, sample).Routes[0]
	if want.From != "persistent://t/n/in" || want.Subscription != "a" || want.DeadLetters.Topic.String() != "persistent://t/n/in-a-DLQ" ||
		want.Rules[0].When.String() != "x > 1\nAND y = 'a #b'\n" || want.Rules[0].Forward[0].Topic.String() != "persistent://public/default/out" ||
		want.Rules[0].Forward[1].To.Token.File != "token" || !want.Rules[1].Drop || want.Retry != (Retry{8, 250 * time.Millisecond, 10 * time.Second}) {
		t.Errorf("got %+v", want)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for name, text := range map[string]string{
		"BOM": "\ufeff" + sample, "CRLF": strings.ReplaceAll(sample, "\n", "\r\n"), "UTF-16": utf16,
		"document marks": "---\n" + sample + "---\n", "no last newline": strings.TrimSpace(sample), "more comments": "\n#\n" + sample + "\n# end",
	} {
		if got := parse(t, text).Routes[0]; got.Fingerprint != want.Fingerprint {
			t.Errorf("%s: got %s", name, got.Fingerprint)
		}
	}
	for _, change := range [][2]string{{"x > 2", "x > 3"}, {"example.com", "example.org"}, {"file: token", "env: token"}, {"drop: true", "alert: A"}} {
		if parse(t, strings.Replace(sample, change[0], change[1], 1)).Routes[0].Fingerprint == want.Fingerprint {
			t.Errorf("%q goes unnoticed", change)
		}
	}
}

func TestEveryFaultHasItsLine(t *testing.T) {
	expectFaults(t, `targets:
  a: {mqtt: "tcp://host"}
  b: {http: "https://me:hunter2@host/"}
  c: {http: "https://${host}/x"}
  d: {pulsar: "pulsar://host", token: hunter2}
  e: {kafka: host}
  f: {alertmanager: "http://host", headers: {Authorization: hunter2}}
routs: []
routes:
  - name: one
    from: non-persistent://public/default/in
    share: evenly
    retry: {attempts: 0, first: 5}
    rules:
      - wenn: x
        drop: true
      - when: |
          a = 1
          AND b == 2
        drop: true
        drop: false
      - when:
        forward: {to: nobody}
      - annotate:
          JMSType: "'a'"
          level: 'high'
          sum: 1 +
      - when: x
      - forward: ["${ns}/b/c", {to: a, topic: "x/#"}, {to: f}, "a${b", b, {to: e}]
      - alert: {name: A, to: a, labels: {a-b: x}}
      - drop: true
      - alert: B
    unmatched: keep
  - name: one
`,
		"2: mqtt needs an address", "3: keep credentials out", "4: only the path and query", "5: token is a secret", "6: needs its address",
		"7: Authorization is a secret", `8: unknown key "routs"`, "11: not persistent", "12: not partitions or keys", "13: attempts is", "13: first is",
		`15: unknown key "wenn"`, `19: unexpected "=="`, "21: given twice in a rule, first on line 20", "22: when is empty", "23: no target",
		"25: cannot be annotated", "26: YAML removes these quotes", "27: unexpected end", "28: does nothing",
		"29: in NAME", "29: no +, #", "29: is an Alertmanager", "29: never closed", "29: names a target",
		"30: cannot name a label", "30: no Alertmanager", "32: no message gets here", "33: unmatched is drop",
		"34: needs the key from", "34: needs the key rules", "34: named one too")
	expectFaults(t, "# nothing\n", "1: no routes")
	expectFaults(t, "routes:\n\t- name: a", "2: not YAML")
	expectFaults(t, "routes:\n  - name: caf\xe9", "2: not UTF-8")
	expectFaults(t, "routes:\n  - name:\u00a0a", "2: non-breaking space")
	expectFaults(t, "routes: []\n---\nroutes: []", "1: empty list", "2: second YAML document")
	expectFaults(t, "routes:\n- {name: a, from: t, rules: {drop: true}}\n- {name: b, subscription: a, from: t-partition-1, rules: {drop: true}}", "3: same topic and subscription")
	many := func(alias string) string { return "[" + strings.Repeat(alias+",", 200) + "]" }
	_, err := Parse("r.yaml", []byte("x: [&f "+many("o")+", &r {forward: *f}, &rs "+many("*r")+", &a {name: a, from: t, rules: *rs}]\nroutes: "+many("*a")))
	if err == nil || !strings.Contains(err.Error(), "aliases written out") {
		t.Errorf("a file of aliases gives %.300v", err)
	}
}

func TestNoFaultQuotesASecret(t *testing.T) {
	_, err := Parse("r.yaml", []byte(`targets: {a: {http: "https://me:hunter2@host/"}, b: {mqtt: "mqtt://h", username: u, password: hunter2}, c: {http: "htp://hunter2"}}`))
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestASelectorThatIsNeverTrueIsWarnedOf(t *testing.T) {
	if got := parse(t, "routes:\n- name: a\n  from: t\n  rules: {when: x > 2 AND x < 1, forward: o}").Warnings; len(got) != 1 || !strings.HasPrefix(got[0], "r.yaml:4: warning:") {
		t.Errorf("got %q", got)
	}
}

func TestARouteThatWouldFeedItselfIsRefused(t *testing.T) {
	const targets = `targets: {same: {pulsar: "pulsar://127.0.0.1"}, far: {pulsar: "pulsar://far"}}` + "\nroutes:\n"
	route := func(name, from, forward, more string) string {
		return fmt.Sprintf("- {name: %s, from: %s, rules: {forward: %s}%s}\n", name, from, forward, more)
	}
	for _, routes := range []string{
		route("a", "t", "persistent://public/default/t", ""),
		route("a", "t", "t-partition-3", ""),
		route("a", "t-partition-3", "t", ""),
		route("a", "t", "u", ", deadLetters: t"),
		route("a", "t", "u", ", unmatched: {forward: t}"),
		route("a", "t", "{to: same, topic: t}", ""),
		route("a", "t-raw", `"t-${site}"`, ""),
	} {
		expectFaults(t, targets+routes, "3: would feed itself")
	}
	expectFaults(t, targets+route("a", "t", "u", "")+route("b", "u", "v", "")+route("c", "v", "t", ""), "3: the route b sends on", "4: feed itself", "5: feed itself")
	expectFaults(t, targets+route("a", "t", "u", "")+route("b", "t-a-DLQ", "t", ""), "3: t-a-DLQ", "4: feed itself")

	file := parse(t, targets+route("a", "t", `[u, "t-${site}", "other/ns/${x}", {to: far, topic: t}, {to: far, topic: w}]`, "")+route("b", "u", "v", ""))
	var asked []string
	err := file.CheckReturns(func(to *Target, topic string) bool {
		asked = append(asked, to.Name+" "+topic)
		return true
	})
	if !slices.Equal(asked, []string{"far persistent://public/default/t"}) || err == nil || !strings.HasPrefix(err.Error(), "r.yaml:3: the route a would feed itself") {
		t.Errorf("asked %q, and got %v", asked, err)
	}
}

func TestTheBrokersSelector(t *testing.T) {
	for _, c := range []struct{ name, rules, more, want string }{
		{"rules that act are joined", "{when: a = 1, forward: o}, {when: b, alert: A}", "", "1/2 > 0 OR (a = 1) OR (b)"},
		{"a drop only narrows", "{when: debug, drop: true}, {when: a, forward: o}", "", "1/2 > 0 OR ((debug) IS NULL) IS NULL OR (a)"},
		{"a drop before all the rest", "{when: debug, drop: true}, {forward: o}", "", "rule 2 needs every message"},
		{"an annotation that no rule reads", "{annotate: {f: t * 2}}, {when: a, forward: o}", "", "1/2 > 0 OR ((t * 2) IS NULL) IS NULL OR (a)"},
		{"several, and a when", "{when: w, annotate: {f: t, g: 1, h: u}}, {when: a, forward: o}", "", "1/2 > 0 OR ((w) IS NULL) IS NULL OR ((t) IS NULL) IS NULL OR ((u) IS NULL) IS NULL OR (a)"},
		{"one that the broker may lack the model for", `{annotate: {f: "ols(predict, m.arff)"}}, {when: a, forward: o}`, "", "1/2 > 0 OR (a)"},
		{"one that is read", "{annotate: {f: t * 2}}, {when: f > 1, forward: o}", "", "rule 1 needs every message"},
		{"a chain of them", "{when: a, annotate: {f: 1}}, {when: f = 1, annotate: {g: 1}}, {when: g = 1, forward: o}", "", "1/2 > 0 OR (a) OR (f = 1) OR (g = 1)"},
		{"one that is set later", "{when: f > 1, forward: o}, {annotate: {f: 2}}", "", "1/2 > 0 OR (f > 1)"},
		{"one that names a parser", `{annotate: {f: "'json'"}}, {when: "EXTENSION(f, 'x') = 1", forward: o}`, "", "rule 1 needs every message"},
		{"the clock", `{when: "due < {time}", forward: o}`, "", "rule 1 reads {time}"},
		{"a model", `{when: "isolation_forest(score, m.arff) > 0.6", forward: o}`, "", "rule 1 reads isolation_forest"},
		{"whether a model exists", `{when: "model_exists(m.arff)", forward: o}`, "", "rule 1 reads model_exists"},
		{"unmatched messages are wanted", "{when: a, forward: o}", ", unmatched: {forward: p}", "unmatched messages are not dropped"},
	} {
		source, whyNone := parse(t, "routes: {name: a, from: t, rules: ["+c.rules+"]"+c.more+"}").Routes[0].BrokerSelector()
		if source != c.want && (source != "" || !strings.HasPrefix(whyNone, c.want)) {
			t.Errorf("%s: got %q, %q", c.name, source, whyNone)
		}
	}
}

func TestTheWaitDoubles(t *testing.T) {
	retry := Retry{First: time.Second, Longest: 5 * time.Second}
	for failures, want := range map[int]time.Duration{1: time.Second, 2: 2 * time.Second, 3: 4 * time.Second, 4: 5 * time.Second, 1000: 5 * time.Second} {
		if got := retry.After(failures); got != want {
			t.Errorf("after %d: %v", failures, got)
		}
	}
}

func TestSecretsAreReadAtEachUse(t *testing.T) {
	secret := Secret{File: filepath.Join(t.TempDir(), "token")}
	for content, want := range map[string]string{"\ufeffone\r\n": "one", "two": "two", "a\nb": "", "\n": ""} {
		if err := os.WriteFile(secret.File, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := secret.Read(); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q, %v", content, got, err)
		}
	}
}

func TestBatchingByKey(t *testing.T) {
	route := func(keys string) string { return "routes:\n  name: r\n  from: in\n  rules: {forward: out}\n  " + keys }
	for keys, want := range map[string]bool{"": false, "batchBy: none": false, "batchBy: keys": true, "share: keys": true, "share: keys\n  batchBy: keys": true} {
		if got := parse(t, route(keys)).Routes[0].BatchByKey; got != want {
			t.Errorf("%q: got %t", keys, got)
		}
	}
	if parse(t, route("batchBy: none")).Routes[0].Fingerprint == parse(t, route("batchBy: keys")).Routes[0].Fingerprint {
		t.Error("a reload would not notice the change")
	}
	expectFaults(t, route("share: keys\n  batchBy: None"), "6: always batches by key")
	expectFaults(t, route("share: keys\n  batchBy: size"), "6: not none or keys")
}

func TestAnAlertmanagerMayHaveSeveralInstances(t *testing.T) {
	file := func(target string) string {
		return "routes: {name: r, from: in, rules: {alert: {name: A, to: t}}}\ntargets:\n  t:\n    alertmanager: " + target
	}
	for target, want := range map[string]string{
		"http://a:9093":                     "[http://a:9093]",
		"[http://a:9093, http://b:9093/am]": "[http://a:9093 http://b:9093/am]",
		"\n    - http://a\n    - https://b\n    tls: {trust: ca.pem}": "[http://a https://b]",
	} {
		if got := fmt.Sprint(parse(t, file(target)).Routes[0].Rules[0].Alert.To.Instances); got != want {
			t.Errorf("%s gives %s", target, got)
		}
	}
	expectFaults(t, file("[]"), "4: an empty list")
	expectFaults(t, file("[http://a, http://a]"), "4: given twice")
	expectFaults(t, file("\n    - http://a\n    - b:9093"), "6: needs an address")
	expectFaults(t, file("http://a:9093,http://b:9093"), "4: as a list")
}
