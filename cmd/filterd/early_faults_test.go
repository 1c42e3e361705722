package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestFaultsThatNeedNoCluster(t *testing.T) {
	t.Setenv("PULSAR_CLIENT_CONF", "")
	t.Setenv("PULSAR_CLIENT_FROM_ENV", "")
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	const jwt = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhIn0.se-cr_et"
	address := "--admin-url=" + server.URL
	for line, want := range map[string]string{
		"sub list --token-file " + jwt:                           "[JWT]",
		"sub list --auth-plugin token --auth-params file:" + jwt: "[JWT]",
		"sub list --auth-plugin token:" + jwt:                    "[JWT]",
		"sub list -token=" + jwt:                                 "[JWT]",
		"try orders token:" + jwt:                                "[JWT]",
		"try orders a==1":                                        "selector:1:2: unexpected",
		"try orders @-":                                          "(standard input):1:3: unexpected",
		"try orders a=0L --dialect starlight":                    "invalid number",
		"try orders a=1 --subscription=":                         "the name is empty",
		"sub set orders billing a=1 --subscription=":             "the name is empty",
	} {
		status, stdout, stderr := invoke(t, "a == 1", append([]string{address}, strings.Fields(line)...)...)
		if status != 2 || stdout != "" || !strings.Contains(stderr, want) || strings.Contains(stderr, "eyJ") || strings.Contains(stderr, "cr_et") || calls.Load() > 0 {
			t.Errorf("%s: exit %d after %d calls: %s%s", line, status, calls.Load(), stdout, stderr)
		}
	}
	for _, source := range []string{"a = 0L", "n + 'x' = 'ax'"} { // one dialect reads each
		if status, _, stderr := invoke(t, "", address, "try", "orders", source); status != 1 || !strings.Contains(stderr, "give credentials") {
			t.Errorf("%s: exit %d: %s", source, status, stderr)
		}
	}
}

func TestHelpCompletionAndStandardInput(t *testing.T) {
	for line, want := range map[string]int{
		"help": 0, "help sub set": 0, "completion": 0, "eval @- " + writeFile(t, "m", "{}"): 0,
		"help bogus": 2, "help sub bogus": 2, "completion bogus": 2, "eval @-": 2, "eval @- -": 2,
	} {
		if status, stdout, stderr := invoke(t, "TRUE", strings.Fields(line)...); status != want || (stdout == "") != (want == 2) || (stderr == "") != (want == 0) {
			t.Errorf("%s: exit %d: %s%s", line, status, stdout, stderr)
		}
	}
}
