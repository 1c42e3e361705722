package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	"github.com/pulsar-filter/pulsar-filter/internal/payload"
	"github.com/pulsar-filter/pulsar-filter/subscription"
)

// oneSchema stands for every version.
type oneSchema struct{ schema *subscription.Schema }

func (s oneSchema) Schema([]byte) (*subscription.Schema, error) { return s.schema, nil }

// readSchema takes the admin API's answer, which has "data", or a file for uploading, which has "schema".
func readSchema(path string, stdin io.Reader) (subscription.Schemas, error) {
	file, name, err := openInput(path, stdin)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := readAll(decoded(file), name, maxEntrySize)
	if err != nil {
		return nil, err
	}
	var given struct {
		Type, Data, Schema string
		Properties         map[string]string
	}
	if err := json.Unmarshal(text, &given); err != nil || given.Type == "" {
		return nil, fmt.Errorf(`%s is no schema: one looks like {"type": "AVRO", "data": "...", "properties": {}}`, name)
	}
	var schema *subscription.Schema
	stored, err := payload.SchemaFromAdmin(given.Type, cmp.Or(given.Data, given.Schema), given.Properties)
	if err == nil {
		schema, err = subscription.NewSchema(stored.Type, stored.Data, stored.Properties)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return oneSchema{schema}, nil
}
