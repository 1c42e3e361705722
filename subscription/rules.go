package subscription

import "github.com/pulsar-filter/pulsar-filter/internal/subscription"

type (
	// Rule is what one subscription, or one consumer, asks for. It never changes.
	Rule = subscription.Rule
	// Reads names everything of a message that a rule's answer depends on.
	Reads = subscription.Reads
	// Terms is all that deciding needs to know of a rule, besides its matches.
	Terms = subscription.Terms
	// Miss says what becomes of a message that the subscription selects and the consumer does not.
	Miss = subscription.Miss

	// RuleSet holds the rules of one topic, so that one pass over an entry serves them all.
	RuleSet = subscription.RuleSet
	// Judge answers entries. The zero Judge is ready; it is not for concurrent use.
	Judge = subscription.Judge
	// Offer says who is being offered an entry.
	Offer = subscription.Offer
	// Party is a rule, by its id in a [RuleSet]. The zero Party selects every message.
	Party = subscription.Party
)

// The ways to treat a miss.
const (
	MissLeave        = subscription.MissLeave        // for another consumer
	MissDropUnwanted = subscription.MissDropUnwanted // unless another connected consumer may want it
	MissDrop         = subscription.MissDrop
)

// NewSubscriptionRule compiles a subscription's properties.
func NewSubscriptionRule(scope Scope, properties map[string]string) (*Rule, error) {
	return subscription.NewSubscriptionRule(scope, properties)
}

// NewConsumerRule compiles the metadata of a consumer that is filtered. If the subscription
// has the property filterd.dialect or filterd.plainNames, copy that into the metadata.
func NewConsumerRule(scope Scope, metadata map[string]string) (*Rule, error) {
	return subscription.NewConsumerRule(scope, metadata)
}

// NewRuleSet returns an empty set for a topic, named in full.
func NewRuleSet(topic string) *RuleSet { return subscription.NewRuleSet(topic) }
