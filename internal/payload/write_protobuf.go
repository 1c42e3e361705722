package payload

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// protoItem is one value of a field, as it is on the wire.
type protoItem struct {
	bits    uint64
	content []byte
}

// protoItems gives each field's values, by its index. The pieces of a message that does not repeat are joined, which merges them.
func protoItems(m *protoMessage, data []byte) [][]protoItem {
	items, chosen := make([][]protoItem, len(m.fields)), map[int]*protoField{}
	for len(data) > 0 {
		number, wire, size := protowire.ConsumeField(data)
		if size < 0 {
			break
		}
		_, start := varint(data, 0)
		f, value := m.field(uint64(number)), data[start:size]
		if data = data[size:]; f == nil {
			continue
		}
		if other := chosen[f.oneof]; f.oneof != 0 && other != nil && other != f {
			items[other.index] = nil
		}
		chosen[f.oneof] = f
		items[f.index] = f.withItems(items[f.index], wire, value)
	}
	return items
}

func (f *protoField) withItems(items []protoItem, wire protowire.Type, value []byte) []protoItem {
	var item protoItem
	if item.bits, item.content, _ = protoValue(value, 0, wire); wire == protowire.StartGroupType {
		item.content, _ = protowire.ConsumeGroup(protowire.Number(f.number), value)
	}
	switch {
	case wire != f.wire: // packed
		for i := 0; 0 <= i && i < len(item.content); {
			var each protoItem
			each.bits, _, i = protoValue(item.content, i, f.wire)
			items = append(items, each)
		}
		return items
	case f.repeated:
		return append(items, item)
	case f.message != nil && len(items) > 0:
		item.content = append(items[0].content, item.content...)
	default:
		item.content = slices.Clip(item.content)
	}
	return append(items[:0], item)
}

func (w *jsonWriter) protoMessage(m *protoMessage, data []byte) {
	items := protoItems(m, data)
	w.object(func() {
		for _, f := range m.fields {
			if own := items[f.index]; len(own) > 0 || f.repeated || f.unset.Any() != nil {
				w.name(f.name)
				w.protoField(f, own)
			}
		}
	})
}

func (w *jsonWriter) protoField(f *protoField, items []protoItem) {
	switch {
	case f.isMap():
		w.object(func() { w.protoEntries(f.message, items) })
	case f.repeated:
		w.array(func() {
			for _, item := range items {
				w.protoItem(f, item)
			}
		})
	case len(items) > 0:
		w.protoItem(f, items[0])
	default:
		w.scalar(f.unset)
	}
}

// protoEntries writes each key once, with its last value.
func (w *jsonWriter) protoEntries(entry *protoMessage, items []protoItem) {
	key, value, values := entry.field(1), entry.field(2), map[string][]protoItem{}
	for _, item := range items {
		sides := protoItems(entry, item.content)
		name := append(sides[key.index], protoItem{})[0]
		spelt := fmt.Sprint(key.scalar(name.bits, name.content).Any())
		if key.isUnsigned() {
			spelt = strconv.FormatUint(name.bits, 10)
		}
		if values[spelt] = sides[value.index]; value.message != nil {
			values[spelt] = append(values[spelt], protoItem{})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		w.name(name)
		w.protoField(value, values[name])
	}
}

func (f *protoField) isUnsigned() bool {
	return f.kind == protoreflect.Uint64Kind || f.kind == protoreflect.Fixed64Kind
}

// protoItem gives what the schema does not describe as it is: an enum's number, and a message's bytes.
func (w *jsonWriter) protoItem(f *protoField, item protoItem) {
	switch m := f.message; {
	case f.kind == protoreflect.EnumKind && f.symbols == nil:
		w.value(f.integer(item.bits))
	case f.isUnsigned():
		w.value(item.bits)
	case m == nil:
		w.scalar(f.scalar(item.bits, item.content))
	case m.role == roleOpaque:
		w.value(item.content)
	case m.role == roleWrapper && m.field(1) != nil:
		w.protoField(m.field(1), protoItems(m, item.content)[m.field(1).index])
	case m.role == roleTime && m.field(1) != nil && m.field(2) != nil:
		parts := protoItems(m, item.content)
		integer := func(f *protoField) int64 { return f.integer(append(parts[f.index], protoItem{})[0].bits) }
		if seconds, nanos := integer(m.field(1)), integer(m.field(2)); m.isInstant {
			w.time(m.time(seconds, nanos), time.Unix(seconds, nanos), time.RFC3339Nano)
		} else {
			w.scalar(m.time(seconds, nanos))
		}
	default:
		w.protoMessage(m, item.content)
	}
}
