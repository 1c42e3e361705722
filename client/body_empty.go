package client

import "github.com/pulsar-filter/pulsar-filter/internal/jms"

// The Pulsar library skips decompression for a body that is empty and in no batch, and
// so hands over what Java's codec wrote for nothing. Java's zlib writes nothing.
const (
	emptyZstd        = "\x28\xb5\x2f\xfd\x24\x00\x01\x00\x00\x99\xe9\xd8\x51"
	emptyLZ4OrSnappy = "\x00"
)

// isCompressedNothing is true only where the bytes could be no body of their type. So an empty
// bytes message still arrives as the codec's bytes, and empty text under LZ4 or Snappy as one NUL.
func isCompressedNothing(body []byte, properties map[string]string) bool {
	switch string(body) {
	case emptyZstd:
		bodyType := BodyType(properties[jms.MessageType])
		return bodyType == TextBody || bodyType == StreamBody
	case emptyLZ4OrSnappy:
		return BodyType(properties[jms.MessageType]) == StreamBody
	}
	return false
}
