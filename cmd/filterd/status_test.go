package main

import (
	"context"
	"strings"
	"testing"
)

// onWrite collects what is written, and then calls a function.
type onWrite struct {
	text strings.Builder
	then func()
}

func (w *onWrite) Write(p []byte) (int, error) {
	defer w.then()
	return w.text.Write(p)
}

func TestWatchGoesOnAndEndsAsItsLastLook(t *testing.T) {
	const ok, held, away = "ok", "held", "filterd: "
	for _, c := range []struct {
		looks  []string
		status int
	}{{[]string{held, away, ok}, 0}, {[]string{ok, held}, exitFailure}, {[]string{ok, away}, exitFailure}} {
		b, out, shown := newFakeBroker(t, selecting("a = 1")), new(onWrite), 0
		ctx, interrupt := context.WithCancel(t.Context())
		prepare := func() {
			b.Lock()
			defer b.Unlock()
			if shown == len(c.looks) {
				interrupt()
			} else if b.state = "state=" + c.looks[shown]; c.looks[shown] == away {
				b.refusals["GET /tenants"] = []int{500}
			}
		}
		out.then = func() { // with --json, a look is one write
			if got := out.text.String(); !strings.Contains(got, `"state": "`+c.looks[shown]) && !strings.HasPrefix(got, c.looks[shown]) {
				t.Errorf("look %d of %q shows %s", shown, c.looks, got)
			}
			out.text.Reset()
			shown++
			prepare()
		}
		prepare()
		status := run(ctx, []string{"status", "--watch", "--json", "--interval=1ms", "--admin-url", b.URL}, nil, out, out)
		if interrupt(); status != c.status || shown != len(c.looks) {
			t.Errorf("%q: exit %d after %d looks", c.looks, status, shown)
		}
	}
}

func TestWatchDoesNotStartOnAFault(t *testing.T) {
	b := newFakeBroker(t)
	b.refusals["GET /tenants"] = []int{401}
	if status, stdout, stderr := b.run(t, "status", "--watch"); status != exitFailure || stdout != "" || !strings.Contains(stderr, "give credentials") {
		t.Errorf("exit %d: %s%s", status, stdout, stderr)
	}
	if status, _, stderr := b.run(t, "status", "--watch", "--interval=0"); status != exitBadInput || !strings.Contains(stderr, "above 0") {
		t.Errorf("exit %d: %s", status, stderr)
	}
}
