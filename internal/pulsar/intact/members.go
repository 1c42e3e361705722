package intact

import (
	"crypto/rand"
	"errors"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

// A [Consumer]'s batches pass the library as single messages, which it decrypts and decompresses. To have it
// parse the members too would take several times as long. What the library must not see travels in a note.

// noteKey is the property that holds a note. No producer can know it.
var noteKey = jms.PrivatePrefix + rand.Text()

// The fields of a note.
const (
	fieldNoteSize   = 1
	fieldNoteAckSet = 2
	fieldNoteChunk  = 3
)

// The fields of Pulsar's SingleMessageMetadata.
const (
	fieldMemberProperty    = 1
	fieldMemberKey         = 2
	fieldMemberSize        = 3
	fieldMemberEventTime   = 5
	fieldMemberOrderingKey = 7
	fieldMemberIsNull      = 9
)

// ErrDamaged is returned for a batch whose members cannot be told apart.
var ErrDamaged = errors.New("the batch is damaged")

func noteProperty(note fields) fields {
	return fields{}.withBytes(fieldProperties, fields{}.withBytes(fieldPairKey, []byte(noteKey)).withBytes(fieldPairValue, note))
}

// asSingle gives the frame of a batch as that of one message.
func asSingle(f frame, e entry) []byte {
	note, command := fields{}.withVarint(fieldNoteSize, uint64(e.members)), make(fields, 0, len(f.command))
	for each := range f.command.all() {
		if each.number == fieldMessageAckSet {
			note = note.withVarint(fieldNoteAckSet, each.value)
		} else {
			command = append(command, each.whole...)
		}
	}
	return frame{f.kind, command, e.rewritten(noteProperty(note), fieldBatchSize, fieldIsNull)}.encode()
}

// Entry is one delivery of a stored entry, or of all the chunks of a message.
type Entry struct {
	Position
	Size     int              // of the stored batch, or 1
	Messages []pulsar.Message // less the members that the broker has hidden
	Chunks   []Position       // nil unless the message is chunked
}

// Open takes what [Consumer.Entries] gives, and appends its messages to room. One goroutine calls it.
// An encrypted batch that the library could not open is one message.
func (c *Consumer) Open(m pulsar.Message, room []pulsar.Message) (Entry, error) {
	id := m.ID()
	e := Entry{Position: Position{id.LedgerID(), id.EntryID()}, Size: 1}
	if id.BatchSize() > 1 { // it came after the socket had let go of the consumer
		return e, ErrLost
	}
	var shown []uint64
	if note, isNoted := m.Properties()[noteKey]; isNoted {
		delete(m.Properties(), noteKey)
		for f := range fields(note).all() {
			switch f.number {
			case fieldNoteSize:
				e.Size = int(f.value)
			case fieldNoteAckSet:
				shown = append(shown, f.value)
			case fieldNoteChunk:
				e.Chunks = append(e.Chunks, Position{int64(f.bytes.get(fieldLedger).value), int64(f.bytes.get(fieldEntry).value)})
			}
		}
	}
	var err error
	if e.Size == 1 || m.GetEncryptionContext() != nil {
		room = append(room, m)
		e.Messages = room
	} else {
		e.Messages, err = appendMembers(room, m, e.Size, shown)
	}
	c.returnPermits(max(0, countShown(e.Size, shown)-1)) // the library returns one
	if m.GetEncryptionContext() != nil {
		e.Size = 1
	}
	return e, err
}

func isShown(index int, shown []uint64) bool {
	return shown == nil || index/64 < len(shown) && shown[index/64]>>(index%64)&1 != 0
}

func countShown(size int, shown []uint64) (count int) {
	if shown == nil {
		return size
	}
	for index := range min(size, 64*len(shown)) {
		if isShown(index, shown) {
			count++
		}
	}
	return count
}

func appendMembers(messages []pulsar.Message, batch pulsar.Message, size int, shown []uint64) ([]pulsar.Message, error) {
	rest := batch.Payload()
	if size > len(rest)/sizeBytes {
		return nil, ErrDamaged
	}
	// The ids lie apart, so that one which is kept holds no payload.
	ids := make([]memberID, size)
	for index := range size {
		metadata, after, ok := cutSized(rest)
		m := &member{Message: batch, id: &ids[index]}
		length := m.read(metadata, isShown(index, shown))
		if !ok || length > uint64(len(after)) {
			return nil, ErrDamaged
		}
		if rest = after[length:]; !m.isNull {
			m.payload = after[:length:length]
		}
		if isShown(index, shown) {
			ids[index] = memberID{batch.ID(), int32(index), int32(size)}
			messages = append(messages, m)
		}
	}
	return messages, nil
}

// member is a message of a batch. What it has not of its own is the batch's.
type member struct {
	pulsar.Message
	id               *memberID
	payload          []byte
	properties       map[string]string
	key, orderingKey string
	eventTime        int64
	isNull           bool
}

// read returns the length of the payload.
func (m *member) read(metadata fields, isShown bool) (length uint64) {
	if !isShown {
		return metadata.get(fieldMemberSize).value
	}
	// All of its strings are parts of one. A slice's capacity tells where in the metadata it starts.
	all := string(metadata)
	text := func(part []byte) string {
		if len(part) == 0 {
			return ""
		}
		return all[cap(metadata)-cap(part):][:len(part)]
	}
	m.properties = map[string]string{}
	for f := range metadata.all() {
		switch f.number {
		case fieldMemberProperty:
			var name, value string
			for part := range f.bytes.all() {
				switch part.number {
				case fieldPairKey:
					name = text(part.bytes)
				case fieldPairValue:
					value = text(part.bytes)
				}
			}
			m.properties[name] = value
		case fieldMemberKey:
			m.key = text(f.bytes)
		case fieldMemberSize:
			length = f.value
		case fieldMemberEventTime:
			m.eventTime = int64(f.value)
		case fieldMemberOrderingKey:
			m.orderingKey = text(f.bytes)
		case fieldMemberIsNull:
			m.isNull = f.value != 0
		}
	}
	return length
}

func (m *member) ID() pulsar.MessageID          { return m.id }
func (m *member) Payload() []byte               { return m.payload }
func (m *member) Properties() map[string]string { return m.properties }
func (m *member) Key() string                   { return m.key }
func (m *member) OrderingKey() string           { return m.orderingKey }
func (m *member) EventTime() time.Time          { return time.UnixMilli(m.eventTime) }
func (m *member) IsNullValue() bool             { return m.isNull }

type memberID struct {
	pulsar.MessageID
	index, size int32
}

func (id *memberID) BatchIdx() int32  { return id.index }
func (id *memberID) BatchSize() int32 { return id.size }
