package intact

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/pulsar-filter/pulsar-filter/batch"
)

// The fields of Pulsar's MessageMetadata that matter here.
const (
	fieldProducer         = 1
	fieldPublishTime      = 3
	fieldProperties       = 4
	fieldOrigin           = 5
	fieldKey              = 6
	fieldCompression      = 8
	fieldUncompressedSize = 9
	fieldBatchSize        = 11
	fieldEventTime        = 12
	fieldEncryptionKey    = 13
	fieldTransaction      = 22 // and the next
	fieldIsNull           = 25
	fieldUUID             = 26
	fieldChunkCount       = 27
	fieldChunkedSize      = 28
	fieldChunkIndex       = 29
)

var (
	brokerMetadataMagic = []byte{0x0e, 0x02}
	checksumMagic       = []byte{0x0e, 0x01}
	castagnoli          = crc32.MakeTable(crc32.Castagnoli)
)

// entry is a stored entry, in parts. It refers to the bytes that it was parsed from.
type entry struct {
	brokerMetadata []byte // with its magic and size
	metadata       fields
	body           []byte

	hasChecksum, compressed, encrypted, batched bool
	hasSize                                     bool
	size, published                             uint64
	producer, uuid                              []byte
	members, chunkCount, chunkIndex             int32
}

func parseEntry(data []byte) (e entry, ok bool) {
	rest := data
	if sized, found := bytes.CutPrefix(rest, brokerMetadataMagic); found {
		_, rest, _ = cutSized(sized)
	}
	e.brokerMetadata = data[:len(data)-len(rest)]
	if rest, e.hasChecksum = bytes.CutPrefix(rest, checksumMagic); e.hasChecksum {
		rest = rest[min(crc32.Size, len(rest)):]
	}
	e.metadata, e.body, ok = cutSized(rest)
	for f := range e.metadata.all() {
		switch f.number {
		case fieldProducer:
			e.producer = f.bytes
		case fieldPublishTime:
			e.published = f.value
		case fieldCompression:
			e.compressed = f.value != 0
		case fieldUncompressedSize:
			e.hasSize, e.size = true, f.value
		case fieldBatchSize:
			e.batched, e.members = true, int32(f.value)
		case fieldEncryptionKey:
			e.encrypted = true
		case fieldUUID:
			e.uuid = f.bytes
		case fieldChunkCount:
			e.chunkCount = int32(f.value)
		case fieldChunkIndex:
			e.chunkIndex = int32(f.value)
		}
	}
	return e, ok
}

func (e *entry) isChunk() bool { return e.chunkCount > 1 }

// traits are the fields, besides the uuid, that every producer keeps equal across a message's chunks.
// Properties are not among them, since a replicator may add each entry's position.
func (e *entry) traits() string {
	var traits []byte
	for _, number := range []protowire.Number{fieldOrigin, fieldKey, fieldUncompressedSize, fieldEventTime, fieldChunkCount, fieldChunkedSize} {
		traits = append(traits, e.metadata.get(number).whole...)
	}
	return string(traits)
}

// isEmpty is true too where a codec or a cipher has written something for nothing.
func (e *entry) isEmpty() bool {
	if e.compressed {
		return !e.batched && e.hasSize && e.size == 0
	}
	return !e.batched && !e.isChunk() && len(e.body) == 0
}

// lacksSize is how C++ and Python write what they do not compress, and Java its batches. Without an
// uncompressed size above 0, the library throws away what it has decrypted and joined, and reads the stored bytes.
func (e *entry) lacksSize() bool { return !e.compressed && e.size == 0 }

// needsRewriting is false for nearly every entry. The library takes one with no checksum for corrupt.
func (e *entry) needsRewriting() bool {
	return e.isChunk() || e.isEmpty() || e.encrypted && e.lacksSize() || !e.hasChecksum
}

// isSound keeps a new checksum from hiding damage.
func isSound(entry []byte) bool { return batch.VerifyChecksum(entry) == nil }

// rewritten encodes the entry so that the library reads it rightly. The given fields replace their namesakes.
func (e *entry) rewritten(replacements fields, removed ...protowire.Number) []byte {
	body := e.body
	if e.isEmpty() {
		body, removed = nil, append(removed, fieldCompression, fieldEncryptionKey)
	}
	if e.isEmpty() || e.lacksSize() {
		replacements = slices.Clip(replacements).withVarint(fieldUncompressedSize, 1) // with no codec, any size will do
	}
	for f := range replacements.all() {
		removed = append(removed, f.number)
	}
	var metadata fields
	for f := range e.metadata.all() {
		if !slices.Contains(removed, f.number) {
			metadata = append(metadata, f.whole...)
		}
	}
	return e.encode(append(metadata, replacements...), body)
}

func (e *entry) encode(metadata fields, body []byte) []byte {
	data := slices.Concat(e.brokerMetadata, checksumMagic, make([]byte, crc32.Size), appendSize(nil, len(metadata)), metadata, body)
	checksum := data[len(e.brokerMetadata)+len(checksumMagic):]
	binary.BigEndian.PutUint32(checksum, crc32.Checksum(checksum[crc32.Size:], castagnoli))
	return data
}
