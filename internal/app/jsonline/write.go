package jsonline

import (
	"encoding/json"
	"maps"
	"time"
	"unicode/utf8"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// Line is a stored message, in a form that [Parse] reads.
type Line struct {
	ID            string            `json:"id"`
	PublishTime   any               `json:"publishTime,omitempty"`
	EventTime     any               `json:"eventTime,omitempty"`
	ProducerName  string            `json:"producerName,omitempty"`
	Key           string            `json:"key,omitempty"`
	OrderingKey   string            `json:"orderingKey,omitempty"`
	Properties    map[string]string `json:"properties"`
	Payload       any               `json:"payload,omitempty"`
	PayloadBase64 []byte            `json:"payloadBase64,omitempty"` // of one that is neither text nor readable by its schema
	Undecided     string            `json:"undecided,omitempty"`     // why, if it is
}

// Of gives the payload as JSON if it has fields, and else as text.
func Of(id string, m subscription.Message) Line {
	line := Line{
		ID: id, PublishTime: spell(m.PublishTime), EventTime: spell(m.EventTime),
		ProducerName: m.ProducerName, Key: m.Key, OrderingKey: m.OrderingKey, Properties: map[string]string{},
	}
	maps.Copy(line.Properties, jms.Public(m.Properties))
	switch fields, err := subscription.PayloadAsJSON(m); {
	case m.NullValue && (err != nil || string(fields) == "null"): // a key may have fields by itself
	case err == nil && !isJMSWithoutSchema(m):
		line.Payload = json.RawMessage(fields)
	case utf8.Valid(m.Payload):
		line.Payload = string(m.Payload)
	default:
		line.PayloadBase64 = m.Payload
	}
	return line
}

// isJMSWithoutSchema tells a message whose plain names are properties alone. [Parse] would give an object a schema, and so make them fields too.
func isJMSWithoutSchema(m subscription.Message) bool {
	if _, fromJMS := m.Properties[jms.MessageType]; !fromJMS || m.Schemas == nil || len(m.SchemaVersion) == 0 {
		return fromJMS
	}
	schema, _ := m.Schemas.Schema(m.SchemaVersion)
	return schema == nil
}

// spell leaves a number that ISO 8601 has no year for, as from a producer that counts microseconds.
func spell(millis int64) any {
	switch at := time.UnixMilli(millis).UTC(); {
	case millis <= 0:
		return nil
	case at.Year() > 9999:
		return millis
	default:
		return at.Format("2006-01-02T15:04:05.000Z")
	}
}
