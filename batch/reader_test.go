package batch

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

func drain(r *Reader, data []byte, names *Names) error {
	if err := r.Open(data, names); err != nil {
		return err
	}
	for r.Next() != nil {
		continue
	}
	return r.Err()
}

func TestEntriesOfRealClients(t *testing.T) {
	var r Reader
	for _, stored := range entrytest.ReadStored(t, "testdata") {
		t.Run(stored.File, func(t *testing.T) {
			if err := VerifyChecksum(stored.Data); err != nil {
				t.Fatal(err)
			}
			err := r.Open(stored.Data, nil)
			if stored.Unreadable {
				if !errors.Is(err, ErrEncrypted) || r.Header().Size != len(stored.Messages) {
					t.Fatalf("got %v and %+v", err, r.Header())
				}
				return
			}
			if h := r.Header(); h.Chunked != strings.Contains(stored.File, "chunk") || h.Marker != strings.Contains(stored.File, "marker") {
				t.Errorf("header is %+v", h)
			}
			count := 0
			for m := r.Next(); m != nil; m = r.Next() {
				if m.CompactedOut {
					continue
				}
				if stored.Count == 0 {
					checkMessage(t, &r, m, stored, count)
				}
				count++
			}
			if want := max(stored.Count, len(stored.Messages)); r.Err() != nil || count != want {
				t.Errorf("read %d of %d messages: %v", count, want, r.Err())
			}
		})
	}
}

func checkMessage(t *testing.T, r *Reader, m *Message, stored entrytest.Stored, nth int) {
	want := stored.Messages[nth]
	if want.Index != nil {
		nth = *want.Index
	}
	sameKey := m.Key == nil && want.Key == nil || want.Key != nil && string(m.Key) == *want.Key
	if m.Index != nth || !sameKey || string(m.OrderingKey) != want.OrderingKey || m.NullValue != want.NullValue ||
		!maps.Equal(PropertiesOf(m), want.Properties) {
		t.Errorf("message %d is %+v, want %+v", nth, m, want)
	}
	payload, err := r.Payload()
	if h := r.Header(); h.Chunked && errors.Is(err, ErrChunk) || h.Encrypted && errors.Is(err, ErrEncrypted) {
		return
	}
	if sum := fmt.Sprintf("%x", sha256.Sum256(payload)); err != nil || sum != want.SHA256 {
		t.Errorf("message %d has the wrong payload: %v", nth, err)
	}
}

func TestNamesKeepExactlyTheWantedProperties(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	pool := []string{"", "a", "axb", "ayb", "azb", "region", "città", strings.Repeat("n", 123), strings.Repeat("n", 300)}
	for i := range 2 * longestChain { // these share a bucket
		pool = append(pool, fmt.Sprintf("p%02d", i))
	}
	var r Reader
	for range 2000 {
		var wanted, properties []string
		for _, name := range pool {
			if random.IntN(2) == 0 {
				wanted = append(wanted, name)
			}
		}
		var want []string
		for range random.IntN(8) {
			name, value := pool[random.IntN(len(pool))], strings.Repeat("v", random.IntN(3)*random.IntN(100))
			properties = append(properties, name, value)
			if number := slices.Index(wanted, name); number >= 0 {
				want = append(want, fmt.Sprint(number, name, value))
			}
		}
		message := entrytest.With(properties...)
		for _, data := range [][]byte{entrytest.Single(message), entrytest.Batch(entrytest.None, message)} {
			if err := r.Open(data, NewNames(wanted)); err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, p := range r.Next().Properties {
				got = append(got, fmt.Sprint(p.Number, string(p.Name), string(p.Value)))
			}
			if !slices.Equal(got, want) {
				t.Fatalf("of %q, kept %q, want %q", properties, got, want)
			}
		}
	}
}

func TestRepeatedPropertiesAreBounded(t *testing.T) {
	m := entrytest.With(slices.Repeat([]string{"a", ""}, 4*maxProperties)...)
	for _, data := range [][]byte{entrytest.Single(m), entrytest.Batch(entrytest.Zstd, m)} {
		var r Reader
		if err := drain(&r, data, NewNames([]string{"a"})); !errors.Is(err, ErrTooLarge) || cap(r.message.Properties) > 2*maxProperties {
			t.Errorf("got %v, with room for %d properties", err, cap(r.message.Properties))
		}
	}
}

func TestTheMostCompressibleBatchesOpen(t *testing.T) {
	for _, codec := range entrytest.Codecs {
		if err := drain(new(Reader), entrytest.Batch(codec, entrytest.Message{Payload: make([]byte, 16<<20)}), nil); err != nil {
			t.Errorf("%v: %v", codec, err)
		}
	}
}

func TestDamageIsCaughtAndNeverPanics(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	names := NewNames([]string{"qty", "region"})
	var r Reader
	for _, stored := range entrytest.ReadStored(t, "testdata") {
		for range 200 {
			data := bytes.Clone(stored.Data)
			at := random.IntN(len(data))
			data[at] ^= byte(1 + random.IntN(255))
			const leadingParts = 32 // broker entry metadata is outside the checksum
			if drain(&r, data, names) == nil && at >= leadingParts && VerifyChecksum(data) == nil {
				t.Fatalf("%s: a changed byte at %d went unnoticed", stored.File, at)
			}
			if drain(&r, stored.Data[:at], names) == nil && VerifyChecksum(stored.Data[:at]) == nil {
				t.Fatalf("%s: a cut at %d went unnoticed", stored.File, at)
			}
		}
	}
}

func PropertiesOf(m *Message) map[string]string {
	properties := map[string]string{}
	for _, p := range m.Properties {
		properties[string(p.Name)] = string(p.Value)
	}
	return properties
}
