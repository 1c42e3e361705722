package filterd

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

var (
	errStopping = status.Error(codes.Unavailable, "filterd is stopping")
	errInternal = status.Error(codes.Internal, errFault.Error())
	// errRelieved tells a goroutine that another now reads the stream.
	errRelieved = errors.New("relieved")
)

// session is one stream of a hook.
type session struct {
	*service
	stream grpc.ServerStream
	// ctx ends when answers can no longer be sent or trusted. Work is then abandoned.
	ctx      context.Context
	fail     context.CancelCauseFunc
	ended    chan error // why nothing more will be read
	rules    *ruleBook
	schemas  *schemaBook
	inFlight *inFlight
	sending  chan struct{} // holds a token during each send
	watching sync.Once     // for models that change

	// The goroutine that reads the stream sets these.
	greeted         bool
	sendsSchemas    bool
	takesMembers    bool
	policy          subscription.Policy
	schemaAllowance *quota
	prepared        chan struct{} // see change
}

// session implements the bulk protocol.
func (s *service) session(_ any, stream grpc.ServerStream) error {
	defer s.streams.Add(-1)
	if s.streams.Add(1) > int64(s.limits.streams) {
		s.metrics.sessionLimit.Inc()
		return status.Errorf(codes.ResourceExhausted, "past a limit: the daemon may have %d sessions", s.limits.streams)
	}
	s.log.Info("session opened")
	ss := &session{
		service: s, stream: stream, ended: make(chan error, 1), sending: make(chan struct{}, 1),
		rules: newRuleBook(), inFlight: newInFlight(&s.totalInFlight), schemaAllowance: s.schemaQuota,
		schemas: &schemaBook{earlier: s.earlierSchemas, ids: map[uint64]*bookedSchema{}},
	}
	ss.ctx, ss.fail = context.WithCancelCause(stream.Context())
	err := ss.run()
	s.log.Info("session closed", "reason", err.Error())
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (s *session) run() (err error) {
	defer s.fail(nil)
	go s.receive()
	select {
	case err = <-s.ended:
		if !errors.Is(err, io.EOF) {
			s.fail(err)
		}
	case <-s.stopping:
		err = errStopping
	case <-s.ctx.Done():
	}
	s.inFlight.close()
	s.rules.close()
	s.schemas.close()
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	return err
}

func (s *session) receive() {
	var in incoming
	var err error
	for err == nil {
		in.request = nil
		if err = s.stream.RecvMsg(&in); err == nil {
			err = s.handle(in.request)
		}
	}
	if !errors.Is(err, errRelieved) {
		s.ended <- err
	}
}

func (s *session) handle(r *request) (err error) {
	if reference := r.message.GetSharedJudge(); reference != nil && s.greeted {
		defer r.release()
		if r, err = s.sharedRequest(reference); err != nil {
			return err
		}
	}
	message, size := &r.message, r.footprint()
	isPing := message.GetJudge() != nil && len(message.GetJudge().GetEntries()) == 0
	switch isHello := message.GetHello() != nil; {
	case r.oversized && message.GetAddRule() == nil:
		return errTooManyItems
	case isHello == s.greeted:
		return status.Error(codes.FailedPrecondition, "a session starts with Hello, and has only one")
	case isPing:
		size = 0
	}
	if !s.inFlight.enter(size) {
		r.release()
		return errStopping
	}
	done := func() {
		r.release()
		s.inFlight.leave(size)
	}
	switch kind := message.GetKind().(type) {
	case *pb.Request_AddRule:
		return s.addRule(kind.AddRule, r.oversized, done)
	case *pb.Request_RemoveRule:
		s.removeRule(kind.RemoveRule.GetId(), done)
		return nil
	case *pb.Request_AddSchema:
		return s.addSchema(kind.AddSchema, done)
	case *pb.Request_RemoveSchema:
		s.schemas.remove(kind.RemoveSchema.GetId())
	case *pb.Request_Judge:
		if !isPing {
			return s.judge(kind.Judge, r.size, done)
		}
		s.send(&pb.Response{Kind: &pb.Response_Judgement{Judgement: &pb.Judgement{Id: kind.Judge.GetId()}}}, 0)
	case *pb.Request_Hello:
		s.send(&pb.Response{Kind: &pb.Response_Welcome{Welcome: s.greet(kind.Hello)}}, 0)
	}
	done()
	return nil
}

func (s *session) greet(hello *pb.Hello) *pb.Welcome {
	s.greeted = true
	welcome := new(pb.Welcome)
	if s.sendsSchemas = slices.Contains(hello.GetFeatures(), schemasFeature); s.sendsSchemas {
		welcome.Features = []string{schemasFeature}
	}
	if slices.Contains(hello.GetFeatures(), lookupsFeature) {
		welcome.Features = append(welcome.Features, lookupsFeature)
	}
	if s.takesMembers = slices.Contains(hello.GetFeatures(), membersFeature); s.takesMembers {
		welcome.Features = append(welcome.Features, membersFeature)
	}
	if slices.Contains(hello.GetFeatures(), sharedMemoryFeature) {
		if welcome.SharedMemory = s.offerMemory(); welcome.SharedMemory != nil {
			welcome.Features = append(welcome.Features, sharedMemoryFeature)
		}
	}
	var err error
	if s.policy, err = subscription.ReadPolicy(hello.GetBrokerSettings()); err != nil {
		welcome.Warnings = []string{err.Error()}
	}
	s.supplyModels(&s.policy)
	return welcome
}

// orFail ends the session if the work panics, since its rules may be half changed.
func (s *session) orFail(work func()) {
	if !s.faults.survive(work) {
		s.fail(errInternal)
	}
}

// send sends nothing once work may have been abandoned. The response counts for size bytes while it waits.
func (s *session) send(response *pb.Response, size int) {
	s.inFlight.addUnsent(size)
	defer s.inFlight.addUnsent(-size)
	s.sending <- struct{}{}
	defer func() { <-s.sending }()
	if s.ctx.Err() != nil {
		return
	}
	if err := s.stream.SendMsg(response); err != nil {
		s.fail(err)
	}
}
