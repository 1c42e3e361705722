package target

import (
	"encoding/base64"
	"encoding/binary"
	"errors"

	"github.com/apache/pulsar-client-go/pulsar/crypto"
	"google.golang.org/protobuf/encoding/protowire"
)

// The fields of a batch member's metadata.
const (
	fieldKey         = 2
	fieldPayloadSize = 3
	fieldKeyIsBase64 = 6
	fieldSequenceID  = 8
)

// binaryKeys marks the keys of a batch as Base64, without which no client can read a key/value pair whose
// key is kept apart. The library cannot write that mark, but it hands each finished batch to an encryptor.
// There the mark takes the place of the member's sequence id, which is optional, so that no size changes.
type binaryKeys struct{ crypto.MessageCrypto }

// noKeyReader is for the library, which insists on one.
type noKeyReader struct{ crypto.KeyReader }

var errOddBatch = errors.New("the library's batch is not laid out as expected")

func (binaryKeys) AddPublicKeyCipher([]string, crypto.KeyReader) error { return nil }

func (binaryKeys) Encrypt(_ []string, _ crypto.KeyReader, _ crypto.MessageMetadataSupplier, batch []byte) ([]byte, error) {
	for rest := batch; len(rest) > 0; {
		if len(rest) < 4 || int(binary.BigEndian.Uint32(rest)) > len(rest)-4 {
			return nil, errOddBatch
		}
		end := 4 + int(binary.BigEndian.Uint32(rest))
		size, ok := markKey(rest[4:end])
		if !ok || size > uint64(len(rest)-end) {
			return nil, errOddBatch
		}
		rest = rest[end+int(size):]
	}
	return batch, nil
}

func markKey(metadata []byte) (payloadSize uint64, ok bool) {
	var sequenceID, key []byte
	for len(metadata) > 0 {
		number, _, length := protowire.ConsumeField(metadata)
		if length < 0 {
			return 0, false
		}
		switch field := metadata[:length]; number {
		case fieldKey:
			key, _ = protowire.ConsumeBytes(field[1:])
		case fieldPayloadSize:
			payloadSize, _ = protowire.ConsumeVarint(field[1:])
		case fieldSequenceID:
			sequenceID = field
		}
		metadata = metadata[length:]
	}
	if _, err := base64.StdEncoding.AppendDecode(nil, key); err == nil && len(key) > 0 && sequenceID != nil {
		sequenceID[0] = byte(protowire.EncodeTag(fieldKeyIsBase64, protowire.VarintType))
		for i := 1; i < len(sequenceID); i++ { // a 1, padded to the same length
			sequenceID[i] &= 0x80
		}
		sequenceID[1] |= 1
	}
	return payloadSize, sequenceID != nil
}
