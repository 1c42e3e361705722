package jsonline

import (
	"encoding/json"
	"maps"
	"time"
	"unicode/utf8"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/subscription"
)

// Line is a stored message, in a form that [Parse] reads.
type Line struct {
	ID            string            `json:"id"`
	PublishTime   string            `json:"publishTime"`
	EventTime     string            `json:"eventTime,omitempty"`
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
	case m.NullValue:
	case err == nil:
		line.Payload = json.RawMessage(fields)
	case utf8.Valid(m.Payload):
		line.Payload = string(m.Payload)
	default:
		line.PayloadBase64 = m.Payload
	}
	return line
}

func spell(millis int64) string {
	if millis <= 0 {
		return ""
	}
	return time.UnixMilli(millis).UTC().Format("2006-01-02T15:04:05.000Z")
}
