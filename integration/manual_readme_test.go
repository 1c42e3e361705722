package integration

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
)

var (
	shellBlock = regexp.MustCompile("(?ms)^```(sh|console)\n(.*?)^```")
	shellWord  = regexp.MustCompile(`(?:[^\s"']|"[^"]*"|'[^']*')+`)
	// ownAddress finds a line that would reach, or listen on, an address other than the test broker's.
	ownAddress = regexp.MustCompile(`filterd serve|--(admin-url|admin-service-url|url)\b|PULSAR_CLIENT_`)
	exampleID  = regexp.MustCompile(`\b\d+:\d+(:-?\d+){0,2}\b`)
)

// readmeCommands gives the words of each command of the README's shell blocks, without comments.
func readmeCommands(readme string) (commands [][]string) {
	for _, block := range shellBlock.FindAllStringSubmatch(readme, -1) {
		for line := range strings.Lines(strings.ReplaceAll(block[2], "\\\n", " ")) {
			line, prompted := strings.CutPrefix(line, "$ ")
			words := shellWord.FindAllString(line, -1)
			if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
				words = words[:comment]
			}
			if len(words) > 0 && (prompted || block[1] == "sh") {
				commands = append(commands, words)
			}
		}
	}
	return commands
}

// isFilterdAlone is true of a pipeline that needs filterd and writes no file.
func isFilterdAlone(words []string) bool {
	found := false
	for i, word := range words {
		if strings.HasPrefix(word, ">") {
			return false
		}
		if i == 0 || slices.Contains([]string{"|", "&&", "||", ";"}, words[i-1]) {
			if found = found || filepath.Base(word) == "filterd"; !slices.Contains([]string{"filterd", "echo", "printf", "cat"}, filepath.Base(word)) {
				return false
			}
		}
	}
	return found && !ownAddress.MatchString(strings.Join(words, " "))
}

// The README may use the topic orders, and on it the subscription billing. Each filterd line must exit 0.
func TestTheCommandsOfTheREADME(t *testing.T) {
	s := newScene(t)
	readme, err := os.ReadFile(filepath.Join(cluster.Root, "README.md"))
	s.check(err)
	s.topic = "persistent://public/default/orders"
	producer := s.producer(pulsar.ProducerOptions{DisableBatching: true})
	defer s.call(http.MethodDelete, "?force=true", nil)
	defer producer.Close()
	id, err := producer.Send(s.ctx, &pulsar.ProducerMessage{Payload: []byte("0"), Properties: props{"region": "us", "total": "250"}})
	s.check(err)
	s.send(producer, props{"region": "eu", "total": "250"}, props{"region": "eu", "total": "50"})
	commands := readmeCommands(string(readme))
	if !slices.ContainsFunc(commands, func(words []string) bool { return strings.Contains(strings.Join(words, " "), "sub create") }) {
		s.filterd(0, "sub", "create", "orders", "billing", inEU, "--position", "earliest")
	}

	made, ran := 0, 0
	for _, words := range commands {
		line := strings.Join(words, " ")
		switch {
		case words[0] == "make": // which is what runs this test, so it is only asked whether it could
			targets := words[1:]
			if end := slices.IndexFunc(targets, func(word string) bool { return strings.ContainsAny(word[:1], "|&;>") }); end >= 0 {
				targets = targets[:end]
			}
			made++
			if status := s.execute("", "make", append([]string{"--question"}, targets...)...).status; status > 1 {
				t.Errorf("%s: make has no such target", line)
			}
		case isFilterdAlone(words):
			if slices.Contains(words, "why") {
				line = exampleID.ReplaceAllString(line, id.String())
			}
			if strings.HasSuffix(line, " doctor") || strings.HasSuffix(line, " --probe") || strings.HasSuffix(line, " audit") || strings.HasSuffix(line, " sub list") {
				line += " orders" // the other tests leave faulty subscriptions on this broker
			}
			ran++
			if result := s.execute(openClientConf(), "sh", "-c", line); result.status != 0 {
				t.Errorf("%s: exit %d", line, result.status)
			}
		default:
			t.Log("not run:", line)
		}
	}
	if made == 0 || ran == 0 {
		t.Errorf("found %d lines for make and %d for filterd", made, ran)
	}
}
