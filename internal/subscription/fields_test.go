package subscription

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// registry has a version of each sort, and counts the questions.
type registry struct{ asked int }

var schemasByVersion = func() map[string]*Schema {
	schemas := map[string]*Schema{}
	for version, parts := range map[string][2]string{
		"json":  {"JSON", ""},
		"bytes": {"BYTES", ""},
		"avro":  {"AVRO", `{"type": "record", "name": "R", "fields": [{"name": "n", "type": "int"}]}`},
	} {
		var err error
		if schemas[version], err = NewSchema(parts[0], []byte(parts[1]), nil); err != nil {
			panic(err)
		}
	}
	return schemas
}()

func (r *registry) Schema(version []byte) (*Schema, error) {
	switch r.asked++; string(version) {
	case "late":
		return nil, ErrSchemaPending
	case "lost":
		return nil, errors.New("deleted")
	}
	return schemasByVersion[string(version)], nil
}

func writtenWith(version string) []byte { return entrytest.Bytes(16, []byte(version)) }

func carrying(body string, properties ...string) entrytest.Message {
	return entrytest.Message{Payload: []byte(body), Properties: properties}
}

func batchWith(version string, messages ...entrytest.Message) []byte {
	return entrytest.Frame(entrytest.Members(messages...), entrytest.Varint(11, uint64(len(messages))), writtenWith(version))
}

func subscribed(t *testing.T, source string) *Filter {
	return mustFilter(t, Settings{Scope: Scope{Topic: orders}, Subscription: selecting(source), Consumer: settings{"jms.filtering": "true"}})
}

func init() {
	selector.RegisterParser("Prefix", func(body []byte, arguments []string) (selector.Value, error) {
		if len(body) == 0 {
			return selector.Value{}, errors.New("empty")
		}
		return selector.Bool(strings.HasPrefix(string(body), arguments[0])), nil
	})
}

func TestWhereANameIsLookedUp(t *testing.T) {
	const record = `{"n": 5, "a": {"b": [{"c": "x"}]}, "a.b": 7, "order-id": 1}`
	json, jmsMark := writtenWith("json"), []string{"JMSPulsarMessageType", "text"}
	encrypted, chunked := entrytest.Bytes(13, []byte{0x0a, 0, 0x12, 0}), entrytest.Varint(27, 2)
	single := entrytest.Single
	for _, c := range []struct {
		name, selector string
		data           []byte
		want           Outcome
	}{
		{"a field", "n = 5 AND a.b[0].c = 'x' AND `a.b` = 7 AND `order-id` = 1", single(carrying(record), json), Delivered},
		{"a property wins", "n = 6 AND a.b = 8 AND `a.b` = 8", single(carrying(record, "n", "6", "a.b", "8"), json), Delivered},
		{"an absent field is NULL", "m IS NULL AND a.b[1].c IS NULL AND a IS NOT NULL", single(carrying(record), json), Delivered},
		{"each version has its own schema", "n = 5", single(carrying("\x0a"), writtenWith("avro")), Delivered},
		{"JSON needs no schema", "n = 5", single(carrying(record)), Delivered},
		{"JSON under a schema of bytes", "n = 5", single(carrying(record), writtenWith("bytes")), Delivered},
		{"none registered", "n = 6", single(carrying(record), writtenWith("other")), Dropped},
		{"no schema and no JSON", "n IS NULL AND a.b IS NULL", single(carrying("{n=5}")), Delivered},
		{"no object", "n IS NULL", single(carrying(`[{"n": 5}]`)), Delivered},
		{"JSON that is cut short", "n = 6", single(carrying(`{"n": 5`)), Undecided},
		{"encrypted, with no schema", "n = 5", single(carrying(record), encrypted), Dropped},
		{"a path into that", "a.b = 5", single(carrying(record), encrypted), Undecided},
		{"a chunk of JSON", "n = 6", single(carrying(record), chunked), Undecided},
		{"a chunk of something else", "n = 6", single(carrying("x"), chunked), Dropped},
		{"a chunk that is compressed", "n = 6", single(carrying("x"), chunked, entrytest.Varint(8, 3)), Undecided},
		{"a null value", "n IS NULL AND EXTENSION('json', 'n') IS NULL", single(carrying(""), json, entrytest.Varint(25, 1)), Delivered},
		{"a JMS name on a JMS message", "n IS NULL AND `order-id` IS NULL AND $.n = 5 AND a.b[0].c = 'x' AND ANY(a.b, c = 'x')", single(carrying(record, jmsMark...)), Delivered},
		{"the same with a schema", "n = 5", single(carrying(record, jmsMark...), json), Delivered},
		{"a JMS map", "a.b IS NULL", single(carrying(record, "JMSPulsarMessageType", "map")), Delivered},
		{"a copy with no schema", "a.b[0].c = 'x'", single(carrying("\x0a", "REAL_TOPIC", "t")), Undecided},
		{"a plain name on such a copy", "n = 5", single(carrying("\x0a", "REAL_TOPIC", "t")), Undecided},
		{"a copy with a schema of bytes", "n = 5", single(carrying("\x0a", "REAL_TOPIC", "t"), writtenWith("bytes")), Undecided},
		{"a copy in JSON", "n = 6", single(carrying(record, "REAL_TOPIC", "t")), Dropped},
		{"a name that such a copy lacks", "value = 6", single(carrying(record, "REAL_TOPIC", "t")), Undecided},
		{"a copy that a property settles", "n = 5 AND p = 1", single(carrying("\x0a", "REAL_TOPIC", "t", "p", "2")), Dropped},
		{"a copy that kept its schema", "n = 6", single(carrying(record, "REAL_TOPIC", "t"), json), Dropped},
		{"a copy of a JMS message", "n = 5", single(carrying(record, append(jmsMark, "REAL_TOPIC", "t")...)), Dropped},
		{"malformed", "n = 6", single(carrying(`{"n": 5`), json), Undecided},
		{"malformed, but settled", "n = 6 AND p = 1", single(carrying(`{`, "p", "2"), json), Dropped},
		{"encrypted", "n = 6", single(carrying(record), writtenWith("late"), encrypted), Undecided},
		{"a chunk", "EXTENSION('json', 'n') = 6", single(carrying(record), chunked), Undecided},
		{"a schema that is lost", "n = 6", single(carrying(record), writtenWith("lost")), Undecided},
		{"compressed", "n = 5", entrytest.Frame(entrytest.Compress(entrytest.Zstd, []byte(record)), entrytest.Varint(8, 3), entrytest.Varint(9, uint64(len(record))), json), Delivered},

		{"EXTENSION needs no schema", "EXTENSION('JSON', 'a.b.0.c') = 'x' AND EXTENSION('json', 'n') = 5", single(carrying(record, "n", "6")), Delivered},
		{"a property names the parser", "EXTENSION(format, 'n') = 5", single(carrying(record, "format", "Json")), Delivered},
		{"no property names it", "EXTENSION(format, 'n') IS NULL", single(carrying(record)), Delivered},
		{"the property names none", "EXTENSION(format, 'n') = 6", single(carrying(record, "format", "yaml")), Undecided},
		{"CBOR", "EXTENSION('cbor', 'n') = 5", single(carrying("\xa1\x61n\x05")), Delivered},
		{"MessagePack", "EXTENSION('msgpack', 'n') = 5", single(carrying("\x81\xa1n\x05")), Delivered},
		{"XML", "EXTENSION('xml', 'n') = 5", single(carrying("<r><n>5</n></r>")), Delivered},
		{"CSV", "EXTENSION('csv', '1') = 5", single(carrying("a,5")), Delivered},
		{"a payload that was left out unannounced", "EXTENSION('csv', '1') = 5", single(carrying(""), entrytest.Varint(9, 3)), Undecided},
		{"a registered parser", "EXTENSION('prefix', '{') AND NOT EXTENSION(f, '[')", single(carrying(record, "f", "PREFIX")), Delivered},
		{"its error", "EXTENSION('prefix', '{')", single(carrying("")), Undecided},
		{"its panic", "EXTENSION('prefix')", single(carrying(record)), Undecided},

		{"Pulsar's fields", "{key} = 7 AND {orderingKey} = 'o' AND {eventTime} = 3 AND {publishTime} = 1790000000000 AND {producerName} LIKE 'standalone%'",
			single(entrytest.Message{Key: "7", EventTime: 3}, entrytest.Bytes(18, []byte("o"))), Delivered},
		{"absent ones", "{key} IS NULL AND {orderingKey} IS NULL AND {eventTime} IS NULL", single(carrying("")), Delivered},
		{"those of a retry copy", "{publishTime} = 1 AND {producerName} = 'p'", single(carrying("", "REAL_TOPIC", "t")), Undecided},
		{"the clock", "{time} = 100", single(carrying(""), entrytest.Varint(19, 99)), Delivered},
		{"a delayed message's clock", "{time} = 101", single(carrying(""), entrytest.Varint(19, 101)), Delivered},
	} {
		_, d, explained := subscribed(t, c.selector).ExplainEntry(Entry{Data: c.data, Schemas: new(registry)}, 100, nil)
		if got := d.outcome(0); got != c.want || d.ForNow {
			t.Errorf("%s: %s (for now: %v), want %s: %+v", c.name, got, d.ForNow, c.want, explained)
		} else if result := resultOf(explained[0].Subscription); (result == selector.True) != (got == Delivered) || (result == selector.Undecided) != (got == Undecided) {
			t.Errorf("%s: %s, but explained as %v", c.name, got, result)
		}
	}
}

// Java writes the key of a separated pair in Base64 and says so, which a client does not show.
func TestTheKeyOfAPair(t *testing.T) {
	pair, err := NewSchema("KEY_VALUE", make([]byte, 8), map[string]string{"kv.encoding.type": "SEPARATED", "key.schema.type": "STRING", "value.schema.type": "JSON"})
	if err != nil {
		t.Fatal(err)
	}
	schemas := onlySchema{pair}
	for _, c := range []struct {
		key             string
		isBase64        uint64
		stored, decoded Outcome
	}{
		{"Y29yaw==", 1, Delivered, Delivered}, {"cork", 0, Delivered, Delivered}, {"Y29yaw==", 0, Dropped, Delivered}, {"cmlnYQ==", 1, Dropped, Dropped},
	} {
		f, m := subscribed(t, "key = 'cork' AND value.n = 5"), entrytest.Message{Key: c.key, Payload: []byte(`{"n": 5}`)}
		if _, d := f.Entry(Entry{Data: entrytest.Single(m, writtenWith("1"), entrytest.Varint(17, c.isBase64)), Schemas: schemas}, 0, nil); d.outcome(0) != c.stored {
			t.Errorf("%+v: %s when stored", c, d.outcome(0))
		}
		if _, d := f.Message(Message{Key: c.key, Payload: m.Payload, SchemaVersion: []byte("1"), Schemas: schemas}, 0); d.outcome(0) != c.decoded {
			t.Errorf("%+v: %s when decoded", c, d.outcome(0))
		}
	}
}

type onlySchema struct{ schema *Schema }

func (s onlySchema) Schema([]byte) (*Schema, error) { return s.schema, nil }

func TestTheClockIsReadEachTime(t *testing.T) {
	f, m := subscribed(t, "{time} - {publishTime} < 50"), Message{PublishTime: 100}
	for now, want := range map[int64]Outcome{149: Delivered, 150: Dropped, 0: Dropped} { // 0 is the system's
		if _, d := f.Message(m, now); d.outcome(0) != want {
			t.Errorf("at %d: %s, want %s", now, d.outcome(0), want)
		}
	}
}

func TestWhatIsMissingForNow(t *testing.T) {
	set := setOf(t, "p = 1", "n = 5", "EXTENSION('json', 'n') = 5", "bad = 1")
	m := carrying(`{"n": 5}`, "p", "1", "bad", "x", "bad_jsmtype", "int")
	var judge Judge
	for _, c := range []struct {
		version string
		schemas Schemas
		want    string
	}{
		{"json", new(registry), `[] ""`},
		{"late", new(registry), `[n = 5] "late"`},
		{"bytes", new(registry), `[] ""`},
		{"json", nil, `[] ""`},
	} {
		a := judge.Entry(set, Entry{Data: entrytest.Single(m, writtenWith(c.version)), Schemas: c.schemas})
		var waiting []string
		for _, match := range a.Matches {
			var d Decision
			if d.Decide(a, &Offer{Subscription: Party{Rule: match.Rule}}, 0, nil); d.ForNow {
				waiting = append(waiting, set.members[set.handles[match.Rule]].rule.selector.String())
			}
		}
		slices.Sort(waiting)
		if got := fmt.Sprintf("%v %q", waiting, a.missingSchema); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

type pendingSchemas struct{}

func (pendingSchemas) Schema([]byte) (*Schema, error) { return nil, ErrSchemaPending }

func TestAChunkWaitsToLearnThatItsTopicHasNoSchema(t *testing.T) {
	f := subscribed(t, "n = 5")
	entry := Entry{Data: entrytest.Single(carrying("x"), entrytest.Varint(27, 2)), AssumeSchema: true, Schemas: pendingSchemas{}}
	if _, d := f.Entry(entry, 0, nil); !d.ForNow {
		t.Errorf("%s for good, before the topic's schema is known", d.outcome(0))
	}
	entry.Schemas = onlySchema{}
	if _, d := f.Entry(entry, 0, nil); d.outcome(0) != Dropped {
		t.Errorf("%s on a topic with no schema", d.outcome(0))
	}
}

type failingSchemas struct{ err error }

func (s failingSchemas) Schema([]byte) (*Schema, error) { return nil, s.err }

func TestAMessageThatNamesNoVersion(t *testing.T) {
	const record = `{"n": 5}`
	avro, deleted, ambiguous := onlySchema{schemasByVersion["avro"]}, failingSchemas{ErrSchemaDeleted}, failingSchemas{errors.New("several versions")}
	plain, fromJMS := func(body string) entrytest.Message { return carrying(body) }, func(body string) entrytest.Message { return carrying(body, "JMSPulsarMessageType", "bytes") }
	for i, c := range []struct {
		topic    Schemas
		selector string
		message  entrytest.Message
		want     Outcome
	}{
		{avro, "n = 5", plain("\x0a"), Delivered}, {avro, "n = 5", plain(record), Delivered}, {avro, "n = 6", plain("words"), Undecided},
		{avro, "n = 5", fromJMS("\x0a"), Delivered}, {onlySchema{}, "n IS NULL AND $.n = 5", fromJMS(record), Delivered},
		{deleted, "n = 5 AND m IS NULL", plain(record), Delivered}, {deleted, "n = 6", plain("\x0a"), Undecided}, {deleted, "n IS NULL", fromJMS("\x0a"), Delivered},
		{ambiguous, "n = 6", plain(record), Dropped}, {ambiguous, "m = 6", plain(record), Undecided}, {ambiguous, "n = 6", plain("\x0a"), Undecided},
	} {
		for _, data := range [][]byte{entrytest.Single(c.message), entrytest.Batch(entrytest.LZ4, c.message, c.message)} {
			if _, d := subscribed(t, c.selector).Entry(Entry{Data: data, AssumeSchema: true, Schemas: c.topic}, 0, nil); d.outcome(0) != c.want || d.ForNow {
				t.Errorf("case %d: %s, want %s", i, d.outcome(0), c.want)
			}
		}
	}
}

func TestPlainNamesThatAreOnlyProperties(t *testing.T) {
	const source = "n IS NULL AND `a-b` IS NULL AND p = 1 AND $.n = 5 AND c.d = 2 AND EXTENSION('json', 'n') = 5"
	entry := Entry{Data: entrytest.Single(carrying(`{"n": 5, "a-b": 1, "c": {"d": 2}}`, "p", "1"))}
	for names, want := range map[string]Outcome{"Properties": Delivered, "all": Dropped} {
		for _, s := range []Settings{
			{Subscription: selecting(source, "filterd.plainNames", names)},
			{Subscription: settings{"filterd.plainNames": names}, Consumer: selecting(source), Scope: Scope{Type: Exclusive}},
		} {
			if _, d := mustFilter(t, s).Entry(entry, 0, nil); d.outcome(0) != want {
				t.Errorf("%+v: %s", s, d.outcome(0))
			}
		}
	}
	if _, err := NewFilter(Settings{Subscription: selecting(source, "filterd.plainNames", "fields")}); err == nil {
		t.Error("a value that is not known was guessed at")
	}
}

func TestAbsentNamesAreListed(t *testing.T) {
	set := setOf(t, "p = 1 OR items.n > 1 OR JMSType = 'a'")
	var judge Judge
	for range 2 {
		a := judge.Entry(set, Entry{Data: entrytest.Batch(entrytest.None,
			carrying(`{"items": [{"n": 0}]}`, "p", "2"), carrying(`{"items": [{}]}`, "p", "2"), carrying(`{"items": {"n": 0}}`), carrying("", "p", "2", "items.n", "0"))})
		if got, names := fmt.Sprint(a.lacks), set.namesOf(1); len(names) != 2 || got != fmt.Sprint([]Lack{{names[1], Bitmap{1 << 1}}, {names[0], Bitmap{1 << 2}}}) {
			t.Errorf("%s, of the names %v", got, names)
		}
	}
}

func TestPropertiesThatSettleEverySelectorLeaveThePayloadAlone(t *testing.T) {
	var judge Judge
	set := setOf(t, "p = 'a' AND n > 1", "p = 'b' AND n > 2", "p = 'c' OR n > 3", "p = 'd' AND EXTENSION('json', 'n') > 4", "p = 'e' AND n > 5")
	for p, used := range map[string]bool{"c": false, "a": true} {
		var schemas registry
		if a := judge.Entry(set, Entry{Data: batchWith("json", carrying("{", "p", p), carrying("{", "p", p)), Schemas: &schemas}); (schemas.asked == 1) != used ||
			(len(a.Doubts) > 0) != used {
			t.Errorf("%s: asked %d times for %+v", p, schemas.asked, a)
		}
	}
}

func TestReadsTellOfPayloadAndClock(t *testing.T) {
	for source, want := range map[string]Reads{
		"JMSPriority > 1":                     {},
		"a.b = c":                             {Fields: true, FieldNames: []string{"a.b", "c"}, PathNames: []string{"a.b"}},
		"EXTENSION(format, 'a') = 1":          {Payload: true},
		"{time} > {publishTime}":              {Clock: true, PublishTime: true},
		"{orderingKey} = {producerName}":      {OrderingKey: true, ProducerName: true},
		"{key} = 'k' AND {eventTime} IS NULL": {Key: true, EventTime: true},
	} {
		got := subscribed(t, source).rules.byID[0].Reads()
		if want.Properties = got.Properties; fmt.Sprint(got) != fmt.Sprint(want) || want.Payload != slices.Contains(got.Properties, "format") {
			t.Errorf("%s reads %+v", source, got)
		}
	}
}

// Index, sieve and the two passes of a shared set must give what each selector gives alone, with every value read.
func TestASharedSetAgreesWithEachSelectorOnPayloads(t *testing.T) {
	random := rand.New(rand.NewPCG(31, 32))
	guards := []string{"a = 'x'", "a IN ('1', 'y')", "c.d = 'x'", "`c.d` = 'y'"}
	clauses := append([]string{"b = 1", "b IN (1, 2)", "b > 1", "a IS NULL", "NOT (c.d = 'y')", "EXTENSION('json', 'b') = 2", "EXTENSION(f, 'a') = 'x'", "{key} = 'k'"}, guards...)
	value := func() string { return pick(random, `"x"`, `"y"`, `"z"`, `"1"`, `1`, `2`, `null`, `[]`) }
	counts := map[Outcome]int{}
	var judge Judge
	for range 600 {
		sources, sieved := make([]string, 1+random.IntN(8)), random.IntN(2) == 0
		for i := range sources {
			if sources[i] = pick(random, clauses...) + pick(random, " AND ", " AND ", " OR ") + pick(random, clauses...); sieved {
				sources[i] = pick(random, guards...) + " AND " + pick(random, clauses...)
			}
		}
		messages := make([]entrytest.Message, 1+random.IntN(20))
		for i := range messages {
			messages[i] = carrying(fmt.Sprintf(`{"a": %s, "b": %s, "c": {"d": %s}, "c.d": %s`, value(), value(), value(), value()) + pick(random, "}", "}", "}", "}", ""))
			for _, name := range []string{"a", "b", "c.d", "f"} {
				if random.IntN(2) == 0 {
					messages[i].Properties = append(messages[i].Properties, name, pick(random, "x", "y", "z", "1", "json"))
				}
			}
			messages[i].Key = pick(random, "", "k")
		}
		set, version := setOf(t, sources...), pick(random, "json", "json", "json", "", "late", "bytes")
		answer := judge.Entry(set, Entry{Data: batchWith(version, messages...), Schemas: new(registry)})
		for id, handle := range set.handles {
			var d Decision
			d.Decide(answer, &Offer{Subscription: Party{Rule: id}}, 0, nil)
			alone := subscribed(t, set.members[handle].rule.selector.String())
			for i, stored := range messages {
				m := decoded(stored)
				m.Payload, m.SchemaVersion, m.Schemas = stored.Payload, []byte(version), new(registry)
				e := alone.ExplainMessage(m, 0)
				want := [...]Outcome{selector.False: Dropped, selector.True: Delivered, selector.Unknown: Dropped, selector.Undecided: Undecided}[resultOf(e.Subscription)]
				if counts[want]++; d.outcome(i) != want || e.Outcome != want {
					t.Fatalf("%s on %s %v: %s in the set, %s alone, want %s", alone.rules.byID[0].selector, stored.Payload, stored.Properties, d.outcome(i), e.Outcome, want)
				}
			}
		}
	}
	if min(counts[Dropped], counts[Delivered], counts[Undecided]) < 1000 {
		t.Errorf("%v tests too little", counts)
	}
}

func TestReadingFieldsDoesNotAllocate(t *testing.T) {
	f, m := subscribed(t, "a.b = 'é' AND EXTENSION('json', 'n') > 1 AND EXTENSION(f, 'n') < {time} AND c.d > '2026-01-01' AND ANY(c, e IN (1, 2) AND n / 4 < 1) AND HASH(n) > LENGTH(c)"),
		carrying(`{"a": {"b": "\u00e9"}, "n": 2, "c": [{}, {"d": "2026-01-02T00:00Z", "e": ["1"]}]}`, "f", "json")
	entry := Entry{Data: batchWith("json", m, m), Schemas: new(registry)}
	if _, d := f.Entry(entry, 9, nil); d.outcome(1) != Delivered {
		t.Fatal(d)
	}
	if allocations := testing.AllocsPerRun(20, func() { f.Entry(entry, 9, nil) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestReasonsNameFields(t *testing.T) {
	const record = `{"engine": {"temp": 90}}`
	for _, c := range []struct{ version, body, selector, want string }{
		{"json", record, "engine.temp < 5", "engine.temp is 90"},
		{"json", record, "engine.tmep < 5", "engine.tmep is neither a property nor set in the payload, which has engine.temp"},
		{"json", record, "speed < 5", "speed is neither a property nor set in the payload"},
		{"", record, "temp < 5", "temp is neither a property nor set in the payload, which has engine.temp"},
		{"", `{"a": [{"b": "x"}, {}]}`, "a.b < 5", "a.b is the array ['x', NULL], not a number; that cannot be compared as asked"},
		{"", `{"at": 1780000000}`, "at > '2026-01-01'", "at is 1780000000; a time is in milliseconds, and that number seems to be in another unit"},
		{"", record, "EXTENSION('json', 'Engine.temp') < 5", "EXTENSION('json', 'Engine.temp') is not set in the payload, which has engine.temp"},
		{"", record, "EXTENSION(f, 'a') < 5", "the property f, which names the parser, is not set"},
		{"avro", "\x0a", "N < 5", "N is neither a property nor in the payload's schema, which has n"},
		{"lost", record, "speed < 5", "speed cannot be had: the payload cannot be read: its schema is not to be had: deleted"},
	} {
		e := subscribed(t, c.selector).ExplainMessage(Message{Payload: []byte(c.body), SchemaVersion: []byte(c.version), Schemas: new(registry)}, 0)
		if got := e.Subscription.Clauses[0].Reason; got != c.want {
			t.Errorf("%s: got %q", c.selector, got)
		}
	}
}
