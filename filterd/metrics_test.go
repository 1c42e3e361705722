package filterd

import (
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc/codes"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

// expectMetrics names each by what follows the prefix, and then its label's value. A histogram gives its count.
func expectMetrics(t *testing.T, s *service, want map[string]int) {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(s.metrics)
	got := map[string]int{}
	for _, family := range must(registry.Gather()) {
		for _, m := range family.GetMetric() {
			name := strings.TrimPrefix(family.GetName(), "filterd_daemon_")
			for _, label := range m.GetLabel() {
				name += " " + label.GetValue()
			}
			got[name] = int(m.GetCounter().GetValue()+m.GetGauge().GetValue()) + int(m.GetHistogram().GetSampleCount())
		}
	}
	for name, value := range want {
		if actual, exists := got[name]; !exists || actual != value {
			t.Errorf("want %s = %d in %v", name, value, got)
		}
	}
}

func TestMetricsCountWorkAndFailures(t *testing.T) {
	s, connection := startService(t, func(l *limits) { l.tenantRules.count, l.streams = 1, 1 })
	h := open(t, connection)
	h.call(subscribe(1, "region =="))
	h.call(subscribe(2, "qty > 1"))
	h.call(subscribe(3, "qty > 2"))
	entries := [][]byte{
		entrytest.Batch(entrytest.LZ4, eu, us, eu), []byte("no entry"), entrytest.Single(entrytest.With("qty", "many", "qty_jsmtype", "int")),
	}
	h.call(judge(nil, entries...))
	h.call(judge(nil)) // only asks whether the daemon is there
	expectMetrics(t, s, map[string]int{
		"sessions": 1, "rules": 1, "entries_total": 3, "messages_total": 4,
		"entry_bytes_total":              len(entries[0]) + len(entries[1]) + len(entries[2]),
		"request_duration_seconds judge": 1, "request_duration_seconds decide": 0,
		"failures_total unreadable": 1, "failures_total bad_value": 1, "failures_total bad_selector": 1, "failures_total rule_limit": 1,
		"failures_total session_limit": 0, "failures_total panic": 0,
	})

	client := pb.NewFilterClient(connection)
	_, err := must(client.Session(t.Context())).Recv()
	expectStatus(t, err, codes.ResourceExhausted, "sessions")
	call := &pb.DecideRequest{Topic: topicOf("other"), Entry: &pb.Entry{Data: entries[0]}, ConsumerMetadata: selecting("qty > 1")}
	_, err = client.Decide(t.Context(), call)
	expectStatus(t, err, codes.ResourceExhausted, "rules")
	s.faults.survive(func() { panic("a bug") })
	expectMetrics(t, s, map[string]int{"failures_total session_limit": 1, "failures_total rule_limit": 2, "failures_total panic": 1})
}

func TestMetricsCountDecideCalls(t *testing.T) {
	s, connection := startService(t)
	must(pb.NewFilterClient(connection).Decide(t.Context(), &pb.DecideRequest{
		Entry: &pb.Entry{Data: entrytest.Batch(entrytest.LZ4, eu, us)}, ConsumerMetadata: selecting("qty > 1"),
	}))
	expectMetrics(t, s, map[string]int{"request_duration_seconds decide": 1, "entries_total": 1, "messages_total": 2, "rules": 0})
}

func TestAnAnswerTellsNoLocalFromAMiss(t *testing.T) {
	_, connection := startService(t)
	h := open(t, connection)
	rule := addRule(1, pb.Role_ROLE_CONSUMER, "region = 'eu'")
	rule.GetAddRule().Settings["jms.filter.JMSConnectionID"] = "here"
	h.call(rule)
	from := func(connection, region string) entrytest.Message {
		return entrytest.With("JMSConnectionID", connection, "region", region)
	}
	answer := h.answer(judge(nil, entrytest.Batch(entrytest.None, from("away", "eu"), from("here", "eu"), from("here", "us"), from("away", "us"))))
	expectEqual(t, answer, &pb.Answer{Size: 4, Matches: []*pb.Match{{Rule: 1, Selected: []uint64{0b01}, Local: []uint64{0b10}}}})
}
