package client

import (
	"context"
	"errors"
	"slices"
	"sync"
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
		d.feed.consumer.lease.borrow()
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

// acknowledge returns when the broker has taken the acknowledgements in.
func (u *unit) acknowledge(ctx context.Context) (err error) {
	feeds := map[*feed]bool{}
	for _, d := range u.received {
		if !d.settled.Swap(true) {
			feeds[d.feed] = true
			if failure := d.acknowledge(); failure != nil {
				err = failure
			}
		}
	}
	for f := range feeds {
		err = errors.Join(err, f.confirm(ctx))
	}
	return err
}

// redeliver puts what is unsettled back at the head of its consumers' queues, in order.
func (u *unit) redeliver(ctx context.Context) (err error) {
	again := map[*Consumer][]*delivery{}
	for _, d := range u.received {
		if d.settled.Swap(true) {
			continue
		}
		buried, failure := d.buryIfSpent(ctx)
		if failure != nil {
			err = failure
		}
		if !buried {
			again[d.feed.consumer] = append(again[d.feed.consumer], d.again())
		}
	}
	for consumer, deliveries := range again {
		consumer.ready.pushFront(deliveries...)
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
	return u.redeliver(ctx)
}

// Close closes the session's producers and consumers. An open transaction is rolled back.
func (s *Session) Close() error {
	_, err := s.members.closeAll()
	u := s.endUnit()
	u.release()
	s.connection.sessions.release(s)
	return err
}
