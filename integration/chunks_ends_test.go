package integration

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/client"
	"github.com/pulsar-filter/pulsar-filter/internal/app/route"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

// keyedChunks makes a document, and its chunks with a key.
func keyedChunks(key string, count int) (body []byte, chunks [][]byte) {
	body = document(1000)
	return body, entrytest.Chunks("producer-"+key, body, count, entrytest.Bytes(6, []byte(key)))
}

// expectRehearsal goes by the keys of the messages that a dry run shows.
func (s *scene) expectRehearsal(last int, keys ...string) {
	s.Helper()
	var report route.Rehearsal
	s.filterdJSON(&report, "route", "--dry-run", fmt.Sprint("--last=", last), s.routesFile("routes: {name: r, from: IN, rules: {forward: IN-out}}"))
	var got []string
	for _, m := range report.Routes[0].Messages {
		got = append(got, m.Key)
	}
	if !slices.Equal(got, keys) {
		s.Errorf("the dry run shows %q, want %q", got, keys)
	}
}

func (s *scene) storedLog() *stored.Log {
	s.Helper()
	log, err := stored.Describe(s.ctx, cluster.Admin, s.topic)
	s.check(err)
	return log
}

func TestReadsEndAtAnUnfinishedMessage(t *testing.T) {
	s := newScene(t)
	s.filterd(0, "sub", "create", s.topic, "sub", "TRUE")
	body, whole := keyedChunks("whole", 2)
	_, unfinished := keyedChunks("unfinished", 30)
	s.storeEntries(slices.Concat(whole, unfinished[:25])...)
	s.within("browser", func(s *scene) { s.expectBrowsing([][]byte{body}) })
	s.within("try", func(s *scene) {
		report := s.try("TRUE")
		s.same([]int{report.Messages, report.EntriesRead, report.EmptyEntries}, []int{1, 27, 26})
	})
	s.within("why", func(s *scene) {
		s.says(s.filterd(2, "why", s.topic, "-s", "sub", s.storedLog().At(2).String()), "unfinished")
	})
	s.within("sample", func(s *scene) {
		s.says(s.filterd(0, "model", "sample", s.topic, "EXTENSION('json', 'size') AS size"), "1 row")
	})
	s.within("dry run", func(s *scene) { s.expectRehearsal(20, "whole") })
	s.within("a marker follows", func(s *scene) {
		const markerType, transactionCommit = 20, 21
		s.storeEntries(entrytest.Frame([]byte{0}, entrytest.Varint(markerType, transactionCommit)))
		report := s.try("TRUE")
		s.same([]int{report.Messages, report.EntriesRead}, []int{1, 28})
	})
}

func TestReadsReachBackToAFirstChunk(t *testing.T) {
	s := newScene(t)
	s.filterd(0, "sub", "create", s.topic, "sub", "TRUE")
	_, early := keyedChunks("early", 2)
	_, long := keyedChunks("long", 600)
	_, inner := keyedChunks("inner", 3)
	plain := func(key string) [][]byte {
		return [][]byte{entrytest.Frame(document(100), entrytest.Bytes(6, []byte(key)))}
	}
	s.storeEntries(slices.Concat(early, long[:590], inner[:2], long[590:599], plain("before"), inner[2:], long[599:], plain("after"))...)
	s.within("try", func(s *scene) {
		for entries := 1; entries <= 4; entries++ { // each of which ends a message
			s.same([]int{s.try("TRUE", fmt.Sprint("--entries=", entries)).Messages}, []int{entries})
		}
	})
	s.within("why", func(s *scene) {
		log := s.storedLog()
		for _, place := range []int64{2, log.Len() - 2} {
			s.says(s.filterd(0, "why", s.topic, "-s", "sub", log.At(place).String()), log.At(log.Len()-2).String(), "deliver")
		}
	})
	s.within("sample", func(s *scene) {
		result := s.filterd(0, "model", "sample", s.topic, "EXTENSION('json', 'size') AS size", "--entries=4", "--csv")
		if got, want := strings.Fields(result.stdout), []string{"size", "100", "1000", "1000", "100"}; !slices.Equal(got, want) {
			s.Errorf("the rows are %q, want %q", got, want)
		}
	})
	s.within("dry run", func(s *scene) {
		s.expectRehearsal(2, "long", "after")
		s.expectRehearsal(20, "early", "before", "inner", "long", "after")
	})
}

// No consumer can get a message whose first chunk is acknowledged.
func TestBrowsingLeavesOutAMessageThatIsSkippedInPart(t *testing.T) {
	s := newRouteScene(t)
	s.consume(s.session(serverSide), client.Queue(s.topic)).Close()
	s.subscribe(pulsar.ConsumerOptions{}) // which keeps the first chunk stored
	_, cut := keyedChunks("cut", 3)
	body, whole := keyedChunks("whole", 2)
	s.storeEntries(slices.Concat(cut, whole)...)
	s.call(http.MethodPost, "/subscription/jms-queue/skip/1", nil)
	s.expectBrowsing([][]byte{body})
}
