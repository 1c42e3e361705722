package integration

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
)

const (
	module         = "github.com/pulsar-filter/pulsar-filter"
	releaseVersion = "v0.99.7"
	releaseName    = "filterd-" + releaseVersion
	thisPlatform   = runtime.GOOS + "-" + runtime.GOARCH
)

// shell runs commands in a folder, and returns their standard output.
type shell struct {
	*testing.T
	folder string
	env    []string
}

func (sh shell) run(command ...string) string {
	sh.Helper()
	var stderr strings.Builder
	process := exec.CommandContext(sh.Context(), command[0], command[1:]...)
	process.Dir, process.Env, process.Stderr = sh.folder, append(os.Environ(), sh.env...), &stderr
	output, err := process.Output()
	if err != nil {
		sh.Fatalf("%v: %v\n%s%s", command, err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

var releaseIsMade bool

// releaseOf runs "make dist" once, and returns the folder that it fills.
func releaseOf(t *testing.T) string {
	folder := filepath.Join(cluster.Root, "build/test-release")
	if !releaseIsMade {
		shell{T: t, folder: cluster.Root}.run("make", "dist", "DIST="+folder, "VERSION="+releaseVersion, "PLATFORMS="+thisPlatform)
		releaseIsMade = true
	}
	return folder
}

// useDaemon has the broker ask another daemon until the test ends.
func (s *scene) useDaemon(options harness.DaemonOptions) {
	s.Helper()
	s.Cleanup(func() { s.check(cluster.RestartDaemon(context.Background(), harness.DaemonOptions{})) })
	s.check(cluster.RestartDaemon(s.ctx, options))
}

// checkRelease has a program that lies outside the checkout filter for the broker.
func checkRelease(sh shell, program string) {
	sh.Helper()
	if version := sh.run(program, "--version"); !strings.Contains(version, releaseVersion) {
		sh.Errorf("the version is %q", version)
	}
	s := newScene(sh.T)
	s.Cleanup(func() { awaitFiltering(sh.T) })
	s.useDaemon(harness.DaemonOptions{Command: []string{program}})
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEUAlwaysAsked)})
	s.publish(us, eu, us)
	s.expect(consumer, 1)
	s.expectCounts("sub", 1, 2)
}

func TestTheReleaseArchive(t *testing.T) {
	s := newScene(t)
	released, outside := releaseOf(t), shell{T: t, folder: t.TempDir()}
	read := func(path ...string) []byte {
		content, err := os.ReadFile(filepath.Join(path...))
		s.check(err)
		return content
	}
	files, err := os.ReadDir(released)
	s.check(err)
	for _, file := range files {
		line := fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(read(released, file.Name())), file.Name())
		if file.Name() != "SHA256SUMS" && !bytes.Contains(read(released, "SHA256SUMS"), line) {
			t.Errorf("SHA256SUMS lacks %s", line)
		}
		if strings.HasSuffix(file.Name(), ".tar.gz") {
			outside.run("tar", "-xzf", filepath.Join(released, file.Name()))
		}
	}

	nar, err := zip.OpenReader(filepath.Join(released, releaseName+".nar"))
	s.check(err)
	defer nar.Close()
	for platform, machine := range map[string]elf.Machine{"linux-amd64": elf.EM_X86_64, "linux-arm64": elf.EM_AARCH64} {
		bundled, err := fs.ReadFile(nar, "META-INF/daemon/"+platform+"/filterd")
		s.check(err)
		program, err := elf.NewFile(bytes.NewReader(bundled))
		s.check(err)
		if program.Machine != machine || program.Section(".interp") != nil {
			t.Errorf("the daemon for %s is for %v, or is not static", platform, program.Machine)
		}
		if !bytes.Equal(bundled, read(outside.folder, releaseName+"-"+platform, "filterd")) {
			t.Errorf("the .nar and the archive hold different daemons for %s", platform)
		}
	}
	for file, text := range map[string]string{
		"licences/go/github.com/apache/pulsar-client-go/NOTICE": "Apache",
		"licences/java/protobuf-javalite/LICENSE":               "Redistribution",
		"licences/java/THIRD-PARTY.txt":                         "io.grpc:grpc-core",
	} {
		bundled, err := fs.ReadFile(nar, file)
		s.check(err)
		if !bytes.Contains(bundled, []byte(text)) || !bytes.Equal(bundled, read(outside.folder, releaseName+"-"+thisPlatform, file)) {
			t.Errorf("%s lacks %q, or is another in the archive", file, text)
		}
	}
	checkRelease(outside, filepath.Join(outside.folder, releaseName+"-"+thisPlatform, "filterd"))
}

func TestTheReleaseFromAGitURL(t *testing.T) {
	newScene(t)
	outside := shell{T: t, folder: t.TempDir(), env: []string{"GIT_CONFIG_GLOBAL=" + os.DevNull}}
	in := func(name string) string { return filepath.Join(outside.folder, name) }
	outside.run("git", "init", "--bare", "--initial-branch=main", in("repository"))
	for _, step := range [][]string{{"add", "--all"}, {"commit", "--message=release"}, {"tag", releaseVersion}} {
		git := []string{"git", "-C", cluster.Root, "--git-dir", in("repository"), "--work-tree", ".", "-c", "user.name=test", "-c", "user.email=test@example.org"}
		outside.run(append(git, step...)...)
	}
	// A module cache of its own, since the version names other files each time. The usual one feeds it.
	proxies := "file://" + outside.run("go", "env", "GOMODCACHE") + "/cache/download," + outside.run("go", "env", "GOPROXY")
	outside.env = append(outside.env,
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+in("repository")+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
		"GONOPROXY="+module, "GOPROXY="+proxies, "GOSUMDB=off", "GOMODCACHE="+in("modules"), "GOBIN="+in("bin"), "GOFLAGS=-trimpath -modcacherw", "CGO_ENABLED=0")
	outside.run("go", "install", module+"/cmd/filterd@"+releaseVersion)
	checkRelease(outside, in("bin/filterd"))

	outside.folder = t.TempDir()
	outside.run("cp", filepath.Join(cluster.Root, "integration/importer/main.go"), ".")
	outside.run("go", "mod", "init", "example.org/importer")
	outside.run("go", "get", module+"/client@"+releaseVersion)
	outside.run("go", "build")
	s := newScene(t)
	s.publish(us, eu)
	if got := outside.run("./importer", cluster.ServiceURL, cluster.Admin.URL, s.topic); got != "1" {
		t.Errorf("another module's consumer got %q", got)
	}
}
