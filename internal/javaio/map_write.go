package javaio

import (
	"fmt"
	"maps"
	"math"
	"slices"
)

// WriteMap returns the body of a map message: the bytes that Java writes for these entries, in the order of their keys.
func WriteMap(values map[string]any) (body []byte, err error) {
	w := mapWriter{out: []byte(serialHeader), written: map[*class]int{}}
	w.block = appendNumber(nil, uint64(len(values)), 4)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if w.block, err = appendUTF(w.block, key); err != nil {
			return nil, fmt.Errorf("key %.40q: %w", key, err)
		}
		w.flushBlock()
		if err := w.object(values[key]); err != nil {
			return nil, fmt.Errorf("entry %.40q: %w", key, err)
		}
	}
	w.flushBlock()
	return w.out, nil
}

type mapWriter struct {
	out     []byte
	block   []byte
	handles int            // how many are taken
	written map[*class]int // to its handle
}

func (w *mapWriter) flushBlock() {
	for block := range slices.Chunk(w.block, maxBlockSize) {
		if len(block) <= math.MaxUint8 {
			w.out = append(w.out, tcBlockData, byte(len(block)))
		} else {
			w.out = appendNumber(append(w.out, tcBlockDataLong), uint64(len(block)), 4)
		}
		w.out = append(w.out, block...)
	}
	w.block = w.block[:0]
}

// object never refers back to a value, which Starlight's reader would refuse.
func (w *mapWriter) object(value any) (err error) {
	switch v := value.(type) {
	case nil:
		w.out = append(w.out, tcNull)
		return nil
	case string:
		err = w.string(v)
	case []byte:
		w.out = append(w.out, tcArray)
		w.class(byteArray)
		w.out, err = appendByteArray(w.out, v)
	default:
		err = w.boxed(v)
	}
	w.handles++
	return err
}

func (w *mapWriter) string(text string) error {
	encoded, err := encodeUTF(text)
	tag, lengthSize := byte(tcString), 2
	if len(encoded) > math.MaxUint16 {
		tag, lengthSize = tcLongString, 8
	}
	w.out = append(appendNumber(append(w.out, tag), uint64(len(encoded)), lengthSize), encoded...)
	return err
}

func (w *mapWriter) boxed(value any) error {
	kind, bits, err := primitiveOf(value)
	if err != nil {
		return err
	}
	w.out = append(w.out, tcObject)
	w.class(kind.box)
	w.out = appendNumber(w.out, bits, kind.size)
	return nil
}

func (w *mapWriter) class(c *class) {
	if c == nil {
		w.out = append(w.out, tcNull)
		return
	}
	if handle, known := w.written[c]; known {
		w.out = appendNumber(append(w.out, tcReference), uint64(firstHandle+handle), 4)
		return
	}
	w.written[c] = w.handles
	w.handles++
	w.out = appendNumber(append(w.out, tcClassDesc), uint64(len(c.name)), 2)
	w.out = append(append(w.out, c.name...), c.descriptor...)
	w.class(c.parent)
}
