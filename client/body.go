package client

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

// NewText returns a text message.
func NewText(text string, properties map[string]any) *Message {
	return &Message{Body: append([]byte{}, text...), BodyType: TextBody, Properties: properties}
}

// NewBytes returns a bytes message. It does not copy the body.
func NewBytes(body []byte, properties map[string]any) *Message {
	return &Message{Body: body, BodyType: BytesBody, Properties: properties}
}
