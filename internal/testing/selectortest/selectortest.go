// Package selectortest holds the cases and the generators that the tests of the selector language share.
package selectortest

import (
	"runtime"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Values lays the properties out for a selector.
func (p Props) Values(s *selector.Selector) []selector.Value {
	values := make([]selector.Value, len(s.Names()))
	for i, name := range s.Names() {
		values[i] = p[name]
	}
	return values
}

// AllocatedBy counts the bytes that work allocates.
func AllocatedBy(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

// Nest wraps core in so many levels.
func Nest(levels int, open, core, closing string) string {
	return strings.Repeat(open, levels) + core + strings.Repeat(closing, levels)
}

// Props is a message's properties.
type Props map[string]selector.Value

// MustCompile compiles in the default dialect, or fails the test.
func MustCompile(t interface{ Fatalf(string, ...any) }, source string) *selector.Selector {
	s, err := selector.Compile(source)
	if err != nil {
		t.Fatalf("%s: %v", chars.KeepStart(source), err)
	}
	return s
}

// Eval evaluates a selector on the properties.
func (p Props) Eval(s *selector.Selector) selector.Result { return s.Eval(p.Values(s)) }

// Effect is what a result does to a message.
func Effect(r selector.Result) selector.Result {
	if r == selector.Unknown {
		return selector.False
	}
	return r
}
