package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/receive"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/transaction"
)

// ErrCommitFailed marks a commit that has not succeeded. What the transaction received is delivered again.
// An atomic one has stored nothing, unless the error is [ErrCommitInDoubt] too. An emulated one may have stored a part.
var ErrCommitFailed = errors.New("client: the commit failed")

// ErrCommitInDoubt marks an atomic commit whose answer did not come. It has taken effect
// either whole or not at all, and only in the second case does what it received come again.
var ErrCommitInDoubt = transaction.ErrInDoubt

var errNotTransacted = errors.New("client: the session is not transacted; make it with NewSession(Transacted)")

type heldSend struct {
	producer *Producer
	message  *pulsar.ProducerMessage
}

func (s *Session) hold(p *Producer, m *pulsar.ProducerMessage) error {
	m.Payload = bytes.Clone(m.Payload) // Send returns, and the caller may use its buffer again
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if p.closed.Load() {
		return ErrClosed
	}
	if s.connection.config.StickyTransactions {
		if s.unit.stickyID == "" {
			s.unit.stickyID = strconv.Itoa(int(rand.Int32()))
		}
		m.Properties[jms.Transaction] = s.unit.stickyID
	}
	p.lease.borrow()
	s.unit.sends = append(s.unit.sends, heldSend{p, m})
	return nil
}

// Commit stores what the session has sent, and acknowledges what it has received. Nothing is sent before it.
//
// On a broker with transactions it is atomic: all of that takes effect or none, even if the process dies in it.
// Elsewhere it is emulated, and acknowledges only once all is stored. That loses nothing, but after a failure
// or a crash some messages may be stored while those received come again. [Session.IsAtomic] tells which it is.
// An atomic commit needs a role that may look up topics in pulsar/system. Non-persistent topics and
// non-durable subscriptions are no part of it: they follow once it has succeeded.
//
// A topic's move or a reconnection can fail a commit, so keep receiving. A message that the broker
// refuses fails every retry, until [DeadLetters] ends that.
func (s *Session) Commit(ctx context.Context) error {
	if err := s.checkTransacted(); err != nil {
		return err
	}
	s.committing.Lock()
	defer s.committing.Unlock()
	u := s.endUnit()
	defer u.release()
	received := u.claim()
	var err error
	if s.IsAtomic() {
		err = s.commitAtomically(ctx, u.sends, deliveriesOf(received))
	} else if err = store(ctx, u.sends, nil); err == nil {
		if err := acknowledge(ctx, received); err != nil {
			// The sends cannot be taken back, so to the application the commit stands.
			s.connection.config.Logger.Warn("a commit's acknowledgements are unconfirmed, so its input may come again", "error", err)
		}
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%w: %w", ErrCommitFailed, err), redeliver(ctx, received))
	}
	return nil
}

func (s *Session) commitAtomically(ctx context.Context, sends []heldSend, received []*receive.Delivery) error {
	c := s.connection
	ctx, cancel := context.WithTimeout(ctx, c.config.CommitTimeout)
	defer cancel()
	if err := cmp.Or(ctx.Err(), receive.CheckUnit(received)); err != nil || len(sends)+len(received) == 0 {
		return err
	}
	t, err := c.coordinators.get().Begin(ctx, c.config.CommitTimeout)
	if err != nil {
		return err
	}
	// A non-persistent topic takes no transaction, and promises nothing.
	isFleeting := func(send heldSend) bool { return send.producer.transacted == nil }
	fleeting := slices.DeleteFunc(slices.Clone(sends), func(send heldSend) bool { return !isFleeting(send) })
	if err = store(ctx, slices.DeleteFunc(slices.Clone(sends), isFleeting), t); err == nil {
		if err = receive.AcknowledgeIn(ctx, t, received); err == nil {
			err = t.Commit(ctx)
		}
		if err != nil {
			defer receive.Aborted(received) // after the abort, or the broker would pass over what the transaction holds
		}
	}
	if err != nil {
		c.abort(ctx, t)
		return err
	}
	receive.Committed(received)
	if err := store(ctx, fleeting, nil); err != nil {
		c.config.Logger.Warn("a commit's messages to a non-persistent topic were not all sent", "error", err)
	}
	return nil
}

// abort spares the topics' consumers the wait for the timeout.
func (c *Connection) abort(ctx context.Context, t *transaction.Transaction) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortPatience)
	defer cancel()
	if err := t.Abort(ctx); err != nil {
		c.config.Logger.Warn("a failed commit was not aborted, and may stay open until Config.CommitTimeout", "error", err)
	}
}

// Rollback forgets what the session has sent, and delivers what it has received again, at once and in order.
func (s *Session) Rollback(ctx context.Context) error {
	if err := s.checkTransacted(); err != nil {
		return err
	}
	u := s.endUnit()
	defer u.release()
	return redeliver(ctx, u.claim())
}

func (s *Session) checkTransacted() error {
	switch {
	case s.members.isClosed():
		return ErrClosed
	case s.mode != Transacted:
		return errNotTransacted
	}
	return nil
}

// store returns when the broker has every message. The transaction is nil for an emulated commit.
func store(ctx context.Context, sends []heldSend, t *transaction.Transaction) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	outcomes, senders, waiting := make(chan error, len(sends)), map[*sender]bool{}, 0
	joined := map[*transactedSender]bool{}
	defer func() {
		for each := range joined {
			err = cmp.Or(err, each.leave(err != nil))
		}
	}()
	for _, send := range sends {
		for ; len(outcomes) > 0; waiting-- { // send no more once one has failed
			if err := <-outcomes; err != nil {
				return err
			}
		}
		to := send.producer.sender
		if transacted := send.producer.transacted; transacted != nil {
			if !joined[transacted] {
				joined[transacted] = true
				transacted.join(t)
			}
			if to, err = transacted.senderFor(ctx, t, send.message); err != nil {
				return err
			}
		}
		to.sendAsync(ctx, send.message, func(err error) { outcomes <- err })
		senders[to] = true
		waiting++
	}
	for each := range senders {
		if err := each.pulsar.FlushWithCtx(ctx); err != nil {
			return err
		}
	}
	for ; waiting > 0; waiting-- {
		select {
		case err := <-outcomes:
			if err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
