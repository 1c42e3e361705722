package route

import (
	"bytes"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/target"
)

// ticket is a message that is acknowledged when its jobs have ended.
type ticket struct {
	delivery    delivery
	schema      *target.Schema
	schemaFault error
	jobs        atomic.Int32

	// The rest is set by keep.
	message kept
	payload []byte
	bytes   int
	entry   *entry
}

// entry is what the tickets of one batch hold between them.
type entry struct {
	bytes   int
	tickets int // under way; the sinks' mutex guards it
}

// keep copies the message out of its batch, all of which would otherwise stay in memory while it waits.
func (t *ticket) keep(p *partition) {
	m := t.delivery.Message()
	t.message = kept{m.Topic(), m.Key(), m.OrderingKey(), m.ID(), m.EventTime(), m.Properties()}
	if t.payload = t.delivery.Payload(); m.ID().BatchSize() > 1 {
		t.payload = bytes.Clone(t.payload)
	}
	t.bytes = len(t.payload) + len(m.Key()) + len(m.OrderingKey())
	for name, value := range m.Properties() {
		t.bytes += len(name) + len(value)
	}
	if shared := t.delivery.Release(); p.entry == nil {
		p.entry = &entry{bytes: shared}
	}
	t.entry = p.entry
}

// charge gives the bytes that the ticket adds to those under way.
func (t *ticket) charge() int {
	if t.entry.tickets++; t.entry.tickets == 1 {
		return t.bytes + t.entry.bytes
	}
	return t.bytes
}

// refund gives the bytes that are free once it has ended.
func (t *ticket) refund() int {
	if t.entry.tickets--; t.entry.tickets == 0 {
		return t.bytes + t.entry.bytes
	}
	return t.bytes
}

type kept struct {
	topic, key, orderingKey string
	id                      pulsar.MessageID
	eventTime               time.Time
	properties              map[string]string
}

func (k *kept) Topic() string                 { return k.topic }
func (k *kept) Key() string                   { return k.key }
func (k *kept) OrderingKey() string           { return k.orderingKey }
func (k *kept) ID() pulsar.MessageID          { return k.id }
func (k *kept) EventTime() time.Time          { return k.eventTime }
func (k *kept) Properties() map[string]string { return k.properties }
