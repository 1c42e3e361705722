package integration

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar"
)

// plainClient is one of Pulsar's own client libraries, with nothing of ours in it.
type plainClient interface {
	// subscribe opens a consumer, and leaves it open. The options are "defaults", "declared"
	// (batch-index acknowledgement on, and said so) or, for Java, "whole-acks" (it is off).
	subscribe(s *scene, subscription, kind, options string)
	// take receives and acknowledges numbered messages on the latest consumer.
	take(s *scene, count int) []int
	// describe does so with any messages, and gives all that the library shows of each.
	describe(s *scene, count int) []string
}

type goClient struct{ consumer pulsar.Consumer }

func (c *goClient) subscribe(s *scene, subscription, kind, options string) {
	s.Helper()
	settings := pulsar.ConsumerOptions{Topic: s.topic, SubscriptionName: subscription, Type: subscriptionTypes[kind]}
	if options == "declared" {
		settings = declared(settings)
	}
	var err error
	c.consumer, err = library.Subscribe(settings)
	s.check(err)
	s.Cleanup(c.consumer.Close)
}

func (c *goClient) take(s *scene, count int) (numbers []int) {
	s.Helper()
	for range count {
		messages, number := s.receive(c.consumer, 1)
		s.check(c.consumer.Ack(messages[0]))
		numbers = append(numbers, number...)
	}
	return numbers
}

func (c *goClient) describe(s *scene, count int) (lines []string) {
	s.Helper()
	for range count {
		m, err := c.consumer.Receive(s.ctx)
		s.check(err)
		s.check(c.consumer.Ack(m))
		index := "none"
		if m.Index() != nil {
			index = fmt.Sprint(*m.Index(), " ", m.BrokerPublishTime().UnixMilli())
		}
		lines = append(lines, fmt.Sprintf("%v %d/%d %v key=%s schema=%x index=%s %d %d %s %s", m.ID(), m.ID().BatchIdx(), m.ID().BatchSize(), m.Properties(),
			m.Key(), m.SchemaVersion(), index, m.EventTime().UnixMilli(), m.PublishTime().UnixMilli(), m.ProducerName(), m.Payload()))
	}
	return lines
}

// program is a consumer in clients/. It reads a command from each line, "subscribe TOPIC
// SUBSCRIPTION TYPE OPTIONS" or "take COUNT", and answers with a line of the payloads taken.
// "describe COUNT" is answered with a description of each message, and tabs between them.
// Java also has "send TOPIC commit|abort FIRST COUNT", for a numbered batch in a transaction with every fifth in the EU;
// "commit COUNT" and "abort COUNT", which take them in a transaction,
// and "hold", which takes one and closes the consumer, leaving the transaction for "release" to abort.
type program struct {
	commands io.Writer
	replies  *bufio.Reader
}

func (p *program) subscribe(s *scene, subscription, kind, options string) {
	s.Helper()
	p.ask(s, "subscribe", s.topic, subscription, kind, options)
}

func (p *program) take(s *scene, count int) []int {
	s.Helper()
	return p.ask(s, "take", count)
}

func (p *program) describe(s *scene, count int) []string {
	s.Helper()
	return strings.Split(p.reply(s, "describe", count), "\t")
}

func (p *program) reply(s *scene, words ...any) string {
	s.Helper()
	_, unsent := fmt.Fprintln(p.commands, words...)
	reply, err := p.replies.ReadString('\n')
	if err := errors.Join(unsent, err); err != nil {
		s.Fatalf("%v: %v", words, errors.Join(err, s.ctx.Err()))
	}
	return strings.TrimSuffix(reply, "\n")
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

// javaClient runs the library on a class path: the broker's own, or a newer one.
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
	return &program{commands, bufio.NewReader(replies)}
}
