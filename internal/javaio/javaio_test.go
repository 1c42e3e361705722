package javaio

import (
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"
)

// These are the values of BodyVectors.java.
const awkwardText = "a\x00é€😀"

var everyType = []any{
	nil, true, false, int8(math.MinInt8), int16(math.MinInt16), int32(math.MinInt32), int32(7), int64(math.MaxInt64),
	float32(1.5), -2.5e-300, Char('€'), "", awkwardText, []byte{}, []byte{1, 255},
}

func numbered(values []any) map[string]any {
	entries := map[string]any{}
	for i, value := range values {
		entries[fmt.Sprintf("k%02d", i)] = value
	}
	return entries
}

func writtenByJava(t testing.TB, name string) []byte {
	t.Helper()
	packed, err := os.ReadFile("testdata/" + name + ".gz")
	if err != nil {
		t.Fatal(err)
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	body, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func TestAStreamIsReadAndWrittenAsJavaDoes(t *testing.T) {
	java := writtenByJava(t, "stream")
	if got, err := ReadStream(java); err != nil || !reflect.DeepEqual(got, everyType) {
		t.Errorf("read %#v, %v", got, err)
	}
	if got, err := WriteStream(everyType); err != nil || !bytes.Equal(got, java) {
		t.Errorf("wrote %x, %v\nwant  %x", got, err, java)
	}
}

func TestAMapIsReadAndWrittenAsJavaDoes(t *testing.T) {
	for _, test := range []struct {
		vector   string
		values   map[string]any
		readOnly bool
	}{
		{vector: "map", values: numbered(everyType)},
		{vector: "map-empty", values: map[string]any{}},
		{vector: "map-long", values: map[string]any{
			strings.Repeat("k", 300):  strings.Repeat("s", 65535),        // a long block, and the longest short string
			strings.Repeat("€", 1000): strings.Repeat(awkwardText, 5000), // blocks that split a character, and a long string
		}},
		{vector: "map-shared", readOnly: true, values: map[string]any{"a": "v", "b": "v", "c": int32(7), "d": int32(7), "e": []byte{1}, "f": []byte{1}}},
		{vector: "map-half-pair", readOnly: true, values: map[string]any{"k": "a\ufffdz"}},
	} {
		t.Run(test.vector, func(t *testing.T) {
			java := writtenByJava(t, test.vector)
			if got, err := ReadMap(java); err != nil || !reflect.DeepEqual(got, test.values) {
				t.Errorf("read %.500s, %v", fmt.Sprint(got), err)
			}
			if got, err := WriteMap(test.values); !test.readOnly && (err != nil || !bytes.Equal(got, java)) {
				t.Errorf("wrote %.500x, %v\nwant  %.500x", got, err, java)
			}
		})
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func TestAnyOtherClassIsRefusedByName(t *testing.T) {
	for vector, class := range map[string]string{
		"map-date": "java.util.Date", "map-decimal": "java.math.BigDecimal", "map-enum": "java.time.DayOfWeek", "map-ints": "[I",
	} {
		_, err := ReadMap(writtenByJava(t, vector))
		wantError(t, err, fmt.Sprintf(`entry "k": class %q is refused`, class))
	}
}

func TestABrokenBodyIsAnErrorAndCostsLittle(t *testing.T) {
	const (
		entryK  = "aced0005 7707 00000001 00016b"
		array   = "72 0002 5b42 acf317f8060854e0 02 0000 78"
		integer = "72 0011 6a6176612e6c616e672e496e7465676572 12e2a0a4f7818738 02 0001 49 0005 76616c7565 78"
	)
	readMap := func(body []byte) error { _, err := ReadMap(body); return err }
	readStream := func(body []byte) error { _, err := ReadStream(body); return err }
	for _, test := range []struct {
		name       string
		read       func([]byte) error
		body, want string
	}{
		{"JSON", readMap, "7b7d", "does not begin as Java's"},
		{"an object's body", readMap, "aced0005 74 0001 76", "type code 0x74 stands where a count"},
		{"a huge count", readMap, "aced0005 7704 7fffffff", "after 0 entries: the body ends too soon"},
		{"a huge block", readMap, "aced0005 7a 7fffffff 00", "ends too soon"},
		{"a huge string", readMap, entryK + "7c 7fffffffffffffff 00", `entry "k": the body ends too soon`},
		{"a negative array", readMap, entryK + "75" + array + "70 ffffffff 00", "ends too soon"},
		{"a reference ahead", readMap, entryK + "71 007e0000", "names nothing"},
		{"a reference below the first", readMap, entryK + "71 00000000", "names nothing"},
		{"a class that is its own parent", readMap, entryK + "73" + integer + "71 007e0000 00000007", "not described as Java does"},
		{"parents without end", readMap, entryK + "73" + strings.Repeat(integer, 1000), "not described as Java does"},
		{"another version of a class", readMap, entryK + "75" + strings.Replace(array, "acf3", "0000", 1) + "70 00000000", "not described"},
		{"an array sent as an object", readMap, entryK + "73" + array + "70 00000000", "does not fit its class"},
		{"a class as a value", readMap, "aced0005 7707 00000002 00016b 75" + array + "70 00000000 7703 00016c 71 007e0000", "refers to a class"},
		{"a value as a class", readMap, "aced0005 7707 00000002 00016b 740000 7703 00016c 73 71 007e0000", "refers to a value"},
		{"a proxy", readMap, entryK + "73 7d", `"java.lang.reflect.Proxy" is refused`},
		{"data after a key", readMap, "aced0005 7708 00000001 00016b 00 70", "other data"},
		{"more than the count", readMap, entryK + "70 7703 00016c 70", "after 1 entries: 6 bytes follow"},
		{"an unknown tag", readStream, "0b 0c", "value 1: 12 is not the tag"},
		{"a huge array", readStream, "0a 7fffffff 00", "ends too soon"},
		{"four-byte UTF-8", readStream, "02 0004 f09f9880", "modified UTF-8"},
		{"half a character", readStream, "02 0002 e282", "modified UTF-8"},
		{"a bad second byte", readStream, "02 0002 c341", "modified UTF-8"},
	} {
		t.Run(test.name, func(t *testing.T) {
			body, err := hex.DecodeString(strings.ReplaceAll(test.body, " ", ""))
			if err != nil {
				t.Fatal(err)
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			err = test.read(body)
			runtime.ReadMemStats(&after)
			wantError(t, err, test.want)
			if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20 {
				t.Errorf("it allocated %d bytes", used)
			}
		})
	}
}

func TestAMapCutAnywhereIsAnError(t *testing.T) {
	whole := writtenByJava(t, "map")
	for size := len(serialHeader); size < len(whole); size++ {
		if _, err := ReadMap(whole[:size]); !errors.Is(err, errCutShort) {
			t.Fatalf("cut to %d of %d bytes: %v", size, len(whole), err)
		}
	}
}

func TestWhatJavaCouldNotReadIsNotWritten(t *testing.T) {
	tooLong := strings.Repeat("€", 21846)
	_, err := WriteStream([]any{1, tooLong})
	wantError(t, err, "value 1: the string takes 65538 bytes")
	_, err = WriteMap(map[string]any{tooLong: 1})
	wantError(t, err, "the string takes 65538 bytes")
	for value, want := range map[any]string{"\xff": "not UTF-8", uint16(1): "JMS has no uint16", [1]string{}: "JMS has no [1]string"} {
		_, err = WriteStream([]any{value})
		wantError(t, err, want)
		_, err = WriteMap(map[string]any{"k": value})
		wantError(t, err, want)
	}
}

func randomText(random *rand.Rand) string {
	runes := make([]rune, random.IntN(1<<random.IntN(11)))
	for i := range runes {
		runes[i] = random.Int32N(1 << random.IntN(21))
	}
	return string(runes)
}

func randomValue(random *rand.Rand) any {
	switch choice := random.IntN(len(primitives) + 3); choice - len(primitives) {
	case 0:
		return nil
	case 1:
		return randomText(random)
	case 2:
		return []byte(randomText(random))
	default:
		return primitives[choice].fromBits(random.Uint64() >> random.IntN(65))
	}
}

// same compares types too, and finds NaN equal to itself.
func same(a, b any) bool {
	return reflect.TypeOf(a) == reflect.TypeOf(b) && fmt.Sprintf("%#v", a) == fmt.Sprintf("%#v", b)
}

func checkStreamRoundTrip(t *testing.T, values []any) {
	t.Helper()
	body, unwritten := WriteStream(values)
	got, err := ReadStream(body)
	if err := errors.Join(unwritten, err); err != nil || len(got) != len(values) {
		t.Fatalf("%d values came back as %d: %v", len(values), len(got), err)
	}
	clear(body) // the values must not share it
	for i := range values {
		if !same(got[i], values[i]) {
			t.Fatalf("%#v came back as %#v", values[i], got[i])
		}
	}
}

func checkMapRoundTrip(t *testing.T, values map[string]any) {
	t.Helper()
	body, unwritten := WriteMap(values)
	got, err := ReadMap(body)
	if err := errors.Join(unwritten, err); err != nil || len(got) != len(values) {
		t.Fatalf("%d entries came back as %d: %v", len(values), len(got), err)
	}
	clear(body)
	for key, want := range values {
		if value, exists := got[key]; !exists || !same(value, want) {
			t.Fatalf("%q: %#v came back as %#v", key, want, value)
		}
	}
}

func TestRandomValuesComeBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		values, entries := make([]any, random.IntN(20)), map[string]any{}
		for i := range values {
			values[i] = randomValue(random)
			entries[randomText(random)] = values[i]
		}
		checkStreamRoundTrip(t, values)
		checkMapRoundTrip(t, entries)
	}
}

// A string may grow when it is written again, so the fuzzers leave out inputs that could pass Java's limit.
const maxFuzzedBytes = math.MaxUint16 / 2

func FuzzReadStream(f *testing.F) {
	f.Add(writtenByJava(f, "stream"))
	f.Fuzz(func(t *testing.T, body []byte) {
		if values, err := ReadStream(body); err == nil && len(body) <= maxFuzzedBytes {
			checkStreamRoundTrip(t, values)
		}
	})
}

func FuzzReadMap(f *testing.F) {
	for _, vector := range []string{"map", "map-empty", "map-shared", "map-half-pair", "map-date", "map-enum"} {
		f.Add(writtenByJava(f, vector))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if values, err := ReadMap(body); err == nil && len(body) <= maxFuzzedBytes {
			checkMapRoundTrip(t, values)
		}
	})
}
