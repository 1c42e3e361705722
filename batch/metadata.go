package batch

import "github.com/pulsar-filter/pulsar-filter/internal/batch/wire"

func (m *Message) reset(index int) {
	m.Index, m.Properties, m.EventTime, m.NullValue, m.CompactedOut = index, m.Properties[:0], 0, false, false
	if m.Key != nil || m.OrderingKey != nil {
		m.Key, m.OrderingKey = nil, nil
	}
	m.KeyIsBase64 = false
}

// padded returns the size bytes of metadata that lead data, with room for a window after
// them: a copy, if there is none. Only metadata that is too large to copy goes without.
func (r *Reader) padded(data []byte, size int) []byte {
	if len(data)-size >= len(wire.Window{}) || size > len(r.padding)-len(wire.Window{}) {
		return data
	}
	copy(r.padding[:], data[:size])
	return r.padding[:]
}

// readMetadata fills the header and, as if the entry were single, the message.
func (r *Reader) readMetadata(data []byte, size int) (batchSize uint64, ok bool) {
	const requiredFields = 1<<1 | 1<<2 | 1<<3
	seen := 0
	r.message.reset(0)
	data = r.padded(data, size)
	meta, at := data[:size], 0
	for at < size {
		if w := wire.WindowAt(data, at); w != nil {
			next := at
			switch tag := w[0]; {
			case tag == wire.TagSequenceID, tag == wire.TagPublishTime:
				next, seen = at+w.VarintFieldSize(), seen|1<<(tag>>3)
			case tag == wire.TagProducerName && w[wire.AtSize] < 0x80:
				next, seen = at+w.BytesFieldSize(), seen|1<<(tag>>3)
			case tag == wire.TagProperty:
				next = r.shortProperties(data, at, size, wire.TagProperty)
			}
			if next > at {
				at = next
				continue
			}
		}
		var f wire.Field
		if at = f.Read(meta, at); at < 0 {
			return 0, false
		}
		switch f.Tag {
		case wire.TagProducerName, wire.TagSequenceID, wire.TagPublishTime:
			seen |= 1 << (f.Tag >> 3)
		case wire.TagProperty:
			if !r.property(f.Bytes(meta, at)) {
				return 0, false
			}
		case wire.TagKey:
			r.message.Key = f.Bytes(meta, at)
		case wire.TagCompression:
			r.codec = f.Value
		case wire.TagUncompressedSize:
			r.uncompressedSize = f.Value
		case wire.TagBatchSize:
			r.header.Batched, batchSize = true, f.Value
		case wire.TagEventTime:
			r.message.EventTime = int64(f.Value)
		case wire.TagEncryptionKey:
			r.header.Encrypted = true
		case wire.TagSchemaVersion:
			r.schemaVersion = f.Bytes(r.metadata, at) // a member overwrites the padding
		case wire.TagKeyIsBase64:
			r.message.KeyIsBase64 = f.Value != 0
		case wire.TagOrderingKey:
			r.message.OrderingKey = f.Bytes(meta, at)
		case wire.TagMarkerType:
			r.header.Marker = true
		case wire.TagNullValue:
			r.message.NullValue = f.Value != 0
		case wire.TagChunkCount:
			r.header.Chunked = int32(f.Value) > 1
		case wire.TagChunkID:
			r.header.Chunk = int(int32(f.Value))
		}
	}
	return batchSize, at == size && seen == requiredFields
}

// readMemberMetadata replaces the message: nothing of the outer metadata carries over.
func (r *Reader) readMemberMetadata(data []byte, size int) (payloadSize uint64, ok bool) {
	r.message.reset(r.cursor().Next)
	data = r.padded(data, size)
	meta, at := data[:size], 0
	for at < size {
		if w := wire.WindowAt(data, at); w != nil {
			next := at
			switch w[0] {
			case wire.TagMemberProperty:
				next = r.shortProperties(data, at, size, wire.TagMemberProperty)
			case wire.TagMemberPayloadSize:
				value, fieldSize := w.SmallVarint()
				next, payloadSize, ok = at+fieldSize, uint64(value), true
			case wire.TagMemberSequenceID:
				next = at + w.VarintFieldSize()
			}
			if next > at {
				at = next
				continue
			}
		}
		var f wire.Field
		if at = f.Read(meta, at); at < 0 {
			return 0, false
		}
		switch f.Tag {
		case wire.TagMemberProperty:
			if !r.property(f.Bytes(meta, at)) {
				return 0, false
			}
		case wire.TagMemberKey:
			r.message.Key = f.Bytes(meta, at)
		case wire.TagMemberPayloadSize:
			payloadSize, ok = f.Value, true
		case wire.TagMemberCompactedOut:
			r.message.CompactedOut = f.Value != 0
		case wire.TagMemberEventTime:
			r.message.EventTime = int64(f.Value)
		case wire.TagMemberKeyIsBase64:
			r.message.KeyIsBase64 = f.Value != 0
		case wire.TagMemberOrderingKey:
			r.message.OrderingKey = f.Bytes(meta, at)
		case wire.TagMemberNullValue:
			r.message.NullValue = f.Value != 0
		}
	}
	return payloadSize, ok && at == size
}
