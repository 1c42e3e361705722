package batch

// The fields of Pulsar's MessageMetadata that matter here.
const (
	tagProducerName     = 1<<3 | wireBytes
	tagSequenceID       = 2<<3 | wireVarint
	tagPublishTime      = 3<<3 | wireVarint
	tagProperty         = 4<<3 | wireBytes
	tagKey              = 6<<3 | wireBytes
	tagCompression      = 8<<3 | wireVarint
	tagUncompressedSize = 9<<3 | wireVarint
	tagBatchSize        = 11<<3 | wireVarint
	tagEventTime        = 12<<3 | wireVarint
	tagEncryptionKey    = 13<<3 | wireBytes
	tagSchemaVersion    = 16<<3 | wireBytes
	tagKeyIsBase64      = 17<<3 | wireVarint
	tagOrderingKey      = 18<<3 | wireBytes
	tagDeliveryTime     = 19<<3 | wireVarint
	tagMarkerType       = 20<<3 | wireVarint
	tagNullValue        = 25<<3 | wireVarint
	tagChunkCount       = 27<<3 | wireVarint
	tagChunkID          = 29<<3 | wireVarint
)

// The fields of SingleMessageMetadata, which leads each member of a batch.
const (
	tagMemberProperty     = 1<<3 | wireBytes
	tagMemberKey          = 2<<3 | wireBytes
	tagMemberPayloadSize  = 3<<3 | wireVarint
	tagMemberCompactedOut = 4<<3 | wireVarint
	tagMemberEventTime    = 5<<3 | wireVarint
	tagMemberKeyIsBase64  = 6<<3 | wireVarint
	tagMemberOrderingKey  = 7<<3 | wireBytes
	tagMemberSequenceID   = 8<<3 | wireVarint
	tagMemberNullValue    = 9<<3 | wireVarint
	tagMemberNullKey      = 10<<3 | wireVarint
)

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
	if len(data)-size >= len(window{}) || size > len(r.padding)-len(window{}) {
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
		if w := windowAt(data, at); w != nil {
			next := at
			switch tag := w[0]; {
			case tag == tagSequenceID, tag == tagPublishTime:
				next, seen = at+w.varintFieldSize(), seen|1<<(tag>>3)
			case tag == tagProducerName && w[atSize] < 0x80:
				next, seen = at+w.bytesFieldSize(), seen|1<<(tag>>3)
			case tag == tagProperty:
				next = r.shortProperties(data, at, size, tagProperty)
			}
			if next > at {
				at = next
				continue
			}
		}
		var f field
		if at = f.read(meta, at); at < 0 {
			return 0, false
		}
		switch f.tag {
		case tagProducerName, tagSequenceID, tagPublishTime:
			seen |= 1 << (f.tag >> 3)
		case tagProperty:
			if !r.property(f.bytes(meta, at)) {
				return 0, false
			}
		case tagKey:
			r.message.Key = f.bytes(meta, at)
		case tagCompression:
			r.codec = f.value
		case tagUncompressedSize:
			r.uncompressedSize = f.value
		case tagBatchSize:
			r.header.Batched, batchSize = true, f.value
		case tagEventTime:
			r.message.EventTime = int64(f.value)
		case tagEncryptionKey:
			r.header.Encrypted = true
		case tagSchemaVersion:
			r.schemaVersion = f.bytes(r.metadata, at) // a member overwrites the padding
		case tagKeyIsBase64:
			r.message.KeyIsBase64 = f.value != 0
		case tagOrderingKey:
			r.message.OrderingKey = f.bytes(meta, at)
		case tagMarkerType:
			r.header.Marker = true
		case tagNullValue:
			r.message.NullValue = f.value != 0
		case tagChunkCount:
			r.header.Chunked = int32(f.value) > 1
		case tagChunkID:
			r.header.Chunk = int(int32(f.value))
		}
	}
	return batchSize, at == size && seen == requiredFields
}

// readMemberMetadata replaces the message: nothing of the outer metadata carries over.
func (r *Reader) readMemberMetadata(data []byte, size int) (payloadSize uint64, ok bool) {
	r.message.reset(r.next)
	data = r.padded(data, size)
	meta, at := data[:size], 0
	for at < size {
		if w := windowAt(data, at); w != nil {
			next := at
			switch w[0] {
			case tagMemberProperty:
				next = r.shortProperties(data, at, size, tagMemberProperty)
			case tagMemberPayloadSize:
				value, fieldSize := w.smallVarint()
				next, payloadSize, ok = at+fieldSize, uint64(value), true
			case tagMemberSequenceID:
				next = at + w.varintFieldSize()
			}
			if next > at {
				at = next
				continue
			}
		}
		var f field
		if at = f.read(meta, at); at < 0 {
			return 0, false
		}
		switch f.tag {
		case tagMemberProperty:
			if !r.property(f.bytes(meta, at)) {
				return 0, false
			}
		case tagMemberKey:
			r.message.Key = f.bytes(meta, at)
		case tagMemberPayloadSize:
			payloadSize, ok = f.value, true
		case tagMemberCompactedOut:
			r.message.CompactedOut = f.value != 0
		case tagMemberEventTime:
			r.message.EventTime = int64(f.value)
		case tagMemberKeyIsBase64:
			r.message.KeyIsBase64 = f.value != 0
		case tagMemberOrderingKey:
			r.message.OrderingKey = f.bytes(meta, at)
		case tagMemberNullValue:
			r.message.NullValue = f.value != 0
		}
	}
	return payloadSize, ok && at == size
}
