package batch_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/batch"
	"github.com/pulsar-filter/pulsar-filter/internal/batch/sieve"
	"github.com/pulsar-filter/pulsar-filter/internal/batch/wire"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

// plainFields reads with no fast path: the last of each field by tag, and the properties.
// All are nil on a fault.
func plainFields(meta []byte, propertyTag uint64) (last map[uint64]wire.Field, content map[uint64][]byte, properties []batch.Property) {
	last, content = map[uint64]wire.Field{}, map[uint64][]byte{}
	for at := 0; at < len(meta); {
		var f wire.Field
		if at = f.Read(meta, at); at < 0 {
			return nil, nil, nil
		}
		if last[f.Tag] = f; f.Tag&7 == wire.WireBytes {
			content[f.Tag] = f.Bytes(meta, at)
		}
		if f.Tag == propertyTag {
			_, pair, _ := plainFields(content[f.Tag], 0)
			if pair[wire.TagPropertyName] == nil || pair[wire.TagPropertyValue] == nil {
				return nil, nil, nil
			}
			properties = append(properties, batch.Property{Name: pair[wire.TagPropertyName], Value: pair[wire.TagPropertyValue]})
		}
	}
	return last, content, properties
}

// plainMessages returns the messages of an entry up to its first fault, and whether it has none.
func plainMessages(data []byte) (messages []batch.Message, ok bool) {
	_, rest, _ := batch.CutChecksum(data)
	meta, _, _ := batch.CutSized(rest)
	last, content, properties := plainFields(meta, wire.TagProperty)
	if last[wire.TagProducerName].Tag == 0 || last[wire.TagSequenceID].Tag == 0 || last[wire.TagPublishTime].Tag == 0 {
		return nil, false
	}
	var opener batch.Reader // for the header's meaning and the codecs, which have no fast path
	if err := opener.Open(data, nil); err != nil || opener.Header().Marker {
		// Had a fast path refused this sound metadata, the caller must see a difference.
		return nil, err == nil || strings.Contains(err.Error(), "metadata does not parse")
	}
	if !opener.Header().Batched {
		return []batch.Message{{
			Properties: properties, Key: content[wire.TagKey], OrderingKey: content[wire.TagOrderingKey],
			EventTime: int64(last[wire.TagEventTime].Value), NullValue: last[wire.TagNullValue].Value != 0,
		}}, true
	}
	rest = wire.CursorOf(&opener).Body
	for index := range opener.Header().Size {
		meta, rest, _ = batch.CutSized(rest)
		last, content, properties = plainFields(meta, wire.TagMemberProperty)
		payload := last[wire.TagMemberPayloadSize]
		if payload.Tag == 0 || payload.Value > uint64(len(rest)) {
			return messages, false
		}
		if rest = rest[payload.Value:]; index == opener.Header().Size-1 && len(rest) > 0 {
			return messages, false
		}
		messages = append(messages, batch.Message{
			Index: index, Properties: properties, Key: content[wire.TagMemberKey], OrderingKey: content[wire.TagMemberOrderingKey],
			EventTime: int64(last[wire.TagMemberEventTime].Value), NullValue: last[wire.TagMemberNullValue].Value != 0,
			CompactedOut: last[wire.TagMemberCompactedOut].Value != 0,
		})
	}
	return messages, true
}

func sameMessage(a, b *batch.Message) bool {
	return a.Index == b.Index && bytes.Equal(a.Key, b.Key) && bytes.Equal(a.OrderingKey, b.OrderingKey) &&
		a.EventTime == b.EventTime && a.NullValue == b.NullValue && a.CompactedOut == b.CompactedOut &&
		slices.EqualFunc(a.Properties, b.Properties, func(p, q batch.Property) bool {
			return p.Number == q.Number && bytes.Equal(p.Name, q.Name) && bytes.Equal(p.Value, q.Value)
		})
}

var (
	longName    = strings.Repeat("n", wire.KeyedBytes)
	wantedNames = []string{"region", "region_jsmtype", "qty", "", longName, longName + "x"}
	otherNames  = []string{"regio", "regiom", "qtx", longName[1:] + "m", longName + "y", strings.Repeat("n", 121)}
	soughtTexts = []string{"eu", "", "1234567", "12345678", "customer-000000017", strings.Repeat("v", 113), strings.Repeat("v", 300)}
	otherTexts  = []string{"us", "e", "eu\x00", "string", "strinG", "123456", "customer-000000018", strings.Repeat("v", 114)}

	testNames = batch.NewNames(wantedNames)
	testSieve = sieve.New(map[string][]string{"region": soughtTexts, longName: soughtTexts[:1]}, map[string]string{"region_jsmtype": "string"})
)

// mayPass says in plain words what testSieve was asked for.
func mayPass(m *batch.Message) bool {
	properties := batch.PropertiesOf(m)
	region, hasRegion := properties["region"]
	long, hasLong := properties[longName]
	typeName, isTyped := properties["region_jsmtype"]
	return hasRegion && !slices.Contains(soughtTexts, region) && hasLong && long != soughtTexts[0] && (!isTyped || typeName == "string")
}

// checkAgainstPlainReading returns how many members Skip passed.
func checkAgainstPlainReading(t *testing.T, r *batch.Reader, data []byte) (skipped int) {
	want, wantOK := plainMessages(data)
	for i := range want {
		m := &want[i]
		if len(m.Properties) > batch.MaxProperties {
			return 0
		}
		for j := range m.Properties {
			m.Properties[j].Number = slices.Index(wantedNames, string(m.Properties[j].Name))
		}
		m.Properties = slices.DeleteFunc(m.Properties, func(p batch.Property) bool { return p.Number < 0 })
	}
	for _, skips := range []bool{false, true} {
		_ = r.Open(data, testNames) // Err repeats it
		next := 0
		for ; ; next++ {
			if skips {
				for range testSieve.Skip(wire.CursorOf(r)) {
					if next >= len(want) || want[next].CompactedOut || !mayPass(&want[next]) {
						t.Fatalf("message %d was skipped in %q", next, data)
					}
					next, skipped = next+1, skipped+1
				}
			}
			m := r.Next()
			if m == nil {
				break
			}
			if next >= len(want) || !sameMessage(m, &want[next]) || testSieve.Passes(m) && !mayPass(m) {
				t.Fatalf("message %d is misread or wrongly passed as %+v in %q", next, m, data)
			}
		}
		if next != len(want) || (r.Err() == nil) != wantOK {
			t.Fatalf("read %d messages, want %d, and then %v, in %q", next, len(want), r.Err(), data)
		}
	}
	return skipped
}

func oddEntries() entrytest.Odd {
	random := rand.New(rand.NewPCG(13, 14))
	names, texts := slices.Concat(wantedNames, otherNames), slices.Concat(soughtTexts, otherTexts, otherTexts)
	return entrytest.Odd{Rand: random, Properties: func() (properties []string) {
		for _, name := range []string{names[random.IntN(len(names))], "region", longName, names[random.IntN(len(names))]} {
			if random.IntN(8) > 0 {
				properties = append(properties, name, texts[random.IntN(len(texts))])
			}
		}
		return properties
	}}
}

func TestFastPathsAgreeWithPlainReading(t *testing.T) {
	var r batch.Reader
	odd, skipped := oddEntries(), 0
	for range 2500 {
		skipped += checkAgainstPlainReading(t, &r, odd.Entry())
	}
	if skipped < 1200 {
		t.Errorf("only %d members were skipped, which tests too little", skipped)
	}
}

// Random damage seldom hits the few bytes that a fast path could take on trust.
func TestFastPathsAgreeOnEveryChangeOfOneByte(t *testing.T) {
	m := entrytest.Message{Properties: []string{"region", "us", "x", "y", longName, "z"}, Key: strings.Repeat("k", 127), EventTime: 300, Payload: []byte{0x40, 1}}
	var r batch.Reader
	for _, data := range [][]byte{entrytest.Single(m), entrytest.Batch(entrytest.None, m, entrytest.Message{Payload: make([]byte, 300)})} {
		for at := range min(len(data), 130) {
			old := data[at]
			for b := range 256 {
				data[at] = byte(b)
				checkAgainstPlainReading(t, &r, data)
			}
			data[at] = old
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, stored := range entrytest.ReadStored(f, "testdata") {
		if len(stored.Data) < 4096 {
			f.Add(stored.Data)
		}
	}
	for odd, seeds := oddEntries(), 0; seeds < 20; {
		if data := odd.Entry(); len(data) < 1500 {
			f.Add(data)
			seeds++
		}
	}
	var r batch.Reader
	f.Fuzz(func(t *testing.T, data []byte) { checkAgainstPlainReading(t, &r, data) })
}
