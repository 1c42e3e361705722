package batch

import "github.com/pulsar-filter/pulsar-filter/internal/batch/wire"

// shortProperties reads the properties from data[at] to end, and returns where it
// stopped. It is the hottest loop here, so it makes no call: whatever would need
// one it leaves to [Reader.property].
func (r *Reader) shortProperties(data []byte, at, end int, tag uint32) int {
	names := r.names
	if names == nil {
		return at
	}
	for end = min(end, len(data)-len(wire.Window{})); uint(at) < uint(end) && end > 0; {
		w := (*wire.Window)(data[at : at+len(wire.Window{})])
		if !w.IsShortProperty(tag) {
			break
		}
		link := names.buckets[w.NameBucket()]
		for link != nil && !link.key.Fits(w) {
			link = link.next
		}
		if link != nil {
			kept := r.message.Properties
			if link.number == askTheMap || len(kept) == cap(kept) {
				break
			}
			r.message.Properties = r.message.Properties[:len(kept)+1]
			p, value := &kept[:len(kept)+1][len(kept)], w[int(w.AtValueSize()):]
			p.Name, p.Value, p.Number = w[wire.AtName:][:w[wire.AtNameSize]], value[1:][:value[0]], link.number
		}
		at += w.BytesFieldSize()
	}
	return at
}

// property reads one KeyValue of any layout.
func (r *Reader) property(pair []byte) bool {
	var name, value []byte
	for at := 0; at < len(pair); {
		var f wire.Field
		if at = f.Read(pair, at); at < 0 {
			return false
		}
		switch f.Tag {
		case wire.TagPropertyName:
			name = f.Bytes(pair, at)
		case wire.TagPropertyValue:
			value = f.Bytes(pair, at)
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
