package upgradetest

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

const declaredSchema = `{"type": "record", "name": "Order", "fields": [
	{"name": "region", "type": "string"}, {"name": "total", "type": "double"}, {"name": "qty", "type": "int"}, {"name": "rush", "type": "boolean"},
	{"name": "created", "type": {"type": "long", "logicalType": "timestamp-micros"}},
	{"name": "day", "type": {"type": "int", "logicalType": "date"}},
	{"name": "amount", "type": {"type": "string", "java-class": "java.math.BigDecimal"}},
	{"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]}}, {"name": "id", "type": "long"},
	{"name": "tags", "type": {"type": "array", "items": "string"}}, {"name": "sizes", "type": {"type": "array", "items": "long"}},
	{"name": "items", "type": {"type": "array", "items":
		{"type": "record", "name": "Item", "fields": [{"name": "price", "type": "double"}, {"name": "sku", "type": "string"}]}}},
	{"name": "coupon", "type": ["null", "string"]},
	{"name": "customer", "type": {"type": "record", "name": "Customer", "fields": [{"name": "age", "type": "int"}, {"name": "tier", "type": "string"}]}}]}`

const protobufSchema = `name: "order.proto" dependency: "google/protobuf/timestamp.proto"
	enum_type {name: "State" value {name: "NEW" number: 0} value {name: "PAID" number: 1}}
	message_type {name: "Item" field {name: "price" number: 1 type: TYPE_DOUBLE} field {name: "sku" number: 2 type: TYPE_STRING}}
	message_type {name: "Customer" field {name: "age" number: 1 type: TYPE_INT32} field {name: "tier" number: 2 type: TYPE_STRING}}
	message_type {name: "Order"
		field {name: "region" number: 1 type: TYPE_STRING} field {name: "total" number: 2 type: TYPE_DOUBLE}
		field {name: "qty" number: 3 type: TYPE_INT32} field {name: "rush" number: 4 type: TYPE_BOOL}
		field {name: "created" number: 5 type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp"}
		field {name: "day" number: 6 type: TYPE_INT64} field {name: "amount" number: 7 type: TYPE_STRING}
		field {name: "state" number: 8 type: TYPE_ENUM type_name: ".State"} field {name: "id" number: 9 type: TYPE_INT64}
		field {name: "tags" number: 10 label: LABEL_REPEATED type: TYPE_STRING} field {name: "sizes" number: 11 label: LABEL_REPEATED type: TYPE_INT64}
		field {name: "items" number: 12 label: LABEL_REPEATED type: TYPE_MESSAGE type_name: ".Item"}
		field {name: "coupon" number: 13 type: TYPE_STRING} field {name: "customer" number: 14 type: TYPE_MESSAGE type_name: ".Customer"}}`

// Both schemas have these fields and symbols in this order, and those of the inner records sorted.
var (
	fieldOrder = words("region|total|qty|rush|created|day|amount|state|id|tags|sizes|items|coupon|customer")
	symbols    = words("NEW|PAID")
)

var schemas = func() map[form]*subscription.Schema {
	file := &descriptorpb.FileDescriptorProto{}
	must(0, prototext.Unmarshal([]byte(protobufSchema), file))
	set := &descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{protodesc.ToFileDescriptorProto(timestamppb.File_google_protobuf_timestamp_proto), file}}
	native := must(json.Marshal(object{"fileDescriptorSet": must(proto.Marshal(set)), "rootMessageTypeName": "Order", "rootFileDescriptorName": "order.proto"}))
	schema := func(kind, definition string) *subscription.Schema {
		return must(subscription.NewSchema(kind, []byte(definition), nil))
	}
	return map[form]*subscription.Schema{
		stringJSON: schema("STRING", ""), plainString: schema("STRING", ""), looseJSON: schema("JSON", ""), declaredJSON: schema("JSON", declaredSchema),
		avro: schema("AVRO", declaredSchema), foreignJSON: schema("AVRO", declaredSchema), protobuf: schema("PROTOBUF_NATIVE", string(native)),
	}
}()

// Schema makes a form the registry of its topic.
func (f form) Schema([]byte) (*subscription.Schema, error) {
	if f == orphanJSON {
		return nil, errors.New("no permission")
	}
	return schemas[f], nil
}

func writeAvro(fields object) (data []byte) {
	for _, name := range fieldOrder {
		switch v := fields[name]; {
		case name == "created":
			data = appendAvro(data, v.(int64)*1000)
		case name == "day":
			data = appendAvro(data, v.(int64)/dayLong)
		case name == "state":
			data = appendAvro(data, int64(slices.Index(symbols, v.(string))))
		case name == "coupon" && v != nil:
			data = appendAvro(appendAvro(data, int64(1)), v)
		default:
			data = appendAvro(data, v)
		}
	}
	return data
}

func appendAvro(data []byte, value any) []byte {
	switch v := value.(type) {
	case bool:
		return append(data, byte(protowire.EncodeBool(v)))
	case int64:
		return binary.AppendVarint(data, v)
	case float64:
		return binary.LittleEndian.AppendUint64(data, math.Float64bits(v))
	case string:
		return append(binary.AppendVarint(data, int64(len(v))), v...)
	case object:
		for _, name := range names(v) {
			data = appendAvro(data, v[name])
		}
		return data
	case array:
		for _, item := range v {
			data = appendAvro(binary.AppendVarint(data, 1), item)
		}
	}
	return append(data, 0) // an array's end, or a union's null
}

func writeProtobuf(fields object) (data []byte) {
	for i, name := range fieldOrder {
		v := fields[name]
		switch name {
		case "created":
			v = object{"seconds": v.(int64) / 1000}
		case "state":
			v = int64(slices.Index(symbols, v.(string)))
		}
		data = appendProtobuf(data, protowire.Number(i+1), v)
	}
	return data
}

func appendProtobuf(data []byte, number protowire.Number, value any) []byte {
	switch v := value.(type) {
	case bool:
		return protowire.AppendVarint(protowire.AppendTag(data, number, protowire.VarintType), protowire.EncodeBool(v))
	case int64:
		return protowire.AppendVarint(protowire.AppendTag(data, number, protowire.VarintType), uint64(v))
	case float64:
		return protowire.AppendFixed64(protowire.AppendTag(data, number, protowire.Fixed64Type), math.Float64bits(v))
	case string:
		return protowire.AppendString(protowire.AppendTag(data, number, protowire.BytesType), v)
	case object:
		var inner []byte
		for i, name := range names(v) {
			inner = appendProtobuf(inner, protowire.Number(i+1), v[name])
		}
		return appendProtobuf(data, number, string(inner))
	case array:
		for _, item := range v {
			data = appendProtobuf(data, number, item)
		}
	}
	return data
}

// asText gives what XML keeps of a value, or CSV if it may not nest: no types, no nulls, and no arrays of under two items.
func asText(value any, nests bool) any {
	switch v := value.(type) {
	case nil:
		return nil
	case object:
		kept := object{}
		for name, member := range v {
			if text := asText(member, nests); text != nil {
				kept[name] = text
			}
		}
		if nests && len(kept) > 0 {
			return kept
		}
		return ""
	case array:
		var kept array
		for _, item := range v {
			if text := asText(item, nests); text != nil {
				kept = append(kept, text)
			}
		}
		switch {
		case len(kept) == 0:
			return nil
		case len(kept) == 1 || !nests:
			return kept[0]
		}
		return kept
	}
	return fmt.Sprint(value)
}

func appendXML(data []byte, name string, value any) []byte {
	switch v := value.(type) {
	case array:
		for _, item := range v {
			data = appendXML(data, name, item)
		}
		return data
	case object:
		var inner []byte
		for _, member := range names(v) {
			inner = appendXML(inner, member, v[member])
		}
		value = inner
	}
	return fmt.Appendf(data, "<%s>%s</%[1]s>", name, value)
}

func writeCSV(records []object) (columns object, data []byte) {
	columns, lines := object{}, []string{strings.Join(fieldOrder, ",")}
	for _, r := range records {
		var cells []string
		for _, name := range fieldOrder {
			text, _ := asText(r[name], false).(string)
			above, _ := columns[name].(array)
			columns[name], cells = append(above, text), append(cells, `"`+strings.ReplaceAll(text, `"`, `""`)+`"`)
		}
		lines = append(lines, strings.Join(cells, ","))
	}
	return asText(columns, true).(object), []byte(strings.Join(lines, "\n"))
}
