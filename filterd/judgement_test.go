package filterd

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/batch"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

// lastMatches has a bitmap as long as the batch, though only one member costs anything to judge.
func lastMatches(members int) []byte {
	return entrytest.Batch(entrytest.LZ4, append(make([]entrytest.Message, members-1), eu)...)
}

func TestAnswersThatDoNotFitAreToBeAskedAgain(t *testing.T) {
	const rules, entries = 1000, 6000 // would be 90 MB on the wire
	_, connection := startService(t)
	h := open(t, connection)
	h.addRules(t, rules, "region = 'eu'")
	for _, offer := range []*pb.Offer{nil, {SubscriptionRule: 1}} {
		answers := h.call(judge(offer, slices.Repeat([][]byte{entrytest.Single(eu)}, entries)...)).GetJudgement().GetAnswers()
		judged := slices.IndexFunc(answers, (*pb.Answer).GetRetryable)
		if len(answers) != entries || judged < 200 {
			t.Fatalf("%d answers, of which %d are judged", len(answers), judged)
		}
		for i, answer := range answers {
			refused := answer.GetRetryable() && answer.GetUnreadable() != "" && answer.GetDecision().GetAction() == pb.Action_ACTION_HOLD
			if i < judged && len(answer.GetMatches()) != rules || i >= judged && !refused {
				t.Fatalf("answer %d is %.200v", i, answer)
			}
		}
	}
}

func TestAnAnswerPastItsLimitIsUnreadable(t *testing.T) {
	_, connection := startService(t)
	h := open(t, connection)
	h.addRules(t, 1100, "region = 'eu'")
	answers := h.call(judge(&pb.Offer{SubscriptionRule: 1}, lastMatches(batch.MaxMembers), entrytest.Single(eu))).GetJudgement().GetAnswers()
	if got := answers[0]; !strings.Contains(got.GetUnreadable(), "its answer takes") || got.GetRetryable() || got.GetDecision().GetAction() != pb.Action_ACTION_ACCEPT {
		t.Errorf("the answer is %.200v", got)
	}
	if len(answers[1].GetMatches()) != 1100 {
		t.Errorf("the next is %.200v", answers[1])
	}
}

func TestMembersTimesRulesAreBoundedBeforeTheBitmapsGrow(t *testing.T) {
	const rules = 10_000 // their bitmaps would take 160 MB
	_, connection := startService(t)
	h := open(t, connection)
	h.addRules(t, rules, "region = 'eu'")
	request := judge(nil, lastMatches(batch.MaxMembers))
	var got *pb.Answer
	if allocated := allocatedBy(func() { got = h.answer(request) }); allocated > 16<<20 || !strings.Contains(got.GetUnreadable(), "on a topic of 10000 rules") {
		t.Errorf("%d bytes were allocated for %.200v", allocated, got)
	}
	long := entrytest.Batch(entrytest.LZ4, entrytest.Message{Payload: make([]byte, 2<<20)}, eu)
	if got := h.answer(judge(nil, long)); len(got.GetMatches()) != rules {
		t.Errorf("a batch within the limit, which yields, gave %.200v", got)
	}
	if err := new(batch.Reader).Open(lastMatches(batch.MaxMembers+1), nil); !errors.Is(err, batch.ErrTooLarge) {
		t.Errorf("a batch past MaxMembers, which could pass maxPairs unseen, gave %v", err)
	}
}
