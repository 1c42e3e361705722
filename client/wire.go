package client

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

// isHeader reports whether a Pulsar property carries something other than a JMS property.
func isHeader(name string) bool {
	switch name {
	case jms.MessageType, jms.ConnectionID, jms.MessageID, jms.DeliveryTime, jms.Expiration, jms.Priority,
		jms.DeliveryMode, jms.CorrelationID, jms.Type, jms.ReplyTo, jms.ReplyToType, jms.GroupID,
		"JMSMessageID", "JMSTimestamp", "JMSDestination", "JMSRedelivered", "JMSXDeliveryCount":
		return true
	}
	return strings.HasSuffix(name, jms.TypeSuffix)
}

func (c *Connection) encode(m *Message, options sendOptions, now time.Time) (*pulsar.ProducerMessage, error) {
	properties := make(map[string]string, 2*len(m.Properties)+4)
	for name, value := range m.Properties {
		text, typeName, ok := jms.Write(value)
		switch {
		case name == "" || isHeader(name):
			return nil, fmt.Errorf("client: %q cannot name a property; headers are fields of Message, or send options", name)
		case !ok:
			return nil, fmt.Errorf("client: property %q is a %T; JMS has string, bool, int8 to int64, float32 and float64", name, value)
		case !utf8.ValidString(name) || !utf8.ValidString(text):
			return nil, fmt.Errorf("client: property %q is not UTF-8", name)
		case typeName != "string":
			properties[name+jms.TypeSuffix] = typeName
		}
		properties[name] = text
	}
	setIf := func(condition bool, name, value string) {
		if condition {
			properties[name] = value
		}
	}
	properties[jms.MessageType] = string(cmp.Or(m.BodyType, BytesBody))
	properties[jms.ConnectionID] = c.id
	properties[jms.DeliveryTime] = strconv.FormatInt(now.UnixMilli(), 10)
	if options.timeToLive > 0 {
		properties[jms.Expiration] = strconv.FormatInt(now.Add(options.timeToLive).UnixMilli(), 10)
		properties[jms.Expiration+jms.TypeSuffix] = "long"
	}
	if m.ReplyTo.name != "" {
		properties[jms.ReplyTo] = m.ReplyTo.fullName(c.config.Namespace)
		setIf(!m.ReplyTo.queue, jms.ReplyToType, "topic")
	}
	setIf(options.priority != jms.DefaultPriority, jms.Priority, strconv.Itoa(options.priority))
	setIf(m.CorrelationID != "", jms.CorrelationID, base64.StdEncoding.EncodeToString([]byte(m.CorrelationID)))
	setIf(m.Type != "", jms.Type, m.Type)
	setIf(m.GroupID != "", jms.GroupID, m.GroupID)

	body := m.Body
	if body == nil {
		body = []byte{} // nil would set Pulsar's null flag, on which Starlight's bytes message fails
	}
	return &pulsar.ProducerMessage{Payload: body, Key: m.GroupID, Properties: properties, EventTime: now}, nil
}

func decode(received pulsar.Message) *Message {
	stored, id := received.Properties(), received.ID()
	m := &Message{
		Body:          received.Payload(),
		BodyType:      cmp.Or(BodyType(stored[jms.MessageType]), BytesBody),
		Properties:    map[string]any{},
		CorrelationID: stored[jms.CorrelationID],
		Type:          stored[jms.Type],
		GroupID:       cmp.Or(received.Key(), stored[jms.GroupID]),
		ID:            cmp.Or(stored[jms.MessageID], stored["JMSMessageID"]),
		Timestamp:     timeOf(received.EventTime().UnixMilli()),
		Expiration:    timeOf(jms.ReadTime(stored[jms.Expiration], 0)),
		Priority:      jms.ReadPriority(stored[jms.Priority]),
		DeliveryCount: int(received.RedeliveryCount()) + 1,
	}
	if _, fromJMS := stored[jms.MessageType]; fromJMS && m.CorrelationID != "" {
		m.CorrelationID = string(jms.AppendCorrelationID(nil, []byte(m.CorrelationID)))
	}
	if m.ID == "" {
		m.ID = string(jms.AppendMessageID(nil, id.LedgerID(), id.EntryID(), jms.Partition(received.Topic()), int(id.BatchIdx()), id.BatchSize() > 1))
	}
	if name := stored[jms.ReplyTo]; name != "" {
		m.ReplyTo = Destination{name, stored[jms.ReplyToType] != "topic"}
	}
	for name, text := range stored {
		if !isHeader(name) {
			m.Properties[name] = propertyValue(text, stored[name+jms.TypeSuffix])
		}
	}
	return m
}

func timeOf(unixMillis int64) time.Time {
	if unixMillis <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(unixMillis)
}

func propertyValue(text, typeName string) any {
	value, ok := jms.Read(text, typeName)
	if !ok {
		return text
	}
	switch value.Kind {
	case jms.Boolean:
		return value.Integer != 0
	case jms.Byte:
		return int8(value.Integer)
	case jms.Short:
		return int16(value.Integer)
	case jms.Int:
		return int32(value.Integer)
	case jms.Long:
		return value.Integer
	case jms.Float:
		return float32(value.Real)
	case jms.Double:
		return value.Real
	}
	return text
}
