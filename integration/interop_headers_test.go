package integration

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pulsar-filter/pulsar-filter/client"
)

// headers is what both clients can show of a message. Times are in Unix milliseconds, and 0 if absent.
type headers struct {
	id                                  string
	timestamp, deliveryTime, expiration int64
	chosenHeaders
}

// chosenHeaders are those that a sender picks outright.
type chosenHeaders struct {
	correlationID, messageType, replyTo, group string
	priority                                   int
	nonPersistent, redelivered                 bool
}

func headersInJava(m javaMessage) headers {
	const nonPersistent = 1
	group := strings.TrimPrefix(m.Properties["JMSXGroupID"], "String:")
	return headers{m.ID, m.Timestamp, m.DeliveryTime, m.Expiration, chosenHeaders{
		string(m.CorrelationID), m.Type, m.ReplyTo, group, m.Priority, m.DeliveryMode == nonPersistent, m.Redelivered,
	}}
}

func headersInGo(m *client.Message) headers {
	millis := func(t time.Time) int64 { return max(t.UnixMilli(), 0) }
	var replyTo string
	if m.ReplyTo != (client.Destination{}) {
		replyTo = javaName(m.ReplyTo)
	}
	return headers{m.ID, millis(m.Timestamp), millis(m.DeliveryTime), millis(m.Expiration), chosenHeaders{
		m.CorrelationID, m.Type, replyTo, m.GroupID, m.Priority, m.NonPersistent, m.Redelivered(),
	}}
}

// bothSides is a topic with a consumer in each language.
type bothSides struct {
	*scene
	java    *starlightSession
	session *client.Session
	topic   client.Destination
	theirs  *starlightConsumer
	ours    *client.Consumer
}

func (s *scene) bothSides(config javaOptions) *bothSides {
	b := &bothSides{scene: s, java: s.starlight(config), session: s.session(client.Config{}), topic: client.Topic(s.topic)}
	b.theirs, b.ours = b.java.subscribe(b.topic, nil), s.consume(b.session, b.topic)
	return b
}

// agreedHeaders receives messages on both sides, and checks that they see the same.
func (b *bothSides) agreedHeaders(count int) (all []headers) {
	b.Helper()
	theirs := b.theirs.receive(count)
	for i, message := range b.receiveAll(b.ours, count) {
		all = append(all, headersInGo(message))
		if inJava := headersInJava(theirs[i]); all[i] != inJava {
			b.Errorf("message %d of %d:\nGo sees   %+v\nJava sees %+v", i, count, all[i], inJava)
		}
	}
	return all
}

type headerCase struct {
	name        string
	want        chosenHeaders
	replyTo     client.Destination
	timeToLive  time.Duration
	noTimestamp bool
}

var headerCases = []headerCase{
	{name: "defaults", want: chosenHeaders{priority: 4}},
	{
		name: "all set", replyTo: client.Queue("answers:mine"), timeToLive: time.Hour,
		want: chosenHeaders{awkwardText, awkwardText, "queue persistent://public/default/answers:mine", awkwardText, 9, true, false},
	},
	{
		name: "a correlation id that is no text", replyTo: client.Topic("persistent://shop/eu/answers"), noTimestamp: true,
		want: chosenHeaders{correlationID: "\xff\x00\xfe", replyTo: "topic persistent://shop/eu/answers", priority: 0},
	},
	{name: "a correlation id that looks like Base64", want: chosenHeaders{correlationID: "order123", priority: 5}},
}

func (c headerCase) inJava() (javaMessage, javaOptions) {
	message := javaText("", nil)
	message.Type = c.want.messageType
	if c.want.correlationID != "" {
		message.CorrelationID = []byte(c.want.correlationID)
	}
	if c.want.group != "" {
		message.Properties["JMSXGroupID"] = javaValue(c.want.group)
	}
	if c.replyTo.Name() != "" {
		message.ReplyTo = javaName(c.replyTo)
	}
	return message, javaOptions{
		"async": true, "priority": c.want.priority, "nonPersistent": c.want.nonPersistent,
		"timeToLiveMillis": c.timeToLive.Milliseconds(), "noTimestamp": c.noTimestamp,
	}
}

func (c headerCase) inGo() (*client.Message, []client.SendOption) {
	message := client.NewText("", nil)
	message.CorrelationID, message.Type, message.GroupID, message.ReplyTo = c.want.correlationID, c.want.messageType, c.want.group, c.replyTo
	options := []client.SendOption{client.Priority(c.want.priority), client.TimeToLive(c.timeToLive)}
	if c.want.nonPersistent {
		options = append(options, client.NonPersistent())
	}
	if c.noTimestamp {
		options = append(options, client.NoTimestamp())
	}
	return message, options
}

func (c headerCase) check(s *scene, sender string, began time.Time, all []headers) {
	s.Helper()
	// isSendTime allows 0 only where the header is to be absent.
	isSendTime := func(millis int64, later time.Duration, absent bool) bool {
		if absent {
			return millis == 0
		}
		return began.Add(later).UnixMilli() <= millis && millis <= time.Now().Add(later).UnixMilli()
	}
	for _, got := range all {
		if got.chosenHeaders != c.want || !isSendTime(got.timestamp, 0, c.noTimestamp) ||
			!isSendTime(got.deliveryTime, 0, false) || !isSendTime(got.expiration, c.timeToLive, c.timeToLive == 0) {
			s.Errorf("%s, sent by %s at %d:\n got %+v\nwant %+v", c.name, sender, began.UnixMilli(), got, c)
		}
	}
}

func TestInteropHeadersCrossBothWays(t *testing.T) {
	for name, layout := range map[string]struct{ batch, partitions int }{
		"single": {1, 0}, "batched": {2, 0}, "single, partitioned": {1, 1}, "batched, partitioned": {2, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			if layout.partitions > 0 {
				s.call(http.MethodPut, "/partitions", layout.partitions)
			}
			both := s.bothSides(javaBatching(layout.batch, "NONE"))
			producer := s.batchingProducer(both.session, both.topic, layout.batch)
			ids := map[string]bool{}
			for _, c := range headerCases {
				began := time.Now()
				theirs, theirOptions := c.inJava()
				sent := both.java.send(both.topic, theirOptions, theirs, theirs)
				fromJava := both.agreedHeaders(2)
				c.check(s, "Java", began, fromJava)

				ours, options := c.inGo()
				s.sendAll(producer, []*client.Message{ours, ours}, options...)
				fromGo := both.agreedHeaders(2)
				c.check(s, "Go", began, fromGo)

				for i := range sent {
					if sent[i].ID != fromJava[i].id {
						t.Errorf("Java sent %s, and %s arrived", sent[i].ID, fromJava[i].id)
					}
					ids[fromJava[i].id], ids[fromGo[i].id] = true, true
				}
			}
			if len(ids) != 4*len(headerCases) {
				t.Errorf("some ids are the same: %v", ids)
			}
		})
	}
}

// Pulsar's Go library tells neither a batch of one from a single message, nor which chunk came first.
// So there Java's id has one part more than ours, unless the sender has chosen an id.
func TestInteropMessageIDsOfLoneMessages(t *testing.T) {
	s := newScene(t)
	both := s.bothSides(nil)
	for name, c := range map[string]struct {
		option  client.ProducerOption
		javasID string // a pattern around ours
	}{
		"a batch of one": {client.Batching(10, time.Hour), `^ID:%s:0$`},
		"in chunks":      {client.Chunking(1000), `^ID:\d+:\d+:-1;%s$`},
	} {
		producer, err := both.session.NewProducer(s.ctx, both.topic, c.option)
		s.check(err)
		message := client.NewBytes(make([]byte, 3000), nil)
		s.check(producer.Send(s.ctx, message))
		ours, theirs := s.receiveAll(both.ours, 1)[0].ID, both.theirs.receive(1)[0].ID
		if !regexp.MustCompile(fmt.Sprintf(c.javasID, strings.TrimPrefix(ours, "ID:"))).MatchString(theirs) {
			t.Errorf("%s: Go sees %s, and Java %s", name, ours, theirs)
		}
		s.check(producer.Send(s.ctx, message, client.MessageID("ID:mine")))
		if id := both.agreedHeaders(1)[0].id; id != "ID:mine" {
			t.Errorf("%s: the sender's own id arrived as %s", name, id)
		}
	}
	sent := both.java.send(both.topic, nil, javaText("", nil)) // Java writes no batch of one
	if id := both.agreedHeaders(1)[0].id; id != sent[0].ID {
		t.Errorf("Java sent %s, and %s arrived", sent[0].ID, id)
	}
}

func TestInteropPropertiesCrossBothWays(t *testing.T) {
	for name, size := range map[string]int{"single": 1, "batched": 2} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			both := s.bothSides(javaBatching(size, "NONE"))
			properties := named(edgeValues)
			properties["JMSXGroupSeq"], properties["größe"] = int32(7), int16(-1)
			// The second has none, and must not get the first's from their batch.
			want := []map[string]any{properties, nil, properties, nil}

			both.java.send(both.topic, javaAsync, javaText("", properties), javaText("", nil))
			s.sendAll(s.batchingProducer(both.session, both.topic, size), []*client.Message{client.NewText("", properties), client.NewText("", nil)})
			theirs := both.theirs.receive(len(want))
			for i, message := range s.receiveAll(both.ours, len(want)) {
				maps.DeleteFunc(theirs[i].Properties, func(name, _ string) bool { return strings.HasPrefix(name, "JMS") && want[i][name] == nil })
				for side, got := range map[string]map[string]string{"Go": javaEntries(message.Properties), "Java": theirs[i].Properties} {
					if !maps.Equal(got, javaEntries(want[i])) {
						t.Errorf("message %d in %s:\n got %q\nwant %q", i, side, got, javaEntries(want[i]))
					}
				}
			}
		})
	}
}

func TestInteropDeliveryDelayCrossesBothWays(t *testing.T) {
	const delay = time.Hour
	s := newScene(t)
	java, session := s.starlight(nil), s.session(client.Config{})
	toGo, toJava := client.Queue(s.topic+"-go"), client.Queue(s.topic+"-java")
	ours, theirs := s.consume(session, toGo), java.subscribe(toJava, nil)
	undelayed := java.subscribe(client.Topic(toJava.Name()), nil) // Pulsar delays nothing for an exclusive consumer

	java.send(toGo, javaOptions{"delayMillis": delay.Milliseconds()}, javaText("-1", nil))
	java.send(toGo, nil, javaText("-2", nil))
	s.same(s.take(ours, 1), []int{-2})

	s.sendText(session, toJava, nil, client.DeliveryDelay(delay))
	s.sendText(session, toJava, nil)
	s.same(theirs.take(1), []int{1})
	if got := undelayed.receive(1)[0]; got.DeliveryTime-got.Timestamp != delay.Milliseconds() {
		t.Errorf("Java sees the delivery time %d ms after the timestamp", got.DeliveryTime-got.Timestamp)
	}
}
