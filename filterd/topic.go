package filterd

import (
	"sync"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

// topic is one topic's rules in one session. Its requests take their places in
// stream order and then wait for one another, so that the stream waits for none.
type topic struct {
	name, tenant string
	booked       int // rule ids, under the rule book's mutex

	// latest belongs to the goroutine that reads the stream.
	latest *version

	// The rest changes only between two versions.
	rules    *subscription.RuleSet
	terms    map[uint64]subscription.Terms
	nameKeys []uint64 // by a name's number in the rules
	judging  usage    // of the rules that do not select all
}

// version is the rules as they stand from one change to the next.
type version struct {
	ready   chan struct{} // closed once the change is made
	readers sync.WaitGroup
}

func newTopic(name string) *topic {
	t := &topic{name: name, tenant: jms.Tenant(name), rules: subscription.NewRuleSet(name), terms: map[uint64]subscription.Terms{}}
	t.latest = &version{ready: make(chan struct{})}
	close(t.latest.ready)
	return t
}

// read takes a place for a Judge request, which waits for ready and ends with readers.Done.
func (t *topic) read() *version {
	t.latest.readers.Add(1)
	return t.latest
}

// change takes a place for a change, which waits for before to end and then makes after ready.
func (t *topic) change() (before, after *version) {
	before, t.latest = t.latest, &version{ready: make(chan struct{})}
	return before, t.latest
}

func (v *version) isReady() bool {
	select {
	case <-v.ready:
		return true
	default:
		return false
	}
}

func (v *version) awaitEnd() {
	<-v.ready
	v.readers.Wait()
}

func (t *topic) add(id uint64, rule *subscription.Rule, size usage) {
	t.rules.Add(id, rule)
	for name, key := range subscription.NameKeysOf(t.rules, id) {
		t.nameKeys = append(t.nameKeys, make([]uint64, max(0, name+1-len(t.nameKeys)))...)
		t.nameKeys[name] = key
	}
	if t.terms[id] = rule.Terms(); !rule.Terms().SelectsAll {
		t.judging = t.judging.plus(size)
	}
}

func (t *topic) remove(id uint64, size usage) {
	if terms, found := t.terms[id]; found && !terms.SelectsAll {
		t.judging = t.judging.minus(size)
	}
	t.rules.Remove(id)
	delete(t.terms, id)
}

// offer is nil if there is none, if it has too many rivals, or if its subscription or consumer has no usable rule.
func (t *topic) offer(ids *pb.Offer) *subscription.Offer {
	if ids == nil || len(ids.GetRivalRules()) > maxRivals {
		return nil
	}
	party := func(id uint64) (subscription.Party, bool) {
		if terms, found := t.terms[id]; found {
			return subscription.Party{Rule: id, Terms: terms}, true
		}
		return subscription.Party{}, id == 0
	}
	subscriber, subscriberUsable := party(ids.GetSubscriptionRule())
	consumer, consumerUsable := party(ids.GetConsumerRule())
	if !subscriberUsable || !consumerUsable {
		return nil
	}
	offer := &subscription.Offer{Subscription: subscriber, Consumer: consumer}
	for _, id := range ids.GetRivalRules() {
		rival, _ := party(id)
		offer.Rivals = append(offer.Rivals, rival)
	}
	return offer
}
