package main

import (
	"strings"
	"testing"
)

func TestRouteChecksItsFileWithoutAClusterOrSecrets(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("PULSAR_CLIENT_CONF", "")
	const hook = "targets: {hook: {http: 'http://localhost/', token: {env: FILTERD_TEST_UNSET}}}\n"
	good := writeFile(t, "good.yaml", hook+"routes: {name: a, from: t, rules: {forward: {to: hook}}}")
	bad := writeFile(t, "bad.yaml", "routes:\r\n  - name: a\r\n    form: t\r\n    rules:\r\n      - when: a == 1\r\n        drop: true\r\n")
	for _, c := range []struct {
		args   []string
		status int
		stderr []string
	}{
		{[]string{"--check", good}, 0, nil},
		{[]string{"--check", bad}, 2, []string{bad + ":2: a route needs the key from\n" + bad + `:3: unknown key "form"`, bad + ":5: when: unexpected \"==\"\n    a == 1\n      ^^\n    hint: "}},
		{[]string{bad}, 2, []string{bad + ":3: "}},
		{[]string{"--check", "absent.yaml"}, 2, []string{"absent.yaml"}},
		{[]string{good}, 1, []string{"the target hook: the environment variable FILTERD_TEST_UNSET"}},
		{[]string{"--last", "5", good}, 2, []string{"go with --dry-run"}},
		{[]string{"--check", "--dry-run", good}, 2, []string{"dry-run"}},
	} {
		status, stdout, stderr := invoke(t, "", append([]string{"route"}, c.args...)...)
		if status != c.status || stdout != "" || (stderr == "") != (c.stderr == nil) {
			t.Errorf("%q: exit %d, %s%s", c.args, status, stdout, stderr)
		}
		for _, want := range c.stderr {
			if !strings.Contains(stderr, want) {
				t.Errorf("%q: %s lacks %q", c.args, stderr, want)
			}
		}
	}
}
