package filterd

import (
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

// modelPeriod is how often a session's rules are compared with the models of the moment.
const modelPeriod = 50 * time.Millisecond

// supplyModels doubts model_exists without a directory, or one forgotten setting would drop messages.
func (s *service) supplyModels(policy *subscription.Policy) {
	policy.Models, policy.DoubtMissingModels = s.models, s.models == nil
}

// chargeFeatures adds the names that a rule with a model reads, since its text need not list them. The rule may be nil.
func (b *ruleBook) chargeFeatures(booked *booking, rule *subscription.Rule) *refusal {
	if rule == nil {
		return nil
	}
	reads := rule.Reads()
	if !reads.Model {
		return nil
	}
	b.refund(booked)
	for _, name := range reads.Properties {
		booked.size.bytes += len(name)
	}
	return b.charge(booked)
}

// watchModels has the hook told when the rule is outdated. Call it once the rule's status is sent.
func (s *session) watchModels(booked *booking, rule *subscription.Rule) {
	if s.models == nil || !rule.Reads().Model {
		return
	}
	s.rules.watch(booked, rule)
	s.watching.Do(func() { go s.reportOutdated() })
}

func (s *session) reportOutdated() {
	ticks := time.NewTicker(modelPeriod)
	defer ticks.Stop()
	for {
		select {
		case <-ticks.C:
		case <-s.ctx.Done():
			return
		}
		for _, id := range s.rules.takeOutdated() {
			if !s.inFlight.enter(0) { // which keeps the stream open for the send
				return
			}
			s.send(&pb.Response{Kind: &pb.Response_RuleOutdated{RuleOutdated: &pb.RuleOutdated{Id: id}}}, 0)
			s.inFlight.leave(0)
		}
	}
}

func (b *ruleBook) watch(booked *booking, rule *subscription.Rule) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.ids[booked.id] == booked {
		b.watched[booked.id] = rule
	}
}

func (b *ruleBook) takeOutdated() (ids []uint64) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for id, rule := range b.watched {
		if rule.IsOutdated() {
			delete(b.watched, id)
			ids = append(ids, id)
		}
	}
	return ids
}
