package receive

import (
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
)

// entry is one delivery of a stored entry by the broker.
type entry struct {
	partition *partition
	from      *intact.Consumer
	position  intact.Position
	batch     *batch  // nil for a message that is an entry by itself
	chunks    *chunks // nil unless it is chunked
}

type chunks struct {
	id        pulsar.MessageID
	positions []intact.Position
}

func (e *entry) positions() []intact.Position {
	if e.chunks != nil {
		return e.chunks.positions
	}
	return []intact.Position{e.position}
}

// Delivery is one showing of a message. Settle it once: by Ack, Drop, HandBack or a transaction, unless it is repeated.
type Delivery struct {
	*entry
	message   pulsar.Message
	expiresAt int64 // Unix milliseconds, or 0
	index     int32 // in its batch
	repeats   int32 // redeliveries that the broker has not seen
}

// Message gives it as Pulsar stores it.
func (d *Delivery) Message() pulsar.Message { return d.message }

// Payload is nil only for Pulsar's null value.
func (d *Delivery) Payload() []byte { return PayloadOf(d.message) }

// PayloadOf is nil only for Pulsar's null value.
func PayloadOf(m pulsar.Message) []byte {
	if body := m.Payload(); body != nil || m.IsNullValue() {
		return body[:len(body):len(body)] // an append must not reach the batch's next member
	}
	return []byte{}
}

// Topic gives its topic's name without the partition, and the number of that or -1.
func (d *Delivery) Topic() (name string, partition int) { return d.partition.whole, d.partition.number }

// Count is 1 at the first delivery.
func (d *Delivery) Count() int { return int(d.message.RedeliveryCount()) + int(d.repeats) + 1 }

// EndsEntry reports whether it is the last that came of its batch.
func (d *Delivery) EndsEntry() bool { return d.batch == nil || d.index == d.batch.last }

// IsClosed reports whether it can no longer be settled.
func (d *Delivery) IsClosed() bool { return d.partition.closed.Load() }

// Release lets go of the message, whose payload is part of its whole batch. Only Ack and Drop may follow.
// Until then the members of a batch still hold so many bytes between them.
func (d *Delivery) Release() (sharedBytes int) {
	const bytesPerMember = 26 // its state and its id
	if d.message = nil; d.batch == nil {
		return 0
	}
	return bytesPerMember * len(d.batch.states)
}

func (d *Delivery) hasExpired() bool { return d.expiresAt > 0 && time.Now().UnixMilli() >= d.expiresAt }

// Ack acknowledges the message. If that gets lost, it comes again.
func (d *Delivery) Ack() { d.settle(acknowledged, 0) }

// Drop is an Ack that takes effect only once all of the entry has been settled.
func (d *Delivery) Drop() { d.settle(dropped, 0) }

// HandBack has the message come again after a while, to any consumer where the subscription allows that.
func (d *Delivery) HandBack(delay time.Duration) {
	if d.partition.redeliversSingly() && d.repeats == 0 { // the broker's count would start below ours
		d.settle(handedBack, delay)
	} else {
		time.AfterFunc(delay, func() { d.partition.consumer.Repeat(d) })
	}
}
