package client

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/receive"
)

// SessionOption configures [Connection.NewSession]. Each [AckMode] is one.
type SessionOption interface{ configure(*Session) }

// AckMode says when a session's messages are acknowledged.
type AckMode uint8

// The acknowledgement modes.
const (
	// IndividualAck, the default, leaves each message to its own [Message.Ack].
	// Acknowledgements travel in groups, within 50 ms or when the consumer closes.
	IndividualAck AckMode = iota
	// AutoAck acknowledges a message at once, as Receive returns it, or when a
	// listener or the body of a loop over Messages has finished with it.
	AutoAck
	// DupsOKAck is AutoAck with grouped acknowledgements: faster, but a crash repeats more.
	DupsOKAck
	// ClientAck makes [Message.Ack] acknowledge all that the session has delivered, and wait for the broker.
	ClientAck
	// Transacted holds sends and acknowledgements until [Session.Commit].
	Transacted
)

func (m AckMode) configure(s *Session) { s.mode = m }

func (m AckMode) isAutomatic() bool  { return m == AutoAck || m == DupsOKAck }
func (m AckMode) isCollective() bool { return m == ClientAck || m == Transacted }
func (m AckMode) groupsAcks() bool   { return m == IndividualAck || m == DupsOKAck }

// Session groups producers and consumers under one [AckMode]. It is safe for concurrent use,
// but with ClientAck or Transacted one goroutine settles what all have received.
type Session struct {
	connection *Connection
	mode       AckMode
	members    owner
	listening  sync.Mutex // so that one listener's commit does not cover another's message
	committing sync.Mutex

	mutex sync.Mutex
	unit  unit
}

// unit is the work that the next commit, rollback, ClientAck or recovery ends.
type unit struct {
	received []*delivery
	sends    []heldSend
	stickyID string
}

// NewSession starts a session.
func (c *Connection) NewSession(options ...SessionOption) (*Session, error) {
	s := &Session{connection: c}
	for _, option := range options {
		option.configure(s)
	}
	if s.mode > Transacted {
		return nil, errors.New("client: the AckMode is not one of its constants")
	}
	if err := c.sessions.adopt(s); err != nil {
		return nil, err
	}
	return s, nil
}

// AckMode returns the mode that the session was made with.
func (s *Session) AckMode() AckMode { return s.mode }

// note remembers a message that the application has been given, for Recover and the collective modes.
func (s *Session) note(d *delivery) {
	if s.mode != IndividualAck {
		d.consumer.lease.borrow()
		d.borrowing.Store(true)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	received := s.unit.received
	if n := len(received); n > 0 && received[n-1].isOver() {
		received[n-1], received = nil, received[:n-1]
	} else if n == cap(received) {
		received = slices.DeleteFunc(received, (*delivery).isOver)
		received = slices.Grow(received, len(received))
	}
	received = append(received, d)
	s.unit.received = received
}

func (s *Session) endUnit() (u unit) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	u, s.unit = s.unit, unit{}
	return u
}

// release lets go of the producers and consumers that the unit needed.
func (u *unit) release() {
	for _, send := range u.sends {
		send.producer.lease.giveBack()
	}
	for _, d := range u.received {
		d.release()
	}
}

// claim gives the deliveries that are not settled. The caller must settle them.
func (u *unit) claim() (claimed []*delivery) {
	for _, d := range u.received {
		if !d.settled.Swap(true) {
			claimed = append(claimed, d)
		}
	}
	return claimed
}

func deliveriesOf(claimed []*delivery) []*receive.Delivery {
	deliveries := make([]*receive.Delivery, len(claimed))
	for i, d := range claimed {
		deliveries[i] = d.Delivery
	}
	return deliveries
}

// acknowledge returns when the broker has taken the acknowledgements in.
func acknowledge(ctx context.Context, claimed []*delivery) error {
	for _, d := range claimed {
		d.Ack()
	}
	return receive.Confirm(ctx, deliveriesOf(claimed))
}

// redeliver puts messages back at the head of their consumers' queues, in order.
func redeliver(ctx context.Context, claimed []*delivery) (err error) {
	again := map[*Consumer][]*receive.Delivery{}
	for _, d := range claimed {
		moved, failure := d.moveIfSpent(ctx)
		if err = cmp.Or(failure, err); !moved {
			again[d.consumer] = append(again[d.consumer], d.Delivery)
		}
	}
	for consumer, deliveries := range again {
		consumer.source.Repeat(deliveries...)
	}
	return err
}

// Recover delivers again, at once and in order, every message that the session
// has delivered and that is not settled. A [Transacted] session uses Rollback instead.
func (s *Session) Recover(ctx context.Context) error {
	switch {
	case s.members.isClosed():
		return ErrClosed
	case s.mode == Transacted:
		return errors.New("client: a transacted session has Rollback in place of Recover")
	}
	u := s.endUnit()
	defer u.release()
	return redeliver(ctx, u.claim())
}

// Close closes the session's producers and consumers. An open transaction is rolled back.
func (s *Session) Close() error {
	_, err := s.members.closeAll()
	u := s.endUnit()
	u.release()
	s.connection.sessions.release(s)
	return err
}
