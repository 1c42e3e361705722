package filterd

import (
	"sync"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// ruleBook says which rule ids a session has in use, and for which topics.
type ruleBook struct {
	mutex   sync.Mutex
	ids     map[uint64]*booking
	topics  map[string]*topic
	watched map[uint64]*subscription.Rule // those with models, until they are outdated
}

// booking is a rule from its AddRule until it is refused or removed.
type booking struct {
	id      uint64
	topic   *topic
	size    usage
	quota   *quota
	charged bool // to the quota. Only the change whose turn it is uses this
}

func newRuleBook() *ruleBook {
	return &ruleBook{ids: map[uint64]*booking{}, topics: map[string]*topic{}, watched: map[uint64]*subscription.Rule{}}
}

// topic gives an empty one, which is not kept, for a topic with no rules.
func (b *ruleBook) topic(name string) *topic {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if t := b.topics[name]; t != nil {
		return t
	}
	return newTopic(name)
}

// book gives nil if the id is reserved or in use.
func (b *ruleBook) book(id uint64, topicName string, size usage, of *quota) *booking {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if id == 0 || b.ids[id] != nil {
		return nil
	}
	t := b.topics[topicName]
	if t == nil {
		t = newTopic(topicName)
		b.topics[topicName] = t
	}
	t.booked++
	b.ids[id] = &booking{id: id, topic: t, size: size, quota: of}
	return b.ids[id]
}

func (b *ruleBook) find(id uint64) *booking {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.ids[id]
}

// forget frees the id, unless that has been done.
func (b *ruleBook) forget(rule *booking) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.ids[rule.id] != rule {
		return
	}
	delete(b.ids, rule.id)
	delete(b.watched, rule.id)
	if rule.topic.booked--; rule.topic.booked == 0 {
		delete(b.topics, rule.topic.name)
	}
}

func (b *ruleBook) charge(rule *booking) *refusal {
	refused := rule.quota.take(rule.topic.tenant, rule.size)
	rule.charged = refused == nil
	return refused
}

func (b *ruleBook) refund(rule *booking) {
	if rule.charged {
		rule.charged = false
		rule.quota.give(rule.topic.tenant, rule.size)
	}
}

// close is for when no request is left.
func (b *ruleBook) close() {
	for _, rule := range b.ids {
		b.refund(rule)
	}
}
