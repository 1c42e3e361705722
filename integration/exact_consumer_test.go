package integration

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

// ackMode says how a consumer is set up to acknowledge a batch's members.
type ackMode = string

const (
	byDefault       ackMode = "defaults"
	byIndex         ackMode = "by-index" // batch-index acknowledgement is on, and undeclared
	byDeclaredIndex ackMode = "declared"
	byBatch         ackMode = "whole-acks" // it is off, for a library that has it on by default
)

// consumerOptions are what every library can be asked for. The zero value is an Exclusive consumer of "sub".
type consumerOptions struct {
	subscription    string
	kind            string // a subscription type, "Reader" or "NamedReader"
	acks            ackMode
	selector        string // the consumer's own
	ackTimeout      time.Duration
	deadLetterTopic string // for what has been delivered twice
	retries         bool
	url, trustFile  string // of another way to the broker
}

func (o consumerOptions) properties() props {
	properties := props{}
	if o.selector != "" {
		properties = selecting(o.selector)
	}
	if o.acks == byDeclaredIndex {
		properties["filterd.batchIndexAck"] = "true"
	}
	return properties
}

func (o consumerOptions) acksByIndex() bool { return o.acks == byIndex || o.acks == byDeclaredIndex }

func (o consumerOptions) isShared() bool { return strings.HasSuffix(o.kind, "Shared") }

// plainClient is one of Pulsar's own client libraries, with nothing of ours in it.
type plainClient interface {
	open(s *scene, options consumerOptions) (libraryConsumer, error)
}

type libraryConsumer interface {
	// poll waits a moment, and gives a line for each message that is there: its serialised id in base64,
	// its payload, which begins with its number, and all else that the library shows of it.
	poll(most int) ([]string, error)
	// act takes the places of messages among all that poll has given, unless the action says otherwise.
	act(action action, arguments ...any) error
}

type action string

const (
	acknowledge      action = "ack"
	acknowledgeUpTo  action = "cumulative"
	refuse           action = "nack"
	retryLater       action = "retry"
	commitAcks       action = "commit" // these four have a transaction each
	abortAcks        action = "abort"
	commitAckUpTo    action = "commit-cumulative"
	abortAckUpTo     action = "abort-cumulative"
	seekToID         action = "seek"      // takes a serialised id in base64
	seekToTime       action = "seek-time" // takes Unix milliseconds
	stopPermits      action = "pause"     // only Java
	requireConnected action = "connected" // only Java
	closeConsumer    action = "close"
)

func (a action) isCumulative() bool { return strings.HasSuffix(string(a), "cumulative") }

type delivery struct {
	number      int
	id          pulsar.MessageID
	description string // all but the id
	place       int
}

func numbersOf(deliveries []delivery) (numbers []int) {
	for _, each := range deliveries {
		numbers = append(numbers, each.number)
	}
	return numbers
}

// plainConsumer is a consumer of any library. It is closed when its test ends.
type plainConsumer struct {
	s        *scene
	options  consumerOptions
	library  libraryConsumer
	habit    action // how [scene.finish] has it acknowledge
	received int
}

func (s *scene) open(client plainClient, options consumerOptions) *plainConsumer {
	s.Helper()
	options.subscription, options.kind = cmp.Or(options.subscription, "sub"), cmp.Or(options.kind, "Exclusive")
	consumer, err := client.open(s, options)
	s.check(err)
	s.Cleanup(func() { _ = consumer.act(closeConsumer) }) // it may be closed already
	return &plainConsumer{s: s, options: options, library: consumer, habit: acknowledge}
}

func (c *plainConsumer) poll(most int) (deliveries []delivery) {
	c.s.Helper()
	lines, err := c.library.poll(most)
	c.s.check(err)
	for _, line := range lines {
		serialised, description, _ := strings.Cut(line, " ")
		id, err := parseID(serialised)
		c.s.check(err)
		payload, _, _ := strings.Cut(description, " ")
		number, err := strconv.Atoi(payload)
		c.s.check(err)
		deliveries = append(deliveries, delivery{number, id, description, c.received})
		c.received++
	}
	return deliveries
}

func (c *plainConsumer) try(action action, deliveries ...delivery) error {
	var places []any
	for _, each := range deliveries {
		places = append(places, each.place)
	}
	return c.library.act(action, places...)
}

func (c *plainConsumer) do(action action, deliveries ...delivery) {
	c.s.Helper()
	c.s.check(c.try(action, deliveries...))
}

// collect polls until nothing is missing, and does an action, if one is given, to each message as it comes.
func (c *plainConsumer) collect(each action, missing func(got []int) int) (deliveries []delivery) {
	c.s.Helper()
	for most := missing(nil); most > 0; most = missing(numbersOf(deliveries)) {
		if c.s.ctx.Err() != nil {
			c.s.Fatalf("of %d sent, %d more should have come after %.600s", c.s.sent, most, fmt.Sprint(numbersOf(deliveries)))
		}
		more := c.poll(most)
		if deliveries = append(deliveries, more...); each != "" && len(more) > 0 {
			c.do(each, more...)
		}
	}
	return deliveries
}

// hold receives exactly these messages next, in order unless the subscription is shared. It returns them in order.
func (c *plainConsumer) hold(want ...int) []delivery {
	c.s.Helper()
	return c.checked(c.collect("", func(got []int) int { return len(want) - len(got) }), want)
}

// expect is [plainConsumer.hold] that acknowledges each message.
func (c *plainConsumer) expect(want ...int) []delivery {
	c.s.Helper()
	return c.checked(c.collect(acknowledge, func(got []int) int { return len(want) - len(got) }), want)
}

func (c *plainConsumer) checked(deliveries []delivery, want []int) []delivery {
	c.s.Helper()
	if c.options.isShared() {
		slices.SortFunc(deliveries, func(a, b delivery) int { return a.number - b.number })
	}
	c.s.same(numbersOf(deliveries), want)
	return deliveries
}

// holdAtLeast receives until these messages have come, among any others.
func (c *plainConsumer) holdAtLeast(want ...int) []delivery {
	c.s.Helper()
	return c.collect("", func(got []int) int { return len(without(want, got)) })
}

// done acknowledges in the consumer's habit.
func (c *plainConsumer) done(deliveries []delivery) {
	c.s.Helper()
	if len(deliveries) > 0 && c.habit.isCumulative() {
		c.do(c.habit, deliveries[len(deliveries)-1])
	} else if len(deliveries) > 0 {
		c.do(c.habit, deliveries...)
	}
}

// finish has the consumers of one subscription acknowledge all that comes, until it has no backlog. It returns what each got.
func (s *scene) finish(consumers ...*plainConsumer) [][]int {
	s.Helper()
	got := make([][]int, len(consumers))
	s.until(func() error {
		for i, consumer := range consumers {
			deliveries := consumer.poll(receiverQueue)
			consumer.done(deliveries)
			got[i] = sorted(append(got[i], numbersOf(deliveries)...))
		}
		stats, err := cluster.Stats(s.ctx, s.topic)
		if own, exists := stats[consumers[0].options.subscription]; err == nil && (!exists || own.Backlog > 0) {
			return fmt.Errorf("the subscription has %+v after %.600s", own, fmt.Sprint(got))
		}
		return err
	})
	return got
}

func without(numbers, others []int) []int {
	return slices.DeleteFunc(slices.Clone(numbers), func(number int) bool { return slices.Contains(others, number) })
}

// between requires all of least, and nothing beyond most. It allows repeats.
func (s *scene) between(least, got, most []int) {
	s.Helper()
	if lost, unwanted := without(least, got), without(got, most); len(lost)+len(unwanted) > 0 {
		s.Fatalf("%v did not come, and %v should not have, in %v", lost, unwanted, got)
	}
}
