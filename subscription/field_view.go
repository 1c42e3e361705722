package subscription

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/payload"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// fieldState is the part of a view that reads a payload.
type fieldState struct {
	readsPayload bool // else load leaves what the payload holds unavailable, and sets deferred
	deferred     bool

	fetched   bool
	body      []byte
	bodyFault error
	readings  []reading
	texts     payload.Scratch
	key       []byte

	waiting      []uint64 // by slot: the serial of the last message on which it was unavailable for now
	awaitsSchema bool
}

// reading is one pass over the payload.
type reading struct {
	format *payload.Format
	values []selector.Value // by path
	err    error
}

func (v *view) loadFields() {
	l, s := &v.layout.fieldLayout, &v.fields
	s.deferred, s.fetched, s.readings, s.awaitsSchema = false, false, s.readings[:0], false
	s.texts.Reset()
	for i := 0; v.mayHaveFields() && i < len(l.fields); i++ {
		if f := &l.fields[i]; v.isField(f) {
			v.setField(f)
		}
	}
	for i := range l.extensions {
		if e := &l.extensions[i]; !v.message.NullValue && (e.property < 0 || v.has(e.property)) {
			v.setExtension(e)
		}
	}
}

func (v *view) isField(f *boundField) bool {
	return v.mayHaveFields() && !v.has(f.property) && (!v.isFromJMS() || !f.isJMS && string(v.version) != UnnamedVersion)
}

func (v *view) mayHaveFields() bool { return len(v.version) > 0 || v.mayHaveLostSchema() }

// mayHaveLostSchema holds for a retry copy or a dead letter, which a client may write as plain bytes.
func (v *view) mayHaveLostSchema() bool { return v.isCopy() && !v.isFromJMS() }

// defers leaves a slot for later, in the hope that the properties settle every selector.
func (v *view) defers(slot int) bool {
	if !v.fields.readsPayload {
		v.fields.deferred = true
		v.row.Set(slot, selector.Unavailable())
	}
	return !v.fields.readsPayload
}

func (v *view) setField(f *boundField) {
	const lostSchema = "the payload of a retry copy or dead letter has no schema, though the original may have had one"
	if len(v.version) == 0 {
		v.row.Set(f.slot, v.unavailable(lostSchema))
		return
	}
	if v.defers(f.slot) {
		return
	}
	switch schema, err := v.currentSchema(); {
	case err != nil:
		v.setUnreadable(f.slot, err)
	case schema != nil:
		v.setFromReading(f.slot, f.path, schema.format)
	case v.mayHaveLostSchema():
		v.row.Set(f.slot, v.unavailable(lostSchema))
	}
}

func (v *view) setExtension(e *boundExtension) {
	if v.defers(e.slot) {
		return
	}
	p := e.parser
	if e.property >= 0 {
		p = parserNamed(v.text(e.property))
	}
	switch {
	case p.registered != nil:
		v.setFromParser(e, p.registered)
	case p.format == nil:
		v.row.Set(e.slot, v.unavailable("EXTENSION has no parser of the name that the message gives"))
	case e.path < 0:
		v.row.Set(e.slot, v.unavailable("the parser that the message names takes one path, which EXTENSION does not give it"))
	default:
		v.setFromReading(e.slot, e.path, p.format)
	}
}

func (v *view) setFromParser(e *boundExtension, parse selector.Parser) {
	var value selector.Value
	body, err := v.fetchBody()
	if err == nil {
		value, err = callParser(parse, body, e.arguments)
	}
	if err != nil {
		v.setUnreadable(e.slot, err)
		return
	}
	v.row.Set(e.slot, value)
}

// callParser keeps one payload on which a program's parser panics from stopping all the others.
func callParser(parse selector.Parser, body []byte, arguments []string) (value selector.Value, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its parser panicked: %v", cause)
		}
	}()
	return parse(body, arguments)
}

func (v *view) setFromReading(slot, path int, format *payload.Format) {
	r := v.readingIn(format)
	switch {
	case r.err != nil:
		v.setUnreadable(slot, r.err)
	case r.values[path] == selector.Unavailable():
		v.row.Set(slot, v.unavailable("the payload has a field that cannot be read"))
	default:
		v.row.Set(slot, r.values[path])
	}
}

func (v *view) setUnreadable(slot int, err error) {
	s := &v.fields
	if errors.Is(err, ErrSchemaPending) {
		if len(s.waiting) < v.layout.slots {
			s.waiting = append(s.waiting, make([]uint64, v.layout.slots-len(s.waiting))...)
		}
		s.waiting[slot], s.awaitsSchema = v.serial, true
	}
	v.row.Set(slot, v.unavailable(whyUnreadable(err)))
}

// whyUnreadable does not allocate for a reason that can hold for every entry of a topic.
func whyUnreadable(err error) string {
	const lead = "the payload cannot be read: "
	if errors.Is(err, errNoSchemas) {
		return lead + noSchemas
	}
	return lead + err.Error()
}

// waitsAt reports whether some of these slots are unavailable only for now.
func (v *view) waitsAt(slots []int) bool {
	return slices.ContainsFunc(slots, func(slot int) bool { return slot < len(v.fields.waiting) && v.fields.waiting[slot] == v.serial })
}

// fetchBody decompresses once for all formats.
func (v *view) fetchBody() ([]byte, error) {
	s := &v.fields
	if !s.fetched {
		if s.body, s.bodyFault, s.fetched = nil, nil, true; !v.message.NullValue {
			s.body, s.bodyFault = v.currentBody()
		}
	}
	return s.body, s.bodyFault
}

// readingIn reads the message's payload, unless it has been read in that format.
func (v *view) readingIn(format *payload.Format) *reading {
	s := &v.fields
	for i := range s.readings {
		if s.readings[i].format == format {
			return &s.readings[i]
		}
	}
	s.readings = slices.Grow(s.readings, 1)[:len(s.readings)+1] // with the values of an earlier message
	r, paths := &s.readings[len(s.readings)-1], len(v.layout.paths)
	r.format, r.values = format, slices.Grow(r.values[:0], paths)[:paths]
	m := payload.Message{NullBody: v.message.NullValue, Key: v.message.Key, NullKey: len(v.message.Key) == 0}
	if m.Body, r.err = v.fetchBody(); r.err != nil {
		return r
	}
	reader := v.layout.readerOf(format)
	if format.ReadsKey() && !m.NullKey {
		m.Key = v.keyBytes(reader, m, r.values)
	}
	r.err = reader.Read(&s.texts, m, r.values)
	return r
}

// keyBytes undoes Base64. A client does not show whether a key is in it, so there both readings count if both parse.
func (v *view) keyBytes(reader *payload.Reader, m payload.Message, spare []selector.Value) []byte {
	s, raw := &v.fields, m.Key
	if v.stored && !v.message.KeyIsBase64 {
		return raw
	}
	var err error
	if s.key, err = base64.StdEncoding.AppendDecode(s.key[:0], raw); err != nil {
		return raw
	}
	parses := func(key []byte) bool {
		return reader.Read(&s.texts, payload.Message{Key: key, NullBody: true}, spare) == nil
	}
	if !v.stored && parses(raw) && (!parses(s.key) || v.takesSecondReading()) {
		return raw
	}
	return s.key
}
