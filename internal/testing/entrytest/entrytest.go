// Package entrytest writes stored entries for tests and benchmarks.
package entrytest

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/golang/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"google.golang.org/protobuf/encoding/protowire"
)

// Codec is a value of the metadata's compression field.
type Codec uint64

// The codecs, in Pulsar's numbering.
const (
	None Codec = iota
	LZ4
	Zlib
	Zstd
	Snappy
)

// Codecs lists them all.
var Codecs = []Codec{None, LZ4, Zlib, Zstd, Snappy}

func (c Codec) String() string { return [...]string{"none", "lz4", "zlib", "zstd", "snappy"}[c] }

// Message is one message to write.
type Message struct {
	Properties   []string // name, value, name, value...
	Key          string
	EventTime    int64
	Payload      []byte
	CompactedOut bool
}

// With returns a message that has only these properties: name, value, name, value...
func With(properties ...string) Message { return Message{Properties: properties} }

// Varint encodes one protobuf field.
func Varint(number protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), value)
}

// Bytes encodes one protobuf field.
func Bytes(number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
}

func (m Message) fields(property, key, eventTime protowire.Number) []byte {
	var fields []byte
	for i := 0; i < len(m.Properties); i += 2 {
		pair := append(Bytes(1, []byte(m.Properties[i])), Bytes(2, []byte(m.Properties[i+1]))...)
		fields = append(fields, Bytes(property, pair)...)
	}
	if m.Key != "" {
		fields = append(fields, Bytes(key, []byte(m.Key))...)
	}
	if m.EventTime != 0 {
		fields = append(fields, Varint(eventTime, uint64(m.EventTime))...)
	}
	return fields
}

// Frame writes an entry with the required metadata fields, the given ones, and a checksum.
func Frame(body []byte, fields ...[]byte) []byte {
	required := [][]byte{Bytes(1, []byte("standalone-0-1")), Varint(2, 4711), Varint(3, 1_790_000_000_000)}
	meta := bytes.Join(append(required, fields...), nil)
	checked := append(append(binary.BigEndian.AppendUint32(nil, uint32(len(meta))), meta...), body...)
	checksum := crc32.Checksum(checked, crc32.MakeTable(crc32.Castagnoli))
	return append(binary.BigEndian.AppendUint32([]byte{0x0e, 0x01}, checksum), checked...)
}

// Single writes an unbatched, uncompressed entry.
func Single(m Message, fields ...[]byte) []byte {
	return Frame(m.Payload, append([][]byte{m.fields(4, 6, 12)}, fields...)...)
}

// Members writes the uncompressed body of a batch.
func Members(messages ...Message) []byte {
	var body []byte
	for i, m := range messages {
		meta := append(m.fields(1, 2, 5), Varint(3, uint64(len(m.Payload)))...)
		if m.CompactedOut {
			meta = append(meta, Varint(4, 1)...)
		}
		meta = append(meta, Varint(8, uint64(4711+i))...)
		body = append(append(binary.BigEndian.AppendUint32(body, uint32(len(meta))), meta...), m.Payload...)
	}
	return body
}

// Batch writes a batched entry.
func Batch(codec Codec, messages ...Message) []byte {
	body := Members(messages...)
	return Frame(Compress(codec, body), Varint(8, uint64(codec)), Varint(9, uint64(len(body))), Varint(11, uint64(len(messages))))
}

// Compress encodes a body as Pulsar's clients do.
func Compress(codec Codec, body []byte) []byte {
	switch codec {
	case LZ4:
		block := make([]byte, lz4.CompressBlockBound(len(body)))
		return block[:must(lz4.CompressBlock(body, block, nil))]
	case Zlib:
		var stream bytes.Buffer
		writer := zlib.NewWriter(&stream)
		must(writer.Write(body))
		must(0, writer.Close())
		return stream.Bytes()
	case Zstd:
		return must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))).EncodeAll(body, nil)
	case Snappy:
		return snappy.Encode(nil, body)
	}
	return body
}

// must is for writing to memory, which cannot fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
