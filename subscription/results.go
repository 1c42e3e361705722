package subscription

import "github.com/pulsar-filter/pulsar-filter/internal/subscription"

type (
	// Answer is what a set of rules makes of an entry, whatever has been acknowledged.
	Answer = subscription.Answer
	// Match lists the messages that one rule does not rule out.
	Match = subscription.Match
	// Doubt says why a message is undecided for some rule.
	Doubt = subscription.Doubt
	// Bitmap is a set of indexes within an entry, laid out as Pulsar's ack sets are.
	Bitmap = subscription.Bitmap

	// Decision says what becomes of an entry, and of each of its messages.
	Decision = subscription.Decision
	// Verdict is the sum of the outcomes of an entry's messages.
	Verdict = subscription.Verdict
	// Action is what a broker should do with the whole entry.
	Action = subscription.Action

	// Explanation says what a [Filter] makes of one message, and why.
	Explanation = subscription.Explanation
	// Outcome is what becomes of one message.
	Outcome = subscription.Outcome
)

// The verdicts.
const (
	Accept     = subscription.Accept     // deliver all
	Partial    = subscription.Partial    // deliver some
	Reschedule = subscription.Reschedule // deliver none, and leave some
	Reject     = subscription.Reject     // drop all
)

// The actions.
const (
	ActionAccept     = subscription.ActionAccept     // send it
	ActionReschedule = subscription.ActionReschedule // offer it again later
	ActionReject     = subscription.ActionReject     // acknowledge it for the whole subscription
	ActionHold       = subscription.ActionHold       // pause the subscription until its consumers change
)

// The outcomes.
const (
	Delivered = subscription.Delivered
	Undecided = subscription.Undecided // delivered for want of an answer
	Left      = subscription.Left      // for another consumer
	Dropped   = subscription.Dropped
)
