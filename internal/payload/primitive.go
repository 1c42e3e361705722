package payload

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strings"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

// byteOrderProperty is the schema property that says which client wrote a topic's integers.
const byteOrderProperty = "filterd.byteOrder"

var (
	errSize      = errors.New("the payload's size does not fit its schema's type")
	errCharset   = errors.New("the payload is not text in its schema's charset")
	errByteOrder = errors.New("the integer may be little-endian, as Pulsar's Go client writes it: " +
		"give the schema the property " + byteOrderProperty + ", big or little")
)

// scalarReader reads a payload that is a single value.
type scalarReader func(data []byte) (selector.Value, error)

func compilePrimitive(schema Schema) (part, error) {
	read, err := primitiveReader(schema)
	if err != nil {
		return part{}, err
	}
	isText := schema.Type == "NONE" || schema.Type == "BYTES" || schema.Type == "STRING"
	return part{func(n *node) decoder {
		return func(s *Scratch, data []byte, out []selector.Value) error {
			if len(n.slots) == 0 && (!isText || len(n.children) == 0) {
				return nil
			}
			v, err := read(data)
			s.setScalar(n, out, v)
			return err
		}
	}, &Shape{open: isText}, func(w *jsonWriter, data []byte) {
		v, err := read(data)
		if err != nil {
			w.fail(err)
		} else if at, layout := primitiveTime(schema.Type, data); layout != "" {
			w.time(v, at, layout)
		} else {
			w.scalar(v)
		}
	}}, nil
}

// primitiveTime takes data of the right size. It gives no layout for a type that is no time.
func primitiveTime(schemaType string, data []byte) (at time.Time, layout string) {
	const secondsPerDay = millisPerDay / millisPerSecond
	switch schemaType {
	case "DATE", "TIMESTAMP":
		return time.UnixMilli(signed(data)), time.RFC3339Nano
	case "INSTANT":
		return time.Unix(signed(data[:8]), signed(data[8:])), time.RFC3339Nano
	case "LOCAL_DATE":
		return time.Unix(signed(data)*secondsPerDay, 0), time.DateOnly
	case "LOCAL_DATE_TIME":
		return time.Unix(signed(data[:8])*secondsPerDay, signed(data[8:])), localTime
	}
	return at, ""
}

// compileString gives the fields of a JSON object, and the whole text as "value" unless that is one of them.
func compileString(schema Schema) (*Format, error) {
	read, err := primitiveReader(schema)
	if err != nil {
		return nil, err
	}
	write := func(w *jsonWriter, m Message) {
		whole, err := read(m.Body)
		if text, _ := whole.Chars(); isJSONObject(bytesOf(text)) {
			w.json(bytesOf(text))
			return
		}
		w.fail(err)
		w.object(func() { w.name("value"); w.scalar(whole) })
	}
	return &Format{write: write, body: func(root *node) decoder {
		value := root.member("value")
		return func(s *Scratch, data []byte, out []selector.Value) error {
			whole, err := read(data)
			text, _ := whole.Chars()
			if StartsAsJSONObject(bytesOf(text)) {
				s.readEmbedded(root, out, text)
			}
			if value == nil || len(value.slots) == 0 {
				return err
			}
			if member := out[value.slots[0]]; member == null || member == selector.Unavailable() {
				value.set(out, whole)
			} else {
				s.HiddenText = text
			}
			return err
		}
	}}, nil
}

func primitiveReader(schema Schema) (scalarReader, error) {
	order := binary.BigEndian
	switch schema.Type {
	case "NONE", "BYTES":
		return stringReader("")
	case "STRING":
		return stringReader(schema.Properties["__charset"])
	case "BOOLEAN":
		return sized(1, func(b []byte) selector.Value { return selector.Bool(b[0] != 0) }), nil
	case "INT8":
		return integerReader(1, "big")
	case "INT16":
		return integerReader(2, schema.Properties[byteOrderProperty])
	case "INT32":
		return integerReader(4, schema.Properties[byteOrderProperty])
	case "INT64":
		return integerReader(8, schema.Properties[byteOrderProperty])
	case "FLOAT":
		return sized(4, func(b []byte) selector.Value { return widen(math.Float32frombits(order.Uint32(b))) }), nil
	case "DOUBLE":
		return sized(8, func(b []byte) selector.Value { return selector.Double(math.Float64frombits(order.Uint64(b))) }), nil
	case "DATE", "TIMESTAMP":
		return sized(8, func(b []byte) selector.Value { return selector.Time(signed(b), 0) }), nil
	case "TIME":
		return integerReader(8, "big")
	case "INSTANT":
		return sized(12, func(b []byte) selector.Value { return instant(signed(b[:8]), millisPerSecond, signed(b[8:])) }), nil
	case "LOCAL_DATE":
		return sized(8, func(b []byte) selector.Value { return instant(signed(b), millisPerDay, 0) }), nil
	case "LOCAL_TIME":
		return sized(8, func(b []byte) selector.Value { return millis(0, 0, signed(b)) }), nil
	case "LOCAL_DATE_TIME":
		return sized(16, func(b []byte) selector.Value { return instant(signed(b[:8]), millisPerDay, signed(b[8:])) }), nil
	}
	return nil, fmt.Errorf("a schema of type %q cannot be read", schema.Type)
}

func sized(size int, read func([]byte) selector.Value) scalarReader {
	return func(data []byte) (selector.Value, error) {
		if len(data) != size {
			return null, errSize
		}
		return read(data), nil
	}
}

// signed reads a big-endian integer of one to eight bytes.
func signed(data []byte) int64 {
	n := int64(int8(data[0]))
	for _, b := range data[1:] {
		n = n<<8 | int64(b)
	}
	return n
}

// integerReader copes with Pulsar's Go client, which writes integers backwards
// under the same schema as Java's. Where the order is not declared, it refuses a
// number that would be shorter backwards, as the small ones from Go are.
// Go's numbers beyond ±2⁷, ±2²³ and ±2⁵⁵, for each size, are then misread.
func integerReader(size int, order string) (scalarReader, error) {
	if order != "" && order != "big" && order != "little" {
		return nil, fmt.Errorf("the schema's %s is %q, not big or little", byteOrderProperty, order)
	}
	length := func(n int64) int { return bits.Len64(uint64(n^n>>63)) / 8 }
	return func(data []byte) (selector.Value, error) {
		if len(data) != size {
			return null, errSize
		}
		big := signed(data)
		little := int64(bits.ReverseBytes64(uint64(big))) >> (64 - 8*size)
		if order == "little" {
			return selector.Long(little), nil
		}
		if order == "" && length(little) < length(big) {
			return null, errByteOrder
		}
		return selector.Long(big), nil
	}, nil
}

func stringReader(charset string) (scalarReader, error) {
	if charset == "" || strings.EqualFold(charset, "UTF-8") {
		return func(data []byte) (selector.Value, error) { return selector.String(view(data)), nil }, nil
	}
	encoding, err := encodingOf(charset)
	if err != nil {
		return nil, err
	}
	return func(data []byte) (selector.Value, error) {
		text, err := encoding.NewDecoder().Bytes(data)
		if err != nil {
			return null, errCharset
		}
		return selector.String(view(text)), nil
	}, nil
}

func encodingOf(charset string) (encoding.Encoding, error) {
	found, err := ianaindex.IANA.Encoding(charset)
	if err != nil || found == nil {
		return nil, fmt.Errorf("the charset %q cannot be read", charset)
	}
	return found, nil
}
