package subscription

import (
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Rule is what one subscription, or one consumer, asks for. It never changes.
type Rule struct {
	selector *selector.Selector
	noLocal  string // the connection whose messages miss
	queue    bool   // what JMSDestination calls the topic
	terms    Terms
}

// Terms is all that deciding needs to know of a rule, besides its matches.
type Terms struct {
	SelectsAll bool // every message matches, so an [Answer] never lists the rule
	AppliesTTL bool // of a subscription's rule

	// These three are of a consumer's rule.
	OnMiss  Miss
	OnLeave Action // for an entry with messages to leave and none to deliver
	OnMixed Action // for a batch with messages to leave and to deliver
}

// Miss says what becomes of a message that the subscription selects and the consumer does not.
type Miss uint8

// The ways to treat a miss.
const (
	Leave        Miss = iota // for another consumer
	DropUnwanted             // unless another connected consumer may want it
	Drop
)

// NewSubscriptionRule compiles a subscription's properties.
func NewSubscriptionRule(scope Scope, properties map[string]string) (*Rule, error) {
	r := &Rule{terms: Terms{AppliesTTL: !scope.Policy.IgnoreTTL}}
	return r.compile(activeSelector(scope, properties), properties)
}

// NewConsumerRule compiles the metadata of a consumer that is filtered.
func NewConsumerRule(scope Scope, metadata map[string]string) (*Rule, error) {
	r := &Rule{terms: Terms{OnMiss: onMiss(scope, metadata)}}
	r.terms.OnLeave, r.terms.OnMixed = leaveActions(scope, metadata)
	if !scope.Policy.IgnoreNoLocal {
		r.noLocal = metadata[jms.KeyNoLocal]
	}
	return r.compile(metadata[jms.KeySelector], metadata)
}

func (r *Rule) compile(source string, settings map[string]string) (*Rule, error) {
	var err error
	if r.selector, err = selector.Compile(source); err != nil {
		return nil, err
	}
	r.queue = settings[jms.KeyDestinationType] == "queue"
	r.terms.SelectsAll = r.selector.SelectsAll() && r.noLocal == ""
	return r, nil
}

// Terms returns what deciding needs to know of the rule.
func (r *Rule) Terms() Terms { return r.terms }

func activeSelector(scope Scope, properties map[string]string) string {
	source := properties[jms.KeySelector]
	if properties[jms.KeyFiltering] != "true" || !scope.persistent() || strings.Trim(source, " \t\f\r\n") == "" {
		return ""
	}
	return source
}

func onMiss(scope Scope, metadata map[string]string) Miss {
	switch action := metadata[jms.KeyRejectAction]; {
	case metadata[jms.KeyForceDrop] == "true":
		return Drop
	case action == "drop", scope.Type == Exclusive && action != "reschedule":
		return DropUnwanted
	}
	return Leave
}

// leaveActions keeps a message that is meant for another from a consumer that would acknowledge it.
func leaveActions(scope Scope, metadata map[string]string) (onLeave, onMixed Action) {
	if !scope.persistent() {
		// Nothing can be kept here, and to withhold a batch would lose its matches too.
		return ActionReschedule, ActionAccept
	}
	checks := metadata[jms.KeyChecks] == "true"
	_, isStarlight := metadata[jms.KeyAcknowledgeMode]
	// Starlight's client does not recognise a batch's members on a partitioned topic.
	checksBatches := checks || isStarlight && metadata[jms.KeyFiltering] == "true" && jms.Partition(scope.Topic) < 0

	onLeave, onMixed = ActionHold, ActionHold
	if scope.Type == Shared {
		onLeave, onMixed = ActionReschedule, ActionReschedule
	} else if checks {
		onLeave = ActionAccept
	}
	if checksBatches {
		onMixed = ActionAccept
	}
	return onLeave, onMixed
}
