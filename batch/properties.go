package batch

import (
	"encoding/binary"
	"slices"
)

// The tags of a KeyValue's two fields.
const (
	tagPropertyName  = 1<<3 | wireBytes
	tagPropertyValue = 2<<3 | wireBytes
)

// passUnwanted passes properties from meta[at] on, and returns where it stopped.
// It is the hottest loop here, so it knows only how every client writes a short
// property: tag, size, name tag, name size, name, value tag, value size, value.
// wanted says that it stopped at such a property, whose name may be in the set.
func (n *Names) passUnwanted(meta []byte, at int, tag uint64) (stop int, wanted bool) {
	tag |= tagPropertyName << 16
	for last := len(meta) - 8; uint(at) <= uint(last) && last >= 0; {
		head := binary.LittleEndian.Uint64(meta[at : at+8 : at+8])
		size, nameSize := int(byte(head>>8)), int(byte(head>>24))
		end, valueSize := at+2+size, size-nameSize-4
		if head&0xff80ff != tag || valueSize < 0 || end > len(meta) {
			break
		}
		if value := end - valueSize; int(binary.LittleEndian.Uint16(meta[value-2:value:value])) != valueSize<<8|tagPropertyValue {
			break
		}
		if n.sizesByInitial[byte(head>>32)]>>(nameSize&63)&1 != 0 {
			return at, true
		}
		at = end
	}
	return at, false
}

// shortProperties reads the short properties from meta[at] on, and returns where it stopped.
func (r *Reader) shortProperties(meta []byte, at int, tag uint64) int {
	for r.names != nil {
		var wanted bool
		if at, wanted = r.names.passUnwanted(meta, at, tag); !wanted {
			break
		}
		nameEnd, end := at+4+int(meta[at+3]), at+2+int(meta[at+1])
		name := meta[at+4 : nameEnd]
		if number := r.names.find(name); number >= 0 {
			r.keep(name, meta[nameEnd+2:end], number)
		}
		at = end
	}
	return at
}

func (r *Reader) keep(name, value []byte, number int) {
	m := &r.message
	if len(m.Properties) > maxProperties {
		return // Next reports it
	}
	m.Properties = slices.Grow(m.Properties, 1)[:len(m.Properties)+1]
	p := &m.Properties[len(m.Properties)-1]
	p.Name, p.Value, p.Number = name, value, number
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
	if r.names == nil {
		r.keep(name, value, -1)
	} else if number := r.names.find(name); number >= 0 {
		r.keep(name, value, number)
	}
	return true
}
