package integration

import (
	"bufio"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/app/jsonline"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

// numbersIn reads the payloads of grep's lines.
func (s *scene) numbersIn(lines string) (numbers []int) {
	s.Helper()
	for line := range strings.Lines(lines) {
		message, err := jsonline.Parse([]byte(line))
		s.check(err)
		number, err := strconv.Atoi(strings.TrimSpace(string(message.Payload)))
		s.check(err)
		numbers = append(numbers, number)
	}
	return numbers
}

func (s *scene) grep(args ...string) []int {
	s.Helper()
	return s.numbersIn(s.filterd(0, append([]string{"grep", s.topic}, args...)...).stdout)
}

func TestGrepFindsEveryKindOfMessageAndAcknowledgesNone(t *testing.T) {
	s := newScene(t)
	s.createSubscription("keep", nil)
	s.publish(everyNth(500, 2000)...)
	s.send(s.producer(pulsar.ProducerOptions{BatchingMaxMessages: 100, CompressionType: pulsar.LZ4}), everyNth(250, 1000)...)
	s.sendChunked(350, us, eu, us)
	s.publish(props{"region": "eu", "JMSExpiration": "1"})
	s.publish(slices.Repeat([]props{us}, 1000)...)
	want := slices.Concat(steps(0, 2000, 500), steps(2000, 3000, 250), []int{3001, 3003})
	before := s.statsWhen("keep", func(subscriptionStats) bool { return true }).Backlog
	bytesSent := func() (stats struct{ BytesOutCounter, BytesInCounter int }) {
		s.check(cluster.Admin.Call(s.ctx, http.MethodGet, admin.TopicPath(s.topic)+"/stats", nil, &stats))
		return stats
	}
	s.same(s.grep(inEU), want)
	if stats := bytesSent(); stats.BytesOutCounter*20 > stats.BytesInCounter {
		t.Errorf("the bytes in and out are %+v", stats)
	}
	s.same(s.grep(inEU, "--limit", "5"), want[:5])
	s.says(s.filterd(1, "grep", s.topic, "region = 'asia'"), "reading:")
	if after := s.statsWhen("keep", func(subscriptionStats) bool { return true }).Backlog; after != before {
		t.Errorf("the backlog has gone from %d to %d", before, after)
	}
}

func TestGrepGoesByPublishTimeOverAllPartitions(t *testing.T) {
	s := newScene(t)
	partitions, start := s.partitioned(2), time.Now().Add(-100*time.Hour).Truncate(time.Second)
	const publishTime = 3 // the field's number
	store := func(partition *scene, hours []int) {
		var entries [][]byte
		for _, n := range hours {
			message := entrytest.Message{Properties: []string{"n", strconv.Itoa(n)}, Payload: []byte(strconv.Itoa(n))}
			entries = append(entries, entrytest.Single(message, entrytest.Varint(publishTime, uint64(start.Add(time.Duration(n)*time.Hour).UnixMilli()))))
		}
		partition.storeEntries(entries...)
	}
	for p, partition := range partitions {
		partition.createSubscription("keep", nil) // which loads it
		store(partition, steps(p, 90, 2))
	}
	at := func(hours time.Duration) string { return start.Add(hours * time.Hour).Format(time.RFC3339) }
	s.same(s.grep("n < 10"), steps(0, 10, 1))
	s.same(s.grep("n <> 42", "--since", at(40), "--until", at(44)), []int{40, 41, 43, 44})
	s.same(s.grep("TRUE", "--since", "12h30m"), []int{88, 89})

	// Old messages come late, as from another cluster. The last is from a producer whose clock is ahead.
	s.unload()
	partitions[0].createSubscription("again", nil)
	store(partitions[0], append(steps(-99, 0, 1), 110))
	s.same(s.grep("TRUE", "--since", at(-2), "--until", at(-1)), []int{-2, -1})
	s.same(s.grep("n < 100", "--since", at(88)), []int{88, 89})
	result := s.filterd(0, "grep", s.topic, "TRUE", "--since", at(105))
	s.same(s.numbersIn(result.stdout), []int{110})
	s.says(result, "100 of 100 entries")
}

func TestGrepFollows(t *testing.T) {
	s := newScene(t)
	s.publish(eu, us)
	command := exec.CommandContext(s.ctx, filepath.Join(cluster.Root, "bin/filterd"), "grep", s.topic, inEU, "--follow")
	command.Env = s.commandEnvironment(openClientConf())
	output, err := command.StdoutPipe()
	s.check(errors.Join(err, command.Start()))
	lines := bufio.NewReader(output)
	for _, want := range []int{0, 3} {
		line, err := lines.ReadString('\n')
		s.check(err)
		s.same(s.numbersIn(line), []int{want})
		s.send(s.producer(pulsar.ProducerOptions{}), us, eu)
	}
	s.check(errors.Join(command.Process.Signal(os.Interrupt), command.Wait()))
}

func TestGrepPrintsPayloadsThatEvalReads(t *testing.T) {
	for _, kind := range []string{"json", "avro", "native", "supplied"} {
		t.Run(kind, func(t *testing.T) {
			s := newScene(t)
			s.publishReadings(kind)
			all := filepath.Join(t.TempDir(), "all.jsonl")
			s.check(os.WriteFile(all, []byte(s.filterd(0, "grep", s.topic, "TRUE").stdout), 0o600))
			for _, question := range recordQuestions {
				found := s.execute(openClientConf(), filepath.Join(cluster.Root, "bin/filterd"), "grep", s.topic, question.selector)
				if read := s.filterd(found.status, "eval", question.selector, all); read.stdout != found.stdout {
					t.Errorf("eval and grep differ on %s", question.selector)
				}
			}
		})
	}
}
