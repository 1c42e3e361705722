package subscription

import (
	"fmt"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/prover"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Rule is what one subscription, or one consumer, asks for. It never changes.
type Rule struct {
	selector *selector.Selector
	noLocal  string // the connection whose messages miss
	queue    bool   // what JMSDestination calls the topic
	terms    Terms

	noLocalInBatchesOnly bool
	propertiesOnly       bool // its plain names are not looked for in the payload

	ofBacklog, assumes bool

	scope       Scope
	scorers     []*scorer
	lacksModel  bool // one of them has a fault
	modelDigest string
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
	MissLeave        Miss = iota // for another consumer
	MissDropUnwanted             // unless another connected consumer may want it
	MissDrop
)

// NewSubscriptionRule compiles a subscription's properties. Its dialect is the
// one that filterd.dialect names there, or else the policy's.
func NewSubscriptionRule(scope Scope, properties map[string]string) (*Rule, error) {
	return newSubscriptionRule(scope, properties, false)
}

// NewBacklogRule gives a rule that matches whatever the subscription's could: at any time, with
// any model and for any consumer. So its answer for an entry never changes.
func NewBacklogRule(scope Scope, properties map[string]string) (*Rule, error) {
	return newSubscriptionRule(scope, properties, true)
}

// Assumes reports whether a backlog's rule may match more than its subscription's.
func Assumes(r *Rule) bool { return r.assumes }

func mayChange(input selector.Input) bool {
	return input.Kind == selector.ModelInput || input.Name == clockMacro || input.Name == destinationHeader
}

func newSubscriptionRule(scope Scope, properties map[string]string, ofBacklog bool) (*Rule, error) {
	dialect, err := scope.Policy.dialectOf(properties)
	if err != nil {
		return nil, err
	}
	r := &Rule{scope: scope, ofBacklog: ofBacklog, terms: Terms{AppliesTTL: scope.Policy.appliesTTL(dialect) && properties[jms.KeyKeepExpired] != "true"}}
	return r.compile(dialect, activeSelector(scope, properties), properties)
}

// NewConsumerRule compiles the metadata of a consumer that is filtered. If the subscription
// has the property filterd.dialect or filterd.plainNames, copy that into the metadata.
func NewConsumerRule(scope Scope, metadata map[string]string) (*Rule, error) {
	dialect, err := scope.Policy.dialectOf(metadata)
	if err != nil {
		return nil, err
	}
	r, source := &Rule{scope: scope, terms: Terms{OnMiss: onMiss(scope, metadata, dialect)}}, metadata[jms.KeySelector]
	r.terms.OnLeave, r.terms.OnMixed = leaveActions(scope, metadata)
	switch {
	case scope.Policy.appliesNoLocal(dialect):
		r.noLocal = metadata[jms.KeyNoLocal]
	case dialect == selector.Starlight && source != "": // once it has opened a batch, Starlight looks in either mode
		r.noLocal, r.noLocalInBatchesOnly = metadata[jms.KeyNoLocal], true
	}
	if isStarlightClient(metadata) {
		dialect = selector.Starlight // it checks batches again with its own engine
	}
	return r.compile(dialect, source, metadata)
}

func isStarlightClient(metadata map[string]string) bool {
	_, stated := metadata[jms.KeyAcknowledgeMode]
	return stated
}

func (r *Rule) compile(dialect selector.Dialect, source string, settings map[string]string) (*Rule, error) {
	var err error
	if r.selector, err = dialect.Compile(source); err != nil {
		return nil, err
	}
	if stated := r.selector; r.ofBacklog {
		r.selector = prover.Assuming(stated, mayChange)
		r.assumes = r.selector != stated
	} else if r.scope.Policy.AssumeModels {
		r.selector = prover.Assuming(stated, func(input selector.Input) bool { return input.Kind == selector.ModelInput })
	}
	switch names := strings.TrimSpace(settings[jms.KeyPlainNames]); strings.ToLower(names) {
	case "properties":
		r.propertiesOnly = true
	case "":
		r.propertiesOnly = r.scope.Policy.PropertiesOnly
	case "all":
	default:
		return nil, fmt.Errorf("%s is %.40q: write all or properties", jms.KeyPlainNames, names)
	}
	kind := settings[jms.KeyDestinationType]
	r.queue = kind == "queue" || dialect == selector.Starlight && strings.EqualFold(kind, "queue")
	r.terms.SelectsAll = r.selector.SelectsAll() && r.noLocal == ""
	r.bindModels()
	return r, nil
}

// Terms returns what deciding needs to know of the rule.
func (r *Rule) Terms() Terms { return r.terms }

func activeSelector(scope Scope, properties map[string]string) string {
	if !scope.persistent() {
		return ""
	}
	return jms.ActiveSelector(properties)
}

func onMiss(scope Scope, metadata map[string]string, dialect selector.Dialect) Miss {
	action := metadata[jms.KeyRejectAction]
	drops := action == "drop"
	switch {
	case metadata[jms.KeyForceDrop] == "true":
		return MissDrop
	case dialect == selector.Default:
		drops = drops || scope.Type == Exclusive && action != "reschedule"
	case metadata[jms.KeySelector] == "": // only noLocal can miss, and there Starlight goes by the type
		drops = scope.Type == Exclusive || scope.Type == Failover
	}
	if drops {
		return MissDropUnwanted
	}
	return MissLeave
}

// leaveActions keeps a message that is meant for another from a consumer that would acknowledge it.
func leaveActions(scope Scope, metadata map[string]string) (onLeave, onMixed Action) {
	if !scope.persistent() {
		// Nothing can be kept here, and to withhold a batch would lose its matches too.
		return ActionReschedule, ActionAccept
	}
	checks := metadata[jms.KeyChecks] == "true"
	// Starlight's client does not recognise a batch's members on a partitioned topic.
	checksBatches := checks || isStarlightClient(metadata) && metadata[jms.KeyFiltering] == "true" && jms.Partition(scope.Topic) < 0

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
