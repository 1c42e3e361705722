package integration

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
)

var (
	// quickStartProgram finds a block whose first line is a comment that names its file.
	quickStartProgram = regexp.MustCompile("(?ms)^```(?:python|java)\n((?:#|//) (\\S+)\n.*?)^```")
	quickStartOutput  = regexp.MustCompile("(?ms)^```json\n(.*?)^```")
	quickStartOrder   = regexp.MustCompile(`\{"id".*\}\n`)
)

// The page's programs and commands run as they stand, but for the broker's address and the topic's name.
func TestTheQuickStart(t *testing.T) {
	for _, language := range []string{"python", "java"} {
		t.Run(language, func(t *testing.T) { followQuickStart(newScene(t), language) })
	}
}

func followQuickStart(s *scene, language string) {
	page := strings.NewReplacer("pulsar://localhost:6650", cluster.ServiceURL, "demo-orders", path.Base(s.topic)).
		Replace(string(s.readFile("docs/quick-start.md")))
	folder := s.TempDir()
	for _, program := range quickStartProgram.FindAllStringSubmatch(page, -1) {
		s.check(os.WriteFile(filepath.Join(folder, program[2]), []byte(program[1]), 0o600))
	}
	const setUp = `cd "$1" && export PATH="$2:$PATH" CLASSPATH="$(cat "$3")" && exec `
	python, jars := filepath.Join(filepath.Dir(s.built("clients/venv/installed")), "bin"), s.built("broker.classpath")

	var printed, commandsSaid strings.Builder
	for _, words := range readmeCommands(page) {
		line := strings.Join(words, " ")
		if words[0] != "filterd" && words[0] != language {
			s.Log("not run:", line)
			continue
		}
		if words[1] == "doctor" { // the other tests leave faulty subscriptions on this broker
			healthy := &scene{T: s.T, ctx: s.ctx, topic: s.topic + "-healthy"}
			healthy.producer(pulsar.ProducerOptions{})
			line += " " + healthy.topic
		}
		result := s.execute(openClientConf(), "sh", "-c", setUp+line, "sh", folder, python, jars)
		if result.status != 0 {
			s.Fatalf("%s: exit %d", line, result.status)
		}
		if words[0] == language {
			printed.WriteString(strings.Join(quickStartOrder.FindAllString(result.stdout, -1), ""))
		} else {
			commandsSaid.WriteString(result.text + " ")
		}
	}

	if want := quickStartOutput.FindStringSubmatch(page); want == nil || printed.String() != want[1] {
		s.Errorf("the consumer printed\n%s\nand the page shows %q", &printed, want)
	}
	s.says(commandResult{text: commandsSaid.String()}, "selected 2 50.0%", "billing ok")
	s.drained("billing")
}
