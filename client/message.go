package client

import (
	"context"
	"errors"
	"time"
)

// ErrSettled is returned for a message that has been acknowledged or handed back already.
var ErrSettled = errors.New("client: the message has already been settled")

// Message is a JMS message. Sending does not change it.
type Message struct {
	Body     []byte
	BodyType BodyType // if empty, BytesBody

	// Properties hold string, bool, int8, int16, int32, int64, float32 or float64;
	// an int is sent as an int64. A stored value that is not of its stated type arrives as a string.
	Properties map[string]any

	CorrelationID string
	Type          string
	ReplyTo       Destination
	GroupID       string // JMSXGroupID, which is also the Pulsar key

	// These are set on a received message, and ignored when it is sent.
	ID            string
	Timestamp     time.Time // zero if the producer set none
	Expiration    time.Time // zero if it never expires
	Priority      int
	DeliveryCount int // 1 at first; the broker counts only on queues and shared subscriptions

	delivery *delivery
}

// Ack acknowledges a received message. Acknowledgements travel in groups, within
// 100 ms or when the consumer closes; a message whose acknowledgement is lost comes again.
func (m *Message) Ack(ctx context.Context) error { return m.settle(ctx, true) }

// Nack hands a received message back, to come again after [Config.RedeliveryDelay].
func (m *Message) Nack(ctx context.Context) error { return m.settle(ctx, false) }

func (m *Message) settle(ctx context.Context, acknowledge bool) error {
	if m.delivery == nil {
		return errors.New("client: only a received message can be settled")
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return m.delivery.settle(acknowledge)
}
