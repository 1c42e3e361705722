package batch

// The tags of a KeyValue's two fields.
const (
	tagPropertyName  = 1<<3 | wireBytes
	tagPropertyValue = 2<<3 | wireBytes
)

// propertyRun reads the properties that start at meta[at], while they are laid
// out as every client writes short ones: tag, size, name tag, name size, name,
// value tag, value size, value. It returns where it stopped.
func (r *Reader) propertyRun(meta []byte, at int, tag byte) int {
	names := r.names
	if names == nil {
		return at
	}
	for at+6 <= len(meta) {
		head := (*[5]byte)(meta[at:])
		size, nameSize := int(head[1]), int(head[3])
		nameEnd, end := at+4+nameSize, at+2+size
		if head[0] != tag || head[2] != tagPropertyName || size >= 0x80 || nameSize == 0 || nameEnd+2 > end || end > len(meta) {
			break
		}
		middle := (*[3]byte)(meta[nameEnd-1:])
		if middle[1] != tagPropertyValue || int(middle[2]) != end-nameEnd-2 {
			break
		}
		if occupant := names.buckets[mix(head[3], head[4], middle[0])]; occupant != 0 {
			name := meta[at+4 : nameEnd]
			if number := names.find(name, occupant); number >= 0 {
				r.keep(name, meta[nameEnd+2:end], number)
			}
		}
		at = end
	}
	return at
}

func (r *Reader) keep(name, value []byte, number int) {
	r.message.Properties = append(r.message.Properties, Property{name, value, number})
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
	} else if number := r.names.find(name, r.names.buckets[bucketOf(name)]); number >= 0 {
		r.keep(name, value, number)
	}
	return true
}
