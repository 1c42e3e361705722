package batch

import "encoding/binary"

const (
	// maxSkippedMetadata is too small to hold maxProperties.
	maxSkippedMetadata = 1 << 16
	// maxSkipped bounds the bytes of one Skip, so that its caller can pause.
	maxSkipped = 1 << 18
)

// Skip passes members of a batch until the sieve catches one, and returns how
// many it passed. It passes none that Next would refuse or that is compacted out.
// It may stop sooner, or pass none at all, so Next can return a member that the sieve would pass.
func (r *Reader) Skip(s *Sieve) int {
	if !r.header.Batched {
		return 0
	}
	body, at, next := r.body[:min(len(r.body), r.at+maxSkipped)], r.at, r.next
	for ; next < r.end-1; next++ { // Next checks what follows the last
		end := s.passMember(body, at)
		if end < 0 {
			break
		}
		at = end
	}
	passed := next - r.next
	r.at, r.next, r.payloadSize = at, next, 0
	return passed
}

// passMember returns where the member at body[at] ends, or -1 to catch it. It knows
// only properties that come first and fields that are short, and makes no call.
func (s *Sieve) passMember(body []byte, at int) int {
	const windowSize = len(window{})
	if at > len(body)-windowSize {
		return -1
	}
	metaSize := binary.BigEndian.Uint32(body[at : at+lengthSize])
	at += lengthSize
	end := at + int(metaSize)
	if metaSize > maxSkippedMetadata || end > len(body)-windowSize {
		return -1
	}

	missing := s.sought
	for at < end {
		w := (*window)(body[at : at+windowSize])
		if !w.isShortProperty(tagMemberProperty) {
			break
		}
		at += w.bytesFieldSize()
		for m := s.meshes[w.nameBucket()]; m != nil; m = m.next {
			if !m.key.fits(w) {
				continue
			}
			if valueAt := w.atValueSize(); m.bit == 0 && w[valueAt] > maxAllowed || !m.passes(w.valueKey(valueAt)) {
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
		switch w := (*window)(body[at : at+windowSize]); {
		case w[0] == tagMemberPayloadSize:
			payloadSize, size = w.smallVarint()
		case w[0] == tagMemberSequenceID, w[0] == tagMemberEventTime, w[0] == tagMemberKeyIsBase64,
			w[0] == tagMemberNullValue, w[0] == tagMemberNullKey:
			size = w.varintFieldSize()
		case (w[0] == tagMemberKey || w[0] == tagMemberOrderingKey) && w[atSize] < 0x80:
			size = w.bytesFieldSize()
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
