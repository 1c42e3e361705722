package batch

// The tags of a KeyValue's two fields.
const (
	tagPropertyName  = 1<<3 | wireBytes
	tagPropertyValue = 2<<3 | wireBytes
)

// shortProperties reads the properties from data[at] to end, and returns where it
// stopped. It is the hottest loop here, so it makes no call: whatever would need
// one it leaves to [Reader.property].
func (r *Reader) shortProperties(data []byte, at, end int, tag uint32) int {
	names := r.names
	if names == nil {
		return at
	}
	for end = min(end, len(data)-len(window{})); uint(at) < uint(end) && end > 0; {
		w := (*window)(data[at : at+len(window{})])
		if !w.isShortProperty(tag) {
			break
		}
		link := names.buckets[w.nameBucket()]
		for link != nil && !link.key.fits(w) {
			link = link.next
		}
		if link != nil {
			kept := r.message.Properties
			if link.number == askTheMap || len(kept) == cap(kept) {
				break
			}
			r.message.Properties = r.message.Properties[:len(kept)+1]
			p, value := &kept[:len(kept)+1][len(kept)], w[int(w.atValueSize()):]
			p.Name, p.Value, p.Number = w[atName:][:w[atNameSize]], value[1:][:value[0]], link.number
		}
		at += w.bytesFieldSize()
	}
	return at
}

// property reads one KeyValue of any layout.
func (r *Reader) property(pair []byte) bool {
	var name, value []byte
	for at := 0; at < len(pair); {
		var f field
		if at = f.read(pair, at); at < 0 {
			return false
		}
		switch f.tag {
		case tagPropertyName:
			name = f.bytes(pair, at)
		case tagPropertyValue:
			value = f.bytes(pair, at)
		}
	}
	if name == nil || value == nil {
		return false
	}
	number, wanted := -1, true
	if r.names != nil {
		number, wanted = r.names.numbers[string(name)]
	}
	if m := &r.message; wanted && len(m.Properties) <= maxProperties { // Next reports one too many
		m.Properties = append(m.Properties, Property{name, value, number})
	}
	return true
}
