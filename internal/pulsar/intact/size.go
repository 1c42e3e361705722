package intact

import (
	"errors"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar"
)

// ChunkBytes is the size of the chunks in which to send on a message that is too large for one entry.
// The library would go to the broker's limit, which a bookie may not take.
const ChunkBytes = 1 << 20

// IsTooLarge reports whether a send failed since the message needs chunks.
func IsTooLarge(err error) bool {
	return errors.Is(err, pulsar.ErrMessageTooLarge) || err != nil && strings.Contains(err.Error(), "exceeds MaxMessageSize")
}
