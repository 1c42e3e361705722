package integration

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

// program is one of those in clients/. It reads a command from each line, and answers with a line.
type program struct {
	turn     sync.Mutex
	commands io.Writer
	replies  *bufio.Reader
}

func (p *program) reply(s *scene, words ...any) string {
	s.Helper()
	reply, err := p.exchange(words...)
	if err != nil {
		s.Fatal(errors.Join(err, s.ctx.Err()))
	}
	return reply
}

func (p *program) ask(s *scene, words ...any) (numbers []int) {
	s.Helper()
	for payload := range strings.FieldsSeq(p.reply(s, words...)) {
		number, err := strconv.Atoi(payload)
		s.check(err)
		numbers = append(numbers, number)
	}
	return numbers
}

// built returns the path of something that "make clients" makes.
func (s *scene) built(name string) string {
	s.Helper()
	path := filepath.Join(cluster.Root, "build", name)
	if _, err := os.Stat(path); err != nil && os.Getenv("FILTERD_REQUIRE_BROKER") == "" {
		s.Skipf(`build/%s is missing; "make clients" makes it, with Java and Python`, name)
	} else {
		s.check(err)
	}
	return path
}

// javaClient runs the library on a class path: the broker's own, or another release's.
func (s *scene) javaClient(classPathFile, url string, flags ...string) *program {
	s.Helper()
	return s.javaProgram("clients.PlainConsumer", classPathFile, url, flags...)
}

func (s *scene) javaProgram(class, classPathFile, url string, flags ...string) *program {
	s.Helper()
	jars, err := os.ReadFile(s.built(classPathFile))
	s.check(err)
	classPath := s.built("clients/classes") + string(os.PathListSeparator) + string(jars)
	return s.runProgram("java", append(flags, "-Xmx128m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classPath, class, url)...)
}

func (s *scene) pythonClient() plainClient {
	s.Helper()
	return s.pythonProgram("plain_consumer.py")
}

func (s *scene) pythonProgram(script string) *program {
	s.Helper()
	python := filepath.Join(filepath.Dir(s.built("clients/venv/installed")), "bin/python")
	return s.runProgram(python, filepath.Join(cluster.Root, "integration/clients", script), cluster.ServiceURL)
}

func (s *scene) runProgram(name string, args ...string) *program {
	s.Helper()
	command := exec.CommandContext(s.ctx, name, args...)
	var log strings.Builder
	command.Stderr = &log
	commands, err := command.StdinPipe()
	s.check(err)
	replies, err := command.StdoutPipe()
	s.check(err)
	s.check(command.Start())
	s.Cleanup(func() {
		_ = command.Process.Kill() // it may have ended
		_ = command.Wait()
		if s.Failed() {
			s.Logf("%s logged:\n%s", name, &log)
		}
	})
	return &program{commands: commands, replies: bufio.NewReader(replies)}
}
