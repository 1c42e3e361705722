package main

import (
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

func TestWarningsDialectsAndExplanations(t *testing.T) {
	const (
		order  = `{"properties": {"region": "eu", "total": "250"}}` + "\n"
		broken = `{"properties": {"total": "x", "total_jsmtype": "int"}}` + "\n"
	)
	stored := string(entrytest.Single(entrytest.With("total", "250", "JMSExpiration", "1")))
	file := writeFile(t, "s.sql", "a = 1 AND\nNOT b = 2")
	for _, c := range []struct {
		name           string
		args           []string
		stdin          string
		status         int
		stdout, stderr string // all of the one, and the start of the other
	}{
		{"a common selector is passed in silence", []string{"check", "region = 'eu' AND total > 100"}, "", 0, "", ""},
		{"unless all is asked for", []string{"check", "--all", "total < 100"}, "", 0, "", "selector:1:1: note: if total has no declared type"},
		{"Starlight is not in play", []string{"check", "NOT a = 0L"}, "", 0, "", ""},
		{"nor in JSON", []string{"check", "--json", "NOT a = 0L"}, "", 0, `{"valid":true,"warnings":[]}` + "\n", ""},
		{"a word with no quotes", []string{"check", "region = EU"}, "", 0, "", "selector:1:10: warning: EU has no quotes"},
		{"never true", []string{"check", "a = 1 AND a = 2"}, "", 0, "", "selector:1:1: warning: can never be true: no value of a satisfies it\n    a = 1"},
		{"a difference, in a file", []string{"check", "--all", "@" + file}, "", 0, "", file + ":2:1: warning: Starlight's engine binds NOT"},
		{"one that needs a wrong type", []string{"check", "--all", "a <> 'x'"}, "", 0, "", "selector:1:1: note: if a has another type"},
		{"what Starlight cannot parse", []string{"check", "--all", "a = 0L"}, "", 0, "", "selector:1:5: warning: Starlight's engine cannot parse this"},
		{"is an error in its dialect", []string{"check", "--dialect", "starlight", "a = 0L"}, "", 2, "", "selector:1:5: invalid number"},
		{"where its extras are fine", []string{"check", "--dialect=starlight", "a % 2 = 0"}, "", 0, "", ""},
		{"an unknown dialect", []string{"check", "--dialect", "sql", "a"}, "", 2, "", `filterd: invalid argument "sql" for "--dialect" flag: "sql" is no dialect`},
		{"no warnings as JSON", []string{"check", "--json", "a = 'x'"}, "", 0, `{"valid":true,"warnings":[]}` + "\n", ""},
		{"a warning as JSON", []string{"check", "--json", "FALSE"}, "", 0, `{"valid":true,"warnings":[{"kind":"never-true","line":1,"column":1,` +
			`"message":"can never be true: its constants alone settle that","hint":"compare a name with a value; a name stands without quotes"}]}` + "\n", ""},
		{"a fault as JSON", []string{"check", "--json", "a)"}, "", 2, `{"valid":false,"error":{"line":1,"column":2,` +
			`"message":"unexpected \")\" after a complete expression","hint":"no \"(\" is open here"},"warnings":[]}` + "\n", "selector:1:2: unexpected"},

		{"eval in a dialect", []string{"eval", "--dialect", "starlight", "total > 100"}, order, 1, "", ""},
		{"explained", []string{"eval", "--explain", "regoin = 'eu' OR total > 100"}, order + broken, 0, `(standard input):1: selected
  true       OR
  unknown      regoin = 'eu'  regoin is not set; the message has region
  true         total > 100    total is '250'
(standard input):2: undecided: property "total" is not of its stated type
  undecided  OR
  unknown      regoin = 'eu'  regoin is not set
  undecided    total > 100    total is "x", which is no int, though total_jsmtype says so
`, ""},
		{"with no selector", []string{"eval", "--explain", ""}, order, 0, "(standard input):1: selected\n", ""},
		{"as JSON", []string{"eval", "--json", "total < 100"}, order + broken, 1, `{"file":"(standard input)","line":1,"selected":false}
{"file":"(standard input)","line":2,"selected":false,"undecided":"property \"total\" is not of its stated type"}
`, ""},
		{"explained as JSON", []string{"eval", "--json", "--explain", "total > 100"}, order, 0, `{"file":"(standard input)","line":1,"selected":true,` +
			`"clauses":[{"text":"total > 100","depth":0,"result":"true","reason":"total is '250'"}],` +
			`"identifiers":[{"name":"total","usedAs":["number"],"type":"text","value":"'250'"}]}` + "\n", ""},

		{"inspect in a dialect, with no TTL", []string{"inspect", "--dialect", "starlight", "--json", "--selector", "total <> 250", "-"}, stored, 0,
			`{"verdict":"accept","messages":1,"selected":[0]}` + "\n", ""},
	} {
		status, stdout, stderr := invoke(t, c.stdin, c.args...)
		if status != c.status || stdout != c.stdout || !strings.HasPrefix(stderr, c.stderr) || c.stderr == "" && stderr != "" {
			t.Errorf("%s: exit %d, out %q, err %q", c.name, status, stdout, stderr)
		}
	}
}
