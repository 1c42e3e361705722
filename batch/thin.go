package batch

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// placeholder is a member with no payload that is compacted out, as Pulsar's compactor writes it.
const placeholder = "\x00\x00\x00\x04" + string(rune(tagMemberPayloadSize)) + "\x00" + string(rune(tagMemberCompactedOut)) + "\x01"

var errNoBatch = corrupt("no batch is open")

// Thinner writes copies of a batch in which some members are empty, compacted-out
// placeholders. Every other member keeps its index and its bytes, and the entry its
// codec and all metadata but the uncompressed size. That includes the properties and
// key that pulsar-client-go repeats from a batch's first message.
//
// Some clients take a placeholder for a message, so a copy must travel with an ack set
// that excludes them. The zero Thinner is ready; it is not for concurrent use.
type Thinner struct {
	lead        []byte // the broker entry metadata
	hasChecksum bool
	metadata    []byte
	sizeFields  []span // those of the metadata that state the uncompressed size
	codec       uint64
	members     []byte
	starts      []int // of each member, and then the end of the last
	body        []byte
	compressor  compressor
}

type span struct{ start, end int }

// Open starts on the batch that r has open, however far r has read, and decompresses
// nothing again. It checks the checksum, since a copy's own would hide any damage.
// Copies can be made until r opens another entry.
func (t *Thinner) Open(r *Reader) error {
	t.starts = t.starts[:0]
	if r.err != nil {
		return r.err
	}
	if !r.header.Batched || r.header.Marker {
		return errNoBatch
	}
	checksum, rest, err := cutChecksum(r.entry)
	if err = errors.Join(err, VerifyChecksum(r.entry)); err != nil {
		return err
	}
	t.lead, t.hasChecksum = r.entry[:len(r.entry)-len(rest)], checksum != nil
	if t.hasChecksum {
		t.lead = t.lead[:len(t.lead)-magicSize-checksumSize]
	}
	t.metadata, t.codec, t.members, t.sizeFields = r.metadata, r.codec, r.body, t.sizeFields[:0]
	for at := 0; at < len(t.metadata); { // the reader has found it sound
		var f field
		start := at
		if at = f.read(t.metadata, at); f.tag == tagUncompressedSize {
			t.sizeFields = append(t.sizeFields, span{start, at})
		}
	}
	return t.findMembers(r.header.Size)
}

func (t *Thinner) findMembers(count int) error {
	starts, at := t.starts, 0
	for index := range count {
		starts = append(starts, at)
		meta, rest, _ := cutSized(t.members[at:])
		size, ok := payloadSizeIn(meta)
		if !ok || size > uint64(len(rest)) {
			return corrupt("message %d of the batch does not parse", index)
		}
		at = len(t.members) - len(rest) + int(size)
	}
	if at != len(t.members) {
		return corrupt("bytes follow the last message of the batch")
	}
	starts = append(starts, at)
	t.starts = starts
	return nil
}

func payloadSizeIn(meta []byte) (size uint64, ok bool) {
	for at := 0; at < len(meta); {
		var f field
		if at = f.read(meta, at); at < 0 {
			return 0, false
		}
		if f.tag == tagMemberPayloadSize {
			size, ok = f.value, true
		}
	}
	return size, ok
}

func has(bitmap []uint64, index int) bool {
	return index/64 < len(bitmap) && bitmap[index/64]>>(index%64)&1 != 0
}

// Size returns how many bytes a copy's members take before compression. Index i is
// emptied if bit i%64 of word i/64 is set, so nil gives the size of the whole batch.
func (t *Thinner) Size(emptied []uint64) (size int) {
	for index := range len(t.starts) - 1 {
		if has(emptied, index) {
			size += len(placeholder)
		} else {
			size += t.starts[index+1] - t.starts[index]
		}
	}
	return size
}

// Append adds to data a whole entry: the open batch, with these members emptied.
func (t *Thinner) Append(data []byte, emptied []uint64) ([]byte, error) {
	if len(t.starts) == 0 {
		return data, errNoBatch
	}
	body := t.body[:0]
	for index := range len(t.starts) - 1 {
		if has(emptied, index) {
			body = append(body, placeholder...)
		} else {
			body = append(body, t.members[t.starts[index]:t.starts[index+1]]...)
		}
	}
	if cap(body) <= keptBuffer {
		t.body = body
	}
	stored, err := t.compressor.compress(t.codec, body)
	if err != nil {
		return data, err
	}
	const longerSizeField = binary.MaxVarintLen32
	data = slices.Grow(data, len(t.lead)+magicSize+checksumSize+lengthSize+len(t.metadata)+longerSizeField+len(stored))
	if data = append(data, t.lead...); t.hasChecksum {
		data = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16(data, checksumMagic), 0)
	}
	checked := len(data)
	if data = append(t.appendMetadata(data, len(body)), stored...); t.hasChecksum {
		binary.BigEndian.PutUint32(data[checked-checksumSize:], crc32.Checksum(data[checked:], castagnoli))
	}
	return data, nil
}

// appendMetadata states the size only where the original does, which without a codec it need not.
func (t *Thinner) appendMetadata(data []byte, uncompressedSize int) []byte {
	data = binary.BigEndian.AppendUint32(data, 0)
	start, copied := len(data), 0
	for _, old := range t.sizeFields {
		data = append(append(data, t.metadata[copied:old.start]...), tagUncompressedSize)
		data, copied = protowire.AppendVarint(data, uint64(uncompressedSize)), old.end
	}
	data = append(data, t.metadata[copied:]...)
	binary.BigEndian.PutUint32(data[start-lengthSize:], uint32(len(data)-start))
	return data
}
