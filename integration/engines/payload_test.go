package engines

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/hamba/avro/v2"
	"github.com/tidwall/gjson"
	"github.com/vmihailenco/msgpack/v5"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/pulsar-filter/pulsar-filter/internal/payload"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

type order struct {
	Region   string   `json:"region" xml:"region"`
	ID       int64    `json:"id" xml:"id"`
	Rush     bool     `json:"rush" xml:"rush"`
	Customer customer `json:"customer" xml:"customer"`
	Lines    []line   `json:"lines" xml:"lines"`
	Note     string   `json:"note" xml:"note"`
	Total    float64  `json:"total" xml:"total"`
	Status   string   `json:"status" xml:"status"`
}

type customer struct {
	Name   string `json:"name" xml:"name"`
	Email  string `json:"email" xml:"email"`
	Street string `json:"street" xml:"street"`
	Tier   string `json:"tier" xml:"tier"`
}

type line struct {
	SKU      string  `json:"sku" xml:"sku"`
	Title    string  `json:"title" xml:"title"`
	Quantity int64   `json:"quantity" xml:"quantity"`
	Price    float64 `json:"price" xml:"price"`
}

const orderAvro = `{"type": "record", "name": "Order", "fields": [
	{"name": "region", "type": "string"}, {"name": "id", "type": "long"}, {"name": "rush", "type": "boolean"},
	{"name": "customer", "type": {"type": "record", "name": "Customer", "fields": [
		{"name": "name", "type": "string"}, {"name": "email", "type": "string"},
		{"name": "street", "type": "string"}, {"name": "tier", "type": "string"}]}},
	{"name": "lines", "type": {"type": "array", "items": {"type": "record", "name": "Line", "fields": [
		{"name": "sku", "type": "string"}, {"name": "title", "type": "string"},
		{"name": "quantity", "type": "long"}, {"name": "price", "type": "double"}]}}},
	{"name": "note", "type": "string"}, {"name": "total", "type": "double"}, {"name": "status", "type": "string"}]}`

const orderProto = `file {name: "order.proto" syntax: "proto3"
	message_type {name: "Order"
		field {name: "region" number: 1 type: TYPE_STRING} field {name: "id" number: 2 type: TYPE_INT64}
		field {name: "rush" number: 3 type: TYPE_BOOL} field {name: "customer" number: 4 type_name: ".Customer"}
		field {name: "lines" number: 5 type_name: ".Line" label: LABEL_REPEATED} field {name: "note" number: 6 type: TYPE_STRING}
		field {name: "total" number: 7 type: TYPE_DOUBLE} field {name: "status" number: 8 type: TYPE_STRING}}
	message_type {name: "Customer"
		field {name: "name" number: 1 type: TYPE_STRING} field {name: "email" number: 2 type: TYPE_STRING}
		field {name: "street" number: 3 type: TYPE_STRING} field {name: "tier" number: 4 type: TYPE_STRING}}
	message_type {name: "Line"
		field {name: "sku" number: 1 type: TYPE_STRING} field {name: "title" number: 2 type: TYPE_STRING}
		field {name: "quantity" number: 3 type: TYPE_INT64} field {name: "price" number: 4 type: TYPE_DOUBLE}}}`

// kibibyte adds lines to an order until its encoding takes 1 KiB.
func kibibyte(encode func(any) ([]byte, error)) []byte {
	o := order{
		Region: "eu", ID: 48151623, Rush: true, Note: "Leave it with the porter if nobody is in.", Total: 249.9, Status: "paid",
		Customer: customer{Name: "Example Trading Ltd", Email: "orders@example.com", Street: "12 Harbour Road", Tier: "gold"},
	}
	for i := 0; ; i++ {
		o.Lines = append(o.Lines, line{SKU: fmt.Sprint("SKU-", 10400+i), Title: "Steel hinge, 80 mm", Quantity: int64(1 + i), Price: 19.99})
		if body := must(encode(o)); len(body) >= 1024 {
			return body
		}
	}
}

// payloadCase is a format, with its usual library decoding into what needs no compiled-in type.
type payloadCase struct {
	name    string
	format  *payload.Format
	body    []byte
	library func(body []byte) error
}

func schemaless(name string, encode func(any) ([]byte, error), decode func([]byte, any) error) payloadCase {
	format, _ := payload.Named(name)
	return payloadCase{name, format, kibibyte(encode), func(body []byte) error { return decode(body, new(any)) }}
}

func avroCase() payloadCase {
	library, schema := avro.Config{TagKey: "json"}.Freeze(), avro.MustParse(orderAvro)
	return payloadCase{
		"avro", must(payload.Compile(payload.Schema{Type: "AVRO", Data: []byte(orderAvro)})),
		kibibyte(func(o any) ([]byte, error) { return library.Marshal(schema, o) }),
		func(body []byte) error { return library.Unmarshal(schema, body, new(any)) },
	}
}

func protobufCase() payloadCase {
	var set descriptorpb.FileDescriptorSet
	must(0, prototext.Unmarshal([]byte(orderProto), &set))
	root := must(protodesc.NewFile(set.File[0], nil)).Messages().Get(0)
	stored := must(json.Marshal(map[string]any{"fileDescriptorSet": must(proto.Marshal(&set)), "rootMessageTypeName": "Order"}))
	return payloadCase{
		"protobuf", must(payload.Compile(payload.Schema{Type: "PROTOBUF_NATIVE", Data: stored})),
		kibibyte(func(o any) ([]byte, error) {
			m := dynamicpb.NewMessage(root)
			must(0, protojson.Unmarshal(must(json.Marshal(o)), m))
			return proto.MarshalOptions{Deterministic: true}.Marshal(m)
		}),
		func(body []byte) error { return proto.Unmarshal(body, dynamicpb.NewMessage(root)) },
	}
}

func encodeMsgpack(o any) ([]byte, error) {
	var body bytes.Buffer
	encoder := msgpack.NewEncoder(&body)
	encoder.SetCustomStructTag("json")
	err := encoder.Encode(o)
	return body.Bytes(), err
}

func encodeCSV(value any) ([]byte, error) {
	o := value.(order)
	header, record := []string{"region", "id", "note", "total", "status"}, []string{o.Region, fmt.Sprint(o.ID), o.Note, fmt.Sprint(o.Total), o.Status}
	for i, l := range o.Lines {
		header, record = append(header, fmt.Sprint("sku", i), fmt.Sprint("title", i)), append(record, l.SKU, l.Title)
	}
	var body bytes.Buffer
	err := csv.NewWriter(&body).WriteAll([][]string{header, record})
	return body.Bytes(), err
}

func decodeCSV(body []byte, _ any) error {
	_, err := csv.NewReader(bytes.NewReader(body)).ReadAll()
	return err
}

const (
	earlyField = "region"
	lateField  = "status"
	fiveFields = "region id customer.tier lines.2.quantity total"
)

func reading(c payloadCase, fields string) func() bool {
	paths := strings.Fields(fields)
	reader, out := c.format.Bind(payload.NewPlan(paths)), make([]selector.Value, len(paths))
	var scratch payload.Scratch
	return func() bool {
		scratch.Reset()
		return reader.Read(&scratch, payload.Message{Body: c.body}, out) == nil && out[len(out)-1] != selector.Value{}
	}
}

// gjsonReading uses Get on a string, which unlike GetBytes copies nothing.
func gjsonReading(body, fields string, check bool) func() bool {
	paths := strings.Fields(fields)
	return func() bool {
		found := !check || gjson.Valid(body)
		for _, path := range paths {
			found = gjson.Get(body, path).Exists() && found
		}
		return found
	}
}

func BenchmarkPayload(b *testing.B) {
	run := func(c payloadCase, fields, engine string, read func() bool) {
		b.Run(fmt.Sprintf("%s-%s/engine=%s", c.name, fields, engine), func(b *testing.B) {
			for b.Loop() {
				if !read() {
					b.Fatal("a field was not read")
				}
			}
		})
	}
	inJSON := schemaless("json", json.Marshal, json.Unmarshal)
	for _, each := range [][2]string{{"early", earlyField}, {"late", lateField}, {"five", fiveFields}} {
		if each[1] != fiveFields {
			run(inJSON, each[0], "filterd", reading(inJSON, each[1]))
		}
		run(inJSON, each[0], "gjson", gjsonReading(string(inJSON.body), each[1], false))
		run(inJSON, each[0], "gjson-valid", gjsonReading(string(inJSON.body), each[1], true))
	}
	for _, c := range []payloadCase{
		inJSON, avroCase(), protobufCase(),
		schemaless("cbor", cbor.Marshal, cbor.Unmarshal),
		schemaless("msgpack", encodeMsgpack, msgpack.Unmarshal),
		schemaless("xml", xml.Marshal, func(body []byte, _ any) error { return xml.Unmarshal(body, new(order)) }),
		schemaless("csv", encodeCSV, decodeCSV),
	} {
		fields := fiveFields
		if c.name == "csv" {
			fields = "region id sku2 title2 total"
		}
		run(c, "five", "filterd", reading(c, fields))
		run(c, "five", "library", func() bool { return c.library(c.body) == nil })
	}
}
