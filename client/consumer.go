package client

import (
	"context"
	"errors"
	"sync"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/receive"
)

// Consumer receives from one subscription. It is safe for concurrent use.
type Consumer struct {
	session     *Session
	plan        *plan
	source      *receive.Consumer
	deadLetters *deadLetterProducer // nil without a policy
	closing     sync.Once
	lease       lease
}

// Subscribe opens a consumer. A bad selector fails here, as a [*selector.Error].
//
// Unless it is [Durable], [SharedDurable] or a [Subscription], a consumer on a topic gets only what is sent
// while it is connected: it misses what is under way when the topic moves or the broker restarts.
func (s *Session) Subscribe(ctx context.Context, destination Destination, options ...SubscribeOption) (*Consumer, error) {
	if s.members.isClosed() {
		return nil, ErrClosed
	}
	p, err := s.connection.plan(destination, options)
	if err != nil {
		return nil, err
	}
	if err := s.connection.checkName(ctx, p); err != nil {
		return nil, err
	}
	p.path.GroupsAcks = s.mode.groupsAcks()
	if p.path.InTransactions, err = s.usesCoordinator(ctx, &p.address); err != nil {
		return nil, err
	}
	c := &Consumer{session: s, plan: p}
	if c.source, err = p.path.Subscribe(ctx); err != nil {
		return nil, own(err)
	}
	c.lease.end = func() {
		c.source.Close()
		c.deadLetters.close()
	}
	if p.deadLetters != nil {
		c.deadLetters = &deadLetterProducer{connection: s.connection, policy: *p.deadLetters, subscription: p.name}
	}
	if err := c.deadLetters.prepare(ctx, c); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	if err := s.members.adopt(c); err != nil {
		return nil, err
	}
	return c, nil
}

// Selector returns what the consumer selects by: its own selector, the subscription's
// as it was last fetched, or both as "(subscription's) AND (its own)".
func (c *Consumer) Selector() string {
	stored, own := c.source.StoredSelector(), c.plan.selector
	if stored == "" || own == "" {
		return stored + own
	}
	return "(" + stored + ") AND (" + own + ")"
}

// Close sends the pending acknowledgements and closes the consumer. On a queue or a durable
// subscription, whatever is unacknowledged is delivered again. Except with [IndividualAck], what it
// has delivered can still be acknowledged, by a listener's return or by the session, so it leaves the broker only after that.
func (c *Consumer) Close() error {
	c.closing.Do(func() {
		c.source.Stop()
		c.lease.giveBack()
		c.session.members.release(c)
	})
	return nil
}
