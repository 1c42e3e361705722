package integration

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestClientExamplesRun(t *testing.T) {
	s := newScene(t)
	path := filepath.Join(cluster.Root, "client", "example_test.go")
	source, err := os.ReadFile(path)
	s.check(err)
	runnable := strings.NewReplacer("pulsar://localhost:6650", cluster.ServiceURL, "http://localhost:8080", cluster.Admin.URL, "// Prints:", "// Output:").Replace(string(source))
	if strings.Contains(runnable, "localhost") {
		t.Fatal("an example names an address that is not the test broker's")
	}
	replacement, overlay := filepath.Join(t.TempDir(), "example_test.go"), filepath.Join(t.TempDir(), "overlay.json")
	replacements, err := json.Marshal(map[string]props{"Replace": {path: replacement}})
	s.check(errors.Join(err, os.WriteFile(replacement, []byte(runnable), 0o600), os.WriteFile(overlay, replacements, 0o600)))

	output, err := exec.CommandContext(s.ctx, "go", "test", "-overlay", overlay, "-vet=off", "-count=1", "-v", "-run", "^Example", filepath.Dir(path)).CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	for _, rest := range strings.Split(runnable, "\nfunc Example")[1:] {
		if name, _, _ := strings.Cut(rest, "("); !strings.Contains(string(output), "--- PASS: Example"+name+" ") {
			t.Errorf("Example%s did not run", name)
		}
	}
}
