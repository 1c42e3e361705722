package batch

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

func claim(codec entrytest.Codec, body []byte, size, count int) []byte {
	return claimStored(codec, entrytest.Compress(codec, body), size, count)
}

func claimStored(codec entrytest.Codec, stored []byte, size, count int) []byte {
	return entrytest.Frame(stored, entrytest.Varint(8, uint64(codec)), entrytest.Varint(9, uint64(size)), entrytest.Varint(11, uint64(count)))
}

func TestFalseClaimsAreRefusedInLittleMemory(t *testing.T) {
	two := entrytest.Members(entrytest.With("a", "1"), entrytest.With("a", "2"))
	type lie struct {
		data []byte
		want error
	}
	lies := map[string]lie{
		"empty":               {nil, ErrCorrupt},
		"no required fields":  {[]byte{0, 0, 0, 0}, ErrCorrupt},
		"foreign format":      {[]byte(`{"not": "an entry"}`), ErrCorrupt},
		"unknown codec":       {entrytest.Frame(two, entrytest.Varint(8, 9), entrytest.Varint(11, 2)), ErrCorrupt},
		"no members":          {claim(entrytest.None, nil, 0, 0), ErrCorrupt},
		"negative count":      {claim(entrytest.None, two, 0, -1), ErrTooLarge},
		"count past the body": {claim(entrytest.None, two, 0, MaxMembers), ErrCorrupt},
		"one member too many": {claim(entrytest.None, two, 0, 3), ErrCorrupt},
		"one member too few":  {claim(entrytest.None, two, 0, 1), ErrCorrupt},
	}
	noise := make([]byte, 16<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // never fails
	// A frame is a header with or without a window and a content size, and here one raw block.
	for name, header := range map[string][]byte{
		"a window of 256 MiB":      {0, 18 << 3},
		"the largest window":       {0, 0xff},
		"a content size of 64 MiB": binary.LittleEndian.AppendUint32([]byte{0xa0}, maxUncompressed),
		"a content size of 1 TiB":  binary.LittleEndian.AppendUint64([]byte{0xe0}, 1<<40),
	} {
		block := binary.LittleEndian.AppendUint32(nil, uint32(len(noise))<<3|1)[:3]
		frame := slices.Concat([]byte{0x28, 0xb5, 0x2f, 0xfd}, header, block, noise)
		lies["zstd with "+name] = lie{claimStored(entrytest.Zstd, frame, len(noise), 2), ErrCorrupt}
		lies["zstd large with "+name] = lie{claimStored(entrytest.Zstd, frame, maxUncompressed, 2), ErrCorrupt}
	}
	lies["snappy's own size"] = lie{claimStored(entrytest.Snappy, append(binary.AppendUvarint(nil, 1<<31-1), noise...), 100, 2), ErrCorrupt}
	lies["metadata of 4 GiB"] = lie{[]byte{0xff, 0xff, 0xff, 0xff, 0}, ErrCorrupt}
	lies["a member of 4 GiB"] = lie{claim(entrytest.None, append([]byte{0xff, 0xff, 0xff, 0xff}, noise...), 0, 2), ErrCorrupt}
	for _, codec := range entrytest.Codecs[1:] {
		lies[codec.String()+" shorter"] = lie{claim(codec, two, len(two)-1, 2), ErrCorrupt}
		lies[codec.String()+" longer"] = lie{claim(codec, two, len(two)+1, 2), ErrCorrupt}
		lies[codec.String()+" large"] = lie{claim(codec, two, maxUncompressed, 2), ErrCorrupt}
		lies[codec.String()+" huge"] = lie{claim(codec, two, 1<<31, 2), ErrTooLarge}
		lies[codec.String()+" noise"] = lie{claim(codec, noise, maxUncompressed, 2), ErrCorrupt}
		lies[codec.String()+" garbage"] = lie{claimStored(codec, noise, maxUncompressed, 2), ErrCorrupt}
		lies[codec.String()+" bomb"] = lie{claim(codec, make([]byte, 32<<20), 100, 2), ErrCorrupt}
	}
	for name, lie := range lies {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := drain(new(Reader), lie.data, nil)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, lie.want) || allocated > 2<<20 {
			t.Errorf("%s: got %v after allocating %d bytes, want %v", name, err, allocated, lie.want)
		}
	}
}

func TestZstdFramesMayFollowEachOther(t *testing.T) {
	first, second := entrytest.Members(entrytest.With("a", "1")), entrytest.Members(entrytest.Message{Payload: make([]byte, 1<<20)})
	skippable := []byte{0x50, 0x2a, 0x4d, 0x18, 1, 0, 0, 0, 0xff}
	frames := slices.Concat(entrytest.Compress(entrytest.Zstd, first), entrytest.Compress(entrytest.Zstd, second))
	for _, stored := range [][]byte{frames, append(skippable, frames...)} {
		if err := drain(new(Reader), claimStored(entrytest.Zstd, stored, len(first)+len(second), 2), nil); err != nil {
			t.Error(err)
		}
	}
}
