package stored

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/crypto"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/registry"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

const (
	// A reader asks for so many messages ahead, or fewer where the entries are large.
	maxPrefetched, prefetchedBytes = 1000, 32 << 20
	// maxScatter is how many other entries may lie among the chunks of a message, where we must look for its other end.
	maxScatter = 100_000
)

// ErrNoReader says that the binary protocol could not be used, although the admin API could.
var ErrNoReader = errors.New("no reader can be opened")

// ErrStalled says that the broker holds entries that it does not send.
var ErrStalled = errors.New("the broker sends no more; an open transaction or a dispatch limit can cause that")

// Message is one stored message.
type Message struct {
	subscription.Message
	ID        ID
	First     Position // of its first chunk, or else its own
	Published time.Time
	Received  pulsar.Message
	// Sealed counts the messages of an encrypted batch, which this one then stands for.
	Sealed int
}

// CursorPrefix starts the names of the commands' own cursors, to which no declaration applies.
// A broker in the Prefix subscription mode refuses them, since they do not start with the role.
const CursorPrefix = "filterd-"

// Reader reads through a cursor of its own, to which no filter applies unless it is given one.
type Reader struct {
	Admin    admin.Client
	Client   pulsar.Client    // from package intact
	Patience time.Duration    // the longest wait for the next message or chunk
	Keys     crypto.KeyReader // nil leaves encrypted messages sealed

	// Filter holds the properties of the cursor's subscription, for the broker to hold messages back by.
	Filter map[string]string
	// Progress, if set, hears how far the cursor has got while no message comes.
	Progress func(Position)
}

// Read gives visit each message of a span, until it returns false. Markers, and aborted and unfinished messages,
// are left out. A chunked message stands at its last chunk, and its others may lie before the span.
func (r Reader) Read(ctx context.Context, log *Log, span Span, visit func(Message) bool) error {
	_, err := r.read(ctx, log, span, visit)
	return err
}

// read begins again further back whenever the span turns out to hold the end of a message that began earlier.
func (r Reader) read(ctx context.Context, log *Log, span Span, visit func(Message) bool) (*intact.Trail, error) {
	if span.Len() <= 0 {
		return nil, nil
	}
	first, last := log.bounds(span)
	visited := ID{Position: Position{first.Ledger, first.Entry - 1}, Index: math.MaxInt}
	for from := span.Start; ; {
		name, properties := r.cursor(last)
		trail := intact.Follow(name, intact.Position(first), intact.Position(last), properties)
		before := from
		goesBack := func() bool {
			from = log.reachFor(trail.Tail(), span.Start, before)
			return from < before
		}
		isEnough := false
		err := r.pass(ctx, log, Span{from, span.End}, name, trail, func(m Message) bool {
			if goesBack() {
				return false
			}
			if cmp.Or(m.ID.Compare(visited.Position), cmp.Compare(m.ID.Index, visited.Index)) > 0 {
				visited, isEnough = m.ID, !visit(m)
			}
			return !isEnough
		})
		trail.Close()
		if err != nil || isEnough || !goesBack() {
			return trail, err
		}
	}
}

// cursor is named as Java names a Reader's. The plugin then acknowledges a batch as it sends a part of it, which the library never would.
func (r Reader) cursor(last Position) (name string, properties map[string]string) {
	var random [5]byte
	_, _ = rand.Read(random[:]) // it never fails
	if properties = maps.Clone(r.Filter); properties != nil && last != endless {
		properties[jms.KeyReadsUntil] = last.String()
	}
	return fmt.Sprintf("%sreader-%x", CursorPrefix, random), properties
}

// reachFor gives the place from which to read for a tail's first chunk, after a try from another.
// It gives the same place where there is no tail, or no use in looking further.
func (l *Log) reachFor(tail *intact.Tail, start, tried int64) int64 {
	if tail == nil {
		return tried
	}
	end, _ := l.Place(Position(tail.Position))
	latest := end + 1 - tail.Chunks // if no other entry lies among the chunks
	return min(tried, max(0, latest-maxScatter, min(latest, start-1-8*(start-tried))))
}

// pass reads a span with one reader, and so misses the messages that began before it.
func (r Reader) pass(ctx context.Context, log *Log, span Span, name string, trail *intact.Trail, visit func(Message) bool) error {
	first, last := log.bounds(span)
	reader, err := r.open(ctx, pulsar.ReaderOptions{
		Topic:                   log.Topic,
		SubscriptionName:        name,
		StartMessageID:          pulsar.NewMessageID(first.Ledger, first.Entry, -1, -1),
		StartMessageIDInclusive: true,
		ReceiverQueueSize:       int(max(1, min(span.Len(), maxPrefetched, prefetchedBytes/(1+log.bytes/max(1, log.Len()))))),
		Decryption:              &pulsar.MessageDecryptionInfo{KeyReader: r.Keys, ConsumerCryptoFailureAction: crypto.ConsumerCryptoFailureActionConsume},
	})
	if err != nil {
		return err
	}
	defer reader.Close()
	source := registry.Source{Topic: log.Topic, Admin: &r.Admin, Client: r.Client}
	schemas := registry.OnDemand(func(version string) registry.Copy { return source.Fetch(ctx, version) })
	c := &cursor{Reader: r, reader: reader, name: name, trail: trail, last: last, had: ID{Position: Position{-1, -1}}}
	for {
		received, err := c.next(ctx)
		if received == nil {
			return err
		}
		m := newMessage(received, jms.Partition(log.Topic))
		m.Schemas, c.had = schemas, m.ID
		if m.ID.Compare(last) > 0 || !visit(m) {
			return nil
		}
		if m.ID.Position == last && m.Index+1 >= m.BatchSize {
			return nil
		}
	}
}

// open gives up when ctx ends, which the client cannot. A reader that comes too late is closed.
func (r Reader) open(ctx context.Context, options pulsar.ReaderOptions) (pulsar.Reader, error) {
	type outcome struct {
		reader pulsar.Reader
		err    error
	}
	opened := make(chan outcome)
	go func() {
		reader, err := r.Client.CreateReader(options)
		select {
		case opened <- outcome{reader, err}:
		case <-ctx.Done():
			if err == nil {
				reader.Close()
			}
		}
	}()
	select {
	case o := <-opened:
		if o.err != nil {
			return nil, fmt.Errorf("%w on %s: %w", ErrNoReader, options.Topic, o.err)
		}
		return o.reader, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// View shows a received message to the rules, but for its place in a batch and its schemas.
//
// It has only what the library shows. So a verdict can differ from the broker's on the JMSMessageID of a chunked message or a
// batch of one, and on an encrypted batch of one; in Starlight's dialect also on repeated properties, JMSXGroupSeq and noLocal in a batch.
func View(received pulsar.Message, position *subscription.Position) subscription.Message {
	return subscription.Message{
		Properties:    received.Properties(),
		Key:           received.Key(),
		OrderingKey:   received.OrderingKey(),
		ProducerName:  received.ProducerName(),
		EventTime:     received.EventTime().UnixMilli(),
		PublishTime:   received.PublishTime().UnixMilli(),
		Position:      position,
		Payload:       received.Payload(),
		NullValue:     received.IsNullValue(),
		Encrypted:     received.GetEncryptionContext() != nil,
		SchemaVersion: schemaVersion(received),
	}
}

var unnamedVersion = []byte(subscription.UnnamedVersion)

func schemaVersion(received pulsar.Message) []byte {
	if version := received.SchemaVersion(); len(version) > 0 {
		return version
	}
	return unnamedVersion
}

func newMessage(received pulsar.Message, partition int) Message {
	id := received.ID()
	m := Message{
		ID:        ID{Position{id.LedgerID(), id.EntryID()}, partition, -1},
		Published: received.PublishTime(),
		Message:   View(received, &subscription.Position{Ledger: id.LedgerID(), Entry: id.EntryID()}),
		Received:  received,
	}
	m.First = m.ID.Position
	if id.BatchSize() > 1 {
		m.ID.Index, m.Index, m.BatchSize = int(id.BatchIdx()), int(id.BatchIdx()), int(id.BatchSize())
	} else if text := id.String(); strings.Contains(text, ";") { // the client shows a first chunk in no other way
		if first, err := ParseID(text); err == nil {
			m.First = first.Position
		}
	}
	if encryption := received.GetEncryptionContext(); encryption != nil {
		if m.Payload = nil; encryption.BatchSize > 1 {
			m.Sealed, m.Properties = encryption.BatchSize, nil
		}
	}
	return m
}

// Entry gives the messages at a place: none for a marker or an aborted or unfinished message, and
// the whole message for its first or last chunk.
func (r Reader) Entry(ctx context.Context, log *Log, place int64) (messages []Message, err error) {
	position := log.At(place)
	collect := func(m Message) bool {
		isThere := m.ID.Position == position || m.First == position
		if isThere {
			messages = append(messages, m)
		}
		return !isThere || m.Index+1 < m.BatchSize
	}
	trail, err := r.read(ctx, log, Span{place, place + 1}, collect)
	if err == nil && trail.IsFirstChunk(intact.Position(position)) {
		err = r.Read(ctx, log, Span{place, min(log.Len(), place+maxScatter)}, collect)
	}
	return messages, err
}

// Newest gives what convert makes of a log's last messages, in order. It reads further back
// for as long as it has too few, since many entries may give one message, or none.
func Newest[T any](ctx context.Context, r Reader, log *Log, count int, convert func(Message) T) (newest []T, err error) {
	for end, entries := log.Len(), int64(count); end > 0 && len(newest) < count && err == nil; end, entries = end-entries, 2*entries {
		var earlier []T
		err = r.Read(ctx, log, Span{max(0, end-entries), end}, func(m Message) bool {
			earlier = append(earlier[max(0, len(earlier)+1+len(newest)-count):], convert(m))
			return true
		})
		newest = append(earlier, newest...)
	}
	return newest, err
}
