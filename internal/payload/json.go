package payload

import (
	"errors"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

var errJSON = errors.New("the payload is not valid JSON")

type jsonReader struct {
	scratch *Scratch
	out     []selector.Value
	// The offset of the next backslash. One fast search spares every string the test.
	backslash int
}

func bindJSON(root *node) decoder {
	return func(s *Scratch, data []byte, out []selector.Value) error {
		r := jsonReader{scratch: s, out: out, backslash: -1}
		end := r.value(data, skipSpace(data, 0), root, 0)
		return outcome(skipSpace(data, end), data, errJSON)
	}
}

// value reads a value that some path wants.
func (r *jsonReader) value(data []byte, i int, n *node, depth int) int {
	if i >= len(data) {
		return malformed
	}
	switch data[i] {
	case '{':
		n.set(r.out, anObject)
		return r.object(data, i+1, n, depth+1)
	case '[':
		n.set(r.out, anArray)
		r.scratch.openList(n, r.out)
		return r.array(data, i+1, n, depth+1)
	}
	end := r.skipScalar(data, i)
	if end >= 0 && len(n.slots) > 0 {
		n.set(r.out, r.scratch.jsonScalar(data[i:end]))
	}
	return end
}

func (r *jsonReader) object(data []byte, i int, n *node, depth int) int {
	if depth > maxDepth {
		return tooDeep
	}
	if i = skipSpace(data, i); is(data, i, '}') {
		return i + 1
	}
	for {
		if !is(data, i, '"') {
			return malformed
		}
		var child *node
		end := plainName(r.plain(data, i), i+1)
		if is(data, end, '"') {
			if name := view(data[i+1 : end]); n.mayHave(name) {
				child = n.member(name)
			}
			end++
		} else {
			if end = r.skipString(data, end); end < 0 {
				return end
			}
			mark := len(r.scratch.text)
			child = n.member(r.scratch.unquote(data[i+1 : end-1]))
			r.scratch.text = r.scratch.text[:mark]
		}
		if i = skipSpace(data, end); !is(data, i, ':') {
			return malformed
		}
		i = skipSpace(data, i+1)
		if child == nil {
			i = r.skip(data, i, depth)
		} else {
			child.fill(r.out, null) // of two members with one name, the last wins
			i = r.value(data, i, child, depth)
		}
		if i < 0 {
			return i
		}
		switch i = skipSpace(data, i); at(data, i) {
		case ',':
			i = skipSpace(data, i+1)
		case '}':
			return i + 1
		default:
			return malformed
		}
	}
}

func (r *jsonReader) array(data []byte, i int, n *node, depth int) int {
	if depth > maxDepth {
		return tooDeep
	}
	if i = skipSpace(data, i); is(data, i, ']') {
		return i + 1
	}
	for items := n.cursor(); ; {
		switch item := items.next(); {
		case item != nil:
			i = r.value(data, i, item, depth)
			r.scratch.keepItem(n, r.out)
		case len(items.ahead) == 0 && is(data, i, '{'):
			i = r.skipObject(data, i+1, depth+1, true)
		default:
			i = r.skip(data, i, depth)
		}
		if i < 0 {
			return i
		}
		switch i = skipSpace(data, i); at(data, i) {
		case ',':
			i = skipSpace(data, i+1)
		case ']':
			return i + 1
		default:
			return malformed
		}
	}
}
