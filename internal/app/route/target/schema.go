package target

import (
	"errors"
	"fmt"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/payload"
)

// schemaTypes has the numbers of Pulsar's wire protocol.
var schemaTypes = map[string]pulsar.SchemaType{
	"STRING": 1, "JSON": 2, "PROTOBUF": 3, "AVRO": 4, "BOOLEAN": 5, "INT8": 6, "INT16": 7, "INT32": 8, "INT64": 9, "FLOAT": 10, "DOUBLE": 11,
	"DATE": 12, "TIME": 13, "TIMESTAMP": 14, "KEY_VALUE": 15, "INSTANT": 16, "LOCAL_DATE": 17, "LOCAL_TIME": 18, "LOCAL_DATE_TIME": 19, "PROTOBUF_NATIVE": 20,
}

// Schema is a version of a source's schema, under which payloads are sent as they are.
type Schema struct {
	pulsar.Schema // nil: the library encodes nothing that comes as bytes
	info          *pulsar.SchemaInfo
	// family is equal for those that one producer can send. The library tells versions apart by their definitions alone.
	family      string
	separateKey bool
}

// GetSchemaInfo is all that the library asks of it.
func (s *Schema) GetSchemaInfo() *pulsar.SchemaInfo { return s.info }

// NewSchema gives nil for plain bytes.
func NewSchema(found payload.Schema) (*Schema, error) {
	if found.Type == "NONE" || found.Type == "BYTES" {
		return nil, nil
	}
	number, known := schemaTypes[found.Type]
	if !known {
		return nil, errors.New("its type is unknown: " + found.Type)
	}
	return &Schema{
		info:        &pulsar.SchemaInfo{Type: number, Schema: string(found.Data), Properties: found.Properties},
		family:      fmt.Sprintf("%s %q", found.Type, found.Properties),
		separateKey: found.Type == "KEY_VALUE" && found.Properties["kv.encoding.type"] == "SEPARATED",
	}, nil
}
