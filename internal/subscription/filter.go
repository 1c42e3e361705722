package subscription

import (
	"fmt"
	"maps"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

// Settings describes one consumer of one subscription, as the broker knows it.
type Settings struct {
	Scope
	Subscription map[string]string   // the subscription's properties
	Consumer     map[string]string   // the consumer's metadata
	Rivals       []map[string]string // that of the other connected consumers
}

// Filter judges and decides for one consumer. What it returns is valid until its
// next call, and it is not for concurrent use.
type Filter struct {
	rules    ownRules // the subscription's, the consumer's, the rivals'
	offer    Offer
	judge    Judge
	decision Decision
}

// NewFilter compiles the settings. If the subscription has no active selector and
// the consumer does not ask for filtering, the filter delivers everything.
func NewFilter(s Settings) (*Filter, error) {
	f := &Filter{rules: ownRules{RuleSet: NewRuleSet(s.Topic)}}
	active := activeSelector(s.Scope, s.Subscription) != ""
	isFiltered := func(metadata map[string]string) bool { return active || metadata[jms.KeyFiltering] == "true" }
	if !isFiltered(s.Consumer) {
		return f, nil
	}

	properties := maps.Clone(s.Subscription)
	if kind, stated := s.Consumer[jms.KeyDestinationType]; stated && active {
		properties[jms.KeyDestinationType] = kind
	}
	rule, err := NewSubscriptionRule(s.Scope, properties)
	if err != nil {
		return nil, fmt.Errorf("the subscription's %w", err)
	}
	f.offer.Subscription = f.add(rule)
	if rule, err = s.consumerRule(s.Consumer); err != nil {
		return nil, fmt.Errorf("the consumer's %w", err)
	}
	f.offer.Consumer = f.add(rule)

	for _, metadata := range s.Rivals {
		var rival Party // a rival whose selector does not compile has ruled nothing out
		if rule, err := s.consumerRule(metadata); err == nil && isFiltered(metadata) {
			rival = f.add(rule)
		}
		f.offer.Rivals = append(f.offer.Rivals, rival)
	}
	return f, nil
}

// consumerRule gives a consumer its subscription's way of reading selectors.
func (s *Settings) consumerRule(own map[string]string) (*Rule, error) {
	metadata := map[string]string{}
	maps.Copy(metadata, own)
	for _, key := range []string{jms.KeyDialect, jms.KeyPlainNames} {
		if value := s.Subscription[key]; value != "" {
			metadata[key] = value
		}
	}
	return NewConsumerRule(s.Scope, metadata)
}

func (f *Filter) add(rule *Rule) Party { return Party{f.rules.add(rule), rule.terms} }

// Entry decides on a stored entry. See [Decision.Decide] for now and pending.
func (f *Filter) Entry(entry Entry, now int64, pending Bitmap) (*Answer, *Decision) {
	entry.Now = now
	answer := f.judge.entry(f.rules.current(), &entry)
	f.decision.Decide(answer, &f.offer, now, pending)
	if f.rules.byID == nil { // not filtered, so even an entry with nothing left in it passes
		f.decision.Verdict, f.decision.Action = Accept, ActionAccept
	}
	return answer, &f.decision
}

// Message decides on one message, which stands at index 0 of the results.
func (f *Filter) Message(m Message, now int64) (*Answer, *Decision) {
	m.Now = now
	answer := f.judge.Message(f.rules.current(), m)
	f.decision.Decide(answer, &f.offer, now, nil)
	return answer, &f.decision
}
