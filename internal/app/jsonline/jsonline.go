// Package jsonline reads and writes a message as one line of JSON.
package jsonline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// object matches names exactly, where a struct would take "Key" for "key".
type object = map[string]json.RawMessage

// Parse reads {"properties": {...}, "key": "...", "payload": ...}. It also takes orderingKey,
// producerName, eventTime, publishTime and payloadBase64, and ignores other members.
func Parse(line []byte) (subscription.Message, error) {
	var message subscription.Message
	if !utf8.Valid(line) {
		return message, errors.New("the line is not UTF-8: save the file as UTF-8")
	}
	var members, properties object
	if err := json.Unmarshal(line, &members); err != nil || members == nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			near := line[max(0, syntax.Offset-20):min(int64(len(line)), syntax.Offset+10)]
			return message, fmt.Errorf("not JSON: %w, near %q; each message must be one object on one line", err, bytes.ToValidUTF8(near, nil))
		}
		return message, errors.New(`not a JSON object: a line looks like {"properties": {"region": "eu"}}`)
	}
	for name, field := range map[string]*string{"key": &message.Key, "orderingKey": &message.OrderingKey, "producerName": &message.ProducerName} {
		if raw := members[name]; raw != nil && json.Unmarshal(raw, field) != nil {
			return message, fmt.Errorf("%q must be a string", name)
		}
	}
	if raw := members["properties"]; raw != nil && json.Unmarshal(raw, &properties) != nil {
		return message, errors.New(`"properties" must be an object`)
	}
	setPayload(&message, members["payload"])
	if raw := members["payloadBase64"]; raw != nil {
		if !message.NullValue || json.Unmarshal(raw, &message.Payload) != nil {
			return message, errors.New(`"payloadBase64" must be a string in Base64, and stand in place of "payload"`)
		}
		message.NullValue = false
	}
	for name, field := range map[string]*int64{"eventTime": &message.EventTime, "publishTime": &message.PublishTime} {
		if raw := members[name]; raw != nil && !readTime(raw, field) {
			return message, fmt.Errorf("%q must be whole milliseconds since 1970, or a time in ISO 8601", name)
		}
	}
	message.Properties = make(map[string]string, len(properties))
	for name, raw := range properties {
		if err := setProperty(message.Properties, name, raw); err != nil {
			return message, err
		}
	}
	return message, nil
}

func readTime(raw json.RawMessage, millis *int64) bool {
	if json.Unmarshal(raw, millis) == nil {
		return true
	}
	number, ok := selector.Text(strings.Trim(string(raw), `"`)).Number()
	*millis = int64(number)
	return ok && float64(*millis) == number
}

type jsonSchema struct{}

var compiledSchema = sync.OnceValues(func() (*subscription.Schema, error) { return subscription.NewSchema("JSON", nil, nil) })

func (jsonSchema) Schema([]byte) (*subscription.Schema, error) { return compiledSchema() }

// setPayload gives an object a JSON schema, and takes a string for the payload's text.
func setPayload(message *subscription.Message, raw json.RawMessage) {
	var text string
	switch {
	case raw == nil || raw[0] == 'n':
		message.NullValue = true
	case raw[0] == '{':
		message.Payload, message.SchemaVersion, message.Schemas = raw, []byte{0}, jsonSchema{}
	case raw[0] == '"' && json.Unmarshal(raw, &text) == nil:
		message.Payload = []byte(text)
	default:
		message.Payload = raw
	}
}

// setProperty spells a JSON value as a JMS producer would. A companion in the line wins.
func setProperty(properties map[string]string, name string, raw json.RawMessage) error {
	text, typeName := string(raw), "double"
	switch raw[0] {
	case 'n':
		return nil
	case '{', '[':
		return fmt.Errorf("property %.40q must be a string, a number or a boolean", name)
	case '"':
		err := json.Unmarshal(raw, &text)
		properties[name] = text
		return err
	case 't', 'f':
		typeName = "boolean"
	default:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && n == int64(int32(n)) {
			typeName = "int"
		} else if err == nil {
			typeName = "long"
		}
	}
	properties[name] = text
	if _, stated := properties[name+jms.TypeSuffix]; !stated {
		properties[name+jms.TypeSuffix] = typeName
	}
	return nil
}
