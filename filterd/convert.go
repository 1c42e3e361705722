package filterd

import (
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

// The numbers of these fields in Pulsar's MessageMetadata.
const (
	producerNameField = 1
	publishTimeField  = 3
	keyField          = 6
	eventTimeField    = 12
	keyIsBase64Field  = 17
	orderingKeyField  = 18
)

var (
	verdicts = [...]pb.Verdict{
		subscription.Accept:     pb.Verdict_VERDICT_ACCEPT,
		subscription.Partial:    pb.Verdict_VERDICT_PARTIAL_ACCEPT,
		subscription.Reschedule: pb.Verdict_VERDICT_RESCHEDULE,
		subscription.Reject:     pb.Verdict_VERDICT_REJECT,
	}
	actions = [...]pb.Action{
		subscription.ActionAccept:     pb.Action_ACTION_ACCEPT,
		subscription.ActionReschedule: pb.Action_ACTION_RESCHEDULE,
		subscription.ActionReject:     pb.Action_ACTION_REJECT,
		subscription.ActionHold:       pb.Action_ACTION_HOLD,
	}
	misses = [...]pb.Miss{
		subscription.MissLeave:        pb.Miss_MISS_LEAVE,
		subscription.MissDropUnwanted: pb.Miss_MISS_DROP_UNWANTED,
		subscription.MissDrop:         pb.Miss_MISS_DROP,
	}
)

func typeOf(t pb.SubscriptionType) subscription.Type {
	switch t {
	case pb.SubscriptionType_SUBSCRIPTION_TYPE_EXCLUSIVE:
		return subscription.Exclusive
	case pb.SubscriptionType_SUBSCRIPTION_TYPE_FAILOVER:
		return subscription.Failover
	case pb.SubscriptionType_SUBSCRIPTION_TYPE_KEY_SHARED:
		return subscription.KeyShared
	}
	return subscription.Shared
}

// entryOf keeps the position in storage, which saves an allocation for each entry.
func entryOf(message *pb.Entry, storage *subscription.Position) subscription.Entry {
	entry := subscription.Entry{
		Data: message.GetData(), Verified: message.GetVerified(), AssumeSchema: message.GetAssumeSchema(), NotJSON: message.GetNotJson(),
	}
	if at := message.GetPosition(); at != nil {
		*storage = subscription.Position{Ledger: at.GetLedgerId(), Entry: at.GetEntryId()}
		entry.Position = storage
	}
	return entry
}

func statusOf(id uint64, rule *subscription.Rule, role pb.Role) *pb.RuleStatus {
	terms, reads := rule.Terms(), rule.Reads()
	stable := !reads.Clock && !reads.Model
	s := &pb.RuleStatus{
		Id:             id,
		SelectsAll:     terms.SelectsAll,
		AppliesTtl:     terms.AppliesTTL,
		OnMiss:         misses[terms.OnMiss],
		OnLeave:        actions[terms.OnLeave],
		OnMixed:        actions[terms.OnMixed],
		Cacheable:      !reads.Clock,
		Stable:         stable,
		ModelDigest:    subscription.ModelDigest(rule),
		MissesAreFinal: role != pb.Role_ROLE_CONSUMER && stable && !subscription.Assumes(rule),
		IgnoresPayload: !reads.Payload && !reads.Fields,
		PayloadFields:  reads.FieldNames,
		NameKeys:       subscription.NameKeys(rule),
	}
	if role == pb.Role_ROLE_SUBSCRIPTION {
		if difference := rule.StarlightDifference(); difference != nil {
			s.StarlightDiffers = difference.Error.Error()
		}
	}
	if !reads.Position && !reads.Clock && !reads.Payload && !reads.Model {
		s.Reads = &pb.Reads{Properties: reads.Properties, MetadataFields: metadataFields(reads)}
	}
	if reads.Fields && !reads.Payload {
		s.Reads, s.Lookups = nil, &pb.Lookups{Reads: s.GetReads(), Paths: reads.PathNames}
	}
	return s
}

func metadataFields(reads subscription.Reads) (numbers []uint32) {
	for number, isRead := range [...]bool{
		producerNameField: reads.ProducerName, publishTimeField: reads.PublishTime, eventTimeField: reads.EventTime,
		keyField: reads.Key, keyIsBase64Field: reads.Key, orderingKeyField: reads.OrderingKey,
	} {
		if isRead {
			numbers = append(numbers, uint32(number))
		}
	}
	return numbers
}

func unreadable(answer *subscription.Answer) string {
	if answer.Unreadable == nil {
		return ""
	}
	return answer.Unreadable.Error()
}

// copyOf is for slices of a judge, which reuses them.
func copyOf[T any](s []T) []T {
	if len(s) == 0 {
		return nil
	}
	return slices.Clone(s)
}

func answerMessage(answer *subscription.Answer) *pb.Answer {
	message := &pb.Answer{
		Size:            uint32(answer.Size),
		Unreadable:      unreadable(answer),
		LaterChunk:      answer.LaterChunk,
		Absent:          copyOf(answer.Absent),
		ExpiresAtUnixMs: copyOf(answer.ExpiresAt),
	}
	for _, match := range answer.Matches {
		message.Matches = append(message.Matches, &pb.Match{
			Rule: match.Rule, Selected: copyOf(match.Selected), Undecided: copyOf(match.Undecided), Local: copyOf(match.Local),
			LacksSchema: match.ForNow && match.MissingModel == "", LacksModel: match.MissingModel,
		})
	}
	if len(answer.Doubts) > 0 {
		message.Doubt = answer.Doubts[0].Reason
	}
	return message
}

func decisionMessage(d *subscription.Decision) *pb.Decision {
	if d.ForNow {
		return undecided()
	}
	return &pb.Decision{
		Verdict: verdicts[d.Verdict], Action: actions[d.Action],
		Deliver: d.Deliver, Leave: d.Leave, Drop: d.Drop, Undecided: d.Undecided,
	}
}
