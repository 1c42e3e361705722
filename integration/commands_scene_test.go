package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// commandResult is how a run of a command ended. Its text has single spaces, whatever the widths of the columns.
type commandResult struct {
	status               int
	stdout, stderr, text string
}

// commandEnvironment names the broker in a client.conf, and hides any other that the machine's user has set up.
func (s *scene) commandEnvironment(conf string) []string {
	s.Helper()
	folder := s.TempDir()
	s.check(os.WriteFile(filepath.Join(folder, "client.conf"), []byte(conf), 0o600))
	return []string{"PULSAR_CLIENT_CONF=" + filepath.Join(folder, "client.conf"), "HOME=" + folder,
		"PATH=" + filepath.Join(cluster.Root, "bin") + string(os.PathListSeparator) + os.Getenv("PATH")}
}

func openClientConf() string {
	return fmt.Sprintf("webServiceUrl=%s\nbrokerServiceUrl=%s\n", cluster.Admin.URL, cluster.ServiceURL)
}

func (s *scene) execute(conf, program string, args ...string) commandResult {
	s.Helper()
	var stdout, stderr strings.Builder
	command := exec.CommandContext(s.ctx, program, args...)
	command.Dir, command.Env, command.Stdout, command.Stderr = cluster.Root, s.commandEnvironment(conf), &stdout, &stderr
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		s.check(err)
	}
	s.Logf("$ %s %q\n%s%s", filepath.Base(program), args, &stdout, &stderr)
	return commandResult{command.ProcessState.ExitCode(), stdout.String(), stderr.String(), strings.Join(strings.Fields(stdout.String()+stderr.String()), " ")}
}

// filterd runs the program on the shared broker, and requires an exit status.
func (s *scene) filterd(status int, args ...string) commandResult {
	s.Helper()
	return s.filterdWith(openClientConf(), status, args...)
}

func (s *scene) filterdWith(conf string, status int, args ...string) commandResult {
	s.Helper()
	result := s.execute(conf, filepath.Join(cluster.Root, "bin/filterd"), args...)
	if result.status != status {
		s.Fatalf("exit %d, want %d", result.status, status)
	}
	return result
}

func (s *scene) filterdJSON(report any, args ...string) {
	s.Helper()
	s.check(json.Unmarshal([]byte(s.filterd(0, append(args, "--json")...).stdout), report))
}

func (s *scene) says(result commandResult, phrases ...string) {
	s.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(result.text, phrase) {
			s.Errorf("the output lacks %q", phrase)
		}
	}
}

// partitioned gives the scene's topic partitions, and returns a scene for each.
func (s *scene) partitioned(count int) (partitions []*scene) {
	s.Helper()
	s.call(http.MethodPut, "/partitions", count)
	for i := range count {
		partitions = append(partitions, &scene{T: s.T, ctx: s.ctx, topic: fmt.Sprint(s.topic, "-partition-", i)})
	}
	return partitions
}
