package subscription

import (
	"cmp"
	"encoding/base64"
	"errors"

	"github.com/pulsar-filter/pulsar-filter/internal/payload"
)

// Schema is one version of a topic's schema. It never changes, so keep it and share it.
type Schema struct {
	format  *payload.Format
	earlier []*Schema
	// hasUnknownEarlier says that some earlier version cannot be had.
	hasUnknownEarlier bool
}

// NewSchema compiles a schema as Pulsar's registry holds it. kind is the name of its
// SchemaType, such as "AVRO", "PROTOBUF_NATIVE", "KEY_VALUE" or "INT32", and definition is
// SchemaInfo's bytes. A kind whose payloads have no fields, such as "BYTES", gives nil.
func NewSchema(kind string, definition []byte, properties map[string]string) (*Schema, error) {
	format, err := payload.Compile(payload.Schema{Type: kind, Data: definition, Properties: properties})
	if err != nil || !format.HasFields() {
		return nil, err
	}
	return &Schema{format: format}, nil
}

// WithEarlier returns the schema with the versions that came before it, of which any may be nil. A field
// that only they declare is then undecided, and not NULL. It may be called on nil.
func (s *Schema) WithEarlier(versions ...*Schema) *Schema {
	if s == nil {
		return nil
	}
	whole := &Schema{format: s.format}
	for _, version := range versions {
		if version != nil {
			whole.earlier = append(whole.earlier, version)
		}
	}
	return whole
}

// WithUnknownEarlier is [Schema.WithEarlier] for when some cannot be had, and so may declare any field that this one lacks.
func (s *Schema) WithUnknownEarlier() *Schema {
	return &Schema{format: s.format, hasUnknownEarlier: true}
}

// Schemas supplies the schemas of one topic. It is asked only when a selector needs a field.
type Schemas interface {
	// Schema returns the schema of a version, which is valid only during the call.
	// With neither a schema nor an error, none is registered, and only a JSON object has fields.
	// An error leaves fields undecided: for now if it wraps [ErrSchemaPending], or else for good.
	Schema(version []byte) (*Schema, error)
}

// UnnamedVersion stands for the topic's schema, under which a message that names no version is read.
// Geo-replication carries a schema only with a message that names it, so another cluster may have none for these.
const UnnamedVersion = "unnamed"

var unnamedVersion = []byte(UnnamedVersion)

// ErrSchemaPending says that a schema is not there yet, and that to ask again later may help.
var ErrSchemaPending = errors.New("the schema is not there yet")

// ErrSchemaDeleted says, of [UnnamedVersion], that the topic had a schema and has none now. A JSON object
// and a JMS producer's plain names are then read as without one, and other fields are undecided.
var ErrSchemaDeleted = errors.New("the topic's schema has been deleted")

// PayloadAsJSON gives a message's payload as JSON, in which selectors find the same fields. It reads by the message's
// schema. With none it fails for all but a JSON object.
func PayloadAsJSON(m Message) ([]byte, error) {
	format, content := new(payload.Format), payload.Message{Body: m.Payload, NullBody: m.NullValue, Key: []byte(m.Key), NullKey: m.Key == ""}
	if m.Encrypted {
		return nil, errors.New("the payload is encrypted")
	}
	var schema *Schema
	var lack error
	if m.Schemas != nil && len(m.SchemaVersion) > 0 {
		if schema, lack = m.Schemas.Schema(m.SchemaVersion); schema != nil {
			format = schema.format
		}
	}
	// Java puts every such key in Base64, and a client does not show whether one is.
	if key, err := base64.StdEncoding.DecodeString(m.Key); err == nil && format.ReadsKey() {
		decoded := content
		decoded.Key = key
		if text, err := format.AsJSON(decoded); err == nil {
			return text, nil
		}
	}
	text, err := format.AsJSON(content)
	if err != nil {
		return nil, cmp.Or(lack, err)
	}
	return text, nil
}
