package filterd

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/pulsar-filter/pulsar-filter/proto"
	"github.com/pulsar-filter/pulsar-filter/subscription"
)

var judges = sync.Pool{New: func() any { return new(subscription.Judge) }}

func judgeAll(request *pb.Judge, rules *subscription.RuleSet, offer *subscription.Offer) *pb.Judgement {
	judge := judges.Get().(*subscription.Judge)
	defer judges.Put(judge)
	judgement := &pb.Judgement{Id: request.GetId(), Answers: make([]*pb.Answer, len(request.GetEntries()))}
	var position subscription.Position
	var bare *pb.Answer
	for i, entry := range request.GetEntries() {
		answer := judge.Entry(rules, entryOf(entry, &position))
		// Most entries of a backlog match nothing, and a run of those can share one message.
		if request.GetOffer() == nil && isBare(answer) {
			if bare == nil || int(bare.GetSize()) != answer.Size {
				bare = answerMessage(answer)
			}
			judgement.Answers[i] = bare
			continue
		}
		judgement.Answers[i] = answerMessage(answer)
		if offer != nil {
			var decision subscription.Decision
			decision.Decide(answer, offer, clock(request.GetOffer().GetNowUnixMs()), entry.GetAckSet())
			judgement.Answers[i].Decision = decisionMessage(&decision)
		} else if request.GetOffer() != nil {
			judgement.Answers[i].Decision = &pb.Decision{Verdict: pb.Verdict_VERDICT_UNDECIDED, Action: pb.Action_ACTION_HOLD}
		}
	}
	return judgement
}

func isBare(a *subscription.Answer) bool {
	return len(a.Matches)+len(a.Absent)+len(a.ExpiresAt) == 0 && a.Unreadable == nil && !a.LaterChunk
}

func clock(brokerTime int64) int64 {
	if brokerTime == 0 {
		return time.Now().UnixMilli()
	}
	return brokerTime
}

// Decide implements the unary call.
func (*service) Decide(_ context.Context, request *pb.DecideRequest) (*pb.DecideResponse, error) {
	if request.GetEntry() == nil {
		return nil, status.Error(codes.InvalidArgument, "entry is required")
	}
	policy, err := subscription.ReadPolicy(request.GetBrokerSettings())
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	settings := subscription.Settings{
		Scope:        subscription.Scope{Topic: request.GetTopic(), Type: typeOf(request.GetSubscriptionType()), Policy: policy},
		Subscription: request.GetSubscriptionProperties(),
		Consumer:     request.GetConsumerMetadata(),
	}
	for _, rival := range request.GetRivals() {
		settings.Rivals = append(settings.Rivals, rival.GetMetadata())
	}
	filter, err := subscription.NewFilter(settings)
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, describe(err))
	}
	entry := entryOf(request.GetEntry(), new(subscription.Position))
	answer, decision := filter.Entry(entry, clock(request.GetNowUnixMs()), request.GetEntry().GetAckSet())
	return &pb.DecideResponse{Decision: decisionMessage(decision), Size: uint32(answer.Size), Unreadable: unreadable(answer)}, nil
}
