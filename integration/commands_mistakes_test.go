package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

type vettedReport struct {
	Refused, CreatedTopic bool
	Retention             *bool
	Vetting               struct {
		Messages, Selected int
		Mistakes           []struct{ Kind string } `json:"mistakes"`
	}
}

func TestSubTriesASelectorOnTheNewestMessages(t *testing.T) {
	s := newScene(t).inNamespace(map[string]any{})
	partitions := s.partitioned(3) // of which the last stays empty
	s.says(s.filterd(0, "sub", "create", s.topic, "sub", inEU), "on no message", "has no retention")
	send := func(partition, count int, body string) {
		producer := partitions[partition].producer(pulsar.ProducerOptions{BatchingMaxMessages: 50})
		for range count {
			producer.SendAsync(s.ctx, &pulsar.ProducerMessage{Payload: []byte(body)}, func(pulsar.MessageID, *pulsar.ProducerMessage, error) {})
		}
		s.check(producer.FlushWithCtx(s.ctx))
	}
	send(0, 700, `{"region": "old"}`)
	send(0, 500, `{"region": "us", "createdAt": 1790000000}`)
	send(1, 500, `{"region": "eu", "createdAt": 1790000000, "after": {"state": "new"}, "tags": ["a", "b"]}`)
	before, err := cluster.Stats(s.ctx, partitions[0].topic)
	s.check(err)

	for source, repair := range map[string]string{
		"regoin = 'eu'": "write region", "state = 'new'": "write after.state", "region = asia": "write 'asia'", "createdAt > {time} - 1000": "another unit",
	} {
		s.says(s.filterd(2, "sub", "set", s.topic, "sub", source), repair, "--force")
	}
	var report vettedReport
	s.check(json.Unmarshal([]byte(s.filterd(2, "sub", "create", s.topic, "other", "regoin = 'eu'", "--json").stdout), &report))
	if !report.Refused || fmt.Sprint(report.Vetting) != "{1000 0 [{unknown-name}]}" {
		t.Errorf("the refusal is %+v", report)
	}
	s.says(s.filterd(0, "sub", "get", s.topic, "sub"), "selector "+inEU)
	s.says(s.filterd(0, "sub", "set", s.topic, "sub", "tags = 'a' AND tags = 'b' AND coupon IS NULL"), "selects 50.0% (500 of the newest 1000 messages)")
	s.says(s.filterd(0, "sub", "set", s.topic, "sub", "region = 'old'"), "selects 0.0%", "warning: it selects none")
	s.says(s.filterd(2, "sub", "set", s.topic, "sub", "--plain-names=properties"), "write $.region")
	s.says(s.filterd(0, "sub", "set", s.topic, "sub", "regoin = 'eu'", "--force"), "warning: regoin occurs nowhere")
	s.filterd(0, "sub", "set", s.topic, "sub", "--exact")
	s.filterd(0, "sub", "set", s.topic, "sub", "regoin = 'us'", "--count-only")
	s.filterd(2, "sub", "set", s.topic, "sub", "--count-only=false")
	if after, err := cluster.Stats(s.ctx, partitions[0].topic); err != nil || len(after) != 1 || after["sub"] != before["sub"] {
		t.Errorf("%+v became %+v: %v", before, after, err)
	}

	tried := s.filterd(0, "try", s.topic, "regoin = 'eu' OR LOWER(after.state) = 'new'")
	if s.says(tried, "the messages have region", "in the payload, such as 'new'", "after.state='new'"); strings.Contains(tried.text, "Starlight") {
		t.Error("try speaks of Starlight")
	}
	s.says(s.filterd(0, "try", s.topic, "LOWER(region) = 'eu'", "--all", "--entries=1"), "Starlight")
	s.says(s.filterd(0, "try", s.topic, inEU, "--plain-names=properties", "--entries=1"), "selected 0 ", "write $.region")

	s.check(cluster.Admin.Call(s.ctx, http.MethodPost, "/namespaces/"+admin.Namespace(s.topic)+"/retention", map[string]int{"retentionTimeInMinutes": 60, "retentionSizeInMB": -1}, nil))
	for _, isNew := range []bool{true, false} {
		var report vettedReport
		if s.filterdJSON(&report, "sub", "create", s.topic+"-new", fmt.Sprint("sub-", isNew), inEU); report.CreatedTopic != isNew || report.Retention == nil || !*report.Retention {
			t.Errorf("on a topic that is new (%t): %+v", isNew, report)
		}
	}
	s.says(s.filterd(0, "sub", "create", s.topic+"-nwe", "sub", inEU), "did not exist, and was created; the namespace also has in-new")
}

func TestSubTriesASelectorOnTheSchema(t *testing.T) {
	s := newScene(t).inNamespace(map[string]any{})
	const record = `{"type": "record", "name": "Order", "fields": [{"name": "%s", "type": "string", "default": ""},
		{"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]}}]}`
	s.avroProducer(fmt.Sprintf(record, "area")).Close()
	producer := s.avroProducer(fmt.Sprintf(record, "region"))
	refuses := func() {
		for source, repair := range map[string]string{"regoin = 'eu'": "the schema has region", "state = 2": "undecided", "area = 'eu'": "an earlier version"} {
			s.says(s.filterd(2, "sub", "create", s.topic, "other", source), repair)
		}
	}
	refuses()
	s.says(s.filterd(0, "sub", "create", s.topic, "sub", inEU), "on the topic's schema")
	_, err := producer.Send(s.ctx, &pulsar.ProducerMessage{Value: map[string]any{"region": "eu", "state": "PAID"}})
	s.check(err)
	refuses()
	s.says(s.filterd(0, "sub", "set", s.topic, "sub", "state = 'PAID'"), "selects 100.0%")
}
