package integration

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/client"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

const (
	isHot     = "temp > 50"
	hot, cold = 90, 10
	// Under either of these schemas, a record of the other has its temp and its rpm swapped.
	tempFirst = `{"type": "record", "name": "Engine", "fields": [{"name": "temp", "type": "int"}, {"name": "rpm", "type": "int"}]}`
	rpmFirst  = `{"type": "record", "name": "Engine", "fields": [{"name": "rpm", "type": "int"}, {"name": "temp", "type": "int"}]}`
)

func engine(temp int, properties props) *pulsar.ProducerMessage {
	return &pulsar.ProducerMessage{Value: map[string]any{"temp": temp, "rpm": hot + cold - temp}, Properties: properties}
}

func engines(temps ...int) (messages []*pulsar.ProducerMessage) {
	for _, temp := range temps {
		messages = append(messages, engine(temp, nil))
	}
	return messages
}

// avroProducer sends batches of one, since the Go library names a schema's version only in a batch.
func (s *scene) avroProducer(schema string) pulsar.Producer {
	s.Helper()
	return s.producer(pulsar.ProducerOptions{Schema: pulsar.NewAvroSchema(schema, nil), BatchingMaxMessages: 1})
}

func (s *scene) publishEngines(schema string, temps ...int) {
	s.Helper()
	producer := s.avroProducer(schema)
	s.sendValues(producer, engines(temps...)...)
	producer.Close()
}

// storeWithVersion publishes an unbatched message that names a schema's version.
func (s *scene) storeWithVersion(version uint64, payload string, properties ...string) {
	s.Helper()
	const schemaVersion = 16 // the field's number
	message := entrytest.Message{Properties: append(properties, "n", strconv.Itoa(s.sent)), Payload: []byte(payload)}
	s.storeEntries(entrytest.Single(message, entrytest.Bytes(schemaVersion, binary.BigEndian.AppendUint64(nil, version))))
	s.sent++
}

func (s *scene) subscribeTo(source string) pulsar.Consumer {
	s.Helper()
	return s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(source)})
}

func (s *scene) sweptAway() int { return s.counter("filterd_hook_sweep_entries_total", "dropped") }

func TestPayloadBacklogIsSweptAcrossASchemaChange(t *testing.T) {
	s := newScene(t)
	var temps []int
	for n := range backlog / 2 {
		if temps = append(temps, cold); n%50 == 49 {
			temps[n] = hot
		}
	}
	s.publishEngines(tempFirst, temps...)
	s.publishEngines(rpmFirst, temps...)
	before := s.sweptAway()
	s.expectValues(s.subscribeTo(isHot), steps(49, backlog, 50)...)
	s.expectCounts("sub", backlog/50, backlog-backlog/50)
	if swept := s.sweptAway() - before; swept < backlog*3/5 {
		t.Errorf("the sweep dropped only %d of %d entries", swept, backlog)
	}
}

func TestPayloadsDifferWherePropertiesAgree(t *testing.T) {
	for name, c := range map[string]struct {
		schema   pulsar.Schema
		selector string
	}{
		"a field":   {pulsar.NewJSONSchema(tempFirst, nil), inEU + " AND " + isHot},
		"EXTENSION": {nil, inEU + " AND EXTENSION('json', 'temp') > 50"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			consumer, producer := s.subscribeTo(c.selector), s.producer(pulsar.ProducerOptions{Schema: c.schema, DisableBatching: true})
			for n, temp := range []int{cold, cold, hot, cold, hot, hot} {
				s.sendValues(producer, &pulsar.ProducerMessage{Payload: fmt.Appendf(nil, `{"temp": %d}`, temp), Properties: props{"region": "eu"}})
				if temp == hot {
					s.expectValues(consumer, n)
				}
				s.drained("sub")
			}
			s.expectCounts("sub", 3, 3)
		})
	}
}

func TestPulsarsOwnFieldsAreInTheCacheKey(t *testing.T) {
	s := newScene(t)
	consumer := s.subscribeTo("{orderingKey} = 'yes' OR {producerName} LIKE 'chosen%' OR {key} = 'yes'")
	other, chosen := s.producer(pulsar.ProducerOptions{DisableBatching: true}), s.producer(pulsar.ProducerOptions{DisableBatching: true, Name: "chosen"})
	s.sendValues(other, &pulsar.ProducerMessage{})
	s.drained("sub")
	s.sendValues(other, &pulsar.ProducerMessage{OrderingKey: "yes"}, &pulsar.ProducerMessage{}, &pulsar.ProducerMessage{Key: "yes"})
	s.sendValues(chosen, &pulsar.ProducerMessage{})
	s.expectValues(consumer, 1, 3, 4)
}

func TestPayloadIsNotJudgedByADeletedSchema(t *testing.T) {
	s := newScene(t)
	plain := s.subscribeTo(isHot)
	ours := s.consume(s.session(client.Config{EnableClientSideEmulation: true}), client.Queue(s.topic), client.Selector(isHot))
	s.publishEngines(tempFirst, cold, hot)
	s.expectValues(plain, 1)
	s.same(s.takeValues(ours, 1), []int{1})

	// The next schema is version 0 again.
	s.deleteSchema(true)
	s.publishEngines(rpmFirst, cold, hot)
	s.expectValues(plain, 3)
	s.same(s.takeValues(ours, 1), []int{3})

	plain.Close()
	s.check(ours.Close())
	s.check(cluster.Admin.DeleteTopic(s.ctx, s.topic, true))
	s.publishEngines(tempFirst, cold, hot)
	s.expectValues(s.subscribeTo(isHot), 5)
}

func TestPayloadsThatCannotBeReadAreDelivered(t *testing.T) {
	s := newScene(t)
	keys, schema := s.newKeys(), pulsar.NewJSONSchema(tempFirst, nil)
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(isHot), Decryption: &pulsar.MessageDecryptionInfo{KeyReader: keys}})
	plain := s.producer(pulsar.ProducerOptions{Schema: schema, DisableBatching: true})
	before := s.counter("filterd_hook_undecided_total", "bad_value")

	s.sendValues(plain, engine(cold, nil), &pulsar.ProducerMessage{Payload: []byte(`{"temp": oops`)}, engine(cold, nil))
	s.sendValues(s.producer(pulsar.ProducerOptions{
		Schema: schema, DisableBatching: true, Encryption: &pulsar.ProducerEncryptionInfo{KeyReader: keys, Keys: []string{"key"}},
	}), engine(cold, nil))
	s.sendValues(s.producer(pulsar.ProducerOptions{Schema: schema, DisableBatching: true, EnableChunking: true, ChunkMaxMessageSize: 500}),
		&pulsar.ProducerMessage{Payload: fmt.Appendf(nil, `{"temp": 1}%2000s`, "")})
	s.storeWithVersion(77, `{"temp": 1}`) // which was never registered
	s.sendValues(plain, engines(cold, hot)...)

	s.expectValues(consumer, 1, 3, 4, 5, 7)
	s.drained("sub")
	if counted, logged := s.counter("filterd_hook_undecided_total", "bad_value")-before, s.logLines("cannot be decided are delivered"); counted != 4 || logged != 1 {
		t.Errorf("%d are counted, in %d lines of the log", counted, logged)
	}
}

func TestPayloadSelectorsShareAQueue(t *testing.T) {
	s := newScene(t)
	heater, cooler := s.worker("temp < 50", 10), s.worker(isHot, 10)
	s.publishEngines(tempFirst, hot, cold, cold, hot)
	s.expectValues(cooler, 0, 3)
	s.expectValues(heater, 1, 2)
	s.drained("sub")

	s = s.on(s.topic + "-batched")
	session, queue := s.session(serverSide), client.Queue(s.topic)
	var tasks []func()
	for source, want := range map[string][]int{isHot: {4, 7}, "temp < 50": {5, 6}} {
		consumer := s.consume(session, queue, client.Selector(source))
		tasks = append(tasks, func() { s.same(s.takeValues(consumer, 2), want) })
	}
	s.sendValues(s.producer(pulsar.ProducerOptions{Schema: pulsar.NewAvroSchema(tempFirst, nil)}), engines(hot, cold, cold, hot)...)
	s.concurrently(tasks...)
}

func TestTimeIsNeverFrozen(t *testing.T) {
	const isDue = "{time} >= due"
	soon := func() (time.Time, props) {
		due := time.Now().Add(500 * time.Millisecond).Truncate(time.Millisecond)
		return due, props{"due": strconv.FormatInt(due.UnixMilli(), 10)}
	}
	t.Run("by a cache", func(t *testing.T) {
		s := newScene(t)
		consumer, producer := s.subscribeTo(isDue), s.producer(pulsar.ProducerOptions{DisableBatching: true})
		due, properties := soon()
		s.until(func() error {
			s.send(producer, properties)
			waiting, cancel := context.WithTimeout(s.ctx, 20*time.Millisecond)
			defer cancel()
			_, err := consumer.Receive(waiting)
			return err
		})
		if time.Now().Before(due) {
			t.Error("a message came before it was due")
		}
	})
	t.Run("by the sweep", func(t *testing.T) {
		s := newScene(t)
		s.publish(append(everyNth(1, 600), props{"due": "0"})...)
		before := s.sweptAway()
		s.expect(s.subscribeTo(isDue), 600)
		if swept := s.sweptAway() - before; swept != 0 {
			t.Errorf("%d misses were acknowledged ahead", swept)
		}
	})
	t.Run("by parking", func(t *testing.T) {
		s := newScene(t)
		s.worker("due > 0", 1) // it wants them all, and has no room
		patient := s.worker(isDue, 100)
		due, properties := soon()
		s.publish(slices.Repeat([]props{properties}, 50)...)
		if s.receive(patient, 1); time.Now().Before(due) {
			t.Error("a message came before it was due")
		}
	})
}

func TestClientWithNoAdminDeliversWhatItHasNoSchemaFor(t *testing.T) {
	s := newScene(t)
	var log bytes.Buffer
	connection, err := client.Connect(client.Config{ServiceURL: cluster.ServiceURL, NoAdmin: true, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	s.check(err)
	defer connection.Close()
	session, err := connection.NewSession()
	s.check(err)
	consumer := s.consume(session, client.Topic(s.topic), client.Selector(isHot))
	s.sendValues(s.avroProducer(tempFirst), engine(cold, nil), engine(hot, props{"temp": "1"}), engine(hot, nil))
	s.storeWithVersion(7, "no such version")
	s.storeWithVersion(7, "no such version")
	s.same(s.takeValues(consumer, 3), []int{2, 3, 4})
	s.check(connection.Close())
	if warnings := strings.Count(log.String(), "delivered undecided"); warnings != 1 {
		t.Errorf("%d warnings", warnings)
	}
}

func TestWhyShowsAPayloadsField(t *testing.T) {
	s := newScene(t)
	s.check(cluster.Admin.EnsureSubscription(s.ctx, s.topic, "sub", selecting(isHot)))
	id, err := s.avroProducer(rpmFirst).Send(s.ctx, engine(cold, nil))
	s.check(err)
	s.says(s.filterd(0, "why", s.topic, "-s", "sub", id.String()), "drop:", "temp is 10")
}
