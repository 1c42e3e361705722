package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

// Pulsar's own transactions are not used. pulsar-client-go leaves the transaction's id out of
// what it stores, so the broker delivers the messages of a transaction that was aborted.

// ErrCommitFailed marks a commit that could not store all its messages. Some of them
// may have been stored. What the transaction received is delivered again.
var ErrCommitFailed = errors.New("client: the commit failed")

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

// Commit stores what the session has sent, and only then acknowledges what it has received.
//
// Nothing is sent before Commit, so a rolled-back message is never seen, and a crash at any point
// loses nothing. But Commit is not atomic: if it fails or the process dies in it, some of the
// messages may be stored while those received come again. The retry then repeats them.
func (s *Session) Commit(ctx context.Context) error {
	if err := s.checkTransacted(); err != nil {
		return err
	}
	u := s.endUnit()
	defer u.release()
	if err := u.store(ctx); err != nil {
		return errors.Join(fmt.Errorf("%w: %w", ErrCommitFailed, err), u.redeliver(ctx))
	}
	if err := u.acknowledge(ctx); err != nil {
		// The sends cannot be taken back, so to the application the commit stands.
		s.connection.config.Logger.Warn("a commit's acknowledgements are unconfirmed, so its input may come again", "error", err)
	}
	return nil
}

// Rollback forgets what the session has sent, and delivers what it has received again, at once and in order.
func (s *Session) Rollback(ctx context.Context) error {
	if err := s.checkTransacted(); err != nil {
		return err
	}
	u := s.endUnit()
	defer u.release()
	return u.redeliver(ctx)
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

func (u *unit) store(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	outcomes, producers := make(chan error, len(u.sends)), map[*Producer]bool{}
	waiting := 0
	for _, send := range u.sends {
		for ; len(outcomes) > 0; waiting-- { // send no more once one has failed
			if err := <-outcomes; err != nil {
				return err
			}
		}
		send.producer.sender.sendAsync(ctx, send.message, func(err error) { outcomes <- err })
		producers[send.producer] = true
		waiting++
	}
	for p := range producers {
		if err := p.sender.pulsar.FlushWithCtx(ctx); err != nil {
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
