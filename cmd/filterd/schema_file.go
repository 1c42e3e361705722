package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/pulsar-filter/pulsar-filter/internal/payload"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// oneSchema stands for every version.
type oneSchema struct{ schema *subscription.Schema }

func (s oneSchema) Schema([]byte) (*subscription.Schema, error) { return s.schema, nil }

// readSchema takes the admin API's answer, which has "data", or a file for uploading, which has "schema", or a bare Avro schema.
// It gives nil for a schema of plain bytes.
func readSchema(path string, stdin io.Reader) (*subscription.Schema, error) {
	file, name, err := openInput(path, stdin)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := readAll(decoded(file), name, maxEntrySize)
	if err != nil {
		return nil, err
	}
	schema, err := parseSchema(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return schema, nil
}

const schemaForms = `one looks like {"type": "AVRO", "data": "...", "properties": {}}, or is an Avro record as in an .avsc file`

func parseSchema(text []byte) (*subscription.Schema, error) {
	type info struct {
		Type         string
		Data, Schema json.RawMessage
		Properties   map[string]string
	}
	var given struct {
		info
		SchemaInfo *info // as pulsar-admin schemas get prints it
	}
	err := json.Unmarshal(text, &given)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("it is no schema: line %d: %w; %s", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err, schemaForms)
	}
	found := cmp.Or(given.SchemaInfo, &given.info)
	switch {
	case found.Type == "record":
		return subscription.NewSchema("AVRO", text, nil)
	case err != nil || found.Type == "":
		return nil, errors.New("it is no schema: " + schemaForms)
	}
	raw := found.Data
	if len(raw) == 0 {
		raw = found.Schema
	}
	definition := string(raw)
	_ = json.Unmarshal(raw, &definition) // it is in a string, or else stands as it is
	if found.Type == "KEY_VALUE" {
		definition = flattenPair(definition)
	}
	stored, err := payload.SchemaFromAdmin(found.Type, definition, found.Properties)
	if err != nil {
		return nil, err
	}
	return subscription.NewSchema(stored.Type, stored.Data, stored.Properties)
}

// flattenPair undoes pulsar-admin's way to print a key/value schema, in which each side is a whole schema with its name and type.
func flattenPair(definition string) string {
	var sides map[string]struct{ Schema json.RawMessage }
	if json.Unmarshal([]byte(definition), &sides) != nil || sides["key"].Schema == nil || sides["value"].Schema == nil {
		return definition
	}
	return fmt.Sprintf(`{"key":%s,"value":%s}`, sides["key"].Schema, sides["value"].Schema)
}
