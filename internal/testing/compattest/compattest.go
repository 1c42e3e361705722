// Package compattest holds a contract to a committed list of what it has promised.
package compattest

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the list of promises from the code")

// Check fails for each line of the file that is not among the current ones, so additions pass.
// With -update it rewrites the file first.
func Check(t testing.TB, path string, current []string) {
	t.Helper()
	current = slices.Sorted(slices.Values(current))
	if *update {
		if err := os.WriteFile(path, []byte(strings.Join(current, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	promised, err := os.ReadFile(path)
	if err != nil || len(promised) == 0 {
		t.Fatalf("%s holds no list: %v", path, err)
	}
	for _, line := range broken(string(promised), current) {
		t.Errorf("gone or changed, though %s promises it: %s", path, line)
	}
}

func broken(promised string, current []string) (lines []string) {
	for line := range strings.Lines(promised) {
		if line = strings.TrimSpace(line); !slices.Contains(current, line) {
			lines = append(lines, line)
		}
	}
	return lines
}
