package payload

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
)

// Schema is one version of a topic's schema, as Pulsar's registry stores it.
type Schema struct {
	Type       string // a name in Pulsar's SchemaType, such as AVRO or KEY_VALUE
	Data       []byte
	Properties map[string]string
}

// SchemaFromAdmin takes the members type, data and properties of the admin API's answer.
func SchemaFromAdmin(schemaType, data string, properties map[string]string) (Schema, error) {
	schema := Schema{Type: schemaType, Properties: properties}
	if schemaType != "KEY_VALUE" {
		schema.Data = []byte(data)
		return schema, nil
	}
	var parts struct{ Key, Value json.RawMessage }
	if err := json.Unmarshal([]byte(data), &parts); err != nil {
		return Schema{}, fmt.Errorf("invalid key/value schema: %w", err)
	}
	for _, side := range [][]byte{parts.Key, parts.Value} {
		if string(side) == `""` { // a primitive type
			side = nil
		}
		schema.Data = append(binary.BigEndian.AppendUint32(schema.Data, uint32(len(side))), side...)
	}
	return schema, nil
}

// Compile prepares a schema for reading. After an error, payloads written with it cannot be read.
func Compile(schema Schema) (*Format, error) {
	switch schema.Type {
	case "NONE", "BYTES":
		return &Format{}, nil
	case "KEY_VALUE":
		return compileKeyValue(schema)
	}
	body, err := compilePart(schema)
	switch _, isStructured := structured[schema.Type]; {
	case err != nil:
		return nil, err
	case schema.Type == "STRING":
		return compileString(schema)
	case !isStructured:
		return &Format{body: under("value", body.bind), shape: &Shape{fields: map[string]*Shape{"value": body.shape}}, write: writeValue(body)}, nil
	}
	return &Format{body: body.bind, shape: body.shape, write: func(w *jsonWriter, m Message) { body.write(w, m.Body) }}, nil
}

// part is a compiled schema that may also be one side of a key/value pair.
type part struct {
	bind  binder
	shape *Shape
	write func(w *jsonWriter, data []byte) // of data that has been read without a fault
}

var structured = map[string]func(Schema) (part, error){
	"JSON":            compileJSON,
	"AVRO":            compileAvro,
	"PROTOBUF":        compileDescribedProtobuf,
	"PROTOBUF_NATIVE": compileNativeProtobuf,
}

func compilePart(schema Schema) (part, error) {
	if compile, ok := structured[schema.Type]; ok {
		return compile(schema)
	}
	return compilePrimitive(schema)
}

// under puts a format's fields below a name.
func under(name string, bind binder) binder {
	return func(root *node) decoder {
		if child := root.member(name); child != nil {
			return bind(child)
		}
		return bind(&node{})
	}
}
