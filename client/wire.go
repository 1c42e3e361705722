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
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/receive"
)

// isHeader reports whether a Pulsar property carries something other than a JMS property.
func isHeader(name string) bool {
	switch name {
	case jms.MessageType, jms.ConnectionID, jms.MessageID, jms.DeliveryTime, jms.Expiration, jms.Priority,
		jms.DeliveryMode, jms.CorrelationID, jms.Type, jms.ReplyTo, jms.ReplyToType, jms.GroupID, jms.Transaction,
		"JMSMessageID", "JMSTimestamp", "JMSDestination", "JMSRedelivered", "JMSXDeliveryCount":
		return true
	}
	return strings.HasSuffix(name, jms.TypeSuffix)
}

func (c *Connection) encode(m *Message, options *sendOptions, now time.Time) (*pulsar.ProducerMessage, error) {
	properties, err := encodeProperties(m.Properties)
	if err != nil {
		return nil, err
	}
	bodyType := cmp.Or(m.BodyType, BytesBody)
	encoded := &pulsar.ProducerMessage{Payload: m.Body, Key: m.GroupID, Properties: properties}
	if m.Body == nil && (bodyType == BytesBody || bodyType == StreamBody) {
		encoded.Payload = []byte{} // nil would set Pulsar's null flag, on which Starlight fails for these
	}
	if !options.noTimestamp {
		encoded.EventTime = now
	}
	deliveryTime := now
	if options.delay > 0 {
		deliveryTime = now.Add(options.delay)
		encoded.DeliverAt = deliveryTime
	}
	properties[jms.MessageType] = string(bodyType)
	properties[jms.ConnectionID] = c.id
	properties[jms.DeliveryTime] = c.spell(deliveryTime.UnixMilli())
	if options.timeToLive > 0 {
		properties[jms.Expiration] = strconv.FormatInt(now.Add(options.timeToLive).UnixMilli(), 10)
		properties[jms.Expiration+jms.TypeSuffix] = "long"
		delete(properties, jms.RealTopic) // which would exempt a dead letter that is sent again
	}
	if options.priority != jms.DefaultPriority {
		properties[jms.Priority] = strconv.Itoa(options.priority)
	}
	if options.nonPersistent {
		properties[jms.DeliveryMode] = "1"
	}
	if m.CorrelationID != "" {
		properties[jms.CorrelationID] = base64.StdEncoding.EncodeToString([]byte(m.CorrelationID))
	}
	var replyTo string
	if m.ReplyTo.name != "" {
		name, _ := m.ReplyTo.withoutOptions()
		if replyTo = fullName(name, c.config.Namespace); !m.ReplyTo.queue {
			properties[jms.ReplyToType] = "topic"
		}
	}
	for _, header := range [...][2]string{{jms.MessageID, options.id}, {jms.Type, m.Type}, {jms.GroupID, m.GroupID}, {jms.ReplyTo, replyTo}} {
		if name, value := header[0], header[1]; value != "" {
			if properties[name] = value; !utf8.ValidString(value) {
				return nil, fmt.Errorf("client: %s is not UTF-8", name)
			}
		}
	}
	return encoded, nil
}

type speltTime struct {
	unixMillis int64
	text       string
}

// spell shares one string among the messages of a millisecond.
func (c *Connection) spell(unixMillis int64) string {
	last := c.lastTime.Load()
	if last == nil || last.unixMillis != unixMillis {
		last = &speltTime{unixMillis, strconv.FormatInt(unixMillis, 10)}
		c.lastTime.Store(last)
	}
	return last.text
}

func encodeProperties(values map[string]any) (map[string]string, error) {
	const usualHeaders = 3
	properties := make(map[string]string, len(values)*3/2+usualHeaders)
	for name, value := range values {
		text, typeName, ok := jms.Write(value)
		switch {
		case jms.IsPrivate(name): // as when the properties come from a message of the plain library
			continue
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
	return properties, nil
}

func (d *delivery) message() *Message {
	topic, partition := d.Topic()
	m := d.consumer.session.connection.decode(d.Message(), Destination{topic, d.consumer.plan.destination.queue}, partition)
	m.DeliveryCount, m.delivery = d.Count(), d
	return m
}

func (c *Connection) decode(received pulsar.Message, destination Destination, partition int) *Message {
	stored := received.Properties()
	m := &Message{
		Body: receive.PayloadOf(received), BodyType: BytesBody, Properties: map[string]any{}, GroupID: received.Key(),
		Destination: destination, Timestamp: timeOf(received.EventTime().UnixMilli()),
		Priority: jms.DefaultPriority, DeliveryCount: 1, received: received, connection: c,
	}
	m.DeliveryTime = m.Timestamp
	for name, text := range stored {
		if isHeader(name) {
			m.readHeader(name, text, stored)
		} else if !jms.IsPrivate(name) {
			m.Properties[name] = propertyValue(text, stored[name+jms.TypeSuffix])
		}
	}
	if m.ID == "" {
		m.ID = positionID(received.ID(), partition)
	}
	return m
}

func (m *Message) readHeader(name, text string, stored map[string]string) {
	switch name {
	case jms.MessageType:
		m.BodyType = cmp.Or(BodyType(text), BytesBody)
	case jms.DeliveryTime:
		m.DeliveryTime = timeOf(jms.ReadTime(text, m.Timestamp.UnixMilli()))
	case jms.Expiration:
		m.Expiration = timeOf(jms.ReadTime(text, 0))
	case jms.Priority:
		m.Priority = jms.ReadPriority(text)
	case jms.DeliveryMode:
		m.NonPersistent = !jms.ReadPersistent(text)
	case jms.MessageID, "JMSMessageID":
		m.ID = cmp.Or(stored[jms.MessageID], text)
	case jms.Type:
		m.Type = text
	case jms.GroupID:
		m.GroupID = cmp.Or(m.GroupID, text)
	case jms.ReplyTo:
		m.ReplyTo = Destination{text, text != "" && stored[jms.ReplyToType] != "topic"}
	case jms.CorrelationID:
		m.CorrelationID = text
		if _, fromJMS := stored[jms.MessageType]; fromJMS {
			m.CorrelationID = correlationID(text)
		}
	}
}

// correlationID reads what a JMS producer wrote, which may be any bytes.
func correlationID(stored string) string {
	if decoded, err := jms.AppendBase64Decoded(nil, []byte(stored)); err == nil && len(stored)%4 == 0 {
		return string(decoded)
	}
	return string(jms.AppendCorrelationID(nil, []byte(stored)))
}

func positionID(id pulsar.MessageID, partition int) string {
	var room [64]byte
	return string(jms.AppendMessageID(room[:0], id.LedgerID(), id.EntryID(), partition, int(id.BatchIdx()), id.BatchSize() > 1))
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
