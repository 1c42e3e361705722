package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is a store over a new directory, at a quick pace.
type fixture struct {
	*Store
	t         *testing.T
	trainings atomic.Int64
	logMu     sync.Mutex
	logged    bytes.Buffer
}

func newFixture(t *testing.T, changes ...func(*tuning)) *fixture {
	f, tuned := &fixture{t: t}, defaultTuning()
	tuned.poll, tuned.settle, tuned.retry = 2*time.Millisecond, 10*time.Millisecond, time.Millisecond
	for _, change := range changes {
		change(&tuned)
	}
	inner := tuned.produce
	tuned.produce = func(ctx context.Context, m *material, function string) (product, error) {
		f.trainings.Add(1)
		return inner(ctx, m, function)
	}
	dir := filepath.Join(t.TempDir(), "models")
	must(t, os.Mkdir(dir, 0o700))
	var err error
	f.Store, err = open(dir, slog.New(slog.NewTextHandler(f, nil)), tuned)
	must(t, err)
	t.Cleanup(f.Close)
	return f
}

func (f *fixture) Write(line []byte) (int, error) {
	f.logMu.Lock()
	defer f.logMu.Unlock()
	return f.logged.Write(line)
}

func (f *fixture) timesLogged(text string) int {
	f.logMu.Lock()
	defer f.logMu.Unlock()
	return strings.Count(f.logged.String(), text)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// at gives a file's path, and makes its folder.
func (f *fixture) at(name string) string {
	file := filepath.Join(f.dir, name)
	must(f.t, os.MkdirAll(filepath.Dir(file), 0o700))
	return file
}

// put renames a file into place.
func (f *fixture) put(name, content string) {
	must(f.t, os.WriteFile(f.at(".draft"), []byte(content), 0o600))
	must(f.t, os.Rename(f.at(".draft"), f.at(name)))
}

// line is training data for y = slope * x.
func line(slope int) string {
	return fmt.Sprintf("x,y\n1,%d\n2,%d\n3,%d\n4,%d\n", slope, 2*slope, 3*slope, 4*slope)
}

func (f *fixture) slope(tenant, name string) *Binding {
	return f.Bind(Call{Tenant: tenant, Function: "ols", Operation: "predict", Index: -1, Model: name})
}

func (f *fixture) exists(tenant, name string) *Binding {
	return f.Bind(Call{Tenant: tenant, Function: exists, Index: -1, Model: name})
}

func (f *fixture) until(isSo func() bool, describe func() string) {
	f.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !isSo(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatal(describe())
		}
	}
}

// scoreOf scores features that are all 1.
func scoreOf(b *Binding) (float64, error) {
	ready, err := b.Current()
	if err != nil {
		return math.NaN(), err
	}
	features := make([]float64, len(ready.Features))
	for i := range features {
		features[i] = 1
	}
	return ready.Score(features, make([]float64, ready.Scratch)), nil
}

func (f *fixture) awaitScore(b *Binding, want float64) {
	f.t.Helper()
	var got float64
	var err error
	f.until(func() bool { got, err = scoreOf(b); return math.Abs(got-want) < 1e-6 },
		func() string { return fmt.Sprintf("the score is %v (%v), not %v", got, err, want) })
}

func (f *fixture) awaitError(b *Binding, kind error, text string) {
	f.t.Helper()
	var err error
	f.until(func() bool { _, err = b.Current(); return errors.Is(err, kind) && strings.Contains(err.Error(), text) },
		func() string { return fmt.Sprintf("got %v, want %v with %q", err, kind, text) })
	if strings.Contains(err.Error(), f.dir) {
		f.t.Errorf("it shows where the directory is: %v", err)
	}
}

func (f *fixture) awaitCounts(want Counts) {
	f.t.Helper()
	f.until(func() bool { return f.Counts() == want }, func() string { return fmt.Sprintf("counts are %+v, not %+v", f.Counts(), want) })
}

// awaitRound waits until the store has seen, believed and trained a file that is newer than all the others.
func (f *fixture) awaitRound() {
	f.t.Helper()
	name := fmt.Sprintf("round%d.csv", time.Now().UnixNano())
	b := f.slope("", name)
	f.awaitError(b, ErrMissing, name)
	f.put(name, "")
	f.awaitError(b, ErrUnusable, name)
}
