package client

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

// Producer sends to one destination. It is safe for concurrent use.
type Producer struct {
	session *Session
	topic   string
	options producerOptions
	// One of these is nil.
	sender     *sender
	transacted *transactedSender

	closed atomic.Bool
	lease  lease
}

// NewProducer opens a producer. For a queue it first creates the subscription,
// so that messages wait for a consumer.
func (s *Session) NewProducer(ctx context.Context, destination Destination, options ...ProducerOption) (*Producer, error) {
	c := s.connection
	o, err := c.producerOptions(options)
	if err != nil {
		return nil, err
	}
	a, err := destination.resolve(&c.config)
	switch {
	case err != nil:
		return nil, err
	case s.members.isClosed():
		return nil, ErrClosed
	case a.several:
		return nil, fmt.Errorf("client: cannot send to %v; multi: and regex: are for consumers", destination)
	}
	isAtomic, err := s.usesCoordinator(ctx, &a)
	if err != nil {
		return nil, err
	}
	topic := a.topics[0]
	release := func() {}
	if destination.queue && jms.IsPersistent(topic) && !isTemporary(topic) && !c.config.NoQueueCreation {
		if err := c.createQueue(ctx, topic, a.subscription, c.subscriptionProperties(destination, topic)); err != nil {
			return nil, err
		}
		release = c.keeper.KeepQueue(ctx, topic, a.subscription)
	}
	p := &Producer{session: s, topic: topic, options: o}
	if isAtomic && jms.IsPersistent(topic) {
		p.transacted, err = c.openTransactedSender(ctx, topic, o)
	} else {
		p.sender, err = c.openSender(ctx, topic, o, nil)
	}
	if err != nil {
		release()
		return nil, err
	}
	p.lease.end = func() {
		if p.transacted != nil {
			p.transacted.close()
		} else {
			p.sender.pulsar.Close()
		}
		release()
	}
	if err := s.members.adopt(p); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Producer) prepare(m *Message, options []SendOption) (*pulsar.ProducerMessage, error) {
	o := &p.options.defaults
	if len(options) > 0 {
		o = new(*o)
		for _, option := range options {
			option(o)
		}
		if err := o.check(); err != nil {
			return nil, err
		}
	}
	switch {
	case p.closed.Load():
		return nil, ErrClosed
	case m == nil:
		return nil, errors.New("client: the message is nil")
	}
	return p.session.connection.encode(m, o, time.Now())
}

// Send returns when the broker has stored the message or, in a [Transacted] session, at once.
func (p *Producer) Send(ctx context.Context, m *Message, options ...SendOption) error {
	encoded, err := p.prepare(m, options)
	switch {
	case err != nil:
		return err
	case p.session.mode == Transacted:
		return p.session.hold(p, encoded)
	}
	return p.sender.send(ctx, encoded)
}

// SendAsync adds the message to a batch, and calls done, which may be nil, once with what Send would return.
// Leave the body unchanged until then, and do not block in done.
func (p *Producer) SendAsync(ctx context.Context, m *Message, done func(error), options ...SendOption) {
	if done == nil {
		done = p.logFailure
	}
	encoded, err := p.prepare(m, options)
	switch {
	case err != nil:
		done(err)
	case p.session.mode == Transacted:
		done(p.session.hold(p, encoded))
	default:
		p.sender.sendAsync(ctx, encoded, done)
	}
}

func (p *Producer) logFailure(err error) {
	if err != nil {
		p.session.connection.config.Logger.Error("a message was not sent", "topic", p.topic, "error", err)
	}
}

// Flush sends the open batch, and waits until everything sent so far is stored. It does not commit.
func (p *Producer) Flush(ctx context.Context) error {
	if p.closed.Load() {
		return ErrClosed
	}
	return p.flush(ctx)
}

func (p *Producer) flush(ctx context.Context) error {
	if p.transacted != nil {
		return nil
	}
	return p.sender.pulsar.FlushWithCtx(ctx)
}

// Close flushes the producer and closes it. What it has sent in an open transaction stays in that.
func (p *Producer) Close() error {
	if p.closed.Swap(true) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), max(p.options.timeout, p.session.connection.config.OperationTimeout))
	defer cancel()
	err := p.flush(ctx)
	p.lease.giveBack()
	p.session.members.release(p)
	return err
}
