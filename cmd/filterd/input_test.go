package main

import (
	"io"
	"runtime"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

// endlessBlanks counts how much of it is read.
type endlessBlanks struct{ read int }

func (e *endlessBlanks) Read(p []byte) (int, error) {
	e.read += copy(p, blanks)
	return min(len(p), len(blanks)), nil
}

var blanks = strings.Repeat(" ", 64<<10)

func TestEndlessInputIsRefusedAtItsLimit(t *testing.T) {
	for _, c := range []struct {
		args  []string
		limit int
		want  string
	}{
		{[]string{"check", "@-"}, selector.MaxLength, "(standard input) is larger than 2 MiB"},
		{[]string{"eval", "TRUE"}, maxLineSize, "(standard input):1: the line is longer than 64 MiB"},
	} {
		var input endlessBlanks
		var diagnostics strings.Builder
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		status := run(t.Context(), c.args, &input, io.Discard, &diagnostics)
		runtime.ReadMemStats(&after)
		allocated := int(after.TotalAlloc - before.TotalAlloc)
		if status != exitBadInput || !strings.Contains(diagnostics.String(), c.want) || input.read > c.limit+1<<18 || allocated > 6*c.limit {
			t.Errorf("%v: exit %d after reading %d bytes and allocating %d: %s", c.args, status, input.read, allocated, &diagnostics)
		}
	}
}

func TestLimitsAreInclusive(t *testing.T) {
	if status, _, stderr := invoke(t, "a"+strings.Repeat(" ", selector.MaxLength-1), "check", "@-"); status != 0 {
		t.Errorf("the longest selector: %s", stderr)
	}
	for _, size := range []int{64<<10 - 1, 64 << 10, 64<<10 + 1} { // around the read buffer's
		line := "{}" + strings.Repeat(" ", size-2)
		if _, stdout, stderr := invoke(t, line+"\r\n"+line, "eval", "TRUE"); stdout != line+"\n"+line+"\n" {
			t.Errorf("lines of %d bytes gave %d: %s", size, len(stdout), stderr)
		}
	}
}

func TestNoArgumentReachesTheTerminalUnescaped(t *testing.T) {
	const name = "a\x1bc\u202e\u009b"
	const hostile = name + "[31m\r\x07\xff\u2028"
	for _, args := range [][]string{
		{hostile},
		{"check", hostile},
		{"check", "'" + name + "' ="},
		{"check", "-" + hostile},
		{"check", "--" + hostile},
		{"check", "@" + hostile},
		{"check", "@" + writeFile(t, name, "a ==")},
		{"check", "a", hostile},
		{"eval", "TRUE", hostile},
		{"eval", name + " > 1", writeFile(t, name, `{"properties": {"a\u001bc\u202e\u009b": "x", "a\u001bc\u202e\u009b_jsmtype": "int"}}`)},
		{"eval", "TRUE", writeFile(t, "line", "{"+name)},
		{"inspect", "--selector", hostile, "-"},
	} {
		_, stdout, stderr := invoke(t, "", args...)
		if out := stdout + stderr; out == "" || !utf8.ValidString(out) || strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("%q printed %q", args, out)
		}
	}
}
