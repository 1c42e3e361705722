package filterd

import (
	"fmt"
	"slices"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

// What the parts of an answer take in memory or on the wire, whichever is more.
const (
	answerOverhead = 256
	matchOverhead  = 144
	expirySize     = 10
	wordSize       = 8
)

// judgement gathers the answers to a request, within the limits on their size.
type judgement struct {
	message *pb.Judgement
	size    int
	offered *pb.Offer
	offer   *subscription.Offer // nil if what was offered cannot be used
	bare    *pb.Answer

	nameKeys  []uint64
	lacks     []uint64 // of the entry in hand
	lacksSize int
}

func newJudgement(request *pb.Judge, offer *subscription.Offer, nameKeys []uint64) *judgement {
	return &judgement{
		message: &pb.Judgement{Id: request.GetId(), Answers: make([]*pb.Answer, 0, len(request.GetEntries()))},
		offered: request.GetOffer(), offer: offer, nameKeys: nameKeys,
	}
}

// add answers the next entry. If there is no room, it refuses that and all the rest, and gives false.
func (j *judgement) add(answer *subscription.Answer, pending subscription.Bitmap) bool {
	lacks := j.lacksOf(answer)
	// Most entries of a backlog match nothing, and a run of those can share one message.
	if j.offered == nil && isBare(answer) {
		if j.bare == nil || int(j.bare.GetSize()) != answer.Size || !slices.Equal(j.bare.GetLacks(), lacks) {
			j.bare, j.size = answerMessage(answer), j.size+answerOverhead
			j.bare.Lacks = copyOf(lacks)
		}
		j.message.Answers = append(j.message.Answers, j.bare)
		return true
	}
	size := j.sizeOf(answer)
	if size > maxAnswerSize {
		answer = unjudged(answer.Size, "past a limit: its answer takes %d bytes, where %d are allowed", size, maxAnswerSize)
		size, lacks = j.sizeOf(answer), nil
	}
	if j.size+size > maxJudgementSize {
		j.refuseRest()
		return false
	}
	message := answerMessage(answer)
	message.Lacks = copyOf(lacks)
	if j.offer != nil {
		var decision subscription.Decision
		decision.Decide(answer, j.offer, clock(j.offered.GetNowUnixMs()), pending)
		message.Decision = decisionMessage(&decision)
	} else if j.offered != nil {
		message.Decision = undecided()
	}
	j.message.Answers, j.size = append(j.message.Answers, message), j.size+size
	return true
}

// lacksOf lays out Answer.lacks, if there is room. The result lasts until the next call.
func (j *judgement) lacksOf(a *subscription.Answer) []uint64 {
	stride := 1 + (a.Size+63)/64
	length := stride * len(subscription.Lacks(a))
	if length == 0 || j.lacksSize+wordSize*length > maxLacksSize {
		return nil
	}
	j.lacks, j.lacksSize = slices.Grow(j.lacks[:0], length)[:length], j.lacksSize+wordSize*length
	clear(j.lacks)
	for i, lack := range subscription.Lacks(a) {
		j.lacks[i*stride] = j.nameKeys[lack.Name]
		copy(j.lacks[i*stride+1:(i+1)*stride], lack.Messages)
	}
	return j.lacks
}

func (j *judgement) refuseRest() {
	refusal := &pb.Answer{
		Unreadable: fmt.Sprintf("past a limit: the answers to one request may take %d bytes", maxJudgementSize),
		Retryable:  true,
	}
	if j.offered != nil {
		refusal.Decision = undecided()
	}
	for len(j.message.Answers) < cap(j.message.Answers) {
		j.message.Answers = append(j.message.Answers, refusal)
	}
}

func (j *judgement) sizeOf(a *subscription.Answer) int {
	size := answerOverhead + wordSize*len(a.Absent) + expirySize*len(a.ExpiresAt)
	for i := range a.Matches {
		size += matchOverhead + wordSize*(len(a.Matches[i].Selected)+len(a.Matches[i].Undecided)+len(a.Matches[i].Local))
		size += len(a.Matches[i].MissingModel)
	}
	if len(a.Doubts) > 0 {
		size += len(a.Doubts[0].Reason)
	}
	if j.offered != nil { // a decision has four bitmaps
		size += answerOverhead + 4*wordSize*(a.Size/64+1)
	}
	return size
}

func isBare(a *subscription.Answer) bool {
	return len(a.Matches)+len(a.Absent)+len(a.ExpiresAt) == 0 && a.Unreadable == nil && !a.LaterChunk
}

func undecided() *pb.Decision {
	return &pb.Decision{Verdict: pb.Verdict_VERDICT_UNDECIDED, Action: pb.Action_ACTION_HOLD}
}

func unjudged(size int, format string, args ...any) *subscription.Answer {
	return &subscription.Answer{Size: size, Unreadable: fmt.Errorf(format, args...)}
}

func tooManyPairs(members, rules int) *subscription.Answer {
	return unjudged(members, "past a limit: a batch of %d messages on a topic of %d rules, where the product may be %d", members, rules, maxPairs)
}

func clock(brokerTime int64) int64 {
	if brokerTime == 0 {
		return time.Now().UnixMilli()
	}
	return brokerTime
}
