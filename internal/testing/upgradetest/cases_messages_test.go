package upgradetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

type (
	object = map[string]any
	array  = []any
)

// form is how a payload is written, and under which schema.
type form string

const (
	opaque       form = "opaque"
	bareJSON     form = "JSON with no schema"
	stringJSON   form = "JSON under STRING"
	plainString  form = "text under STRING"
	looseJSON    form = "JSON under a schema with no definition"
	declaredJSON form = "JSON with declared types"
	avro         form = "Avro"
	protobuf     form = "Protobuf"
	xml          form = "xml"
	csv          form = "csv"
	foreignJSON  form = "JSON on a topic with an Avro schema"
	orphanJSON   form = "JSON whose schema is not to be had"
)

func (f form) isJSON() bool {
	return slices.Contains([]form{bareJSON, stringJSON, looseJSON, declaredJSON, foreignJSON, orphanJSON}, f)
}

func (f form) hasSchema() bool { return !slices.Contains([]form{opaque, bareJSON, xml, csv}, f) }

type message struct {
	properties  map[string]string
	key         string
	eventTime   int64
	orderingKey string

	form      form
	fields    object
	payload   []byte
	unnamed   bool // it names no version of its schema
	batched   bool // so bbde174 was not offered the topic's schema
	encrypted bool
	lenient   bool // it has a byte order mark, a NUL or NaN that bbde174 could not read
}

func (m *message) has(property string) bool {
	_, present := m.properties[property]
	return present
}

func (m *message) isJMS() bool  { return m.has("JMSPulsarMessageType") }
func (m *message) isCopy() bool { return m.has("REAL_TOPIC") && !m.isJMS() }

func (m *message) String() string {
	return fmt.Sprintf("%v, key %q, %s (unnamed %t, batched %t, encrypted %t): %#q", m.properties, m.key, m.form, m.unnamed, m.batched, m.encrypted, m.payload)
}

const (
	morning    = int64(1788249600000) // 2026-09-01T08:00:00Z
	midnight   = int64(1788220800000)
	dayLong    = int64(86400000)
	now        = morning + 1800000
	notANumber = "not a number" // stands for NaN until the JSON is written
)

// record has the types that the Avro and Protobuf schemas declare.
func record(d dice) object {
	item := func() any { return object{"sku": pick(d, "A", "B"), "price": pick(d, 5.0, 1500.0)} }
	return object{
		"region": pick(d, "eu", "us", "EU", "7", "true"), "total": pick(d, 250.5, 7.0, 250.0, -1.0), "qty": pick[int64](d, 9, 4, 2, 0),
		"rush": d.oneIn(2), "created": pick(d, morning, morning+200000, midnight), "day": pick(d, midnight, midnight+dayLong, 500*dayLong),
		"amount": pick(d, "19.90", "5", "20.00"), "state": pick(d, "PAID", "NEW"), "id": pick[int64](d, 9007199254740993, 9007199254740992, 7),
		"tags":  pick(d, array{}, array{"red"}, array{"new", "red"}, array{"7", "new"}),
		"sizes": pick(d, array{}, array{int64(2)}, array{int64(1), int64(2)}, array{int64(9), int64(1)}),
		"items": pick(d, array{}, array{item()}, array{item(), item()}), "coupon": pick[any](d, nil, "X1", "7"),
		"customer": object{"tier": pick(d, "gold", "basic"), "age": pick[int64](d, 17, 40)},
	}
}

// spellings are what producers write where nothing holds them to a type.
var spellings = map[string]array{
	"region":   {array{"eu", "us"}, int64(7), "", "eu,us"},
	"total":    {"250.50", "250", "7", "n/a", int64(250), array{int64(7), int64(250)}},
	"qty":      {"9", "09", 4.5},
	"rush":     {"true", "False", int64(1), array{true, false}},
	"created":  {"2026-09-01T08:00:00Z", "2026-09-01T10:00:00+02:00", "2026-09-01 08:00:00", "1788249600000", morning / 1000, "yesterday"},
	"day":      {"2026-09-01", "2026-09-01T00:00:00Z", "09/01/2026", "2026-09-01T08:00:00.000Z"},
	"amount":   {19.9, int64(5)},
	"state":    {int64(2), "paid"},
	"id":       {"9007199254740993", json.Number("9007199254740993.0"), json.Number("19007199254740993000")},
	"tags":     {"red", "new,red", array{array{"red"}}, array{nil, "red"}},
	"sizes":    {array{"2", "9"}, int64(2)},
	"customer": {"gold", object{}, `{"tier":"gold","age":40}`, array{object{"tier": "basic"}, object{"tier": "gold", "age": "40"}}},
	"coupon":   {"", int64(7)},
	"value":    {"eu", int64(7)},
	"order-id": {"7", int64(7), "A"},

	"customer.tier": {"gold"},
}

// declaredSpellings are what Pulsar's clients write under declaredSchema.
var declaredSpellings = map[string]array{
	"created": {json.Number("1788249600.000000000"), json.Number("1788249800.5"), morning * 1000, "2026-09-01T08:00:00Z"},
	"day":     {array{int64(2026), int64(9), int64(1)}, int64(20697), int64(500), "2026-09-01"},
	"amount":  {"19.90", json.Number("19.90"), "5"},
	"state":   {"PAID", "NEW", int64(2), "paid"},
}

func names[V any](of map[string]V) []string { return slices.Sorted(maps.Keys(of)) }

func looseRecord(d dice) object {
	fields := record(d)
	for _, name := range names(spellings) {
		switch n := d.IntN(10); {
		case n == 0:
			delete(fields, name)
		case n < 5:
			fields[name] = pick(d, spellings[name]...)
		}
	}
	return fields
}

func (m *message) setProperty(name string, value any, typed bool) {
	var kind string
	switch v := value.(type) {
	case string:
		m.properties[name], kind = v, "string"
	case bool:
		m.properties[name], kind = strconv.FormatBool(v), "boolean"
	case int64:
		m.properties[name], kind = strconv.FormatInt(v, 10), "long"
	case float64:
		m.properties[name], kind = strconv.FormatFloat(v, 'f', -1, 64), "double"
	case json.Number:
		m.properties[name], kind = v.String(), "double"
	}
	if typed && kind != "" {
		m.properties[name+"_jsmtype"] = kind
	}
}

func (m *message) addProperties(d dice) {
	isJMS, rarity, values := d.oneIn(4), pick(d, 1, 4, 100, 100), looseRecord(d)
	typed := isJMS || d.oneIn(4)
	for _, name := range names(values) {
		if _, isString := values[name].(string); d.oneIn(rarity) {
			m.setProperty(name, values[name], typed && (!isString || !d.oneIn(2)))
		}
	}
	if m.has("qty_jsmtype") {
		m.properties["qty_jsmtype"] = pick(d, "int", "int", "short", "float")
	}
	switch {
	case isJMS:
		m.properties["JMSPulsarMessageType"] = pick(d, "text", "text", "bytes", "map")
		m.properties["JMSPriority"], m.properties["JMSType"] = pick(d, "4", "7"), pick(d, "order", "2026-09-01")
	case d.oneIn(10):
		m.properties["__MSG_PROP_X"], m.properties["JMSCorrelationID"] = "7", "c-1"
	}
	if d.oneIn(10) {
		m.properties["REAL_TOPIC"] = "persistent://public/default/first"
	}
}

func (m *message) write(d dice) {
	switch m.form {
	case opaque:
		m.payload = []byte(pick(d, "", "hello", "\x00\x01\xff", "[1, 2]", "{hello}"))
	case plainString:
		m.fields = object{"value": pick(d, "eu", "7")}
		m.payload = []byte(m.fields["value"].(string))
	case avro:
		m.fields = record(d)
		m.payload = writeAvro(m.fields)
	case protobuf:
		m.fields = record(d)
		m.payload = writeProtobuf(m.fields)
	case xml:
		m.fields = asText(looseRecord(d), true).(object)
		m.payload = appendXML(nil, "order", m.fields)
	case csv:
		m.fields, m.payload = writeCSV(pick(d, []object{looseRecord(d)}, []object{looseRecord(d), looseRecord(d)}))
	default:
		m.writeJSON(d)
	}
	if isText := m.form.isJSON() || m.form == xml || m.form == csv; isText && d.oneIn(20) {
		m.payload, m.lenient = append(m.payload, 0), true
	}
}

func (m *message) writeJSON(d dice) {
	if m.fields = looseRecord(d); m.form == declaredJSON {
		m.fields = record(d)
		for _, name := range names(declaredSpellings) {
			m.fields[name] = pick(d, declaredSpellings[name]...)
		}
	}
	flaw := d.IntN(25)
	if m.lenient = flaw < 2; flaw == 0 {
		m.fields["total"] = notANumber
	}
	m.payload = bytes.ReplaceAll(must(json.Marshal(m.fields)), []byte(strconv.Quote(notANumber)), []byte("NaN"))
	switch flaw {
	case 1:
		m.payload = append([]byte("\ufeff"), m.payload...)
	case 2:
		m.payload, m.fields = m.payload[:len(m.payload)-1], nil
	}
}

func messages(d dice, count int) []*message {
	all := make([]*message, count)
	for i := range all {
		m := &message{properties: map[string]string{}, key: pick(d, "", "eu", "7", "2026-09-01"), eventTime: pick(d, 0, morning)}
		m.form = pick(d, opaque, bareJSON, bareJSON, bareJSON, stringJSON, plainString, looseJSON, looseJSON, looseJSON, looseJSON,
			declaredJSON, declaredJSON, avro, avro, protobuf, protobuf, xml, xml, csv, foreignJSON, orphanJSON)
		m.addProperties(d)
		m.write(d)
		m.unnamed = m.isJMS() || m.form == foreignJSON || d.oneIn(6)
		if m.batched, m.encrypted = m.unnamed && d.oneIn(3), d.oneIn(40); m.encrypted {
			m.fields = nil
		}
		switch {
		case m.form == xml || m.form == csv:
			m.properties["format"] = string(m.form)
		case d.oneIn(2):
			m.properties["format"] = "json"
		}
		all[i] = m
	}
	return all
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
