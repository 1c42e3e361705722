package filterd

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/modeltest"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

func TestARuleKeepsItsModelsAndIsSaidToBeOutdated(t *testing.T) {
	dir := t.TempDir()
	models := must(subscription.OpenModels(dir, nil))
	defer models.Close()
	const source = "ols(predict, line.arff) > 12"
	// Once the model is known to be missing, nothing changes until the test writes it.
	settled := must(subscription.NewFilter(subscription.Settings{
		Scope: subscription.Scope{Topic: topicOf("acme"), Policy: subscription.Policy{Models: models}}, Subscription: selecting(source),
	}))
	if err := settled.AwaitModels(t.Context()); err == nil {
		t.Fatal("the model is there")
	}
	s := newService(slog.New(slog.DiscardHandler), defaultLimits())
	s.models = models
	connection, _ := startOn(t, "unix", s.serve)
	h := open(t, connection)
	answerFor := func(rule uint64) *pb.Answer {
		entry := entrytest.Single(entrytest.Message{Properties: []string{"x", "5"}})
		return h.answer(on(topicOf("acme"), judge(&pb.Offer{SubscriptionRule: rule}, entry)))
	}
	// renew adds the rule again each time that it is outdated, until the model is trained.
	newest := uint64(1)
	renew := func(slope int) (status *pb.RuleStatus) {
		modeltest.Write(t, dir, "line.arff", modeltest.Line("x", slope))
		for len(status.GetPayloadFields()) == 0 {
			expectEqual(t, must(h.Recv()).GetRuleOutdated(), &pb.RuleOutdated{Id: newest})
			newest++
			status = h.call(on(topicOf("acme"), subscribe(newest, source))).GetRuleStatus()
		}
		return status
	}

	h.call(on(topicOf("acme"), subscribe(1, source)))
	if answer := answerFor(1); !strings.Contains(answer.GetMatches()[0].GetLacksModel(), "line.arff") || answer.GetDecision().GetAction() != pb.Action_ACTION_HOLD {
		t.Errorf("without the model: %v", answer)
	}
	if status := renew(2); !status.GetCacheable() || status.GetMissesAreFinal() || status.GetReads() != nil || status.GetPayloadFields()[0] != "x" {
		t.Errorf("the status is %v", status)
	}
	first := newest
	expectMetrics(t, s, map[string]int{"models ready": 1, "models missing": 0})
	if text := ruleUsage(topicOf("acme"), selecting(source)).bytes; s.ruleQuota.inUse().bytes < int(newest)*text+len("x_jsmtype") {
		t.Errorf("%d rules of %d bytes count as %+v", newest, text, s.ruleQuota.inUse())
	}
	renew(3)
	for rule, want := range map[uint64]pb.Verdict{1: pb.Verdict_VERDICT_UNDECIDED, first: pb.Verdict_VERDICT_REJECT, newest: pb.Verdict_VERDICT_ACCEPT} {
		if got := answerFor(rule).GetDecision().GetVerdict(); got != want {
			t.Errorf("rule %d gives %v, want %v", rule, got, want)
		}
	}
}

func TestWithoutADirectoryNoModelIsKnownToBeMissing(t *testing.T) {
	_, connection := startService(t)
	h := open(t, connection)
	h.call(subscribe(1, "model_exists(line.arff)"))
	answer := h.answer(judge(&pb.Offer{SubscriptionRule: 1}, entrytest.Single(eu)))
	if answer.GetDecision().GetAction() != pb.Action_ACTION_HOLD || !strings.Contains(answer.GetMatches()[0].GetLacksModel(), "no directory") {
		t.Errorf("got %v", answer)
	}
}
