package wire

// The fields of Pulsar's MessageMetadata that matter here.
const (
	TagProducerName     = 1<<3 | WireBytes
	TagSequenceID       = 2<<3 | wireVarint
	TagPublishTime      = 3<<3 | wireVarint
	TagProperty         = 4<<3 | WireBytes
	TagKey              = 6<<3 | WireBytes
	TagCompression      = 8<<3 | wireVarint
	TagUncompressedSize = 9<<3 | wireVarint
	TagBatchSize        = 11<<3 | wireVarint
	TagEventTime        = 12<<3 | wireVarint
	TagEncryptionKey    = 13<<3 | WireBytes
	TagSchemaVersion    = 16<<3 | WireBytes
	TagKeyIsBase64      = 17<<3 | wireVarint
	TagOrderingKey      = 18<<3 | WireBytes
	TagDeliveryTime     = 19<<3 | wireVarint
	TagMarkerType       = 20<<3 | wireVarint
	TagNullValue        = 25<<3 | wireVarint
	TagChunkCount       = 27<<3 | wireVarint
	TagChunkID          = 29<<3 | wireVarint
)

// The fields of SingleMessageMetadata, which leads each member of a batch.
const (
	TagMemberProperty     = 1<<3 | WireBytes
	TagMemberKey          = 2<<3 | WireBytes
	TagMemberPayloadSize  = 3<<3 | wireVarint
	TagMemberCompactedOut = 4<<3 | wireVarint
	TagMemberEventTime    = 5<<3 | wireVarint
	TagMemberKeyIsBase64  = 6<<3 | wireVarint
	TagMemberOrderingKey  = 7<<3 | WireBytes
	TagMemberSequenceID   = 8<<3 | wireVarint
	TagMemberNullValue    = 9<<3 | wireVarint
	TagMemberNullKey      = 10<<3 | wireVarint
)

// The tags of a KeyValue's two fields.
const (
	TagPropertyName  = 1<<3 | WireBytes
	TagPropertyValue = 2<<3 | WireBytes
)
