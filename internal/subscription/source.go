package subscription

import (
	"errors"
	"fmt"

	"github.com/pulsar-filter/pulsar-filter/batch"
	"github.com/pulsar-filter/pulsar-filter/internal/payload"
)

const noSchemas = "its schema is not to be had here"

var (
	errNoSchemas = errors.New(noSchemas)
	errNotJSON   = errors.New("it was left out, since it is no JSON object")
)

// source is what few selectors need of an entry or a decoded message. Each part is fetched when first asked for.
type source struct {
	reader    *batch.Reader // nil for a decoded message
	body      []byte        // of a decoded message
	bodyError error         // why there is no payload to read
	now       int64

	envelope    batch.Envelope
	hasEnvelope bool

	schemas     Schemas
	version     []byte
	schema      *Schema // nil if no field is set
	schemaError error
	hasSchema   bool
}

func (s *source) openEntry(entry *Entry, reader *batch.Reader) {
	s.reader, s.bodyError, s.now, s.hasEnvelope = reader, nil, entry.Now, false
	s.schemas, s.version, s.hasSchema = entry.Schemas, reader.SchemaVersion(), false
	if entry.AssumeSchema && len(s.version) == 0 {
		s.version = unnamedVersion
	}
	switch header := reader.Header(); {
	case header.Encrypted:
		s.bodyError = batch.ErrEncrypted
	case entry.NotJSON && !header.Batched:
		s.bodyError = errNotJSON
	case header.Chunked:
		s.bodyError = batch.ErrChunk
	}
}

func (s *source) openMessage(m *Message) {
	s.reader, s.body, s.bodyError, s.now, s.hasEnvelope = nil, m.Payload, nil, m.Now, true
	s.envelope = batch.Envelope{ProducerName: bytesOf(m.ProducerName), PublishTime: m.PublishTime, DeliveryTime: m.DeliveryTime}
	s.schemas, s.version, s.hasSchema = m.Schemas, m.SchemaVersion, false
	if m.Encrypted {
		s.bodyError = batch.ErrEncrypted
	}
}

func (s *source) currentEnvelope() *batch.Envelope {
	if !s.hasEnvelope {
		s.envelope, s.hasEnvelope = s.reader.Envelope(), true
	}
	return &s.envelope
}

func (s *source) currentBody() ([]byte, error) {
	if s.bodyError != nil || s.reader == nil {
		return s.body, s.bodyError
	}
	return s.reader.Payload()
}

func (s *source) namesVersion() bool {
	return len(s.version) > 0 && string(s.version) != UnnamedVersion
}

// mayBeJSONChunk is false if the entry shows that its chunked message is no JSON object.
func (s *source) mayBeJSONChunk() bool {
	start := s.reader.ChunkStart()
	return start == nil || payload.StartsAsJSONObject(start)
}

// currentSchema asks once for all of an entry's messages.
func (s *source) currentSchema() (*Schema, error) {
	if len(s.version) == 0 {
		return nil, nil
	}
	if s.hasSchema {
		return s.schema, s.schemaError
	}
	if s.schema, s.schemaError, s.hasSchema = nil, errNoSchemas, true; s.schemas == nil {
		return nil, s.schemaError
	}
	switch s.schema, s.schemaError = s.schemas.Schema(s.version); {
	case s.schemaError == nil:
	case !errors.Is(s.schemaError, ErrSchemaPending):
		s.schemaError = fmt.Errorf("its schema is not to be had: %w", s.schemaError)
	case !s.namesVersion(): // the topic may prove to have none, and then no payload is needed
	case s.bodyError != nil: // so waiting would not help
		s.schemaError = s.bodyError
	}
	return s.schema, s.schemaError
}
