package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/target"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

type trialGroup struct {
	Count   int
	Samples []struct{ ID string }
}

type trialReport struct {
	Entries, EntriesRead, EmptyEntries, Messages int
	Selected, Undecided, Missed, Expired         trialGroup
	Clauses                                      []struct{ True, False, Unknown int }
	Backlog                                      struct {
		Filtered                int
		NewlyDropped, NewlyKept trialGroup
	}
}

func (s *scene) try(args ...string) (report trialReport) {
	s.Helper()
	s.filterdJSON(&report, append([]string{"try", s.topic}, args...)...)
	return report
}

func (r trialReport) counts() []int {
	return []int{r.Messages, r.Selected.Count, r.Undecided.Count, r.Missed.Count, r.Expired.Count}
}

func TestTryCountsEveryKindOfMessageAndAcknowledgesNone(t *testing.T) {
	s := newScene(t)
	partitions := s.partitioned(3) // of which the last stays empty
	s.filterd(0, "sub", "create", s.topic, "sub", "region = 'nowhere'")
	big, small := props{"region": "eu", "total": "250"}, props{"region": "eu", "total": "n/a"}
	stale := props{"region": "eu", "total": "250", "JMSExpiration": "1"}
	broken := props{"region": "eu", "total": "x", "total_jsmtype": "int"}
	partitions[0].publish(append(everyNth(2, 1000), big, stale, broken)...)
	partitions[1].sendChunked(250, big, us)
	keys := s.newKeys()
	partitions[1].send(partitions[1].producer(pulsar.ProducerOptions{Encryption: &pulsar.ProducerEncryptionInfo{KeyReader: keys, Keys: []string{"key"}}}), us, us, us)
	partitions[1].send(partitions[1].producer(pulsar.ProducerOptions{CompressionType: pulsar.ZSTD}), big, small, us, big)

	const source = "region = 'eu' AND total > 100"
	report := s.try(source)
	s.same(report.counts(), []int{1012, 4, 4, 1003, 1})
	s.same([]int{report.Entries, report.EntriesRead, report.EmptyEntries}, []int{1011, 1011, 4})
	s.same([]int{report.Clauses[1].True, report.Clauses[1].False, report.Clauses[2].True, report.Clauses[2].Unknown}, []int{507, 502, 5, 1002})
	s.same(s.try(source, "--dialect", "starlight").counts(), []int{1012, 0, 4, 1008, 0})
	s.same(s.try(source, "--entries", "10").counts(), []int{14, 3, 1, 9, 1}) // ten of one partition, and one of the other
	result := s.filterd(0, "try", s.topic, "regoin = 'eu' OR total > 100")
	s.says(result, "regoin 0.0% it never occurs; the messages have region", "it is no number, such as the text 'n/a'", `total="250" region="eu"`)
	if !strings.Contains(result.stderr, "of 1011 entries") || strings.Contains(result.stdout, "reading") {
		t.Error("progress is not on standard error alone")
	}

	for i, entries := range []int{1003, 8} {
		stats, err := cluster.Stats(s.ctx, partitions[i].topic)
		if s.check(err); len(stats) != 1 || stats["sub"] != (subscriptionStats{Backlog: entries}) {
			t.Errorf("partition %d is left with %+v", i, stats)
		}
	}
	s.says(s.filterd(2, "try", s.topic+"-absent", source), "there is no topic")
	if topics, err := cluster.Admin.Topics(s.ctx, "public/default"); err != nil || slices.Contains(topics, s.topic+"-absent") {
		t.Errorf("trying a topic created it: %v", err)
	}
}

func TestTryReadsTheEntriesOfOtherClientsAsTheDaemonDoes(t *testing.T) {
	s := newScene(t)
	s.publish(us)
	const source = "qty > 100"
	messages, selected := 1, 0
	var marker []byte
	for _, entry := range entrytest.ReadStored(t, "../batch/testdata") {
		if strings.Contains(entry.File, "marker") {
			marker = entry.Data
		} else if strings.Contains(entry.File, "-batch-") && !strings.HasPrefix(entry.File, "jms") {
			var inspected struct {
				Messages int
				Selected []int
			}
			s.check(json.Unmarshal([]byte(s.filterd(0, "inspect", "--selector", source, "batch/testdata/"+entry.File).stdout), &inspected))
			messages, selected = messages+inspected.Messages, selected+len(inspected.Selected)
			s.storeEntries(entry.Data)
		}
	}
	s.storeEntries(marker) // for which the broker sends nothing, and so the reader must not wait
	report := s.try(source)
	if s.same([]int{report.Messages, report.Selected.Count, report.EmptyEntries}, []int{messages, selected, 1}); selected == 0 {
		t.Error("no entry was selected")
	}
}

func TestTheFilteredBacklogLeavesOutHoles(t *testing.T) {
	s := newScene(t)
	const name = "a b+c"
	partitions := s.partitioned(2)
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionName: name, Type: pulsar.Shared, SubscriptionProperties: selecting(inEU)})
	partitions[0].publish(slices.Concat(everyNth(2, 20), everyNth(5000, 2500)[1:], everyNth(2, 4))...)
	messages, _ := s.receive(consumer, 12)
	for _, i := range []int{0, 2, 3, 7, 11} {
		s.check(consumer.Ack(messages[i]))
	}
	partitions[0].statsWhen(name, func(stats subscriptionStats) bool { return stats.Backlog == 7 })
	consumer.Close()
	rush := props{"region": "eu", "rush": "true"}
	partitions[0].publish(us, rush)
	partitions[1].send(partitions[1].producer(pulsar.ProducerOptions{}), rush, us, props{"region": "us", "rush": "true"}, eu)

	report := s.try("--subscription", name)
	s.same([]int{report.Entries, report.Messages, report.Backlog.Filtered}, []int{10, 13, 10})
	report = s.try("--subscription", name, "rush")
	s.same([]int{report.Backlog.Filtered, report.Selected.Count, report.Backlog.NewlyDropped.Count, report.Backlog.NewlyKept.Count}, []int{10, 3, 8, 1})
	if got, want := report.Backlog.NewlyDropped.Samples[0].ID, fmt.Sprintf("%d:%d:0", messages[1].ID().LedgerID(), messages[1].ID().EntryID()); got != want {
		t.Errorf("the first message to be dropped is %s, want %s", got, want)
	}
	s.says(s.filterd(0, "try", s.topic, "-s", name, "rush"), "filtered backlog 10 ", "kept now, and would be dropped 8 ")

	// The count is true if just so many arrive.
	consumer = s.subscribe(pulsar.ConsumerOptions{SubscriptionName: name, Type: pulsar.Shared})
	messages, _ = s.receive(consumer, 10)
	for _, message := range messages {
		s.check(consumer.Ack(message))
	}
	partitions[0].drained(name)
	partitions[1].drained(name)
	s.says(s.filterd(0, "try", s.topic, "-s", name), "Read 0 messages")
}

func TestWhy(t *testing.T) {
	s := newScene(t)
	partition := s.partitioned(2)[1]
	s.filterd(0, "sub", "create", s.topic, "sub", "region = 'eu' AND (total > 100 OR rsuh)")
	send := func(options pulsar.ProducerOptions, payload int, messages ...props) (ids []pulsar.MessageID) {
		producer, sent := partition.producer(options), make(chan pulsar.MessageID, len(messages))
		for _, properties := range messages {
			producer.SendAsync(s.ctx, &pulsar.ProducerMessage{Payload: make([]byte, payload), Properties: properties},
				func(id pulsar.MessageID, _ *pulsar.ProducerMessage, _ error) { sent <- id })
		}
		s.check(producer.FlushWithCtx(s.ctx))
		for range messages {
			ids = append(ids, <-sent)
		}
		return ids
	}
	big := props{"region": "eu", "total": "250"}
	stale := maps.Clone(big)
	stale["JMSExpiration"] = "1000"
	single := send(pulsar.ProducerOptions{DisableBatching: true}, 1, big, props{"region": "eu", "total": "50", "rush": "true"}, stale)
	chunked := send(pulsar.ProducerOptions{DisableBatching: true, EnableChunking: true, ChunkMaxMessageSize: 100}, 350, us)[0]
	batch := send(pulsar.ProducerOptions{}, 1, us, big, us)
	position := func(id pulsar.MessageID) string { return fmt.Sprintf("%d:%d", id.LedgerID(), id.EntryID()) }
	why := func(id string) commandResult {
		t.Helper()
		return s.filterd(0, "why", s.topic, "--subscription", "sub", id)
	}

	s.says(why(single[1].String()), "-partition-1", "acknowledged no", "drop: the subscription's selector is unknown", "total is '50'",
		"rsuh is not set; the message has rush", "No consumer is connected")
	s.says(why(position(single[2])), "drop: it expired at 1970-01-01T00:00:01.000Z")
	for _, id := range []string{batch[1].String(), "ID:" + position(batch[1]) + ":1:1", "Batch Message ID: " + position(batch[1]) + ":1"} {
		s.says(why(id), "deliver: the subscription's selector is true", "not the whole batch")
	}
	s.says(why(position(batch[0])), "3 messages", ":1:0 drop", ":1:1 deliver", ":1:2 drop")
	first := fmt.Sprintf("%d:%d", chunked.LedgerID(), chunked.EntryID()-3)
	for _, id := range []string{chunked.String(), first, position(chunked)} {
		s.says(why(id), "region is 'us'")
	}
	for id, complaint := range map[string]string{
		position(batch[0]) + ":1:3": "holds 3 messages", "99999999:0": "is not stored", "order-1": "is not a message id",
		fmt.Sprintf("%d:%d", chunked.LedgerID(), chunked.EntryID()-1): "neither first nor last",
	} {
		s.says(s.filterd(2, "why", s.topic, "-s", "sub", id), complaint)
	}
	partition.statsWhen("sub", func(stats subscriptionStats) bool { return stats == subscriptionStats{Backlog: 8} })

	s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared, Name: "small", Properties: selecting("total < 200")})
	taker := s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared, Name: "large", Properties: selecting("total >= 200")})
	taken, err := taker.Receive(s.ctx) // and not acknowledged, so that what follows it is a hole
	s.check(err)
	partition.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Backlog <= 6 })
	s.says(why(taken.ID().String()), "Consumer small leave: the consumer's selector is false", "Consumer large deliver: both selectors are true")
	for id, want := range map[pulsar.MessageID]bool{single[0]: false, single[1]: true} {
		var report struct{ Acknowledged bool }
		if s.filterdJSON(&report, "why", s.topic, "-s", "sub", id.String()); report.Acknowledged != want {
			t.Errorf("%v is said to be acknowledged: %t", id, !want)
		}
	}
}

func TestReadingChunksThatAreInterleavedOrUnfinished(t *testing.T) {
	s := newScene(t)
	s.publish(us)
	s.storeEntries(halfOf("a", 0), entrytest.Batch(entrytest.LZ4, entrytest.With(), entrytest.With()), halfOf("a", 1), halfOf("b", 0))
	log, err := stored.Describe(s.ctx, cluster.Admin, s.topic)
	s.check(err)
	reading, err := target.Cluster{URL: cluster.ServiceURL}.Client()
	s.check(err)
	defer reading.Close()
	reader := stored.Reader{Admin: cluster.Admin, Client: reading, Patience: time.Minute}
	for _, place := range []int64{1, 3} {
		messages, err := reader.Entry(s.ctx, log, place)
		if s.check(err); len(messages) != 1 || messages[0].First != log.At(1) || string(messages[0].Payload) != "00" {
			t.Errorf("the chunk at %d gives %+v", place, messages)
		}
	}
	s.check(reader.Read(s.ctx, log, stored.Span{Start: 4, End: 5}, func(m stored.Message) bool {
		t.Errorf("half a message gives %+v", m)
		return true
	}))
}

func TestReadingStallsAtADispatchLimit(t *testing.T) {
	s := newScene(t).inNamespace(map[string]any{})
	rate := map[string]any{"dispatchThrottlingRateInMsg": 1, "dispatchThrottlingRateInByte": -1, "ratePeriodInSecond": 3600}
	s.check(cluster.Admin.Call(s.ctx, http.MethodPost, "/namespaces/"+admin.Namespace(s.topic)+"/dispatchRate", rate, nil))
	s.filterd(0, "sub", "create", s.topic, "sub", "TRUE")
	s.publish(everyNth(1, 20)...)
	reading, err := target.Cluster{URL: cluster.ServiceURL}.Client()
	s.check(err)
	defer reading.Close()
	reader := stored.Reader{Admin: cluster.Admin, Client: reading, Patience: time.Second}
	s.failsWith(reader.Read(s.ctx, s.storedLog(), stored.Span{End: 20}, func(stored.Message) bool { return true }), stored.ErrStalled)
}
