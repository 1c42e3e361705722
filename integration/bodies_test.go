package integration

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pulsar-filter/pulsar-filter/client"
	"github.com/pulsar-filter/pulsar-filter/internal/app/operator"
	"github.com/pulsar-filter/pulsar-filter/internal/app/route"
)

// within runs a part of a test on the same topic. It has a short deadline, since a message that is lost says nothing.
func (s *scene) within(name string, part func(*scene)) {
	s.Run(name, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(s.ctx, 30*time.Second)
		defer cancel()
		part(&scene{T: t, ctx: ctx, topic: s.topic})
	})
}

// digests describes bodies, in no order.
func digests(bodies [][]byte) (described []string) {
	for _, body := range bodies {
		described = append(described, fmt.Sprintf("%d bytes %.4x", len(body), sha256.Sum256(body)))
	}
	return slices.Sorted(slices.Values(described))
}

func (s *scene) sameBodies(got, want [][]byte) {
	s.Helper()
	surplus, missing := digests(got), []string{}
	for _, digest := range digests(want) {
		if at := slices.Index(surplus, digest); at >= 0 {
			surplus = slices.Delete(surplus, at, at+1)
		} else {
			missing = append(missing, digest)
		}
	}
	if len(surplus)+len(missing) > 0 {
		s.Fatalf("of %d bodies these are missing: %q\nand these were not sent: %q", len(want), missing, surplus)
	}
}

// expectBodies settles each message.
func (s *scene) expectBodies(consumer *client.Consumer, want [][]byte, settle func(*client.Message, context.Context) error) {
	s.Helper()
	var got [][]byte
	for range want {
		message, err := consumer.Receive(s.ctx)
		if err != nil {
			s.Error(err)
			break
		}
		got = append(got, message.Body)
		s.check(settle(message, s.ctx))
	}
	s.sameBodies(got, want)
}

func (s *scene) expectQueue(topic string, want [][]byte, options ...client.SubscribeOption) {
	s.Helper()
	s.expectBodies(s.consume(s.session(serverSide), client.Queue(topic), options...), want, (*client.Message).Ack)
	s.on(topic).drained("jms-queue")
}

func (s *scene) expectBrowsing(want [][]byte, options ...client.SubscribeOption) {
	s.Helper()
	var got [][]byte
	for message, err := range s.session(serverSide).Browse(s.ctx, client.Queue(s.topic), options...) {
		s.check(err)
		got = append(got, message.Body)
	}
	s.sameBodies(got, want)
}

func TestEveryReaderGetsTheProducersBytes(t *testing.T) {
	for _, language := range []string{"Java", "Go", "Python"} {
		t.Run(language, func(t *testing.T) {
			s := newScene(t)
			producer := s.bodyProducer(language)
			sent := producer.sendEveryForm(s, nil)
			s.within("browser", func(s *scene) { s.expectBrowsing(sent) })
			s.within("consumer", func(s *scene) { s.expectQueue(s.topic, sent, client.Prefetch(1)) })
			s.within("dead letters", func(s *scene) {
				policy := client.DeadLetters(client.DeadLetterPolicy{MaxDeliveries: 1, Topic: s.topic + "-failed"})
				s.expectBodies(s.consume(s.session(serverSide), client.Queue(s.topic+":failing"), policy), sent, (*client.Message).Nack)
				s.expectQueue(s.topic+"-failed", sent)
			})
			s.within("route", func(s *scene) { s.expectRouting(sent) })
			s.within("commands", func(s *scene) { s.expectCommandsToRead(sent) })

			s, keys := s.on(s.topic+"-encrypted"), s.newKeys()
			sent = producer.sendEveryForm(s, keys)
			s.within("encrypted, browser", func(s *scene) { s.expectBrowsing(sent, client.Decryption(keys)) })
			s.within("encrypted, consumer", func(s *scene) { s.expectQueue(s.topic, sent, client.Decryption(keys)) })
		})
	}
}

// expectRouting forwards to a topic, and to a server whose refusals make dead letters.
func (s *scene) expectRouting(sent [][]byte) {
	posted := make(chan []byte, 2*len(sent))
	url := s.endpoint(func(_ *http.Request, body []byte) int {
		posted <- body
		return http.StatusBadRequest
	})
	r := s.route(`
targets: {web: {http: "` + url + `"}}
routes:
  - {name: all, from: IN, position: earliest, deadLetters: IN-refused, rules: [{forward: [IN-out, {to: web}]}]}`)
	s.expectQueue(s.topic+"-out", sent)
	s.expectQueue(s.topic+"-refused", sent)
	r.stop()
	var got [][]byte
	for len(posted) > 0 {
		got = append(got, <-posted)
	}
	s.sameBodies(got, sent)
}

// expectCommandsToRead goes by sizes, and by each document's last field, since no command shows a whole body.
func (s *scene) expectCommandsToRead(sent [][]byte) {
	const size = "EXTENSION('json', 'size')"
	var sizes, documents []int
	for _, body := range sent {
		if sizes = append(sizes, len(body)); len(body) > 1 {
			documents = append(documents, len(body))
		}
	}
	numbers := func(words []string) (got []int) {
		for _, word := range words {
			if number, err := strconv.Atoi(word); err == nil {
				got = append(got, number)
			}
		}
		return got
	}

	var trial operator.Trial
	s.filterdJSON(&trial, "try", s.topic, "TRUE", "--samples", "100")
	var got []int
	for _, sample := range trial.Selected.Samples {
		got = append(got, sample.PayloadSize)
	}
	s.same(got, sizes)

	s.filterd(0, "sub", "create", s.topic, "sized", size+" > 0")
	for _, at := range []int{0, 11, len(sent) - 2, len(sent) - 1} { // an empty body and chunks, under the first codec and the last
		var inquiry struct{ Messages []operator.Sample }
		s.filterdJSON(&inquiry, "why", s.topic, "--subscription", "sized", trial.Selected.Samples[at].ID)
		s.same([]int{inquiry.Messages[0].PayloadSize}, sizes[at:at+1])
	}

	s.same(numbers(strings.Fields(s.filterd(0, "model", "sample", s.topic, size+" AS size", "--csv").stdout)), documents)

	var rehearsal route.Rehearsal
	file := s.routesFile(`routes: [{name: sizes, from: IN, rules: [{annotate: {size: "` + size + `"}, forward: IN-out}]}]`)
	s.filterdJSON(&rehearsal, "route", "--dry-run", "--last", "100", file)
	var annotations []string
	for _, message := range rehearsal.Routes[0].Messages {
		annotations = append(annotations, message.Annotations["size"])
	}
	s.same(numbers(annotations), documents)
}
