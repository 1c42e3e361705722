package filterd

import (
	"math/bits"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

const (
	// membersFeature says that the hook would like the bytes of a batch's few matches.
	membersFeature = "members"

	// With more than one member in so many, the hook does better to open the batch.
	fewMembers = 8
	// maxMembersSize bounds the bytes of one answer's members.
	maxMembersSize = 64 << 10
)

// giveMembers adds the matches' bytes to the last answer, while the judgement is far from full.
func (j *judgement) giveMembers(judge *subscription.Judge, answer *subscription.Answer) {
	last := j.message.GetAnswers()[len(j.message.GetAnswers())-1]
	if len(last.GetMatches()) == 0 || answer.Size < fewMembers || j.size > maxJudgementSize/2 {
		return
	}
	given, count := make(subscription.Bitmap, (answer.Size+63)/64), 0
	for _, match := range answer.Matches {
		for _, bitmap := range []subscription.Bitmap{match.Selected, match.Undecided} {
			for w, word := range bitmap {
				count += bits.OnesCount64(word &^ given[w])
				given[w] |= word
			}
		}
		if count*fewMembers > answer.Size {
			return
		}
	}
	if members, ok := subscription.AppendMembers(judge, nil, given, maxMembersSize); ok && count > 0 {
		last.Given, last.Members = given, members
		j.size += wordSize*len(given) + len(members)
	}
}
