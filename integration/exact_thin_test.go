package integration

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/client"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	documents "github.com/pulsar-filter/pulsar-filter/internal/testing/workload"
)

const (
	variedMatches = 3 // in each batch of [scene.sendVaried]
	notUS         = "region IS NULL OR region <> 'us'"
)

var everyCodec = []pulsar.CompressionType{pulsar.NoCompression, pulsar.LZ4, pulsar.ZLib, pulsar.ZSTD, pulsar.SNAPPY}

func (s *scene) countingThin() func() int {
	return s.counting("filterd_hook_thin_batches_total", "standalone")
}

// expectingThin returns what checks how many thin batches the broker has sent since this call.
func (s *scene) expectingThin() func(want int) {
	sent := s.countingThin()
	return func(want int) {
		s.Helper()
		if got := sent(); got != want {
			s.Errorf("%d thin batches were sent, want %d", got, want)
		}
	}
}

// sendVaried sends two batches in each codec, under a schema, and returns the numbers of the messages that
// notUS selects. One batch loses its first message, whose properties and key the Go library repeats for the whole batch.
func (s *scene) sendVaried() (want []int) {
	s.Helper()
	texts := documents.Payloads(exactBatch, 200)
	for _, codec := range everyCodec {
		producer := s.producer(pulsar.ProducerOptions{CompressionType: codec, Schema: pulsar.NewStringSchema(nil)})
		for _, matches := range [][]int{{0, 63, 64}, {1, 30, exactBatch - 1}} {
			outcomes := make(chan error, exactBatch)
			for i, text := range texts {
				n := strconv.Itoa(s.sent)
				message := &pulsar.ProducerMessage{
					Value: n + " " + string(text), Properties: props{"region": "us", "n": n}, Key: "key" + n, EventTime: time.UnixMilli(int64(1 + s.sent)),
				}
				if slices.Contains(matches, i) {
					message.Properties["region"], want = "eu", append(want, s.sent)
				}
				if i == matches[1] {
					message.Properties, message.Key, message.EventTime = nil, "", time.Time{}
				}
				producer.SendAsync(s.ctx, message, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { outcomes <- err })
				s.sent++
			}
			s.check(producer.FlushWithCtx(s.ctx))
			for range texts {
				s.check(<-outcomes)
			}
		}
	}
	return want
}

// reader opens a consumer on a subscription, and returns what receives, acknowledges and describes its messages.
type reader func(subscription string) (describe func(count int) []string)

func (s *scene) plainReader(plain plainClient, kind string) reader {
	return func(subscription string) func(int) []string {
		consumer := s.open(plain, consumerOptions{subscription: subscription, kind: kind, acks: byDeclaredIndex})
		return func(count int) (lines []string) {
			for _, each := range consumer.collect(acknowledge, func(got []int) int { return count - len(got) }) {
				lines = append(lines, fmt.Sprintf("%v %d/%d %s", each.id, each.id.BatchIdx(), each.id.BatchSize(), each.description))
			}
			return lines
		}
	}
}

func (s *scene) ourReader() reader {
	return func(subscription string) func(int) []string {
		consumer := s.consume(s.session(serverSide), client.Queue(s.topic+":"+subscription))
		return func(count int) (lines []string) {
			for _, m := range s.receiveAll(consumer, count) {
				version, hasSchema := m.SchemaVersion()
				lines = append(lines, fmt.Sprintf("%s key=%q schema=%d,%v %v %v %s", m.ID, m.GroupID, version, hasSchema, m.Properties, m.Timestamp, m.Body))
			}
			return lines
		}
	}
}

func (s *scene) starlightReader(bySchema bool) reader {
	config := starlightServerSide()
	config["consumerConfig"].(javaOptions)["useSchema"] = bySchema
	config["consumerConfig"].(javaOptions)["properties"] = props{"filterd.batchIndexAck": "true"}
	java := s.starlight(config)
	return func(subscription string) func(int) []string {
		consumer := java.subscribe(client.Queue(s.topic+":"+subscription), nil)
		return func(count int) (lines []string) {
			for _, m := range consumer.receive(count) {
				lines = append(lines, fmt.Sprintf("%+v", m))
			}
			return lines
		}
	}
}

// checkThinAgainstWhole has one client read the varied batches twice, and returns what it says of the matches.
func (s *scene) checkThinAgainstWhole(name string, open reader, want []int) []string {
	s.Helper()
	thinName, wholeName, expectThin := name+"-thin", name+"-whole", s.expectingThin()
	s.check(cluster.Admin.EnsureSubscription(s.ctx, s.topic, thinName, exactly(notUS)))
	s.check(cluster.Admin.EnsureSubscription(s.ctx, s.topic, wholeName, nil))
	thin := open(thinName)(len(want))
	whole := open(wholeName)(s.sent)
	for i, number := range want {
		if thin[i] != whole[number] {
			s.Fatalf("%s: message %d is\n%s\nand in the whole batch\n%s", name, number, thin[i], whole[number])
		}
	}
	thinBytes, wholeBytes := s.sentBytes(thinName, s.sent), s.sentBytes(wholeName, s.sent)
	if saved := s.tallyOf(s.topic, thinName)["thin"]; thinBytes > wholeBytes/5 || saved != wholeBytes-thinBytes {
		s.Errorf("%s: %d of %d bytes were sent, and the metric says that %d were saved", name, thinBytes, wholeBytes, saved)
	}
	expectThin(s.sent / exactBatch)
	return thin
}

func TestThinBatchesHoldWhatWholeOnesDo(t *testing.T) {
	s := newScene(t)
	want := s.sendVaried()
	s.checkThinAgainstWhole("Go", s.plainReader(goClient{}, "Exclusive"), want)
	s.checkThinAgainstWhole("Go-Shared", s.plainReader(goClient{}, "Shared"), want)
	s.checkThinAgainstWhole("Go-Failover", s.plainReader(goClient{}, "Failover"), want)
	if first := s.checkThinAgainstWhole("ours", s.ourReader(), want)[0]; !strings.Contains(first, `key="key0" schema=0,true `) {
		t.Errorf("our client's first message lacks its key or schema version: %s", first)
	}
	s.checkThinAgainstWhole("Python", s.plainReader(s.pythonClient(), "Exclusive"), want)
	s.checkThinAgainstWhole("Java", s.plainReader(s.javaClient("broker.classpath", cluster.ServiceURL), "Exclusive"), want)
	s.checkThinAgainstWhole("new-Java", s.plainReader(s.javaClient("clients/new-java.classpath", cluster.ServiceURL), "Shared"), want)
}

func TestInteropThinBatchesWithStarlight(t *testing.T) {
	s := newScene(t)
	var want []int
	for _, codec := range []string{"NONE", "LZ4", "ZLIB", "ZSTD", "SNAPPY"} {
		var messages []javaMessage
		for i, text := range documents.Payloads(exactBatch, 200) {
			region := "us"
			if i%33 == 1 {
				region, want = "eu", append(want, s.sent)
			}
			messages, s.sent = append(messages, javaText(string(text), map[string]any{"region": region, "n": int32(s.sent)})), s.sent+1
		}
		config := javaBatching(exactBatch, codec)
		config["jms.clientId"] = codec
		s.starlight(config).send(client.Queue(s.topic), javaAsync, messages...)
	}
	s.checkThinAgainstWhole("Starlight", s.starlightReader(false), want)
	s.checkThinAgainstWhole("ours", s.ourReader(), want)
}

// JMS shows no schema version, but only with one can Starlight read the payload as text.
func TestInteropThinBatchesKeepTheKeyAndSchemaForStarlight(t *testing.T) {
	s := newScene(t)
	first := s.checkThinAgainstWhole("Starlight", s.starlightReader(true), s.sendVaried())[0]
	if !strings.Contains(first, "BodyType:text") || !strings.Contains(first, "key0") {
		t.Errorf("the first message lacks its key, or was not read under its schema: %s", first)
	}
}

func TestExactBatchesLeaveTheDroppedOffTheWire(t *testing.T) {
	s := newScene(t)
	s.check(cluster.Admin.EnsureSubscription(s.ctx, s.topic, "sub", exactly(inEU)))
	messages := slices.Repeat([]props{{"region": "us", "note": "not wanted"}}, exactBatch)
	messages[0], messages[1] = us, props{"region": "eu", "note": "sent along"}
	s.check(cluster.Admin.EnsureSubscription(s.ctx, s.topic, "plain", selecting(inEU)))
	s.send(s.producer(pulsar.ProducerOptions{}), messages...)
	for subscription, acks := range map[string]ackMode{"sub": byDeclaredIndex, "plain": byDefault} {
		relay := s.relayToBroker()
		s.open(goClient{}, consumerOptions{subscription: subscription, acks: acks, url: relay.url}).expect(1)
		seen, err := os.ReadFile(relay.tap)
		if s.check(err); !bytes.Contains(seen, []byte("sent along")) || bytes.Contains(seen, []byte("not wanted")) {
			t.Errorf("the consumer of %s was sent %q", subscription, seen)
		}
	}
}

func oneInEachLane() (messages []props) {
	for lane := range exactBatch {
		messages = append(messages, props{"lane": strconv.Itoa(lane)})
	}
	return messages
}

func TestThinBatchesForManySubscriptionsShareOneJudgement(t *testing.T) {
	s := newScene(t)
	const subscriptions, batches = 12, 40
	var consumers []pulsar.Consumer
	for i := range subscriptions { // two want each member
		consumers = append(consumers, s.subscribe(declared(pulsar.ConsumerOptions{
			SubscriptionName: fmt.Sprint("sub", i), SubscriptionProperties: exactly(fmt.Sprintf("lane = %d OR lane < -%d", i/2, i)),
		})))
	}
	producer := s.producer(pulsar.ProducerOptions{})
	round := func() {
		s.send(producer, oneInEachLane()...)
		for i, consumer := range consumers {
			s.expect(consumer, s.sent-exactBatch+i/2)
		}
	}
	round() // in which the rules become known
	expectThin, asked := s.expectingThin(), s.counting(answers, "daemon")
	for range batches {
		round()
	}
	if expectThin(subscriptions * batches); asked() != batches {
		t.Errorf("the daemon was asked %d times about %d batches", asked(), batches)
	}
}

func TestThinBatchesFromASweptBacklog(t *testing.T) {
	s := newScene(t)
	const batches = 800 // in two ledgers
	want, expectThin, judged := s.sendBatches(batches), s.expectingThin(), s.counting(swept, "judged")
	s.unload()
	s.expect(s.subscribeExactly(pulsar.ConsumerOptions{}), want...)
	s.drained("sub")
	if expectThin(batches); judged() < batches/2 {
		t.Errorf("%d of %d batches were swept", judged(), batches)
	}
}

// checkOthersGetTheOriginal has exact and whole readers take the same entries from the broker's cache, and then from its bookie.
func checkOthersGetTheOriginal(t *testing.T) {
	s := newScene(t)
	const batches = 20
	thin := []pulsar.Consumer{
		s.subscribeExactly(pulsar.ConsumerOptions{}),
		s.subscribeExactly(pulsar.ConsumerOptions{SubscriptionName: "shared", Type: pulsar.Shared}),
		s.subscribeExactly(pulsar.ConsumerOptions{SubscriptionName: "by-key", Type: pulsar.KeyShared}),
		s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "repacked", SubscriptionProperties: selecting(inEU)}),
	}
	// A short queue keeps its cursor behind the others, and the entries in the cache.
	unfiltered := s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "unfiltered", ReceiverQueueSize: 1})
	inexact := s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "inexact", SubscriptionProperties: selecting(inEU, "filterd.exact", "false"), ReceiverQueueSize: 1})
	expectThin := s.expectingThin()
	for range batches / 2 {
		want := s.sendBatches(2)
		for _, consumer := range thin {
			s.expect(consumer, want...)
		}
		s.expect(unfiltered, steps(want[0], s.sent, 1)...)
		s.expect(inexact, steps(want[0], s.sent, 1)...)
	}
	expectThin(len(thin) * batches)
	stored := s.sentBytes("unfiltered", s.sent)
	s.unload()
	s.expect(s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "later"}), steps(0, s.sent, 1)...)
	if got := s.sentBytes("later", s.sent); got != stored {
		t.Errorf("the bookie has %d bytes, and the cache had %d", got, stored)
	}
}

func TestThinBatchesLeaveOthersTheOriginal(t *testing.T) { checkOthersGetTheOriginal(t) }

// The other cluster is this broker under a second name, so each batch comes back to its own topic.
func TestThinBatchesLeaveReplicationTheOriginal(t *testing.T) {
	s := newScene(t)
	const batches = 20
	namespace, mirror := fmt.Sprintf("replicated%d/orders", topicCount), fmt.Sprint("mirror", topicCount)
	call := func(method, path string, body any) { s.check(cluster.Admin.Call(s.ctx, method, path, body, nil)) }
	call(http.MethodPut, "/clusters/"+mirror, props{"serviceUrl": cluster.Admin.URL, "brokerServiceUrl": cluster.ServiceURL})
	s.check(cluster.AddTenant(s.ctx, namespace, mirror))
	defer call(http.MethodPost, "/namespaces/"+namespace+"/replication", []string{"standalone"})
	s.topic = "persistent://" + namespace + "/all"
	thin, expectThin := s.subscribeExactly(pulsar.ConsumerOptions{}), s.expectingThin()
	s.until(func() error {
		var stats struct {
			Replication map[string]struct{ Connected bool }
		}
		if err := cluster.Admin.Call(s.ctx, http.MethodGet, admin.TopicPath(s.topic)+"/stats", nil, &stats); err != nil || !stats.Replication[mirror].Connected {
			return fmt.Errorf("replication is %+v: %w", stats, err)
		}
		return nil
	})
	want := s.sendBatches(batches)
	_, got := s.receive(thin, 2*len(want))
	s.same(sorted(got), sorted(slices.Repeat(want, 2)))
	expectThin(2 * batches)
	var replicated []int
	messages, numbers := s.receive(s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "unfiltered"}), 2*s.sent)
	for i, message := range messages {
		if message.IsReplicated() {
			replicated = append(replicated, numbers[i])
		}
	}
	s.same(replicated, steps(0, s.sent, 1))
}

// checkThinBatchesAreHandedOver gives each batch one consumer's messages and some that nobody wants.
func checkThinBatchesAreHandedOver(t *testing.T) {
	s := newScene(t)
	const batches = 20
	regions := []string{"eu", "asia"}
	var consumers []pulsar.Consumer
	for _, region := range regions {
		options := declared(pulsar.ConsumerOptions{Type: pulsar.Shared, SubscriptionProperties: exactly(notUS)})
		maps.Copy(options.Properties, selecting("region = '"+region+"'"))
		consumers = append(consumers, s.subscribe(options))
	}
	unfiltered := s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "unfiltered", ReceiverQueueSize: 1})
	s.awaitPermits(3)
	expectThin, handedOver, producer := s.expectingThin(), s.counting(steered, "handed_over"), s.producer(pulsar.ProducerOptions{})
	for i := range batches {
		turn, messages := i/2%2, slices.Repeat([]props{us}, exactBatch) // the broker offers by turns of one
		messages[i] = props{"region": regions[turn]}
		s.send(producer, messages...)
		s.expect(consumers[turn], s.sent-exactBatch+i)
	}
	s.expect(unfiltered, steps(0, s.sent, 1)...)
	s.drained("sub")
	if expectThin(batches); handedOver() == 0 {
		t.Error("no batch was handed over")
	}
}

func TestThinBatchesAreHandedOver(t *testing.T) { checkThinBatchesAreHandedOver(t) }
