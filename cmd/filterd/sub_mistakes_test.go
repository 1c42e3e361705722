package main

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestMistakesStoreNothing(t *testing.T) {
	b := newFakeBroker(t, selecting("NOT region = 'eu'"))
	for line, want := range map[string]string{
		"sub set orders billing --count-only false":            "write --count-only=false",
		"sub set orders billing --exact true":                  "write --exact=true",
		"sub set orders billing --force false":                 "write --force=false",
		"--json sub set orders billing true":                   "write --json=true",
		"sub create orders --exact true a=1":                   "write --exact=true",
		"sub set orders billing a=1 --dry-run":                 "filterd try",
		"sub set orders billing --dry-run false":               "--count-only",
		"sub create orders new a=1 --dry-run=false":            "--count-only",
		"sub set orders billing -s billing":                    "billing = TRUE",
		"sub set orders billing eu.billing --count-only":       "eu.billing = TRUE",
		"sub create orders new region=EU":                      "write 'EU'",
		"sub create orders new stray":                          "stray = TRUE",
		"sub set orders billing --dialect starlight":           "NOT (a = 1)",
		"sub create orders new NOT(a)=1 --dialect starlight":   "drop every message",
		"doctor --probe=shop/test":                             `for "--probe" flag`,
		"doctor --probe-namespace shop/test":                   "needs --probe",
		"doctor --probe --probe-namespace=":                    "is empty",
		"doctor --probe --probe-namespace shop public/default": `"shop" is not a namespace`,
	} {
		if status, stdout, stderr := b.run(t, strings.Fields(line)...); status != 2 || stdout != "" || !strings.Contains(stderr, want) || b.writes > 0 {
			t.Errorf("%s: exit %d after %d writes: %s%s", line, status, b.writes, stdout, stderr)
		}
	}
}

func TestDoctorProbesOnlyWhenAndWhereAsked(t *testing.T) {
	b := newFakeBroker(t, selecting("a = 1"))
	for line, want := range map[string]string{
		"doctor":                "broker ",
		"doctor --probe orders": "namespace public/default\n",
		"doctor --probe --probe-namespace shop/test": "namespace shop/test\n",
	} {
		if _, stdout, stderr := b.run(t, strings.Fields(line)...); !strings.HasPrefix(stdout, want) {
			t.Errorf("%s: %s%s", line, stdout, stderr)
		}
	}
}

func TestDoctorSpeaksOfStarlightOnlyWithAll(t *testing.T) {
	b := newFakeBroker(t, selecting("total / 2 > 4"))
	for flag, want := range map[string]bool{"--all=false": false, "--all": true} {
		if status, stdout, _ := b.run(t, "doctor", "orders", flag); status != 0 || strings.Contains(stdout, "Starlight") != want {
			t.Errorf("%s: exit %d: %s", flag, status, stdout)
		}
	}
}

func TestSetWarnsAndShowsWhatItReplaced(t *testing.T) {
	b := newFakeBroker(t, selecting("a = 1"))
	b.consumers = []props{{}, selecting("b = 2")}
	for _, c := range []struct {
		args             []string
		previous, stderr string
	}{
		{[]string{"rush", "--force"}, "a = 1", ""},
		{[]string{"total / 2 > 4"}, "rush", ""},
		{[]string{"total / 2 > 4", "--all"}, "total / 2 > 4", "warning: Starlight's engine divides"},
		{[]string{"total > 4"}, "total / 2 > 4", ""},
		{[]string{"--dialect", "starlight"}, "total > 4", "note: if total has no declared type"},
		{[]string{"NOT a = 'x'", "--force"}, "total > 4 [dialect starlight]", "warning: can never be true"},
		{[]string{"a = 'x'", "--count-only", "--dialect="}, "NOT a = 'x' [dialect starlight]", "takes the messages of the others"},
		{[]string{"--count-only=false"}, "a = 'x' [dry run]", ""},
		{[]string{"--exact"}, "a = 'x'", ""},
		{[]string{"TRUE", "--exact=false"}, "a = 'x' [exact]", ""},
		{[]string{"a = 'x'"}, "TRUE [exact off]", ""},
	} {
		status, stdout, stderr := b.run(t, append([]string{"sub", "set", "orders", "billing"}, c.args...)...)
		if status != 0 || !strings.HasSuffix(squeezed(stdout), "previous selector "+c.previous) || !strings.Contains(stderr, c.stderr) || c.stderr == "" && stderr != "" {
			t.Errorf("%q: exit %d: %s%s", c.args, status, stdout, stderr)
		}
	}
	b.consumers = []props{{"jms.acknowledgeMode": "AUTO_ACKNOWLEDGE"}}
	if _, _, stderr := b.run(t, "sub", "set", "orders", "billing", "NOT a = 'x'"); !strings.Contains(stderr, "Starlight's engine binds NOT") {
		t.Errorf("with Starlight's consumer: %s", stderr)
	}
	b.consumers = []props{{}}
	if status, _, stderr := b.run(t, "sub", "set", "orders", "billing", "a = 'x'", "--count-only"); status != 0 || stderr != "" {
		t.Errorf("with a plain consumer: exit %d: %s", status, stderr)
	}
	_, stdout, _ := b.run(t, "sub", "clear", "orders", "billing", "--json")
	var got struct{ Previous struct{ Selector string } }
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || got.Previous.Selector != "a = 'x'" {
		t.Errorf("%v: %s", err, stdout)
	}
}

func TestWhatARoleMayNotReadIsANote(t *testing.T) {
	b := newFakeBroker(t, selecting("a = 1"))
	for _, path := range []string{"/internalStats", "/schema", "/retention"} {
		b.refusals["GET "+path] = []int{403}
	}
	status, stdout, stderr := b.run(t, "sub", "set", "orders", "billing", "b = 2")
	for _, part := range []string{"messages", "schema", "retention"} {
		if status != 0 || b.writes != 1 || !strings.Contains(stdout, part+" cannot be read (HTTP 403)") {
			t.Errorf("%s: exit %d: %s%s", part, status, stdout, stderr)
		}
	}
}

func TestSetMakesPartitionsAlikeOrStoresNothing(t *testing.T) {
	for want, other := range map[string]props{
		"state the selector too":                       selecting("a = 2"),
		"state --dialect too":                          selecting("a = 1", "filterd.dialect", "starlight"),
		"state --count-only or --count-only=false too": selecting("a = 1", "filterd.dryRun", "true"),
		"state --plain-names too":                      selecting("a = 1", "filterd.plainNames", "properties"),
		"state --exact or --exact=false too":           selecting("a = 1", "filterd.exact", "true"),
	} {
		b, change := newFakeBroker(t, selecting("a = 1"), other), "a = 3"
		if other["jms.selector"] != "a = 1" {
			change = "--exact"
		}
		if status, _, stderr := b.run(t, "sub", "set", "orders", "billing", change); status != 2 || b.writes > 0 || !strings.Contains(stderr, want) {
			t.Errorf("%v: exit %d after %d writes: %s", other, status, b.writes, stderr)
		}
	}
	b := newFakeBroker(t, selecting("a = 1"), nil)
	if status, stdout, _ := b.run(t, "sub", "set", "orders", "billing", "a = 3"); status != 1 || b.writes != 1 || !strings.Contains(stdout, "filterd sub create") {
		t.Errorf("exit %d after %d writes: %s", status, b.writes, stdout)
	}
}

func TestCheckFindsStarlightsTightNot(t *testing.T) {
	for source, never := range map[string]bool{
		"NOT region = 'eu'":          true,
		"a = 'x' AND NOT n = -1":     true,
		"NOT region LIKE 'e%'":       true,
		"NOT (region = 'eu')":        false,
		"NOT rush = TRUE":            false,
		"NOT a = b + 1":              false,
		"NOT a = b":                  false,
		"NOT region <> 'eu'":         false,
		"NOT region = 'eu' OR a = 1": false,
	} {
		if status, _, stderr := invoke(t, "", "check", "--dialect", "starlight", source); status != 0 || strings.Contains(stderr, "can never be true") != never {
			t.Errorf("%s: exit %d: %s", source, status, stderr)
		}
	}
}
