// Package modeltest writes training files for tests.
package modeltest

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Write puts a file in place in one step.
func Write(t testing.TB, dir, name, text string) {
	t.Helper()
	path, draft := filepath.Join(dir, name), filepath.Join(dir, ".draft")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(draft, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	past := time.Now().Add(-time.Minute) // a first look believes an old file at once
	if err := os.Chtimes(draft, past, past); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(draft, path); err != nil {
		t.Fatal(err)
	}
}

// Line is an ARFF file in which y is the slope times a feature.
func Line(feature string, slope int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "@relation line\n@attribute '%s' numeric\n@attribute y numeric\n@data\n", feature)
	for x := range 10 {
		fmt.Fprintf(&text, "%d,%d\n", x, slope*x)
	}
	return text.String()
}

// Readings is an ARFF file of 300 rows, whose columns are near 70, 5, 400 and 10 in turn. If labelled, a
// last column holds the class, {low,high}, which is high where the first is above 70.
func Readings(labelled bool, columns ...string) string {
	var text strings.Builder
	text.WriteString("@relation readings\n")
	for _, name := range columns {
		fmt.Fprintf(&text, "@attribute %s numeric\n", name)
	}
	if labelled {
		text.WriteString("@attribute class {low,high}\n")
	}
	text.WriteString("@data\n")
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var cells []string
		class := "low"
		for i := range columns {
			centre := []float64{70, 5, 400, 10}[i]
			value := centre * (1 + random.NormFloat64()/20)
			if cells = append(cells, fmt.Sprintf("%.3f", value)); i == 0 && value > centre {
				class = "high"
			}
		}
		if labelled {
			cells = append(cells, class)
		}
		text.WriteString(strings.Join(cells, ",") + "\n")
	}
	return text.String()
}

// Until fails the test unless the condition comes to hold.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}
