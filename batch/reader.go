package batch

import (
	"fmt"

	"github.com/pulsar-filter/pulsar-filter/internal/batch/wire"
)

// smallestMember is a length and a payload_size field.
const smallestMember = wire.LengthSize + 2

// Reader reads one entry after another. The zero Reader is ready; it is not for concurrent use.
type Reader struct {
	header           Header
	message          Message
	names            *Names
	metadata         []byte
	schemaVersion    []byte
	codec            uint64
	uncompressedSize uint64
	holder
	err          error
	decompressor decompressor
	padding      [2048]byte // see padded
}

type holder = wire.Holder

func (r *Reader) cursor() *wire.Cursor { return wire.CursorOf(&r.holder) }

// Open starts on an entry. Its messages will carry only the properties in names,
// or all of them if names is nil. A single message's payload is not touched, and
// may be missing. On an error, [Reader.Header] holds what could be read.
func (r *Reader) Open(data []byte, names *Names) error {
	r.header, r.names, r.metadata, r.schemaVersion = Header{}, names, nil, nil
	r.codec, r.uncompressedSize, r.cursor().At, r.cursor().Next, r.cursor().End = codecNone, 0, 0, 0, 0
	if r.err = r.open(data); r.err == nil {
		r.cursor().End = r.header.Size
	}
	return r.err
}

func (r *Reader) open(data []byte) error {
	_, data, err := cutChecksum(data)
	if err != nil {
		return err
	}
	meta, body, ok := cutSized(data)
	if !ok {
		return corrupt("metadata runs past the end")
	}
	r.metadata = meta
	batchSize, ok := r.readMetadata(data[wire.LengthSize:], len(meta))
	r.cursor().Body = body
	switch {
	case !ok:
		r.header = Header{}
		return corrupt("metadata does not parse")
	case r.header.Marker:
		return nil
	case !r.header.Batched || r.header.Chunked:
		r.header.Batched, r.header.Size = false, 1
		return nil
	case batchSize == 0:
		return corrupt("a batch of no messages")
	case batchSize > MaxMembers:
		return fmt.Errorf("%w: a batch of %d messages, where %d are allowed", ErrTooLarge, batchSize, MaxMembers)
	}
	r.header.Size = int(batchSize)
	if r.header.Encrypted {
		return fmt.Errorf("%w: only a consumer can open this batch", ErrEncrypted)
	}
	if r.cursor().Body, err = r.decompressor.decompress(r.codec, body, r.uncompressedSize); err != nil {
		return err
	}
	if r.header.Size > len(r.cursor().Body)/smallestMember {
		return corrupt("%d bytes cannot hold %d messages", len(r.cursor().Body), batchSize)
	}
	return nil
}

// Header describes the open entry.
func (r *Reader) Header() Header { return r.header }

// Next returns the next message, or nil at the end or on an error. Trust no
// message of an entry until [Reader.Err] is nil at its end.
func (r *Reader) Next() *Message {
	if r.cursor().Next >= r.cursor().End {
		return nil
	}
	if r.header.Batched {
		meta, rest, framed := cutSized(r.cursor().Body[r.cursor().At:])
		if !framed {
			return r.fail("message %d of the batch runs past the end")
		}
		payloadSize, parsed := r.readMemberMetadata(r.cursor().Body[r.cursor().At+wire.LengthSize:], len(meta))
		if !parsed || payloadSize > uint64(len(rest)) {
			return r.fail("message %d of the batch does not parse")
		}
		r.cursor().PayloadSize = int(payloadSize)
		r.cursor().At = len(r.cursor().Body) - len(rest) + r.cursor().PayloadSize
		if r.cursor().Next+1 == r.cursor().End && r.cursor().At < len(r.cursor().Body) {
			return r.fail("bytes follow message %d, the last of the batch")
		}
	}
	if len(r.message.Properties) > maxProperties {
		r.err, r.cursor().End = fmt.Errorf("%w: a message has over %d properties", ErrTooLarge, maxProperties), 0
		return nil
	}
	r.cursor().Next++
	return &r.message
}

func (r *Reader) fail(format string) *Message {
	r.err, r.cursor().End = corrupt(format, r.cursor().Next), 0
	return nil
}

// Offset returns how many bytes of a batch's uncompressed members have been passed.
func (r *Reader) Offset() int { return r.cursor().At }

// Err returns the error that stopped Open or Next.
func (r *Reader) Err() error { return r.err }

// ChunkStart returns the first bytes of a chunked message, or nil if they cannot be told from this entry.
func (r *Reader) ChunkStart() []byte {
	if !r.header.Chunked || r.header.Chunk != 0 || r.header.Encrypted || r.codec != codecNone || len(r.cursor().Body) == 0 {
		return nil
	}
	return r.cursor().Body
}

// Payload returns the body of the message that Next last gave.
func (r *Reader) Payload() ([]byte, error) {
	switch {
	case r.err != nil || r.cursor().Next == 0:
		return nil, r.err
	case r.header.Batched:
		return r.cursor().Body[r.cursor().At-r.cursor().PayloadSize : r.cursor().At], nil
	case r.header.Encrypted:
		return nil, ErrEncrypted
	case r.header.Chunked:
		return nil, ErrChunk
	case len(r.cursor().Body) == 0 && r.uncompressedSize > 0:
		return nil, corrupt("the payload is missing")
	}
	return r.decompressor.decompress(r.codec, r.cursor().Body, r.uncompressedSize)
}
