package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

// serveMonitored runs the daemon until the test ends, and gives a way to get pages from the address in its JSON log.
func serveMonitored(t *testing.T, flags ...string) func(path string) (status int, body string) {
	ctx, cancel := context.WithCancel(context.Background())
	log, logWriter := io.Pipe()
	go func() {
		args := []string{"serve", "--listen", "127.0.0.1:0", "--metrics-address", "127.0.0.1:0", "--log-format", "json"}
		run(ctx, append(args, flags...), nil, io.Discard, logWriter)
		logWriter.Close()
	}()
	t.Cleanup(func() {
		cancel()
		_, _ = io.Copy(io.Discard, log)
	})
	var line struct{ Level, Msg, Address, Metrics string }
	if err := json.NewDecoder(log).Decode(&line); err != nil || line.Level != "INFO" || line.Msg != "serving" || line.Address == "" {
		t.Fatalf("the log starts with %+v: %v", line, err)
	}
	return func(path string) (int, string) {
		response, err := http.Get("http://" + line.Metrics + path)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil {
			t.Fatal(err)
		}
		return response.StatusCode, string(body)
	}
}

func TestServeGivesMetricsAndReadinessButProfilesOnlyOnRequest(t *testing.T) {
	get := serveMonitored(t)
	if status, body := get("/readyz"); status != http.StatusOK {
		t.Errorf("/readyz gave %d: %s", status, body)
	}
	if _, body := get("/metrics"); !strings.Contains(body, "\nfilterd_daemon_sessions 0\n") || !strings.Contains(body, "\ngo_goroutines ") {
		t.Errorf("/metrics gave:\n%s", body)
	}
	const profile = "/debug/pprof/goroutine?debug=1"
	if status, _ := get(profile); status != http.StatusNotFound {
		t.Errorf("without --pprof, a profile gave %d", status)
	}
	if _, body := serveMonitored(t, "--pprof")(profile); !strings.HasPrefix(body, "goroutine profile") {
		t.Errorf("with --pprof, a profile gave %.200s", body)
	}
}

func TestServeChecksItsMonitoringFlags(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	neverClosed, _ := io.Pipe() // the end of a bundled daemon's input ends the process
	for _, c := range []struct {
		flags  string
		status int
		log    string // empty for none at all
	}{
		{"--log-level info", 0, "level=INFO msg=stopped"},
		{"--log-level WARN", 0, ""},
		{"--log-level loud", exitBadInput, `--log-level is "loud", not debug, info, warn or error`},
		{"--log-format xml", exitBadInput, `--log-format is "xml", not text or json`},
		{"--pprof", exitBadInput, "--pprof needs --metrics-address"},
		{"--metrics-address 9650", exitBadInput, "--metrics-address: listen tcp: address 9650: missing port"},
		{"--metrics-address " + taken.Addr().String(), exitBadInput, "address already in use"},
		{"--bundled --metrics-address " + taken.Addr().String(), 0, `level=ERROR msg="serving without metrics" error="listen tcp`},
	} {
		var log bytes.Buffer
		args := append([]string{"serve", "--listen", "unix://" + filepath.Join(t.TempDir(), "s")}, strings.Fields(c.flags)...)
		if status := run(ended, args, neverClosed, io.Discard, &log); status != c.status || !strings.Contains(log.String(), c.log) || c.log == "" && log.Len() > 0 {
			t.Errorf("%s gave exit %d and %q, want %d and %q", c.flags, status, &log, c.status, c.log)
		}
	}
}
