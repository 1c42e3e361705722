package filterd

import (
	"errors"
	"io"
	"runtime"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

var errStopping = status.Error(codes.Unavailable, "filterd is stopping")

// session is one hook's stream.
type session struct {
	stream pb.Filter_SessionServer
	rules  ruleBook

	// turn is held while a request is taken in, so that closing falls between two.
	turn    sync.Mutex
	closed  bool
	greeted bool
	// room bounds the requests being judged. When it is full the stream is not
	// read, and gRPC's flow control pushes back on the hook.
	room    chan struct{}
	judging sync.WaitGroup
	sending sync.Mutex
}

// Session implements the bulk protocol.
func (s *service) Session(stream pb.Filter_SessionServer) error {
	s.log.Info("session opened")
	ss := &session{stream: stream, room: make(chan struct{}, 2*runtime.GOMAXPROCS(0)+2)}
	ended := make(chan error, 1)
	go func() { ended <- ss.receive() }()
	var err error
	select {
	case err = <-ended:
	case <-s.stopping:
		err = errStopping
	}
	ss.turn.Lock()
	ss.closed = true
	ss.turn.Unlock()
	ss.judging.Wait()
	s.log.Info("session closed", "reason", err)
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (s *session) receive() error {
	for {
		r := requests.Get().(*request)
		err := s.stream.RecvMsg(r)
		if err == nil {
			err = s.handle(r)
		}
		if err != nil {
			return err
		}
	}
}

func (s *session) handle(r *request) error {
	request := &r.message
	s.turn.Lock()
	defer s.turn.Unlock()
	switch isHello := request.GetHello() != nil; {
	case s.closed:
		return errStopping
	case isHello == s.greeted:
		return status.Error(codes.FailedPrecondition, "a session starts with Hello, and has only one")
	}
	switch kind := request.GetKind().(type) {
	case *pb.Request_Hello:
		s.greeted = true
		s.send(&pb.Response{Kind: &pb.Response_Welcome{Welcome: s.rules.greet(kind.Hello)}})
	case *pb.Request_AddRule:
		ruleStatus, err := s.rules.add(kind.AddRule)
		if err != nil {
			return err
		}
		s.send(&pb.Response{Kind: &pb.Response_RuleStatus{RuleStatus: ruleStatus}})
	case *pb.Request_RemoveRule:
		s.rules.remove(kind.RemoveRule.GetId())
	case *pb.Request_Judge:
		s.startJudging(kind.Judge, r)
		return nil
	}
	r.release()
	return nil
}

func (s *session) startJudging(request *pb.Judge, storage *request) {
	s.room <- struct{}{}
	// Both are taken here, so that the request sees the rules as they stand in stream order.
	topic, offer := s.rules.topic(request.GetTopic()), s.rules.offer(request)
	topic.RLock()
	s.judging.Go(func() {
		judgement := judgeAll(request, topic.rules, offer)
		topic.RUnlock()
		storage.release()
		s.send(&pb.Response{Kind: &pb.Response_Judgement{Judgement: judgement}})
		<-s.room
	})
}

// send drops its error, since a broken stream fails the next Recv too.
func (s *session) send(response *pb.Response) {
	s.sending.Lock()
	defer s.sending.Unlock()
	_ = s.stream.Send(response)
}
