package client

import (
	"cmp"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/pulsar-filter/pulsar-filter/internal/javaio"
)

// BodyType is the kind of JMS message, which tells a consumer how to read the body.
type BodyType string

// The kinds of JMS message. A received message may name another, which Java reads as NoBody.
const (
	BytesBody  BodyType = "bytes"
	TextBody   BodyType = "text"   // UTF-8
	MapBody    BodyType = "map"    // named values
	StreamBody BodyType = "stream" // a sequence of values
	ObjectBody BodyType = "object" // a serialised Java object, which this package never opens
	NoBody     BodyType = "header" // headers and properties alone
)

// Char is Java's char, one UTF-16 code unit, as a value in a map or a stream.
type Char uint16

// NewText returns a text message.
func NewText(text string, properties map[string]any) *Message {
	return &Message{Body: append([]byte{}, text...), BodyType: TextBody, Properties: properties}
}

// NewBytes returns a bytes message. It does not copy the body.
// Java's readInt and its kin read it as big-endian.
func NewBytes(body []byte, properties map[string]any) *Message {
	return &Message{Body: body, BodyType: BytesBody, Properties: properties}
}

// NewMap returns a map message. A value is nil, bool, int8, int16, int32, int64,
// float32, float64, [Char], string or []byte; an int is sent as an int64.
func NewMap(values, properties map[string]any) (*Message, error) {
	if _, exists := values[""]; exists {
		return nil, errors.New("client: map body: JMS allows no empty key")
	}
	forJava := make(map[string]any, len(values))
	for key, value := range values {
		forJava[key] = convertChar[Char, javaio.Char](value)
	}
	body, err := javaio.WriteMap(forJava)
	if err != nil {
		return nil, fmt.Errorf("client: map body: %w", err)
	}
	return &Message{Body: body, BodyType: MapBody, Properties: properties}, nil
}

// NewStream returns a stream message. Its values are of the types that [NewMap]
// takes, but a string may not pass 65,535 bytes.
func NewStream(values []any, properties map[string]any) (*Message, error) {
	forJava := make([]any, len(values))
	for i, value := range values {
		forJava[i] = convertChar[Char, javaio.Char](value)
	}
	body, err := javaio.WriteStream(forJava)
	if err != nil {
		return nil, fmt.Errorf("client: stream body: %w", err)
	}
	return &Message{Body: body, BodyType: StreamBody, Properties: properties}, nil
}

// NewObject returns an object message that carries what Java's ObjectOutputStream
// wrote, or for nil Java's null. The bytes are neither read nor copied.
func NewObject(serialised []byte, properties map[string]any) *Message {
	return &Message{Body: serialised, BodyType: ObjectBody, Properties: properties}
}

// Text returns the body of a text message. Java's null text gives "", and has a nil Body.
func (m *Message) Text() (string, error) {
	if err := m.requireBody(TextBody); err != nil {
		return "", err
	}
	if !utf8.Valid(m.Body) {
		return "", errors.New("client: text body: it is not UTF-8; Message.Body has the bytes")
	}
	return string(m.Body), nil
}

// Map decodes the body of a map message into the types that [NewMap] lists.
// Any other Java class in it is an error, and is not deserialised.
func (m *Message) Map() (map[string]any, error) {
	if err := m.requireBody(MapBody); err != nil {
		return nil, err
	}
	if len(m.Body) == 0 {
		return map[string]any{}, nil
	}
	values, err := javaio.ReadMap(m.Body)
	if err != nil {
		return nil, fmt.Errorf("client: map body: %w", err)
	}
	for key, value := range values {
		values[key] = convertChar[javaio.Char, Char](value)
	}
	return values, nil
}

// Stream decodes the body of a stream message into the types that [NewMap] lists.
func (m *Message) Stream() ([]any, error) {
	if err := m.requireBody(StreamBody); err != nil {
		return nil, err
	}
	values, err := javaio.ReadStream(m.Body)
	if err != nil {
		return nil, fmt.Errorf("client: stream body: %w", err)
	}
	for i, value := range values {
		values[i] = convertChar[javaio.Char, Char](value)
	}
	return values, nil
}

func (m *Message) requireBody(want BodyType) error {
	if got := cmp.Or(m.BodyType, BytesBody); got != want {
		return fmt.Errorf("client: the message's BodyType is %.40q, not %q; Message.Body has the bytes", got, want)
	}
	return nil
}

func convertChar[From, To ~uint16](value any) any {
	if char, isChar := value.(From); isChar {
		return To(char)
	}
	return value
}
