package jsonline

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

type props = map[string]string

type oneSchema struct{ schema *subscription.Schema }

func (s oneSchema) Schema([]byte) (*subscription.Schema, error) { return s.schema, nil }

func under(t *testing.T, kind, definition string, properties props, m subscription.Message) subscription.Message {
	schema, err := subscription.NewSchema(kind, []byte(definition), properties)
	if err != nil {
		t.Fatal(err)
	}
	m.Schemas, m.SchemaVersion = oneSchema{schema}, []byte{1}
	return m
}

func carrying(payload string) subscription.Message {
	return subscription.Message{Payload: []byte(payload)}
}

func readBack(t *testing.T, m subscription.Message) (line []byte, back subscription.Message) {
	t.Helper()
	line, err := json.Marshal(Of("1:2", m))
	if err == nil {
		back, err = Parse(line)
	}
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return line, back
}

func selects(t *testing.T, source string, m subscription.Message) bool {
	t.Helper()
	filter, err := subscription.NewFilter(subscription.Settings{
		Subscription: props{jms.KeyFiltering: "true", jms.KeySelector: source}, Consumer: props{jms.KeyFiltering: "true"},
	})
	if err != nil {
		t.Fatal(err)
	}
	_, decision := filter.Message(m, 1)
	return decision.Deliver.Has(0) && !decision.Undecided.Has(0)
}

func TestWhatIsWrittenIsSelectedAsTheMessageWas(t *testing.T) {
	const order = `{"type": "record", "name": "O", "fields": [
		{"name": "n", "type": "int"}, {"name": "x", "type": "float"}, {"name": "note", "type": ["null", "string"]},
		{"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}}, {"name": "tags", "type": {"type": "array", "items": "string"}}]}`
	fromJMS := func(text string) subscription.Message {
		return subscription.Message{Properties: props{jms.MessageType: "text"}, Payload: []byte(text)}
	}
	inPairs := func(m subscription.Message) subscription.Message {
		return under(t, "KEY_VALUE", "\x00\x00\x00\x00\x00\x00\x00\x00", props{"key.schema.type": "STRING", "value.schema.type": "INT8", "kv.encoding.type": "SEPARATED"}, m)
	}
	for source, m := range map[string]subscription.Message{
		"n / 2 = 3 AND s = '007' AND x = 0.1f":         {Properties: props{"n": "7", "n_jsmtype": "int", "s": "007", "x": "0.1", "x_jsmtype": "float"}},
		"JMSXGroupID = 'k' AND JMSTimestamp = 1234":    {Key: "k", EventTime: 1234, PublishTime: 5678},
		"a.b = 9007199254740993 AND c IS NULL":         carrying(`{"a": {"b": 9007199254740993}}`),
		"a = 'property'":                               {Properties: props{"a": "property"}, Payload: []byte(`{"a": "field"}`)},
		"b = 1":                                        under(t, "JSON", "", nil, fromJMS(`{"b": 1}`)),
		"c IS NULL":                                    under(t, "BYTES", "", nil, fromJMS(`{"c": 1}`)),
		"a IS NULL AND b.c = 2":                        fromJMS(`{"a": 1, "b": {"c": 2}}`),
		"n % 2 = 1 AND x / 2 = 4.5 AND note IS NULL":   under(t, "AVRO", order, nil, carrying("\x12\x00\x00\x10\x41\x00\x00\x00")),
		"at = '1970-01-01T00:00:00.001Z' AND at < 2":   under(t, "AVRO", order, nil, carrying("\x12\x00\x00\x10\x41\x00\x02\x00")),
		"tags[0] = 'a' AND tags[1] IS NULL":            under(t, "AVRO", order, nil, carrying("\x12\x00\x00\x10\x41\x00\x00\x02\x02a\x00")),
		"value = 'text'":                               under(t, "STRING", "", nil, carrying("text")),
		"value > '1970-01-01T00:00:00Z' AND value < 2": under(t, "TIMESTAMP", "", nil, carrying("\x00\x00\x00\x00\x00\x00\x00\x01")),
		"key = 'k' AND value = 7":                      inPairs(subscription.Message{Key: "aw==", Payload: []byte{7}}),
		"key = 'k' AND value IS NULL":                  inPairs(subscription.Message{Key: "aw==", NullValue: true}),
	} {
		line, back := readBack(t, m)
		if was, is := selects(t, source, m), selects(t, source, back); !was || !is || selects(t, "NOT ("+source+")", back) {
			t.Errorf("%s selects the message: %v, and %s: %v", source, was, line, is)
		}
	}
}

func TestAPayloadWithoutFieldsIsReadBackAsItWas(t *testing.T) {
	for want, m := range map[string]subscription.Message{
		``:                        {NullValue: true},
		`,"payload":""`:           {},
		`,"payload":"null"`:       carrying("null"),
		`,"payload":"[1, 2]\n"`:   carrying("[1, 2]\n"),
		`,"payload":"{\"a\": "`:   carrying(`{"a": `),
		`,"payloadBase64":"/wA="`: carrying("\xff\x00"),
		`,"payloadBase64":"gA=="`: under(t, "AVRO", `"long"`, nil, carrying("\x80")),
	} {
		line, back := readBack(t, m)
		if string(line) != `{"id":"1:2","properties":{}`+want+"}" || !bytes.Equal(back.Payload, m.Payload) || back.NullValue != m.NullValue {
			t.Errorf("%s gives %+v; want %s", line, back, want)
		}
	}
}

func TestHeadersAreReadBackButNotTheReplicatorsProperties(t *testing.T) {
	line, back := readBack(t, subscription.Message{
		PublishTime: 1798210980123, EventTime: 1, Key: "k", OrderingKey: "o", ProducerName: "p", Properties: props{"__MSG_PROP_IS_REPL_MARKER": "x"},
	})
	if back.PublishTime != 1798210980123 || back.EventTime != 1 || back.Key+back.OrderingKey+back.ProducerName != "kop" || len(back.Properties) > 0 {
		t.Errorf("%s gives %+v", line, back)
	}
	if line, back := readBack(t, subscription.Message{EventTime: 1798210980123456}); back.EventTime != 1798210980123456 {
		t.Errorf("a producer's time in microseconds is written as %s", line)
	}
}

func TestBadBase64IsRefused(t *testing.T) {
	for _, line := range []string{`{"payloadBase64": "?"}`, `{"payloadBase64": 1}`, `{"payloadBase64": "AA==", "payload": "x"}`} {
		if _, err := Parse([]byte(line)); err == nil {
			t.Errorf("%s is read", line)
		}
	}
}
