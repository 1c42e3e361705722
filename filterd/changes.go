package filterd

import (
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// briefRule is the size up to which compiling a rule is too quick to need a turn on a core.
const briefRule = 4 << 10

// addRule fails only if the hook breaks the protocol. A bad rule is an ordinary reply.
func (s *session) addRule(request *pb.AddRule, oversized bool, done func()) error {
	allowance := s.ruleQuota
	if request.GetRole() == pb.Role_ROLE_BACKLOG { // so that no consumer waits for the room that these take
		allowance, s.schemaAllowance = s.backlogQuota, s.backlogSchemaQuota
	}
	booked := s.rules.book(request.GetId(), request.GetTopic(), ruleUsage(request.GetTopic(), request.GetSettings()), allowance)
	if booked == nil {
		done()
		return status.Errorf(codes.InvalidArgument, "rule id %d is reserved or in use", request.GetId())
	}
	var rule *subscription.Rule
	s.change(booked, done, func() {
		reply := &pb.RuleStatus{Id: booked.id}
		if oversized {
			s.metrics.ruleLimit.Inc()
			reply.Error = tooManyItems
		} else if refused := s.rules.charge(booked); refused != nil {
			reply = s.refuse(booked, refused)
		} else {
			s.takeTurn(booked, func() { rule, reply = s.compile(request) })
			if refused := s.rules.chargeFeatures(booked, rule); refused != nil {
				rule, reply = nil, s.refuse(booked, refused)
			}
		}
		s.log.Debug("rule received", "id", booked.id, "role", request.GetRole().String(), "bytes", booked.size.bytes, "usable", rule != nil)
		if rule == nil {
			s.rules.refund(booked)
			s.rules.forget(booked)
		}
		s.send(&pb.Response{Kind: &pb.Response_RuleStatus{RuleStatus: reply}}, 0)
		if rule != nil {
			s.watchModels(booked, rule)
		}
	}, func() {
		if rule != nil {
			s.takeTurn(booked, func() { booked.topic.add(booked.id, rule, booked.size) })
		}
	})
	return nil
}

func (s *session) refuse(rule *booking, why *refusal) *pb.RuleStatus {
	s.metrics.ruleLimit.Inc()
	return &pb.RuleStatus{Id: rule.id, Error: why.reason, Retryable: why.retryable}
}

func (s *session) removeRule(id uint64, done func()) {
	booked := s.rules.find(id)
	if booked == nil {
		done()
		return
	}
	s.rules.forget(booked)
	s.change(booked, done, func() { s.rules.refund(booked) }, func() {
		s.takeTurn(booked, func() { booked.topic.remove(id, booked.size) })
	})
}

// change runs prepare after that of the stream's last change, which keeps replies
// and the quota in stream order. It then runs apply once the topic's earlier requests
// have ended. Only the topic's later requests wait for that.
func (s *session) change(rule *booking, done, prepare, apply func()) {
	previous, prepared := s.prepared, make(chan struct{})
	s.prepared = prepared
	before, after := rule.topic.change()
	go func() {
		defer done()
		if previous != nil {
			<-previous
		}
		s.orFail(prepare)
		close(prepared)
		before.awaitEnd()
		s.orFail(apply)
		close(after.ready)
	}()
}

// takeTurn skips the work if the session has ended.
func (s *session) takeTurn(rule *booking, work func()) {
	if rule.size.bytes > briefRule {
		job := s.scheduler.begin(s.ctx, rule.topic.tenant)
		if job == nil {
			return
		}
		defer job.end()
	}
	if s.ctx.Err() == nil {
		work()
	}
}

func (s *session) compile(request *pb.AddRule) (rule *subscription.Rule, reply *pb.RuleStatus) {
	scope := subscription.Scope{Topic: request.GetTopic(), Type: typeOf(request.GetSubscriptionType()), Policy: s.policy}
	err := errors.New("the rule's role is missing or unknown")
	if !s.faults.survive(func() {
		switch request.GetRole() {
		case pb.Role_ROLE_SUBSCRIPTION:
			rule, err = subscription.NewSubscriptionRule(scope, request.GetSettings())
		case pb.Role_ROLE_BACKLOG:
			rule, err = subscription.NewBacklogRule(scope, request.GetSettings())
		case pb.Role_ROLE_CONSUMER:
			rule, err = subscription.NewConsumerRule(scope, request.GetSettings())
		}
		if err == nil {
			reply = statusOf(request.GetId(), rule, request.GetRole())
		}
	}) {
		err = errFault
	}
	if err != nil {
		s.metrics.badSelector.Inc()
		return nil, &pb.RuleStatus{Id: request.GetId(), Error: describe(err)}
	}
	return rule, reply
}

func describe(err error) string {
	if fault, ok := errors.AsType[*selector.Error](err); ok {
		return err.Error() + " (" + fault.Hint + ")"
	}
	return err.Error()
}
