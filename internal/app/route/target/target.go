// Package target hands messages to Pulsar topics, HTTP endpoints, MQTT brokers and Alertmanagers.
package target

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
)

// patience bounds each wait for a target.
const patience = 10 * time.Second

// Message is what a target needs of a [pulsar.Message], but for its payload.
type Message interface {
	Topic() string
	ID() pulsar.MessageID
	Key() string
	OrderingKey() string
	EventTime() time.Time
	Properties() map[string]string
}

// Parcel is a message on its way to one target.
type Parcel struct {
	Message    Message
	Payload    []byte
	IsJSON     bool
	Properties map[string]string // with annotations; never changed

	Address string   // the topic or the URL, filled in
	Headers []string // for HTTP: the value of each of the target's headers
	Schema  *Schema  // for Pulsar; nil for none
	Returns bool     // for Pulsar: the topic feeds the route, if the cluster is the routes' own
	Notice  *Notice  // for an Alertmanager

	chunked bool // it has proved too large for one entry
	alone   bool // it was in a run that went unconfirmed
}

// Sender delivers to one target. Calls with the same order of messages to keep must not overlap; others may.
type Sender interface {
	// Send delivers some parcels from the start of the list, in order, and counts those that the target has confirmed.
	// The error is about the next. Without one, the count is at least 1.
	Send(ctx context.Context, parcels []*Parcel) (int, error)
	Close()
}

// Topics is a [Sender] to a Pulsar cluster.
type Topics interface {
	// Try gives an error only for a topic that is missing, or closed to the route.
	Try(ctx context.Context, topic string) error
}

// The sorts of error that are not simply one failed attempt at one message. A [*BusyError] is another.
var (
	ErrRefused      = errors.New("refused")      // no further attempt at this message would help
	ErrUnreachable  = errors.New("unreachable")  // any other message would have failed too
	ErrUnattributed = errors.New("unattributed") // any of several messages may be the cause, and the next attempts will tell
)

func refused(err error) error     { return fmt.Errorf("%w: %w", ErrRefused, err) }
func unreachable(err error) error { return fmt.Errorf("%w: %w", ErrUnreachable, err) }

// ID spells a message's id as filterd why takes it.
func ID(m Message) string {
	id := m.ID()
	spelt := stored.ID{Position: stored.Position{Ledger: id.LedgerID(), Entry: id.EntryID()}, Partition: jms.Partition(m.Topic()), Index: -1}
	if id.BatchSize() > 1 {
		spelt.Index = int(id.BatchIdx())
	}
	return spelt.String()
}

const jsonType = "application/json"

// The names of the envelope.
const (
	nameTopic, nameID        = "Pulsar-Topic", "Pulsar-Message-Id"
	nameKey, nameOrderingKey = "Pulsar-Key", "Pulsar-Ordering-Key"
	nameEventTime            = "Pulsar-Event-Time"
)

// envelope lists what HTTP and MQTT have no place of their own for.
func (p *Parcel) envelope(add func(name, value string)) {
	m := p.Message
	add(nameTopic, m.Topic())
	add(nameID, ID(m))
	if m.Key() != "" {
		add(nameKey, m.Key())
	}
	if m.OrderingKey() != "" {
		add(nameOrderingKey, m.OrderingKey())
	}
	if at := m.EventTime().UnixMilli(); at > 0 {
		add(nameEventTime, strconv.FormatInt(at, 10))
	}
}
