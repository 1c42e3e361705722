package javaio

import "fmt"

// A stream is a tag and a value, again and again. The other tags are those of the primitives.
const (
	streamString = 2
	streamBytes  = 10
	streamNull   = 11
)

// WriteStream returns the body of a stream message.
func WriteStream(values []any) (body []byte, err error) {
	body = []byte{}
	for i, value := range values {
		if body, err = appendTagged(body, value); err != nil {
			return nil, fmt.Errorf("value %d: %w", i, err)
		}
	}
	return body, nil
}

func appendTagged(out []byte, value any) ([]byte, error) {
	switch v := value.(type) {
	case nil:
		return append(out, streamNull), nil
	case string:
		return appendUTF(append(out, streamString), v)
	case []byte:
		return appendByteArray(append(out, streamBytes), v)
	}
	kind, bits, err := primitiveOf(value)
	if err != nil {
		return nil, err
	}
	return appendNumber(append(out, kind.streamTag), bits, kind.size), nil
}

// ReadStream returns the values in the body of a stream message.
func ReadStream(body []byte) (values []any, err error) {
	for in := (input{rest: body}); len(in.rest) > 0; {
		value := in.tagged()
		if in.err != nil {
			return nil, fmt.Errorf("value %d: %w", len(values), in.err)
		}
		values = append(values, value)
	}
	return values, nil
}

func (in *input) tagged() any {
	tag := in.tag()
	switch tag {
	case streamNull:
		return nil
	case streamString:
		return in.utf(2)
	case streamBytes:
		return in.byteArray()
	}
	for _, kind := range primitives {
		if kind.streamTag == tag {
			return in.primitive(kind)
		}
	}
	in.fail(fmt.Errorf("%d is not the tag of a type", tag))
	return nil
}
