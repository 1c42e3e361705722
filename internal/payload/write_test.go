package payload

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hamba/avro/v2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

func expectJSON(t *testing.T, format *Format, m Message, want string) {
	t.Helper()
	if got, err := format.AsJSON(m); err != nil || string(got) != want {
		t.Errorf("%q gives %v\n got %s\nwant %s", m.Body, err, got, want)
	}
}

// expectJSONIfRead wants a payload to be written exactly if it is read.
func expectJSONIfRead(t *testing.T, format *Format, body []byte) {
	t.Helper()
	_, whenRead := read(format, Message{Body: body})
	if got, err := format.AsJSON(Message{Body: body}); (err == nil) != (whenRead == nil) || err == nil && !json.Valid(got) {
		t.Fatalf("%q is written as %s, %v; reading it gives %v", body, got, err, whenRead)
	}
}

// expectSameFields wants selectors to find in the JSON what they find in the payload.
func expectSameFields(t *testing.T, format *Format, body []byte, want fields) {
	t.Helper()
	written, err := format.AsJSON(Message{Body: body})
	if err != nil {
		t.Fatal(err)
	}
	paths := want.paths()
	got, err := read(JSON, Message{Body: written}, paths...)
	for i, path := range paths {
		if err != nil || !isAlike(got[i], want[path]) {
			t.Fatalf("%s of %s is %#v, %v; want %#v", path, written, got[i], err, want[path])
		}
	}
}

// isAlike leaves aside what only a schema can say of a value.
func isAlike(got, want selector.Value) bool {
	if got.IsArray() && want.IsArray() {
		return slices.EqualFunc(slices.Collect(got.Items()), slices.Collect(want.Items()), isAlike)
	}
	if text, isText := got.Any().(string); isText {
		if millis, isTime := value.Millis(text); isTime {
			got = long(int64(millis))
		}
	}
	return isSame(got, want) || want.Any() != nil && got.Any() == want.Any()
}

func TestAvroAsJSON(t *testing.T) {
	expectJSON(t, avroFormat(t, avroOrder), Message{Body: avroOrderBody(t)},
		`{"id":9223372036854775807,"note":"rush","state":"PAID","lines":[{"weight":1.0,"state":"NEW"},{"weight":21.1,"state":"PAID"}],"tags":{"a":-3},`+
			`"code":"eu","price":-19.99,"day":"1970-01-03","clock":1500,"at":"1970-01-01T00:00:01.234Z","fine":"1969-12-31T23:59:59.999999Z",`+
			`"uuid":"01020000-0000-0000-0000-000000000000","parent":null}`)
	const decimal = `{"type": "bytes", "logicalType": "decimal", "scale": 2}`
	for _, c := range []struct {
		schema string
		body   []byte
		want   string
	}{
		{decimal, unhex(t, "107fffffffffffffff"), `92233720368547758.07`},
		{decimal, unhex(t, "00"), `null`},
		{`{"type": "fixed", "name": "F", "size": 1, "logicalType": "decimal", "scale": 1}`, unhex(t, "ff"), `-0.1`},
		{`{"type": "long", "logicalType": "local-timestamp-millis"}`, longs(1500), `"1970-01-01T00:00:01.5"`},
		{`{"type": "long", "logicalType": "timestamp-millis"}`, longs(math.MaxInt64), `9223372036854775807`},
		{`"bytes"`, unhex(t, "04ff00"), `"/wA="`},
		{`{"type": "array", "items": "float"}`, unhex(t, "060000c07f0000807f000080ff00"), `["NaN","Infinity","-Infinity"]`},
		{`{"type": "array", "items": "null"}`, longs(2, -1, 0, 0), `[null,null,null]`},
	} {
		expectJSON(t, avroFormat(t, c.schema), Message{Body: c.body}, c.want)
	}
}

func TestRandomAvroKeepsItsFieldsAsJSON(t *testing.T) {
	r := seeded()
	for range 300 {
		schema, maker := randomAvro(r, 3)
		definition, _ := json.Marshal(map[string]any{"type": "map", "values": schema})
		written, tree := maker()
		body, err := avro.Config{BlockLength: 2}.Freeze().Marshal(avro.MustParse(string(definition)), map[string]any{"a": written})
		if err != nil {
			t.Fatal(err)
		}
		format := avroFormat(t, string(definition))
		expectSameFields(t, format, body, fields{}.addTree(map[string]any{"a": tree}, goLeaf))
		for range 5 {
			expectJSONIfRead(t, format, damage(r, body))
		}
	}
}

func TestAvroThatClaimsEndlessEmptyValuesIsRefusedEarly(t *testing.T) {
	doubled := `{"type": "record", "name": "R0", "fields": []}`
	for i := 1; i < 60; i++ {
		doubled = fmt.Sprintf(`{"type": "record", "name": "R%d", "fields": [{"name": "a", "type": %s}, {"name": "b", "type": "R%d"}]}`, i, doubled, i-1)
	}
	for schema, body := range map[string][]byte{
		`{"type": "array", "items": "null"}`:                                    longs(1<<61, 0),
		`{"type": "array", "items": {"type": "fixed", "name": "F", "size": 0}}`: longs(1<<61, 0),
		`{"type": "array", "items": {"type": "array", "items": "null"}}`:        slices.Concat(longs(1000), slices.Repeat(longs(9000, 0), 1000), longs(0)),
		doubled: nil,
	} {
		if begun, err := avroFormat(t, schema).AsJSON(Message{Body: body}); !errors.Is(err, errEmpties) || len(begun) > 1<<20 {
			t.Errorf("%.80s gives %v after %d bytes", schema, err, len(begun))
		}
	}
	const many = 100_000 // which take a byte each
	expectJSONIfRead(t, avroFormat(t, `{"type": "array", "items": ["null", "int"]}`), append(longs(many), make([]byte, many+1)...))
}

func TestProtobufAsJSON(t *testing.T) {
	schema, root := nativeSchema(t, "proto2", `field {name: "g" number: 61 type: TYPE_GROUP type_name: ".t.M.G"} nested_type {name: "G" field {name: "n" number: 1 type: TYPE_INT32}}`)
	body := protoBody(t, root, append(protoSample, `G {n: 4} bytes: "\xff" double: 9 fixed32s: [1, 2]`)...)
	got, err := mustCompile(t, schema).AsJSON(Message{Body: body})
	for _, want := range []string{
		`"int64":2,`, `"sint64s":[1,-2,3]`, `"numbered":{"-4":"x"}`, `"right":0`, `"state":"PAID"`, `"at":"1970-01-01T00:00:02.005Z"`, `"boxed":0`,
		`"g":{"n":4}`, `"double":9.0`, `"float":21.1`, `"uint64":18446744073709551615`, `"fixed32s":[1,2]`, `"bytes":"/w=="`,
	} {
		if err != nil || !strings.Contains(string(got), want) || strings.Contains(string(got), `"left"`) {
			t.Errorf("got %s, %v; want %s, and the later of a oneof alone", got, err, want)
		}
	}
}

func TestProtobufWithoutAllItsNumbersIsWrittenAsItIs(t *testing.T) {
	_, root := nativeSchema(t, "proto3", "")
	expectJSON(t, mustCompile(t, describedSchema), Message{Body: protoBody(t, root, `state: PAID at {seconds: 2} sint64s: [-1] bool: true`)},
		`{"numbered":[],"state":5,"at":"CAI=","float":0.0,"int32":0,"sint64s":[-1]}`)
}

func TestRandomProtobufKeepsItsFieldsAsJSON(t *testing.T) {
	r := seeded()
	for _, syntax := range []string{"proto2", "proto3"} {
		schema, root := nativeSchema(t, syntax, "")
		format, described := mustCompile(t, schema), mustCompile(t, describedSchema)
		for range 30 {
			var body []byte
			for range 1 + r.IntN(3) { // pieces, which merge
				body, _ = proto.MarshalOptions{Deterministic: true}.MarshalAppend(body, fillProto(r, dynamicpb.NewMessage(root), 2).Interface())
			}
			merged, before := dynamicpb.NewMessage(root), string(body)
			if err := proto.Unmarshal(body, merged); err != nil {
				t.Fatal(err)
			}
			expectSameFields(t, format, body, fields{}.addTree(protoTree(merged), goLeaf))
			if string(body) != before {
				t.Fatal("writing has changed the payload")
			}
			for range 5 {
				expectJSONIfRead(t, format, damage(r, body))
				expectJSONIfRead(t, described, damage(r, body))
			}
		}
	}
}

func TestSimplePayloadsAsJSON(t *testing.T) {
	for _, c := range []struct{ schemaType, body, want string }{
		{"STRING", "a<b", `{"value":"a<b"}`},
		{"STRING", "", `{"value":""}`},
		{"STRING", `{"a": 1}`, `{"a":1}`},
		{"STRING", `{"a": `, `{"value":"{\"a\": "}`},
		{"BOOLEAN", "\x01", `{"value":true}`},
		{"INT16", "\xff\xfe", `{"value":-2}`},
		{"FLOAT", "\x41\x10\x00\x00", `{"value":9.0}`},
		{"TIMESTAMP", "\x00\x00\x00\x00\x00\x00\x03\xe8", `{"value":"1970-01-01T00:00:01Z"}`},
		{"INSTANT", "\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x01", `{"value":"1970-01-01T00:00:02.000000001Z"}`},
		{"LOCAL_DATE", "\xff\xff\xff\xff\xff\xff\xff\xff", `{"value":"1969-12-31"}`},
		{"LOCAL_DATE_TIME", "\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x0f\x42\x40", `{"value":"1970-01-02T00:00:00.001"}`},
		{"JSON", "\uFEFF{\n\"a\": [1.0, 9007199254740993]}\n", `{"a":[1.0,9007199254740993]}`},
		{"BYTES", " {\n}", `{}`},
	} {
		format := mustCompile(t, Schema{Type: c.schemaType})
		expectJSON(t, format, Message{Body: []byte(c.body)}, c.want)
		expectJSON(t, format, Message{NullBody: true}, "null")
	}
	for _, c := range []struct {
		schemaType, body string
		want             error
	}{{"INT32", "\x05\x00\x00\x00", errByteOrder}, {"BYTES", "[1]", errNoJSON}, {"BYTES", "{\"a\": \"\xff\"}", errNoJSON}} {
		if _, err := mustCompile(t, Schema{Type: c.schemaType}).AsJSON(Message{Body: []byte(c.body)}); !errors.Is(err, c.want) {
			t.Errorf("%s %q gives %v", c.schemaType, c.body, err)
		}
	}
}

func pairFormat(t *testing.T, encoding string) *Format {
	return mustCompile(t, Schema{"KEY_VALUE", pair(nil, []byte(`{"type": "array", "items": "int"}`)),
		map[string]string{"key.schema.type": "STRING", "value.schema.type": "AVRO", "kv.encoding.type": encoding}})
}

func TestKeyValueAsJSON(t *testing.T) {
	inline, separated, key, value := pairFormat(t, "INLINE"), pairFormat(t, "SEPARATED"), []byte("k"), longs(1, 7, 0)
	expectJSON(t, inline, Message{Body: pair(key, value)}, `{"key":"k","value":[7]}`)
	expectJSON(t, inline, Message{Body: unhex(t, "000000016bffffffff")}, `{"key":"k","value":null}`)
	expectJSON(t, separated, Message{Key: key, Body: value}, `{"key":"k","value":[7]}`)
	expectJSON(t, separated, Message{NullKey: true, Body: value}, `{"key":null,"value":[7]}`)
	expectJSON(t, separated, Message{Key: key, NullBody: true}, `{"key":"k","value":null}`)
}

func TestAPayloadThatIsCutShortIsNotWritten(t *testing.T) {
	schema, root := nativeSchema(t, "proto3", "")
	for format, body := range map[*Format][]byte{
		avroFormat(t, avroOrder):               avroOrderBody(t),
		mustCompile(t, schema):                 protoBody(t, root, `child {string: "abc" sint64s: [1, 2]}`),
		mustCompile(t, Schema{Type: "JSON"}):   []byte(`{"a": [1, "b"]}`),
		mustCompile(t, Schema{Type: "DOUBLE"}): make([]byte, 8),
		pairFormat(t, "INLINE"):                pair([]byte("k"), longs(1, 7, 0)),
	} {
		for end := 1; end <= len(body); end++ {
			if got, err := format.AsJSON(Message{Body: body[:end]}); (err == nil) != (end == len(body)) {
				t.Errorf("%q gives %s, %v", body[:end], got, err)
			}
		}
	}
}
