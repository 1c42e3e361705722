package filterd

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

// decide implements the unary call. It is served as a stream, which is the same
// on the wire, so that a call past the limit is refused before its request is read.
// To try it on an entry from batch/testdata:
//
//	grpcurl -plaintext -d '{"entry": {"data": "BASE64"}, "subscription_properties":
//	  {"jms.filtering": "true", "jms.selector": "qty > 100"}}' 127.0.0.1:7650 filterd.v1.Filter/Decide
func (s *service) decide(_ any, stream grpc.ServerStream) error {
	defer s.calls.Add(-1)
	if s.calls.Add(1) > int64(s.limits.totalCalls) {
		s.metrics.callLimit.Inc()
		return status.Errorf(codes.ResourceExhausted, "past a limit: the daemon may have %d calls at once", s.limits.totalCalls)
	}
	var in incomingCall
	if err := stream.RecvMsg(&in); err != nil {
		return err
	}
	if in.oversized {
		return errTooManyItems
	}
	var response *pb.DecideResponse
	err := errInternal
	if s.faults.survive(func() { response, err = s.decideInTurn(stream.Context(), &in.message) }); err != nil {
		return err
	}
	return stream.SendMsg(response)
}

func (s *service) decideInTurn(ctx context.Context, request *pb.DecideRequest) (*pb.DecideResponse, error) {
	work := tally{began: time.Now()}
	settings, err := settingsOf(request)
	if err != nil {
		return nil, err
	}
	s.supplyModels(&settings.Policy)
	tenant, call := jms.Tenant(request.GetTopic()), usage{count: 1}
	if refused := s.callQuota.take(tenant, call); refused != nil {
		s.metrics.callLimit.Inc()
		return nil, status.Error(codes.ResourceExhausted, refused.reason)
	}
	defer s.callQuota.give(tenant, call)

	rules := ruleUsage(settings.Topic, settings.Subscription).plus(ruleUsage("", settings.Consumer))
	for _, rival := range settings.Rivals {
		rules = rules.plus(ruleUsage("", rival))
	}
	rules.bytes += schemaUsage(request.GetSchema()).bytes
	job := s.scheduler.begin(ctx, tenant)
	if job == nil {
		return nil, status.FromContextError(ctx.Err()).Err()
	}
	defer job.end()
	if refused := s.ruleQuota.take(tenant, rules); refused != nil {
		s.metrics.ruleLimit.Inc()
		return nil, status.Error(codes.ResourceExhausted, refused.reason)
	}
	defer s.ruleQuota.give(tenant, rules)

	filter, err := subscription.NewFilter(settings)
	if err != nil {
		s.metrics.badSelector.Inc()
		return nil, status.Error(codes.InvalidArgument, describe(err))
	}
	entry := entryOf(request.GetEntry(), new(subscription.Position))
	if schema := request.GetSchema(); schema != nil {
		earlier := s.earlierSchemas.hold(tenant, schema.GetEarlier())
		defer s.earlierSchemas.release(earlier)
		compiled, err := s.compileSchema(schema, earlier)
		entry.Schemas, entry.AssumeSchema = givenSchema{compiled, err}, true
	}
	answer, decision := filter.Entry(entry, clock(request.GetNowUnixMs()), request.GetEntry().GetAckSet())
	work.add(entry.Data, answer)
	s.metrics.answered(&work, s.metrics.deciding)
	return &pb.DecideResponse{Decision: decisionMessage(decision), Size: uint32(answer.Size), Unreadable: unreadable(answer)}, nil
}

func settingsOf(request *pb.DecideRequest) (settings subscription.Settings, err error) {
	if request.GetEntry() == nil {
		return settings, status.Error(codes.InvalidArgument, "entry is required")
	}
	if len(request.GetRivals()) > maxRivals {
		return settings, status.Errorf(codes.ResourceExhausted, "past a limit: %d rivals, where %d are allowed", len(request.GetRivals()), maxRivals)
	}
	policy, err := subscription.ReadPolicy(request.GetBrokerSettings())
	if err != nil {
		return settings, status.Error(codes.InvalidArgument, err.Error())
	}
	settings = subscription.Settings{
		Scope:        subscription.Scope{Topic: request.GetTopic(), Type: typeOf(request.GetSubscriptionType()), Policy: policy},
		Subscription: request.GetSubscriptionProperties(),
		Consumer:     request.GetConsumerMetadata(),
	}
	for _, rival := range request.GetRivals() {
		settings.Rivals = append(settings.Rivals, rival.GetMetadata())
	}
	return settings, nil
}
