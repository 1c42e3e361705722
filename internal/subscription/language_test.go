package subscription_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/app/jsonline"
	"github.com/pulsar-filter/pulsar-filter/internal/payload"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

const now = 1_790_000_000_000 // in September 2026

type oneSchema struct{ schema *subscription.Schema }

func (s oneSchema) Schema([]byte) (*subscription.Schema, error) { return s.schema, nil }

func filterOf(source string) (*subscription.Filter, error) {
	return subscription.NewFilter(subscription.Settings{Subscription: map[string]string{"jms.filtering": "true", "jms.selector": source}})
}

func answerOf(d *subscription.Decision, index int) string {
	switch {
	case d.Undecided.Has(index):
		return "undecided"
	case d.Deliver.Has(index):
		return "true"
	}
	return "false"
}

// answer judges a message as a client sees it, stored alone, and in a batch, which must all agree with its explanation.
func answer(t *testing.T, source string, m subscription.Message) string {
	t.Helper()
	f, err := filterOf(source)
	if err != nil {
		return "refused"
	}
	_, d := f.Message(m, now)
	got := answerOf(d, 0)
	if explained := f.ExplainMessage(m, now).Subscription.Clauses[0].Result.String(); explained != got && (explained != "unknown" || got != "false") {
		t.Errorf("%s is %s, and explained as %s", source, got, explained)
	}
	if m.PublishTime != 0 {
		return got
	}
	stored := entrytest.Message{Key: m.Key, EventTime: m.EventTime, Payload: m.Payload}
	for _, name := range slices.Sorted(maps.Keys(m.Properties)) {
		stored.Properties = append(stored.Properties, name, m.Properties[name])
	}
	for index, data := range [][]byte{entrytest.Single(stored), entrytest.Batch(entrytest.LZ4, entrytest.Message{Payload: []byte(`{"items": [1]}`)}, stored)} {
		if _, d := f.Entry(subscription.Entry{Data: data, Schemas: m.Schemas, AssumeSchema: m.Schemas != nil}, now, nil); answerOf(d, index) != got {
			t.Errorf("%s is %s, and %s in an entry of %d", source, got, answerOf(d, index), index+1)
		}
	}
	return got
}

func readFile(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestPayloadsAsProducersWriteThem(t *testing.T) {
	for line := range bytes.Lines(readFile(t, "payload-cases.jsonl")) {
		var c struct {
			Kind, Selector string
			Message        json.RawMessage
			Accept         []string
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		m, err := jsonline.Parse(c.Message)
		if err != nil {
			t.Fatal(err)
		}
		if got := answer(t, c.Selector, m); !slices.Contains(c.Accept, got) {
			t.Errorf("%s: %s on %s is %s, want one of %v", c.Kind, c.Selector, c.Message, got, c.Accept)
		}
	}
}

// answers lists selectors by what they give.
type answers map[string][]string

func (a answers) check(t *testing.T, m subscription.Message) {
	t.Helper()
	for want, sources := range a {
		for _, source := range sources {
			if got := answer(t, source, m); got != want {
				t.Errorf("%s is %s, want %s", source, got, want)
			}
		}
	}
}

func carrying(body string) subscription.Message { return subscription.Message{Payload: []byte(body)} }

func TestTextAndLiteralsAreReadAsUsed(t *testing.T) {
	answers{
		"true": {
			"s > 250", "s = 250.5", "s = '250.50'", "s IN (1, 250.5)", "s BETWEEN 1 AND 300", "n = '03'", "n IN ('x', '3')", "n > '2'", "n BETWEEN '1' AND '5'",
			"n = three", "yes", "b = 'TRUE'", "b IN ('true')", "b = yes", "n NOT IN ('4', 'x')", "INLIST(SPLIT(csv, ','), 2)", "INLIST(MAKELIST(three), 3)",
			"o IS NOT NULL", "word = 5 OR n = 3",
		},
		"false": {"s = '250.5'", "n = '4'", "n IN ('4')", "b = 'false'", "word = 'y'", "o = gone", "word = 5 AND n = 4"},
		"undecided": {
			"word > 1", "word <> 1", "NOT word", "word", "word IN (1)", "word + 1 > 1", "-word < 1", "word < s", "n = 'x'", "n IN ('x')", "n LIKE '3%'", "n", "n = b",
			"b > 0", "b = 'x'", "o = '{...}'", "o LIKE '%'", "o IN ('x')", "o = o", "o > 1", "REGEX('x', o)", "LOWER(n) = '3'", "ABS(word) = 1", "LENGTH(o) = 0", "HASH(o) = 1",
		},
	}.check(t, carrying(`{"s": "250.50", "n": 3, "three": "3", "b": true, "yes": "True", "word": "x", "o": {}, "csv": "1,2"}`))
}

func TestTimes(t *testing.T) {
	for _, spelling := range []string{
		"2026-09-01T08:00:00Z", "2026-09-01t08:00:00.000z", "2026-09-01 08:00", "2026-09-01T08", "2026-09-01T10:00:00+02:00", "2026-09-01T02:30:00,0-0530",
		"2026-09-01 10:00:00+02", "20260901T080000Z", "2026-09-01T10:00+02:00[Europe/Paris]", "2026-09-01 10:00:00 +0200 CEST", "2026-09-01 08:00:00 UTC",
	} {
		holds := answers{"true": {"t = 1788249600000", "t = '2026-09-01T09:00+01:00'", "t IN ('x', '2026-09-01T08:00:00Z')", "t > '2026-09-01'", "t < {time}"}}
		holds.check(t, carrying(`{"t": "`+spelling+`"}`))
		holds.check(t, subscription.Message{Properties: map[string]string{"t": spelling}})
	}
	answers{
		"true": {
			"fine > coarse", "fine = '2026-09-01T08:00:00.0001230Z'", "millis = '2026-09-01T08:00Z'", "millis IN ('2026-09-01T08:00Z')", "coarse = millis",
			"coarse > {time} - 30 * 86400000", "coarse BETWEEN '2026-09-01' AND '2026-09-01' + 86400000", "born < '1970-01-01'", "never > {time}", "coarse > 1",
		},
		"false": {"fine = coarse", "coarse <> '2026-09-01T08:00Z'", "{time} - coarse > 30 * 86400000", "name = '2026-09-01'", "name IN ('2026-09-01')"},
		"undecided": {
			"seconds > '2026-01-01'", "seconds > {time} - 3600000", "{time} - seconds < 3600000", "micros < {time}", "coarse < 1790000000", "parts > '2026-01-01'",
			"seconds > {time} - ttl", "mail = '2026-09-01T08:00Z'", "local = '2026-09-01'", "local IN ('2026-09-01')", "name > '2026-09-01'", "february > '2026-01-01'",
		},
	}.check(t, carrying(`{"fine": "2026-09-01T08:00:00.000123Z", "coarse": "2026-09-01T08:00:00Z", "millis": 1788249600000, "seconds": 1788249600,
		"micros": 1788249600000000, "never": 9223372036854775807, "born": "1965-02-03", "parts": [2026, 9, 1], "local": "01.09.2026", "name": "nightly", "february": "2026-02-30",
		"ttl": 1000, "mail": "Tue, 01 Sep 2026 08:00:00 GMT"}`))
	answers{"true": {"t > '2026-01-01'"}, "false": {"t = '2026-09-01T00:00Z'", "t > 1"}}.check(t,
		subscription.Message{Properties: map[string]string{"t": "2026-09-01", "JMSPulsarMessageType": "text"}})
}

const order = `{"limit": 10, "note": "n", "tags": ["new", "Red"], "none": [], "mixed": [1, "x"], "grid": [[1], [2, 3]], "one": {"qty": 2},
	"items": [{"sku": "A", "qty": 1, "price": 50, "lots": [{"n": 1}, {"n": 2}]}, {"sku": "B", "qty": 5, "price": 8, "lots": [{"n": 7}], "gift": true}]}`

func TestAComparisonOnAnArrayHoldsForAnyItem(t *testing.T) {
	answers{
		"true": {
			"tags = 'new' AND tags = 'Red'", "'new' = tags", "tags IN ('x', 'new')", "tags LIKE 'R%'", "LOWER(tags) = 'red'", "REGEX('^R', tags)", "tags <> 'x'",
			"tags NOT LIKE 'x%'", "none <> 'x'", "none NOT IN ('x')", "none.a <> 1", "NOT none = 1", "grid = 3", "mixed = 1", "items.qty NOT BETWEEN 2 AND 4",
			"items.lots.n = 7", "items.lots[1].n = 2", "items.price * items.qty = 40", "items.price > limit", "items.gift", "NOT items.gift = FALSE",
			"items.gift IS NULL AND items.gift IS NOT NULL", "items.nope IS NULL", "none.a IS NULL", "none IS NOT NULL", "INLIST(items.sku, 'B')",
			"LENGTH(none) = 0", "LENGTH(items.lots) = 2", "LENGTH(grid) = 2", "items.qty / 2 > 2.4",
		},
		"false": {
			"tags <> 'new'", "tags NOT IN ('new')", "tags NOT LIKE 'R%'", "NOT tags = 'new'", "none = 'x'", "items.qty BETWEEN 2 AND 4", "items.qty NOT BETWEEN 4 AND 6",
			"items.price * items.qty > 50", "items.nope IS NOT NULL", "none.a IS NOT NULL", "items.sku IS NULL", "tags = gone", "items[0].lots.n = 7",
		},
		"undecided": {"mixed = 2", "mixed <> 2", "items = 'A'", "tags <> mixed", "tags = items.sku", "LENGTH(none) = note", "tags.length > 0"},
	}.check(t, carrying(order))
}

func TestAnyAndAll(t *testing.T) {
	answers{
		"true": {
			"ANY(items, sku = 'B' AND qty > 1)", "all(items, qty > 0)", "NOT ALL(items, gift)", "NOT ANY(items, qty > 9)", "ALL(none, a = 1)", "ANY(items, price < limit)",
			"ANY(items, price < $.limit)", "ANY(items, items.qty = 5 AND sku = 'B')", "ALL(tags, LENGTH(tags) = 3)", "ALL(grid, value > 0)", "ANY(one, qty = 2)",
			"ANY(items, sku = 'A' AND lots.n = 2)", "ANY(items, ALL(lots, n > 5 AND sku = 'B'))", "ALL(items.lots, n > 0)", "ANY(items, gift IS NULL AND qty = 1)",
			"ANY(items, ANY(items.lots, n = 7) AND sku = 'B')", "ANY(EXTENSION('json', 'items'), sku = 'B' AND qty = 5)", "ANY(items, LENGTH(lots) = 1 AND gift)",
			"ANY(items, lots[1].n = 2)", "ANY(items, qty / 2 = 2.5)", "any IS NULL AND all IS NULL AND length IS NULL",
		},
		"false": {
			"ANY(items, sku = 'A' AND qty > 1)", "ALL(items, gift)", "ANY(none, a = 1)", "ANY(gone, a = 1)", "ALL(gone, a = 1)", "ALL(items, price < limit)",
			"ANY(items, sku = 'B' AND lots.n = 2)", "ANY(items, ANY(lots, n = 7 AND sku = 'A'))", "ALL(tags, x = 'new')", "ANY(items, gift IS NULL AND qty = 5)",
		},
		"undecided": {"ANY(items, sku > 1)", "ANY(items, sku = tags)", "ANY(items, note IS NULL)", "ANY(one, value = 2)", "ANY(note, sku = 'A')"},
	}.check(t, carrying(order))
	answers{
		"true":  {"EXTENSION('xml', 'item.qty') = 5", "ANY(EXTENSION('xml', 'item'), sku = 'B' AND qty = 5)", "ALL(EXTENSION('xml', 'one'), tag = 'b')"},
		"false": {"ANY(EXTENSION('xml', 'item'), sku = 'A' AND qty = 5)", "EXTENSION('xml', 'item.qty') <> 5"},
	}.check(t, carrying(`<r><item sku="A"><qty>1</qty></item><item sku="B"><qty>5</qty></item><one><tag>a</tag><tag>b</tag></one></r>`))
}

func TestDivisionAndLargeNumbers(t *testing.T) {
	answers{
		"true": {
			"used / cap > 0.8", "used / cap = 0", "used / 0 > 1", "NOT used / cap = 0", "NOT used / cap > 0.8", "used / cap IN (0.9)", "used / cap NOT IN (0)", "used < 3 * 1024 * 1024 * 1024",
			"a <> b", "big > a", "text <> '18100000000000000002'",
		},
		"false":     {"used / cap > 0.95", "a = b", "a = '9007199254740992'", "big = 1"},
		"undecided": {"big = bigger", "big < bigger", "big = '18100000000000000002'", "big IN ('18100000000000000002')", "big % 10 = 1", "bigger - big = 1", "a = 9007199254740992.0"},
	}.check(t, carrying(`{"used": 90, "cap": 100, "a": 9007199254740993, "b": 9007199254740992, "big": 18100000000000000001, "bigger": 18100000000000000002,
		"text": "18100000000000000001"}`))
}

func TestFunctions(t *testing.T) {
	answers{
		"true": {
			"lower(s) = 'éa'", "UPPER(s) = 'ÉA'", "LENGTH(s) = 2", "ABS(n) = 17", "ABS(f) = 2.5", "FLOOR(f) = -3", "FLOOR(n) = -17", "ABS(least) > 0", "LOWER(gone) IS NULL",
			"HASH(n) = HASH('-17')", "HASH(n) = HASH(-17.0)", "HASH(gone) IS NULL",
			// These are XXH64's published values without the top bit. They must never change.
			"HASH('') = 0x6f46db3751d8e999", "HASH('abc') = 0x44bc2cf5ad770999",
		},
	}.check(t, carrying(`{"s": "Éa", "n": "-17", "f": -2.5, "least": -9223372036854775808}`))
}

func schemaOf(t *testing.T, kind, definition string) *subscription.Schema {
	t.Helper()
	schema, err := subscription.NewSchema(kind, []byte(definition), nil)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func under(schema *subscription.Schema, body string) subscription.Message {
	return subscription.Message{Payload: []byte(body), SchemaVersion: []byte{1}, Schemas: oneSchema{schema}}
}

func TestWhatPulsarsClientsWrite(t *testing.T) {
	java := answers{
		"true": {
			"amount > 19 AND amount = '19.9' AND big = 77 AND state = 'PAID'", "at = '2026-09-01T08:00:00Z' AND at > {time} - 30 * 86400000",
			"day = '2026-09-01' AND day < at",
		},
		"false": {"amount > 20", "at > '2026-09-02'", "day > '2026-09-01'", "state = 'NEW'"},
	}
	for name, want := range map[string]answers{
		"java-avro": java, "java-json": java,
		"python-enum": {
			"true": {"state = 2", "state IN ('NEW', 'PAID')", "state + 1 = 3"}, "false": {"state = 1", "state = 'LOST'", "state IS NULL"},
			"undecided": {"state = 'PAID'", "state <> 'NEW'", "state LIKE 'P%'"},
		},
	} {
		var stored struct{ Type, Schema string }
		if err := json.Unmarshal(readFile(t, "schema-cases/"+name+".schema.json"), &stored); err != nil {
			t.Fatal(err)
		}
		entry := subscription.Entry{Data: readFile(t, "schema-cases/"+name+".bin"), Schemas: oneSchema{schemaOf(t, stored.Type, stored.Schema)}, AssumeSchema: true}
		for result, sources := range want {
			for _, source := range sources {
				f, err := filterOf(source)
				if err != nil {
					t.Fatal(err)
				}
				if _, d := f.Entry(entry, now, nil); answerOf(d, 0) != result {
					t.Errorf("%s on %s is %s, want %s", source, name, answerOf(d, 0), result)
				}
			}
		}
	}
	answers{
		"true":      {"a = 'PAID'", "a = 'paid'", "a <> 'NEW'", "b = 'P'", "days = '2026-09-02'", "LENGTH(days) = 2", "local = '2026-09-01T08:30'", "clock = 30600000"},
		"false":     {"a = 'NEW'", "b = 'N'", "b <> 'P'", "days > '2026-09-02'"},
		"undecided": {"b = 'PAID'"},
	}.check(t, under(schemaOf(t, "JSON", `{"type": "record", "name": "R", "fields": [
		{"name": "a", "type": {"type": "enum", "name": "E", "symbols": ["NEW", "PAID"]}}, {"name": "b", "type": "E"},
		{"name": "days", "type": {"type": "array", "items": {"type": "int", "logicalType": "date"}}},
		{"name": "local", "type": {"type": "long", "logicalType": "local-timestamp-micros"}}, {"name": "clock", "type": {"type": "long", "logicalType": "time-micros"}}]}`),
		`{"a": "paid", "b": "P", "days": [[2026, 9, 1], [2026, 9, 2]], "local": [2026, 9, 1, 8, 30], "clock": [8, 30]}`))
}

func TestGoWritesAnEmptySliceAsNull(t *testing.T) {
	answers{
		"true":  {"items <> 'x'", "items.sku NOT LIKE 'a%'", "LENGTH(items) = 0", "ALL(items, price < 5)", "items IS NULL", "items[0] IS NULL"},
		"false": {"items = 'x'", "ANY(items, price < 5)", "items IS NOT NULL", "maybe <> 'x'"},
	}.check(t, under(schemaOf(t, "JSON", `{"type": "record", "name": "R", "fields": [{"name": "items", "type": {"type": "array", "items": "string"}},
		{"name": "maybe", "type": ["null", {"type": "array", "items": "string"}]}]}`), `{"items": null, "maybe": null}`))
}

func TestJSONUnderAStringSchema(t *testing.T) {
	text := schemaOf(t, "STRING", "")
	answers{"true": {"n = 5", `value LIKE '{"n"%'`}, "false": {"n = 6"}}.check(t, under(text, `{"n": 5}`))
	answers{"true": {"value = 5", `value LIKE '%"value"%'`}, "false": {"value > 5"}}.check(t, under(text, `{"value": 5}`))
	answers{"true": {"n IS NULL", "value > 4"}}.check(t, under(text, "5"))
	answers{"true": {"value LIKE '{%'"}, "undecided": {"n = 6"}}.check(t, under(text, `{"n": 5`))

	stored, err := payload.SchemaFromAdmin("KEY_VALUE", `{"key": "", "value": ""}`, nil)
	pair, _ := subscription.NewSchema(stored.Type, stored.Data, map[string]string{"kv.encoding.type": "SEPARATED"})
	if err != nil {
		t.Fatal(err)
	}
	answers{"true": {"value.after.n = 5"}, "false": {"value.after.n = 6"}}.check(t, under(pair, `{"after": {"n": 5}}`))
}

func TestAMisspellingInANameIsUndecided(t *testing.T) {
	const fields = `{"name": "note", "type": ["null", "string"]}, {"name": "labels", "type": {"type": "map", "values": "string"}},
		{"name": "items", "type": {"type": "array", "items": {"type": "record", "name": "I", "fields": [{"name": "qty", "type": "int"}]}}}]}`
	for kind, body := range map[string]string{"AVRO": "\x04eu\x00\x00\x02\x02\x00", "JSON": `{"region": "eu", "items": [{"qty": 1}]}`} {
		earlier := schemaOf(t, kind, `{"type": "record", "name": "R", "fields": [{"name": "zone", "type": "string"}, `+fields)
		schema := schemaOf(t, kind, `{"type": "record", "name": "R", "fields": [{"name": "region", "type": "string"}, `+fields).WithEarlier(nil, earlier)
		m := under(schema, body)
		answers{
			"true":  {"region = 'eu'", "note IS NULL", "ANY(items, qty = 1)"},
			"false": {"colour = 'red'", "app.region = 'eu'", "note = 'x'", "labels.regoin = 'x'", "items[3].qty = 1", "regoin = 'eu' AND region = 'us'", "ANY(items, qty = 2)"},
			"undecided": {
				"regoin = 'eu'", "Region = 'eu'", "$.regoin = 'eu'", "zone = 'eu'", "zone IS NULL", "items.qyt = 1", "item.qty = 1", "payload.region = 'eu'", "r.region = 'eu'",
				"qty = 1", "ANY(items, qyt = 1)",
			},
		}.check(t, m)
		m.Properties = map[string]string{"regoin": "us"}
		answers{"false": {"regoin = 'eu'"}}.check(t, m)
	}
}
