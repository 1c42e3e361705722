package subscription

import "github.com/pulsar-filter/pulsar-filter/internal/subscription"

type (
	// Schema is one version of a topic's schema. It never changes, so keep it and share it.
	Schema = subscription.Schema
	// Schemas supplies the schemas of one topic. It is asked only when a selector needs a field.
	Schemas = subscription.Schemas
)

// UnnamedVersion stands for the topic's schema, under which a message that names no version is read.
const UnnamedVersion = subscription.UnnamedVersion

var (
	// ErrSchemaPending says that a schema is not there yet, and that to ask again later may help.
	ErrSchemaPending = subscription.ErrSchemaPending
	// ErrSchemaDeleted says, of [UnnamedVersion], that the topic had a schema and has none now.
	ErrSchemaDeleted = subscription.ErrSchemaDeleted
)

// NewSchema compiles a schema as Pulsar's registry holds it. kind is the name of its SchemaType,
// such as "AVRO", and definition is SchemaInfo's bytes. A kind whose payloads have no fields gives nil.
func NewSchema(kind string, definition []byte, properties map[string]string) (*Schema, error) {
	return subscription.NewSchema(kind, definition, properties)
}
