package filterd

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

func matchedRules(answer *pb.Answer) (ids []uint64) {
	for _, match := range answer.GetMatches() {
		ids = append(ids, match.GetRule())
	}
	slices.Sort(ids)
	return ids
}

func TestAChangeOfRulesHoldsUpOnlyItsTopic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, connection := startService(t)
		g, h := newGate(t, s), open(t, connection)
		h.call(subscribe(1, "qty > 1"))
		h.call(subscribe(9, "qty > 9")) // keeps the topic in use
		h.send(judge(nil, sticky), removeRule(1))
		if got := h.call(subscribe(2, "qty > 2")).GetRuleStatus(); got.GetId() != 2 {
			t.Fatalf("got %v", got)
		}
		h.send(judge(nil, entrytest.Single(eu), nil))
		h.call(on(orders+"2", subscribe(3, "qty > 3")))
		if got := matchedRules(h.answer(on(orders+"2", judge(nil, entrytest.Single(eu))))); !slices.Equal(got, []uint64{3}) {
			t.Errorf("the other topic's answer lists the rules %v", got)
		}
		g.open()
		for range 2 {
			judgement := must(h.Recv()).GetJudgement()
			if got := matchedRules(judgement.GetAnswers()[0]); !slices.Equal(got, []uint64{uint64(len(judgement.GetAnswers()))}) {
				t.Errorf("the request with %d entries saw the rules %v", len(judgement.GetAnswers()), got)
			}
		}
	})
}

func TestEachRequestSeesTheRulesInStreamOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	var requests []*pb.Request
	var wantStatuses []uint64
	wantRules := map[uint64][]uint64{}
	var live [4][]uint64
	for id := uint64(1); id <= 3000; id++ {
		n := random.IntN(len(live))
		topic := topicOf(strconv.Itoa(n%2)) + strconv.Itoa(n)
		switch choice := random.IntN(8); {
		case choice < 2:
			source := "qty > 1" + strings.Repeat(" ", random.IntN(2)*briefRule)
			if random.IntN(5) == 0 {
				source += "=="
			} else {
				live[n] = append(live[n], id)
			}
			requests, wantStatuses = append(requests, on(topic, subscribe(id, source))), append(wantStatuses, id)
		case choice < 4 && len(live[n]) > 0:
			gone := live[n][random.IntN(len(live[n]))]
			requests, live[n] = append(requests, removeRule(gone)), without(live[n], gone)
		default:
			request := on(topic, judge(nil, [][]byte{entrytest.Single(eu), sticky}[random.IntN(2)]))
			request.GetJudge().Id, wantRules[id] = id, slices.Clone(live[n])
			requests = append(requests, request)
		}
	}
	_, connection := startService(t)
	h := open(t, connection)
	go h.send(append(requests, judge(nil))...)
	var lastStatus uint64
	for range len(wantStatuses) + len(wantRules) + 1 {
		response := must(h.Recv())
		if status := response.GetRuleStatus(); status != nil {
			if lastStatus, wantStatuses = wantStatuses[0], wantStatuses[1:]; status.GetId() != lastStatus {
				t.Fatalf("the status of rule %d came in place of %d's", status.GetId(), lastStatus)
			}
		}
		for _, answer := range response.GetJudgement().GetAnswers() {
			got, want := matchedRules(answer), wantRules[response.GetJudgement().GetId()]
			if !slices.Equal(got, want) || len(got) > 0 && slices.Max(got) > lastStatus {
				t.Fatalf("after the status of rule %d, an answer lists %v, want %v", lastStatus, got, want)
			}
		}
	}
}

func TestASmallRequestThatTakesLongDoesNotStopTheReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, connection := startService(t)
		pinged := make(chan struct{})
		s.judgeEntry = func(j *subscription.Judge, rules *subscription.RuleSet, entry subscription.Entry) *subscription.Answer {
			answer := j.Entry(rules, entry)
			<-pinged
			return answer
		}
		long := entrytest.Batch(entrytest.Zstd, entrytest.Message{Payload: make([]byte, 2<<20)}, eu)
		h := open(t, connection)
		qty := h.call(subscribe(1, "qty > 1")).GetRuleStatus().GetNameKeys()[0]
		synctest.Wait()
		h.send(judge(nil, long))
		expectEqual(t, h.call(judge(nil)).GetJudgement(), &pb.Judgement{Id: 77})
		close(pinged)
		expectEqual(t, must(h.Recv()).GetJudgement().GetAnswers()[0],
			&pb.Answer{Size: 2, Matches: []*pb.Match{{Rule: 1, Selected: []uint64{0b10}}}, Lacks: []uint64{qty, 0b01}})
	})
}
