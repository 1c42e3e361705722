package batch

import "github.com/pulsar-filter/pulsar-filter/internal/batch/wire"

// AppendMembers adds to data the stored bytes of some members of the open batch, however far it has been read.
// Index i is among them if bit i%64 of word i/64 is set. It gives false, and data as it was, if they take
// more than limit bytes or no sound batch is open.
func (r *Reader) AppendMembers(data []byte, indexes []uint64, limit int) ([]byte, bool) {
	if r.err != nil || !r.header.Batched || r.header.Marker {
		return data, false
	}
	grown, body := data, r.cursor().Body
	for index := range min(r.header.Size, 64*len(indexes)) {
		word := indexes[index/64] >> (index % 64)
		if word == 0 && index/64 == len(indexes)-1 {
			break
		}
		meta, rest, _ := cutSized(body)
		size, ok := payloadSizeIn(meta)
		if !ok || size > uint64(len(rest)) {
			return data, false
		}
		length := len(body) - len(rest) + int(size)
		if word&1 != 0 {
			if len(grown)-len(data)+length > limit {
				return data, false
			}
			grown = append(grown, body[:length]...)
		}
		body = body[length:]
	}
	return grown, true
}

func payloadSizeIn(meta []byte) (size uint64, ok bool) {
	for at := 0; at < len(meta); {
		var f wire.Field
		if at = f.Read(meta, at); at < 0 {
			return 0, false
		}
		if f.Tag == wire.TagMemberPayloadSize {
			size, ok = f.Value, true
		}
	}
	return size, ok
}
