package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

func invoke(t *testing.T, stdin string, args ...string) (status int, stdout, stderr string) {
	var out, diagnostics strings.Builder
	status = run(t.Context(), args, strings.NewReader(stdin), &out, &diagnostics)
	return status, out.String(), diagnostics.String()
}

func writeFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCommands(t *testing.T) {
	const (
		eu      = `{"properties": {"region": "eu", "total": "250"}, "key": "k", "payload": [1], "Key": 7}` + "\n"
		us      = `{"properties": {"region": "us", "total": 99.5, "n": 7, "big": 9007199254740993, "rush": true, "gone": null}}` + "\n"
		broken  = `{"properties": {"total": "x", "total_jsmtype": "int"}}` + "\n"
		expired = `{"properties": {"JMSExpiration": "1"}}` + "\n"
	)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(eu)
	long := `{"payload": "` + strings.Repeat("x", 1<<20) + `"}` + "\n"
	orders, badSelector := writeFile(t, "orders.jsonl", eu+us), writeFile(t, "bad.sql", "a = 1\r\nAND b == 2\r\n")
	doubtful := string(entrytest.Batch(entrytest.LZ4, entrytest.With("n", "1"), entrytest.With("n", "x", "n_jsmtype", "int"), entrytest.With()))
	for _, c := range []struct {
		name           string
		args           []string
		stdin          string
		status         int
		stdout, stderr string
	}{
		{"a good selector", []string{"check", "a = 1"}, "", 0, "", ""},
		{"a bad one", []string{"check", "a == 1"}, "", 2, "", "selector:1:3: unexpected \"==\"\n    a == 1\n      ^^\nhint: "},
		{"one in a file", []string{"check", "@" + badSelector}, "", 2, "", badSelector + ":2:7: "},
		{"a file with a BOM", []string{"check", "@" + writeFile(t, "s", "\uFEFFa = 1\r\n")}, "", 0, "", ""},
		{"a missing file", []string{"check", "@absent.sql"}, "", 2, "", "absent.sql"},
		{"-- ends the flags", []string{"check", "--all", "--", "-a < 0"}, "", 0, "", "selector:1:1: warning: "},
		{"without it, a hint", []string{"check", "-a < 0"}, "", 2, "", "Put -- before"},
		{"no selector", []string{"check"}, "", 2, "", "usage: filterd check SELECTOR"},
		{"an unquoted one", []string{"check", "a", "=", "1"}, "", 2, "", `filterd check "region`},
		{"an address without its flag", []string{"serve", ":7650"}, "", 2, "", "--listen"},
		{"a long unknown command", []string{strings.Repeat("x", 3000)}, "", 2, "", `"` + strings.Repeat("x", maxQuoted) + `"`},
		{"an unknown command", []string{"evl"}, "", 2, "", "eval"},
		{"a bad address", []string{"serve", "--listen", "nowhere"}, "", 2, "", "HOST:PORT"},

		{"text as a number", []string{"eval", "total > 100", orders}, "", 0, eu, ""},
		{"JSON types", []string{"eval", "n / 2 = 3 AND NOT n = '7' AND big > 9007199254740992 AND rush AND gone IS NULL"}, eu + us, 0, us, ""},
		{"a companion wins", []string{"eval", "x = 0.1f"}, `{"properties":{"x":0.1,"x_jsmtype":"float"}}`, 0, `{"properties":{"x":0.1,"x_jsmtype":"float"}}` + "\n", ""},
		{"the key", []string{"eval", "JMSXGroupID = 'k'", "-", orders}, eu, 0, eu + eu, ""},
		{"none selected", []string{"eval", "FALSE", orders}, "", 1, "", ""},
		{"no TTL", []string{"eval", ""}, expired, 0, expired, ""},
		{"BOM, CRLF, blank lines, no last newline", []string{"eval", "TRUE"}, "\uFEFF{}\r\n \r\n\n{}", 0, "{}\n{}\n", ""},
		{"UTF-16", []string{"eval", "region = 'eu'"}, utf16, 0, eu, ""},
		{"a long line", []string{"eval", "TRUE"}, long, 0, long, ""},
		{"undecided", []string{"eval", "total > 1"}, "\n" + broken, 1, "", `(standard input):2: undecided: property "total" is not of its stated type`},
		{"a bad line stops nothing", []string{"eval", "TRUE"}, "{}\n{oops\n{}", 2, "{}\n{}\n", "(standard input):2: not JSON"},
		{"nor does a bad file", []string{"eval", "total > 100", "absent.jsonl", orders}, "", 2, eu, "absent.jsonl"},
		{"no object", []string{"eval", "TRUE"}, "null", 2, "", ":1: not a JSON object"},
		{"a nested property", []string{"eval", "TRUE"}, `{"properties":{"a":[]}}`, 2, "", `property "a" must be`},
		{"Latin-1", []string{"eval", "TRUE"}, "{\"key\":\"\xe9\"}", 2, "", "not UTF-8"},

		{"an undecided member", []string{"inspect", "--selector", "n = 1", "-"}, doubtful, 0,
			`{"verdict":"partial","messages":3,"selected":[0],"undecided":[{"index":1,"reason":"property \"n\" is not of its stated type"}]}` + "\n", ""},
		{"TTL alone", []string{"inspect", "../../batch/testdata/jms-single-expired.bin"}, "", 0, `{"verdict":"reject","messages":1,"selected":[]}` + "\n", ""},
		{"no entry", []string{"inspect", "-"}, "", 0,
			`{"verdict":"accept","messages":0,"selected":[],"unreadable":"corrupt or foreign entry: metadata runs past the end"}` + "\n", ""},
		{"a bad selector", []string{"inspect", "--selector", "=", "-"}, "", 2, "", "hint: "},
	} {
		status, stdout, stderr := invoke(t, c.stdin, c.args...)
		if status != c.status || stdout != c.stdout || !strings.Contains(stderr, c.stderr) || (stderr == "") != (c.stderr == "") {
			t.Errorf("%s: exit %d, out %.200q, err %q; want %d, %.200q, %q", c.name, status, stdout, stderr, c.status, c.stdout, c.stderr)
		}
	}
}

func TestEvalAnswersTheCorpus(t *testing.T) {
	corpus, err := os.ReadFile("../../selector/testdata/cases.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(corpus) {
		var c struct{ ID, Selector, Want string }
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		if status, _, stderr := invoke(t, string(line), "eval", "--", c.Selector); []string{"true", "false", "error"}[status] != c.Want {
			t.Errorf("%s: exit %d, want %s: %s", c.ID, status, c.Want, stderr)
		}
	}
}

func TestInspectOnEntriesOfRealClients(t *testing.T) {
	for _, stored := range entrytest.ReadStored(t, "../../batch/testdata") {
		status, stdout, stderr := invoke(t, "", "inspect", "--selector", stored.Selector, stored.Path)
		var got inspection
		if err := json.Unmarshal([]byte(stdout), &got); err != nil || status != 0 {
			t.Fatalf("%s: exit %d: %v %s", stored.File, status, err, stderr)
		}
		want := fmt.Sprint(stored.Verdict, max(stored.Count, len(stored.Messages)), stored.Unreadable)
		if fmt.Sprint(got.Verdict, got.Messages, got.Unreadable != "") != want || stored.Selected != nil && !slices.Equal(got.Selected, stored.Selected) {
			t.Errorf("%s: got %s, want %s %v", stored.File, stdout, want, stored.Selected)
		}
	}
}
