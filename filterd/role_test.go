package filterd

import (
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

func TestABacklogsRuleMatchesAllThatItsSubscriptionMayYetWant(t *testing.T) {
	for source, isFinal := range map[string]bool{
		"region = 'eu'":                                    true,
		"region = 'eu' AND {time} < 0":                     false,
		"region = 'eu' AND NOT model_exists(line.arff)":    false,
		"region = 'eu' AND JMSDestination = 'queue://any'": false,
	} {
		_, connection := startService(t)
		h := open(t, connection)
		status := h.call(addRule(1, pb.Role_ROLE_BACKLOG, source)).GetRuleStatus()
		if !status.GetStable() || status.GetMissesAreFinal() != isFinal {
			t.Errorf("%s has the status %v", source, status)
		}
		matches := h.answer(judge(nil, entrytest.Batch(entrytest.Zstd, us, eu))).GetMatches()
		if len(matches) != 1 {
			t.Fatalf("%s has the matches %v", source, matches)
		}
		expectEqual(t, matches[0], &pb.Match{Rule: 1, Selected: []uint64{0b10}})
	}
}

func TestBacklogsRulesTakeNoRoomFromConsumers(t *testing.T) {
	_, connection := startService(t, func(l *limits) { l.tenantRules = usage{1, 1000} })
	h := open(t, connection)
	for i, role := range []pb.Role{pb.Role_ROLE_BACKLOG, pb.Role_ROLE_SUBSCRIPTION, pb.Role_ROLE_BACKLOG, pb.Role_ROLE_CONSUMER} {
		if status := h.call(addRule(uint64(i+1), role, "a = 1")).GetRuleStatus(); status.GetRetryable() != (i >= 2) {
			t.Errorf("rule %d has the status %v", i+1, status)
		}
	}
}

func TestBacklogsSchemasTakeNoRoomFromConsumers(t *testing.T) {
	_, connection := startService(t, func(l *limits) { l.tenantSchemas.count = 1 })
	for i, role := range []pb.Role{pb.Role_ROLE_BACKLOG, pb.Role_ROLE_SUBSCRIPTION, pb.Role_ROLE_BACKLOG, pb.Role_ROLE_CONSUMER} {
		h := openWithSchemas(t, connection)
		h.call(addRule(1, role, "temp > 30"))
		if refusal := h.call(addSchema(1, orders, tempSchema)).GetSchemaStatus().GetError(); (refusal != "") != (i >= 2) {
			t.Errorf("stream %d has the refusal %q", i+1, refusal)
		}
	}
}
