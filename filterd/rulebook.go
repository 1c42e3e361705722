package filterd

import (
	"errors"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/pulsar-filter/pulsar-filter/proto"
	"github.com/pulsar-filter/pulsar-filter/selector"
	"github.com/pulsar-filter/pulsar-filter/subscription"
)

// ruleBook holds a session's rules. Only the goroutine that reads the stream uses it.
type ruleBook struct {
	policy subscription.Policy
	rules  map[uint64]bookedRule
	topics map[string]*topicRules
}

type bookedRule struct {
	topic string
	terms subscription.Terms
}

type topicRules struct {
	sync.RWMutex
	rules *subscription.RuleSet
	count int
}

func (b *ruleBook) greet(hello *pb.Hello) *pb.Welcome {
	b.rules, b.topics = map[uint64]bookedRule{}, map[string]*topicRules{}
	var err error
	if b.policy, err = subscription.ReadPolicy(hello.GetBrokerSettings()); err != nil {
		return &pb.Welcome{Warnings: []string{err.Error()}}
	}
	return &pb.Welcome{}
}

// topic gives an empty set, which is not kept, for a topic with no rules.
func (b *ruleBook) topic(name string) *topicRules {
	if topic := b.topics[name]; topic != nil {
		return topic
	}
	return &topicRules{rules: subscription.NewRuleSet(name)}
}

// add fails only if the hook breaks the protocol. A bad rule is an ordinary reply.
func (b *ruleBook) add(request *pb.AddRule) (*pb.RuleStatus, error) {
	id := request.GetId()
	if _, taken := b.rules[id]; taken || id == 0 {
		return nil, status.Errorf(codes.InvalidArgument, "rule id %d is reserved or in use", id)
	}
	rule, err := b.compile(request)
	if err != nil {
		return &pb.RuleStatus{Id: id, Error: describe(err)}, nil
	}
	topic := b.topic(request.GetTopic())
	topic.Lock()
	topic.rules.Add(id, rule)
	topic.Unlock()
	topic.count++
	b.topics[request.GetTopic()], b.rules[id] = topic, bookedRule{request.GetTopic(), rule.Terms()}
	return statusOf(id, rule, request.GetRole()), nil
}

func (b *ruleBook) compile(request *pb.AddRule) (*subscription.Rule, error) {
	scope := subscription.Scope{Topic: request.GetTopic(), Type: typeOf(request.GetSubscriptionType()), Policy: b.policy}
	switch request.GetRole() {
	case pb.Role_ROLE_SUBSCRIPTION:
		return subscription.NewSubscriptionRule(scope, request.GetSettings())
	case pb.Role_ROLE_CONSUMER:
		return subscription.NewConsumerRule(scope, request.GetSettings())
	}
	return nil, errors.New("the rule's role is missing or unknown")
}

func describe(err error) string {
	if fault, ok := errors.AsType[*selector.Error](err); ok {
		return err.Error() + " (" + fault.Hint + ")"
	}
	return err.Error()
}

func (b *ruleBook) remove(id uint64) {
	rule, found := b.rules[id]
	if !found {
		return
	}
	delete(b.rules, id)
	topic := b.topics[rule.topic]
	if topic.count--; topic.count == 0 {
		delete(b.topics, rule.topic)
		return
	}
	topic.Lock()
	defer topic.Unlock()
	topic.rules.Remove(id)
}

// offer is nil if the request has none, or if its subscription or consumer has no usable rule.
func (b *ruleBook) offer(request *pb.Judge) *subscription.Offer {
	ids := request.GetOffer()
	if ids == nil {
		return nil
	}
	party := func(id uint64) (subscription.Party, bool) {
		if rule, found := b.rules[id]; found && rule.topic == request.GetTopic() {
			return subscription.Party{Rule: id, Terms: rule.terms}, true
		}
		return subscription.Anyone(), id == 0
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
