package sieve

import (
	"encoding/binary"

	"github.com/pulsar-filter/pulsar-filter/internal/batch/wire"
)

const (
	// maxSkippedMetadata is too small to hold maxProperties.
	maxSkippedMetadata = 1 << 16
	// maxSkipped bounds the bytes of one Skip, so that its caller can pause.
	maxSkipped = 1 << 18
)

// Skip passes members of a batch until the sieve catches one, and returns how
// many it passed. It passes none that Next would refuse or that is compacted out.
// It may stop sooner, or pass none at all, so Next can return a member that the sieve would pass.
// It never passes an entry's last message, and so none of an entry that is no batch.
func (s *Sieve) Skip(c *wire.Cursor) int {
	body, at, next := c.Body[:min(len(c.Body), c.At+maxSkipped)], c.At, c.Next
	for ; next < c.End-1; next++ { // Next checks what follows the last
		end := s.passMember(body, at)
		if end < 0 {
			break
		}
		at = end
	}
	passed := next - c.Next
	c.At, c.Next, c.PayloadSize = at, next, 0
	return passed
}

// passMember returns where the member at body[at] ends, or -1 to catch it. It knows
// only properties that come first and fields that are short, and makes no call.
func (s *Sieve) passMember(body []byte, at int) int {
	const windowSize = len(wire.Window{})
	if at > len(body)-windowSize {
		return -1
	}
	metaSize := binary.BigEndian.Uint32(body[at : at+wire.LengthSize])
	at += wire.LengthSize
	end := at + int(metaSize)
	if metaSize > maxSkippedMetadata || end > len(body)-windowSize {
		return -1
	}

	missing := s.sought
	for at < end {
		w := (*wire.Window)(body[at : at+windowSize])
		if !w.IsShortProperty(wire.TagMemberProperty) {
			break
		}
		at += w.BytesFieldSize()
		for m := s.meshes[w.NameBucket()]; m != nil; m = m.next {
			if !m.key.Fits(w) {
				continue
			}
			if valueAt := w.AtValueSize(); m.bit == 0 && w[valueAt] > maxAllowed || !m.passes(valueKeyAt(w, valueAt)) {
				return -1
			}
			missing &^= m.bit
		}
	}
	if missing != 0 {
		return -1
	}

	payloadSize := -1
	for size := 0; at < end; at += size {
		switch w := (*wire.Window)(body[at : at+windowSize]); {
		case w[0] == wire.TagMemberPayloadSize:
			payloadSize, size = w.SmallVarint()
		case w[0] == wire.TagMemberSequenceID, w[0] == wire.TagMemberEventTime, w[0] == wire.TagMemberKeyIsBase64,
			w[0] == wire.TagMemberNullValue, w[0] == wire.TagMemberNullKey:
			size = w.VarintFieldSize()
		case (w[0] == wire.TagMemberKey || w[0] == wire.TagMemberOrderingKey) && w[wire.AtSize] < 0x80:
			size = w.BytesFieldSize()
		default:
			return -1
		}
		if size == 0 {
			return -1
		}
	}
	if at != end || payloadSize < 0 || payloadSize > len(body)-end {
		return -1
	}
	return end + payloadSize
}
