package subscription

import (
	"errors"

	"github.com/pulsar-filter/pulsar-filter/internal/payload"
)

// Schema is one version of a topic's schema. It never changes, so keep it and share it.
type Schema struct {
	format *payload.Format
	paths  []string // some of its fields, for pointing out a slip
}

// NewSchema compiles a schema as Pulsar's registry holds it. kind is the name of its
// SchemaType, such as "AVRO", "PROTOBUF_NATIVE", "KEY_VALUE" or "INT32", and definition is
// SchemaInfo's bytes. A kind whose payloads have no fields, such as "BYTES", gives nil.
func NewSchema(kind string, definition []byte, properties map[string]string) (*Schema, error) {
	format, err := payload.Compile(payload.Schema{Type: kind, Data: definition, Properties: properties})
	if err != nil || !format.HasFields() {
		return nil, err
	}
	return &Schema{format, declaredPaths(definition)}, nil
}

// Schemas supplies the schemas of one topic. It is asked only when a selector needs a field.
type Schemas interface {
	// Schema returns the schema of a version, which is valid only during the call.
	// With neither a schema nor an error, none is registered, and every field is NULL.
	// An error leaves fields undecided: for now if it wraps [ErrSchemaPending], or else for good.
	Schema(version []byte) (*Schema, error)
}

// UnnamedVersion stands for the version of a message that may have a schema and names none,
// as pulsar-client-go's unbatched messages do not.
const UnnamedVersion = "unnamed"

var unnamedVersion = []byte(UnnamedVersion)

// ErrSchemaPending says that a schema is not there yet, and that to ask again later may help.
var ErrSchemaPending = errors.New("the schema is not there yet")
