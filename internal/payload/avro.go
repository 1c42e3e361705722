package payload

import (
	"errors"
	"math"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

var errAvro = errors.New("the payload does not fit its Avro schema")

// avroStep is a type at one place of a plan. Without a node, the value is skipped.
type avroStep struct {
	typ  *avroType
	node *node
	// A record's fields or a union's branches, in order, or the wanted items of an array.
	parts   []*avroStep
	each    *avroStep           // every item, if they are wanted
	entries map[*node]*avroStep // of a map
}

func compileAvro(schema Schema) (part, error) {
	typ, err := parseAvro(schema.Data)
	if err != nil {
		return part{}, err
	}
	return part{func(root *node) decoder {
		step := avroSteps{}.bind(typ, root)
		return func(s *Scratch, data []byte, out []selector.Value) error {
			r := avroReader{scratch: s, out: out}
			return outcome(r.read(data, 0, step, 0), data, errAvro)
		}
	}, avroShapes{}.of(typ), func(w *jsonWriter, data []byte) { w.avro(data, 0, typ, 0) }}, nil
}

type avroPlace struct {
	typ  *avroType
	node *node
}

// avroSteps shares steps, or nested unions would multiply them.
type avroSteps map[avroPlace]*avroStep

func (known avroSteps) bind(t *avroType, n *node) *avroStep {
	if step := known[avroPlace{t, n}]; step != nil {
		return step
	}
	step := &avroStep{typ: t, node: n}
	known[avroPlace{t, n}] = step
	if n == nil {
		return step
	}
	switch t.kind {
	case avroRecord:
		for _, field := range t.fields {
			if child := n.member(field.name); child != nil || !field.typ.empty {
				step.parts = append(step.parts, known.bind(field.typ, child))
			}
		}
	case avroUnion:
		for _, branch := range t.branches {
			step.parts = append(step.parts, known.bind(branch, n))
		}
	case avroArray:
		for _, item := range n.items {
			step.parts = append(step.parts, known.bind(t.items, item))
		}
		if n.spread != nil {
			step.each = known.bind(t.items, n.spread)
		}
	case avroMap:
		step.entries = map[*node]*avroStep{}
		n.eachBelow(func(below *node) { step.entries[below] = known.bind(t.items, below) })
	}
	return step
}

type avroReader struct {
	scratch *Scratch
	out     []selector.Value
}

func (r *avroReader) read(data []byte, i int, step *avroStep, depth int) int {
	t := step.typ
	if t.kind >= avroRecord && depth >= maxDepth {
		return tooDeep
	}
	switch t.kind {
	case avroUnion:
		branch, i := avroIndex(data, i, len(step.parts))
		if i < 0 {
			return i
		}
		return r.read(data, i, step.parts[branch], depth)
	case avroRecord:
		step.node.set(r.out, anObject)
		for _, field := range step.parts {
			if field.node == nil {
				i = skipAvro(data, i, field.typ, depth+1)
			} else {
				i = r.read(data, i, field, depth+1)
			}
			if i < 0 {
				break
			}
		}
		return i
	case avroArray:
		all := r.scratch.openArray(step.node)
		i = r.array(data, i, step, all, depth+1)
		r.scratch.closeArray(all, r.out, false)
		return i
	case avroMap:
		step.node.set(r.out, anObject)
		return r.entries(data, i, step, depth+1)
	}
	end := skipAvro(data, i, t, depth)
	if end >= 0 {
		r.scratch.setScalar(step.node, r.out, r.scratch.avroScalar(t, data[i:end]))
	}
	return end
}

func (r *avroReader) array(data []byte, i int, step *avroStep, all array, depth int) int {
	const mostEmptyItems = 16 // they take no bytes, so a short payload could ask for any number
	ahead, items := step.parts, step.typ.items
	for index := int64(0); i >= 0; {
		var count int64
		if count, i = avroBlock(data, i); count == 0 {
			break
		}
		for end := index + min(count, math.MaxInt64-index); index < end && i >= 0; {
			if all != 0 && items.empty && end > mostEmptyItems {
				r.scratch.skipItems(all)
			}
			if len(ahead) > 0 && ahead[0].node.index == index {
				r.read(data, i, ahead[0], depth) // any fault is found again below
				ahead = ahead[1:]
			}
			switch {
			case r.scratch.nextItem(all) != nil:
				i = r.read(data, i, step.each, depth)
				r.scratch.keepItem(all, r.out)
				index++
			case !items.empty:
				i = skipAvro(data, i, items, depth)
				index++
			case len(ahead) > 0:
				index = min(end, ahead[0].node.index)
			default:
				index = end
			}
		}
	}
	return i
}

func (r *avroReader) entries(data []byte, i int, step *avroStep, depth int) int {
	for met := seen(0); i >= 0; {
		var count int64
		if count, i = avroBlock(data, i); count == 0 {
			break
		}
		for ; count > 0 && i >= 0; count-- {
			start, end := avroSpan(data, i)
			if end < 0 {
				return end
			}
			key := view(data[start:end])
			if dotted := step.node.dotted(key, r.out); dotted != nil {
				r.read(data, end, step.entries[dotted], depth)
			}
			if child := step.node.member(key); child != nil {
				met.meet(child, r.out)
				i = r.read(data, end, step.entries[child], depth)
			} else {
				i = skipAvro(data, end, step.typ.items, depth)
			}
		}
	}
	return i
}

// skipAvro checks a value and keeps nothing of it.
func skipAvro(data []byte, i int, t *avroType, depth int) int {
	switch t.kind {
	case avroNull:
		return i
	case avroBoolean:
		if i >= len(data) || data[i] > 1 {
			return malformed
		}
		return i + 1
	case avroInt, avroLong:
		n, end := varint(data, i)
		if t.kind == avroInt && n > math.MaxUint32 {
			return malformed
		}
		return end
	case avroFloat:
		return advance(data, i, 4)
	case avroDouble:
		return advance(data, i, 8)
	case avroFixed:
		return advance(data, i, uint64(t.size))
	case avroBytes, avroString:
		n, start := varint(data, i)
		return advance(data, start, uint64(unzigzag(n)))
	case avroEnum:
		_, end := avroIndex(data, i, len(t.symbols))
		return end
	case avroUnion:
		branch, i := avroIndex(data, i, len(t.branches))
		if i < 0 {
			return i
		}
		return skipAvro(data, i, t.branches[branch], depth)
	}
	if depth >= maxDepth {
		return tooDeep
	}
	if t.kind != avroRecord {
		return skipAvroBlocks(data, i, t, depth+1)
	}
	for _, field := range t.solid {
		if i = skipAvro(data, i, field, depth+1); i < 0 {
			break
		}
	}
	return i
}

func skipAvroBlocks(data []byte, i int, t *avroType, depth int) int {
	for i >= 0 {
		var count int64
		if count, i = avroBlock(data, i); count == 0 {
			break
		}
		if t.kind == avroArray && t.items.empty {
			continue
		}
		for ; count > 0 && i >= 0; count-- {
			if t.kind == avroMap {
				if _, i = avroSpan(data, i); i < 0 {
					break
				}
			}
			i = skipAvro(data, i, t.items, depth)
		}
	}
	return i
}

// avroBlock reads how many items follow. It is 0 at the end, and on failure.
func avroBlock(data []byte, i int) (count int64, end int) {
	n, end := varint(data, i)
	if count = unzigzag(n); count >= 0 {
		return count, end
	}
	// A size in bytes follows. Skipping by it would leave the items unchecked.
	if _, end = varint(data, end); end < 0 || -count < 0 {
		return 0, malformed
	}
	return -count, end
}

// avroSpan finds the content of a string or bytes.
func avroSpan(data []byte, i int) (start, end int) {
	n, start := varint(data, i)
	return start, advance(data, start, uint64(unzigzag(n)))
}

func avroIndex(data []byte, i, choices int) (index uint64, end int) {
	n, end := varint(data, i)
	if index = uint64(unzigzag(n)); index >= uint64(choices) {
		return 0, malformed
	}
	return index, end
}
