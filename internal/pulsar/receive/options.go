// Package receive is the receive path of the client and of the routes. It consumes each partition, checks every message
// by the broker's own rules, and settles a batch member by member.
//
// It acknowledges a miss only by what the broker is known to go by: its selector, dialect, dry run and models.
package receive

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/crypto"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/connection"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// DefaultPrefetch is the library's.
const DefaultPrefetch = 1000

// Options describes a consumer in Pulsar's terms.
type Options struct {
	Topics      func(context.Context) ([]string, error) // is asked again at each discovery
	TopicsMayGo bool                                    // it goes on without one that is deleted

	Name           string
	Named          bool // others may have made the subscription, and may change it
	Durable, Queue bool
	Shared         bool // other consumers may want what this one misses
	Type           pulsar.SubscriptionType
	Properties     map[string]string // for a subscription that is created
	MustSelect     bool              // it is an error if the subscription exists with another selector than those have

	ConsumerName string
	Prefetch     int
	Keys         crypto.KeyReader
	ShowsSealed  bool // a message that cannot be decrypted is delivered as it is

	Selector       string
	NoLocal        string // the id of the connection whose messages miss
	Dialect        selector.Dialect
	PropertiesOnly bool
	Models         *subscription.Models
	ServerSide     bool // the broker is told of Selector and NoLocal
	OnlyServerSide bool // no selector is applied here, where waiting for one could change the order
	DropsMisses    bool // even those that another consumer may want

	SelectorRefresh, RedeliveryDelay time.Duration
	GroupsAcks, ByPriority           bool
	InTransactions                   bool // see [AcknowledgeIn]
}

// Plan is what follows from the options.
type Plan struct {
	Options
	connection *connection.Connection
	wishes     map[string]string // the consumer's metadata, were the broker to filter
	// Whether Selector names a model, and whether the selector in Properties does.
	ownScores, storedScores bool
}

// NewPlan compiles the selectors, and reaches no broker.
func NewPlan(c *connection.Connection, o Options) (*Plan, error) {
	p := &Plan{Options: o, connection: c}
	p.wishes = p.abilities()
	p.wishes[jms.KeyFiltering], p.wishes[jms.KeyRejectAction] = "true", "drop"
	if o.Queue {
		p.wishes[jms.KeyRejectAction] = "reschedule"
	}
	if o.Selector != "" { // so that the broker's own dialect plays no part
		p.wishes[jms.KeySelector], p.wishes[jms.KeyDialect] = o.Selector, o.Dialect.String()
	}
	if o.PropertiesOnly {
		p.wishes[jms.KeyPlainNames] = jms.PlainNamesProperties
	}
	if o.NoLocal != "" {
		p.wishes[jms.KeyNoLocal] = o.NoLocal
	}
	if o.DropsMisses {
		p.wishes[jms.KeyForceDrop] = "true"
	}
	p.ownScores, p.storedScores = namesModel(o.Selector), namesModel(jms.ActiveSelector(o.Properties))
	_, err := p.rules("", settings{properties: o.Properties})
	return p, err
}

func namesModel(source string) bool {
	compiled, err := selector.Compile(source)
	return err == nil && slices.ContainsFunc(compiled.Inputs(), func(input selector.Input) bool { return input.Kind == selector.ModelInput })
}

// abilities is what the broker is told of every consumer.
func (p *Plan) abilities() map[string]string {
	metadata, hasAdmin := map[string]string{jms.KeyDestinationType: "topic", jms.KeyBatchIndexAck: "true"}, p.connection.Admin != nil
	if p.Queue {
		metadata[jms.KeyDestinationType] = "queue"
	}
	// One that cannot read the subscription's selector is better held while the daemon is away, unless it must share batches.
	if hasAdmin || !p.Named || p.Selector != "" || p.NoLocal != "" {
		metadata[jms.KeyChecks] = "true"
	}
	if !hasAdmin && p.Named { // it cannot see which fields and models the subscription's selector names
		metadata[jms.KeySchemas] = "false"
	}
	return metadata
}

// fetches reports whether the broker may go by something else than we have told it, and can be asked.
func (p *Plan) fetches(topic string) bool {
	mayDiffer := p.Named || p.ownScores && p.ServerSide || p.storedScores
	return mayDiffer && !p.OnlyServerSide && p.connection.Admin != nil && jms.IsPersistent(topic)
}

// presumed stands in for properties that are not fetched. A named subscription may exist
// with another selector than we would give it, so nothing is dropped on that guess.
func (p *Plan) presumed() map[string]string {
	if p.Named {
		return nil
	}
	return p.Properties
}

func (p *Plan) competes() bool { return p.Type == pulsar.Shared || p.Type == pulsar.KeyShared }

// checkStored reports a selector that was to be stored, and was not.
func (p *Plan) checkStored(properties map[string]string) error {
	if stored := jms.ActiveSelector(properties); p.MustSelect && stored != jms.ActiveSelector(p.Properties) {
		return fmt.Errorf("it exists with the selector %.80q, and only its creator can set one; change it with filterd sub set", stored)
	}
	return nil
}

func (p *Plan) consumerOptions(topic string) pulsar.ConsumerOptions {
	options := pulsar.ConsumerOptions{
		Topic:                  topic,
		SubscriptionName:       p.Name,
		Name:                   p.ConsumerName,
		Type:                   p.Type,
		SubscriptionProperties: maps.Clone(p.Properties),
		Properties:             p.abilities(),
		ReceiverQueueSize:      p.Prefetch,
		MessageChannel:         make(chan pulsar.ConsumerMessage, min(p.Prefetch/4, handOver)),
		NackRedeliveryDelay:    p.RedeliveryDelay, // for what cannot be decrypted
		Decryption:             p.decryption(),
	}
	if p.ServerSide {
		options.Properties = maps.Clone(p.wishes)
	}
	if p.fetches(topic) {
		if options.Properties[jms.KeyStatus] = ""; p.Models != nil {
			options.Properties[jms.KeyModels] = ""
		}
	} else { // its models could not be compared with ours
		if p.ownScores {
			delete(options.Properties, jms.KeySelector)
		}
		if p.storedScores && !p.Named {
			delete(options.SubscriptionProperties, jms.KeySelector)
		}
	}
	if !p.Named && jms.ActiveSelector(options.SubscriptionProperties) != "" {
		p.pinDialect(options.SubscriptionProperties)
	}
	if !p.Durable && jms.IsPersistent(topic) {
		options.SubscriptionMode = pulsar.NonDurable
	}
	if p.Queue {
		options.SubscriptionInitialPosition = pulsar.SubscriptionPositionEarliest
	}
	return options
}

func (p *Plan) pinDialect(properties map[string]string) {
	properties[jms.KeyDialect] = cmp.Or(properties[jms.KeyDialect], p.Dialect.String())
}

func (p *Plan) decryption() *pulsar.MessageDecryptionInfo {
	if p.ShowsSealed {
		return &pulsar.MessageDecryptionInfo{ConsumerCryptoFailureAction: crypto.ConsumerCryptoFailureActionConsume}
	}
	if p.Keys == nil {
		return nil
	}
	return &pulsar.MessageDecryptionInfo{KeyReader: p.Keys}
}

func isMetadataTooLong(err error) bool {
	return err != nil && strings.Contains(err.Error(), "metadata has a max size")
}

// moveSelectorOut takes the selector out of the consumer's metadata. A subscription's properties have
// no limit, so one that is the consumer's alone can hold it; otherwise only the client applies it.
func (p *Plan) moveSelectorOut(options *pulsar.ConsumerOptions) bool {
	if options.Properties[jms.KeySelector] == "" {
		return false
	}
	delete(options.Properties, jms.KeySelector)
	if !p.Named && !p.ownScores && jms.ActiveSelector(p.Properties) == "" {
		options.SubscriptionProperties[jms.KeyFiltering], options.SubscriptionProperties[jms.KeySelector] = "true", p.Selector
		p.pinDialect(options.SubscriptionProperties)
	}
	return true
}
