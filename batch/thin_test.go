package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/pulsar-filter/pulsar-filter/internal/entrytest"
	"github.com/pulsar-filter/pulsar-filter/internal/workload"
)

// parts is an entry taken apart with no help from the writer.
type parts struct {
	lead, otherFields []byte
	hasChecksum       bool
	sizes             []uint64
	members           []string
	stored            [][]byte // each member's own bytes
}

func takeApart(data []byte) (p parts, err error) {
	var r Reader
	if err := errors.Join(VerifyChecksum(data), r.Open(data, nil)); err != nil {
		return p, err
	}
	if hasMagic(data, brokerMetadataMagic) {
		p.lead = data[:6+binary.BigEndian.Uint32(data[2:])]
	}
	p.hasChecksum = hasMagic(data[len(p.lead):], checksumMagic)
	for meta := r.metadata; len(meta) > 0; {
		var f field
		end := f.read(meta, 0)
		if f.tag == protowire.EncodeTag(9, protowire.VarintType) {
			p.sizes = append(p.sizes, f.value)
		} else {
			p.otherFields = append(p.otherFields, meta[:end]...)
		}
		meta = meta[end:]
	}
	for start := 0; r.header.Batched; start = r.Offset() {
		m := r.Next()
		if m == nil {
			break
		}
		payload, _ := r.Payload() // that of a member cannot fail
		p.members, p.stored = append(p.members, describe(m, payload)), append(p.stored, r.body[start:r.Offset()])
	}
	return p, r.Err()
}

func describe(m *Message, payload []byte) string {
	return fmt.Sprintf("%d %q %q %q %d %t %t %q", m.Index, propertiesOf(m), m.Key, m.OrderingKey, m.EventTime, m.NullValue, m.CompactedOut, payload)
}

// checkThinning returns false if the data is no sound batch.
func checkThinning(t *testing.T, thinner *Thinner, data []byte, emptied []uint64) bool {
	t.Helper()
	original := bytes.Clone(data)
	whole, unsound := takeApart(data)
	var r Reader
	_ = drain(&r, data, testNames) // the thinner must repeat the error
	if err := thinner.Open(&r); err != nil {
		if _, again := thinner.Append(nil, emptied); again == nil || unsound == nil && len(whole.members) > 0 {
			t.Fatalf("Open gave %v and Append %v, for %q", err, again, data)
		}
		return false
	}
	if unsound != nil {
		return false // in what testNames does not read
	}
	const prefix = "before"
	written, err := thinner.Append([]byte(prefix), emptied)
	thin, readErr := takeApart(bytes.TrimPrefix(written, []byte(prefix)))
	if err := errors.Join(err, readErr); err != nil || len(thin.members) != len(whole.members) {
		t.Fatalf("%d of %d members were read back: %v, from %q", len(thin.members), len(whole.members), err, data)
	}
	size := 0
	for i, got := range thin.members {
		size += len(thin.stored[i])
		if i/64 < len(emptied) && emptied[i/64]&(1<<(i%64)) != 0 {
			whole.members[i], whole.stored[i] = describe(&Message{Index: i, CompactedOut: true}, nil), []byte{0, 0, 0, 4, 0x18, 0, 0x20, 1}
		}
		if got != whole.members[i] || !bytes.Equal(thin.stored[i], whole.stored[i]) {
			t.Fatalf("member %d is %.200s, want %.200s", i, got, whole.members[i])
		}
	}
	if want := slices.Repeat([]uint64{uint64(size)}, len(whole.sizes)); !slices.Equal(thin.sizes, want) || thinner.Size(emptied) != size {
		t.Fatalf("the copy states %d bytes and Size %d, want %d", thin.sizes, thinner.Size(emptied), want)
	}
	if !bytes.Equal(thin.lead, whole.lead) || !bytes.Equal(thin.otherFields, whole.otherFields) || thin.hasChecksum != whole.hasChecksum {
		t.Fatalf("the copy's head is %q, and the original's %q", written[:min(len(written), 200)], data[:min(len(data), 200)])
	}
	if !bytes.Equal(data, original) {
		t.Fatal("the original was changed")
	}
	return true
}

// randomBitmap is dense or sparse, and may be shorter or longer than the batch.
func randomBitmap(random *rand.Rand) []uint64 {
	bitmap, kind := make([]uint64, random.IntN(5)), random.IntN(4)
	for w := range bitmap {
		bitmap[w] = []uint64{random.Uint64(), ^uint64(0), 1 << random.IntN(64), ^(1 << random.IntN(64))}[kind]
	}
	return bitmap
}

func randomBatch(random *rand.Rand) []byte {
	messages := make([]entrytest.Message, 1+random.IntN(200)>>random.IntN(8))
	for i := range messages {
		m := &messages[i]
		m.Payload = make([]byte, random.IntN(3000)>>random.IntN(12))
		for at := range len(m.Payload) * random.IntN(2) { // or else zeros, which compress
			m.Payload[at] = byte(random.Uint32())
		}
		m.Properties = slices.Repeat([]string{"region", strings.Repeat("v", random.IntN(200))}, random.IntN(3))
		m.Key, m.EventTime, m.CompactedOut = strings.Repeat("k", random.IntN(3)), random.Int64N(3), random.IntN(20) == 0
	}
	codec, body := entrytest.Codecs[random.IntN(len(entrytest.Codecs))], entrytest.Members(messages...)
	size := entrytest.Varint(9, uint64(len(body)))
	fields := [][]byte{entrytest.Varint(8, uint64(codec)), entrytest.Varint(11, uint64(len(messages)))}
	if codec != entrytest.None {
		fields = append(fields, size)
	}
	transaction := append(entrytest.Varint(22, random.Uint64()), entrytest.Varint(23, random.Uint64())...)
	unknown := protowire.AppendFixed64(protowire.AppendTag(entrytest.Bytes(900, size), 901, protowire.Fixed64Type), random.Uint64())
	for _, optional := range [][]byte{size, transaction, unknown, entrytest.Bytes(6, []byte("key")), entrytest.Bytes(16, make([]byte, 8))} {
		if random.IntN(2) == 0 {
			fields = append(fields, optional)
		}
	}
	random.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
	data := entrytest.Frame(entrytest.Compress(codec, body), fields...)
	if random.IntN(4) == 0 {
		data = data[magicSize+checksumSize:]
	}
	if random.IntN(2) == 0 {
		index := entrytest.Varint(2, random.Uint64())
		data = slices.Concat([]byte{0x0e, 0x02, 0, 0, 0, byte(len(index))}, index, data)
	}
	return data
}

func TestAnyBatchThinnedByAnyBitmapReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(21, 22))
	var thinner Thinner
	for range 600 {
		if data := randomBatch(random); !checkThinning(t, &thinner, data, randomBitmap(random)) {
			t.Fatalf("%q was refused", data)
		}
	}
	odd, sound := oddEntries(), 0
	for range 1500 {
		if checkThinning(t, &thinner, odd.Entry()[magicSize+checksumSize:], randomBitmap(random)) {
			sound++
		}
	}
	if sound < 300 {
		t.Errorf("only %d odd entries were thinned, which tests too little", sound)
	}
}

func TestBatchesOfRealClientsAreThinned(t *testing.T) {
	var thinner Thinner
	for _, stored := range entrytest.ReadStored(t, "testdata") {
		var r Reader
		isBatch := r.Open(stored.Data, nil) == nil && r.Header().Batched
		for _, emptied := range []uint64{0, 1, 0b10101010, ^uint64(2), ^uint64(0)} {
			if checkThinning(t, &thinner, stored.Data, []uint64{emptied}) != isBatch {
				t.Errorf("%s: it is a batch that can be read: %t", stored.File, isBatch)
			}
		}
	}
}

func TestACopyDoesNotVouchForDamage(t *testing.T) {
	data := entrytest.Batch(entrytest.None, entrytest.Message{}, entrytest.Message{Payload: []byte("100")})
	data[len(data)-1]++
	var r Reader
	if err := drain(&r, data, nil); err != nil {
		t.Fatal(err)
	}
	if err := new(Thinner).Open(&r); !errors.Is(err, ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestAThinnerChecksWhatTheReaderHasNotReached(t *testing.T) {
	members := entrytest.Members(entrytest.With("a", "b"), entrytest.Message{Payload: []byte("100")})
	for name, body := range map[string][]byte{"cut short": members[:len(members)-1], "too long": append(members, 0)} {
		var r Reader
		if err := r.Open(entrytest.Frame(body, entrytest.Varint(11, 2)), nil); err != nil {
			t.Fatal(err)
		}
		if err := new(Thinner).Open(&r); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzThinner(f *testing.F) {
	for _, stored := range entrytest.ReadStored(f, "testdata") {
		if _, unchecked, _ := cutChecksum(stored.Data); len(stored.Data) < 4096 {
			f.Add(stored.Data, uint64(1), uint64(0))
			f.Add(unchecked, ^uint64(4), ^uint64(0)) // a checksum would stop nearly every change
		}
	}
	var thinner Thinner
	f.Fuzz(func(t *testing.T, data []byte, low, high uint64) {
		checkThinning(t, &thinner, data, []uint64{low, high})
	})
}

// BenchmarkThinner keeps one member of 100 × 1 KiB.
func BenchmarkThinner(b *testing.B) {
	var messages []entrytest.Message
	for _, payload := range workload.Payloads(100, 1024) {
		messages = append(messages, entrytest.Message{Properties: []string{"lane", "none"}, Payload: payload})
	}
	for _, codec := range entrytest.Codecs {
		var r Reader
		var thinner Thinner
		if err := errors.Join(r.Open(entrytest.Batch(codec, messages...), nil), thinner.Open(&r)); err != nil {
			b.Fatal(err)
		}
		b.Run(codec.String()+"/open", func(b *testing.B) {
			for b.Loop() {
				_ = thinner.Open(&r) // it has passed above
			}
		})
		b.Run(codec.String()+"/copy", func(b *testing.B) {
			var thin []byte
			for b.Loop() {
				thin, _ = thinner.Append(thin[:0], []uint64{^uint64(2), ^uint64(0)}) // the tests check it
			}
			b.ReportMetric(float64(len(thin)), "bytes")
		})
	}
}
