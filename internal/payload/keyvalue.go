package payload

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

var errPair = errors.New("the payload is not a key and a value")

func compileKeyValue(schema Schema) (*Format, error) {
	parts, ok := splitPair(schema.Data)
	if !ok {
		return nil, errors.New("the key/value schema does not hold two schemas")
	}
	key, err := compileSide("key", parts.Key, schema.Properties)
	if err != nil {
		return nil, err
	}
	value, err := compileSide("value", parts.Body, schema.Properties)
	if err != nil {
		return nil, err
	}
	shape := &Shape{fields: map[string]*Shape{"key": key.shape, "value": value.shape}}
	separated := &Format{key: key.bind, body: value.bind, shape: shape, write: writePair(key, value)}
	switch encoding := schema.Properties["kv.encoding.type"]; encoding {
	case "SEPARATED":
		return separated, nil
	case "INLINE", "":
		return &Format{body: inline(separated), shape: shape, write: func(w *jsonWriter, m Message) {
			pair, _ := splitPair(m.Body)
			separated.write(w, pair)
		}}, nil
	default:
		return nil, fmt.Errorf("the key/value encoding %q is unknown", encoding)
	}
}

func compileSide(side string, data []byte, properties map[string]string) (part, error) {
	schema := Schema{Type: cmp.Or(properties[side+".schema.type"], "BYTES"), Data: data}
	if own := properties[side+".schema.properties"]; own != "" {
		if err := json.Unmarshal([]byte(own), &schema.Properties); err != nil {
			return part{}, fmt.Errorf("the properties of the %s's schema: %w", side, err)
		}
	}
	compiled, err := compilePart(schema)
	if err != nil {
		return part{}, fmt.Errorf("the %s's schema: %w", side, err)
	}
	return part{under(side, compiled.bind), cmp.Or(compiled.shape, textShape()), compiled.write}, nil
}

// inline reads both sides from the body.
func inline(separated *Format) binder {
	return func(root *node) decoder {
		sides := Reader{key: separated.key(root), body: separated.body(root)}
		return func(s *Scratch, data []byte, out []selector.Value) error {
			pair, ok := splitPair(data)
			if !ok {
				return errPair
			}
			return sides.decode(s, pair, out)
		}
	}
}

// splitPair reads two parts, each after its length, which is -1 for null.
func splitPair(data []byte) (pair Message, ok bool) {
	ok = true
	cut := func() (side []byte, isNull bool) {
		if ok = ok && len(data) >= 4; !ok {
			return nil, true
		}
		size := binary.BigEndian.Uint32(data)
		if data = data[4:]; size == math.MaxUint32 {
			return nil, true
		}
		if ok = uint64(size) <= uint64(len(data)); ok {
			side, data = data[:size], data[size:]
		}
		return side, false
	}
	pair.Key, pair.NullKey = cut()
	pair.Body, pair.NullBody = cut()
	return pair, ok && len(data) == 0
}
