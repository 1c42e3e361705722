package client

import (
	"context"
	"errors"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

// ErrSettled is returned for a message that has been acknowledged or handed back already.
var ErrSettled = errors.New("client: the message has already been settled")

var errNotReceived = errors.New("client: only a message from a consumer can be settled")

// Message is a JMS message. Sending does not change it.
//
// For a chunked message or a batch of one, Java's JMSMessageID has one part more than ID. [MessageID] makes them agree.
type Message struct {
	Body     []byte   // of a received message, shared with its redeliveries and its dead letter
	BodyType BodyType // if empty, BytesBody

	// Properties hold string, bool, int8, int16, int32, int64, float32 or float64;
	// an int is sent as an int64. A stored value that is not of its stated type arrives as a string.
	// JMSXGroupSeq is one of them. Pulsar's own, whose names start with __MSG_PROP_, are neither received nor sent.
	Properties map[string]any

	CorrelationID string // any bytes
	Type          string
	ReplyTo       Destination
	GroupID       string // JMSXGroupID, which is also the Pulsar key

	// These are set on a received message, and ignored when it is sent.
	ID            string
	Destination   Destination // the topic that it came from, in full and without a partition
	Timestamp     time.Time   // zero if the producer set none
	DeliveryTime  time.Time   // Starlight's producer leaves the delay out of it
	Expiration    time.Time   // zero if it never expires
	Priority      int
	NonPersistent bool // JMSDeliveryMode
	DeliveryCount int  // 1 at first

	delivery   *delivery      // nil unless a consumer gave it
	received   pulsar.Message // nil unless that or a browser did
	connection *Connection
}

// Redelivered reports whether the message is known to have been delivered before.
// Pulsar does not count a delivery that ended with its consumer's connection.
// What a consumer is given again without the broker, as after Recover, is counted only in its own process.
func (m *Message) Redelivered() bool { return m.DeliveryCount > 1 }

// Ack acknowledges a received message or, with [ClientAck], all that the session has delivered.
// In the other modes but [IndividualAck] it is not needed. A message whose acknowledgement is lost comes again.
func (m *Message) Ack(ctx context.Context) error {
	d := m.delivery
	if d == nil {
		return errNotReceived
	}
	s := d.consumer.session
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case s.mode == Transacted, s.mode.isAutomatic():
		return nil
	case s.mode == ClientAck && s.members.isClosed():
		return ErrClosed
	case s.mode == ClientAck:
		u := s.endUnit()
		defer u.release()
		return acknowledge(ctx, u.claim())
	}
	if err := d.claim(); err != nil {
		return err
	}
	d.Ack()
	return nil
}

// Nack hands a received message back, to come again after [Config.RedeliveryDelay], or to become
// a dead letter. On a shared subscription any consumer may get it. A [Transacted] session uses Rollback instead.
// A member of a batch waits until the rest of that is settled.
func (m *Message) Nack(ctx context.Context) error {
	d := m.delivery
	switch {
	case d == nil:
		return errNotReceived
	case ctx.Err() != nil:
		return ctx.Err()
	case d.consumer.session.mode == Transacted:
		return errors.New("client: a transacted session has Rollback in place of Nack")
	}
	if err := d.claim(); err != nil {
		return err
	}
	return d.fail(ctx)
}
