package client

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/google/uuid"
)

// Requestor sends requests to one destination, and takes their replies from a
// temporary queue of its own. It is safe for concurrent use.
type Requestor struct {
	owner     *Session
	inner     *Session // so that no request waits for a commit
	producer  *Producer
	replyTo   Destination
	listening chan struct{} // closed when no more replies can come
	closing   sync.Once

	mutex     sync.Mutex
	waiting   map[string]chan *Message // by message id, and by correlation id
	open      int
	abandoned bool // a reply may yet come to a request that gave up
}

// NewRequestor opens a requestor. Its requests and replies are outside any transaction.
func (s *Session) NewRequestor(ctx context.Context, destination Destination, options ...ProducerOption) (*Requestor, error) {
	inner, err := s.connection.NewSession(DupsOKAck)
	if err != nil {
		return nil, err
	}
	r := &Requestor{owner: s, inner: inner, listening: make(chan struct{}), waiting: map[string]chan *Message{}}
	var replies *Consumer
	if r.producer, err = inner.NewProducer(ctx, destination, options...); err == nil {
		if r.replyTo, err = s.connection.NewTemporaryQueue(ctx); err == nil {
			replies, err = inner.Subscribe(ctx, r.replyTo, Selector(""), SubscriptionSelector(""), func(o *subscribeOptions) { o.noLocal = false })
		}
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	go func() {
		defer close(r.listening)
		for reply, err := range replies.Messages(context.Background()) {
			if err == nil {
				r.route(reply)
			}
		}
	}()
	if err := s.members.adopt(r); err != nil {
		return nil, err
	}
	return r, nil
}

// Request sends a message and waits for its reply, which needs no acknowledgement. The reply's
// CorrelationID must be the request's, or its message id, which is what an empty one is set to.
// A reply with none is taken only where it can answer no other request.
func (r *Requestor) Request(ctx context.Context, m *Message, options ...SendOption) (*Message, error) {
	if m == nil {
		return nil, errors.New("client: the message is nil")
	}
	request, chosen := *m, sendOptions{id: "ID:" + uuid.NewString()}
	for _, option := range options {
		option(&chosen)
	}
	request.ReplyTo, request.CorrelationID = r.replyTo, cmp.Or(m.CorrelationID, chosen.id)
	answer, err := r.expect(chosen.id, request.CorrelationID)
	if err != nil {
		return nil, err
	}
	var reply *Message
	defer func() { r.forget(reply == nil, chosen.id, request.CorrelationID) }()
	if err := r.producer.Send(ctx, &request, append([]SendOption{MessageID(chosen.id)}, options...)...); err != nil {
		return nil, err
	}
	select {
	case reply = <-answer:
		return reply, nil
	case <-r.listening:
		return nil, ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (r *Requestor) expect(id, correlationID string) (<-chan *Message, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.waiting[id] != nil || r.waiting[correlationID] != nil {
		return nil, errors.New("client: another request with that CorrelationID or MessageID is waiting for its reply")
	}
	answer := make(chan *Message, 1)
	r.waiting[id], r.waiting[correlationID] = answer, answer
	r.open++
	return answer, nil
}

func (r *Requestor) forget(abandoned bool, id, correlationID string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.waiting, id)
	delete(r.waiting, correlationID)
	r.open--
	r.abandoned = r.abandoned || abandoned
}

func (r *Requestor) route(reply *Message) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	answer := r.waiting[reply.CorrelationID]
	if reply.CorrelationID == "" && r.open == 1 && !r.abandoned {
		for _, answer = range r.waiting {
			break
		}
	}
	select {
	case answer <- reply:
	default:
		r.owner.connection.config.Logger.Info("a reply answers no waiting request", "correlation_id", reply.CorrelationID)
	}
}

// Close ends the requests that wait, and deletes the temporary queue.
func (r *Requestor) Close() (err error) {
	r.closing.Do(func() {
		c := r.owner.connection
		err = r.inner.Close()
		if r.replyTo != (Destination{}) {
			ctx, cancel := context.WithTimeout(context.Background(), c.config.OperationTimeout)
			defer cancel()
			c.abandonTemporary(ctx, r.replyTo)
		}
		r.owner.members.release(r)
	})
	return err
}

// Reply sends a message to a request's ReplyTo. Unless the reply has a CorrelationID, it gets the request's, or
// else the request's ID. It opens a producer each time, since one that stayed would keep a temporary queue alive.
func (s *Session) Reply(ctx context.Context, request, reply *Message, options ...SendOption) error {
	if request == nil || reply == nil || request.ReplyTo == (Destination{}) {
		return errors.New("client: Reply needs a request that has a ReplyTo, and a message")
	}
	producer, err := s.NewProducer(ctx, request.ReplyTo)
	if err != nil {
		return err
	}
	answer := *reply
	answer.CorrelationID = cmp.Or(reply.CorrelationID, request.CorrelationID, request.ID)
	return errors.Join(producer.Send(ctx, &answer, options...), producer.Close())
}
