package subscription

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/batch"
	"github.com/pulsar-filter/pulsar-filter/internal/payload"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// fieldState is the part of a view that reads a payload.
type fieldState struct {
	readsPayload bool // else load may leave what the payload holds unavailable, and set deferred
	defers       bool
	deferred     bool
	hasValues    bool // some field is set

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
	reader *payload.Reader // of the format, for the layout
	layout *layout
	hidden string // see payload.Scratch.HiddenText
}

func (v *view) loadFields() {
	l, s := &v.layout.fieldLayout, &v.fields
	s.fetched, s.readings, s.awaitsSchema = false, s.readings[:0], false
	s.texts.Reset()
	for i := range l.fields {
		if f := &l.fields[i]; v.isField(f) && !v.defers(f.slot) {
			v.setField(f, i)
		}
	}
	for i := range l.extensions {
		if e := &l.extensions[i]; !v.message.NullValue && (e.property < 0 || v.has(e.property)) {
			v.setExtension(e)
		}
	}
}

// isField reports whether a name may be in the payload. Of a JMS producer's bodies, only text and bytes have fields.
func (v *view) isField(f *boundField) bool {
	if v.has(f.property) || !v.isFromJMS() {
		return !v.has(f.property)
	}
	body := v.text(numberMessageType)
	return (len(v.version) > 0 || !f.isPlain) && (v.namesVersion() || body == "text" || body == "bytes")
}

// mayHaveLostSchema holds for a retry copy or a dead letter, which a client may write as plain bytes.
func (v *view) mayHaveLostSchema() bool { return v.isCopy() && !v.isFromJMS() }

// defers leaves a slot for later, in the hope that the properties settle every selector.
func (v *view) defers(slot int) bool {
	if v.fields.defers {
		v.fields.deferred = true
		v.row.Set(slot, selector.Unavailable())
	}
	return v.fields.defers
}

func (v *view) setField(f *boundField, number int) {
	schema, err := v.currentSchema()
	deleted := err != nil && errors.Is(err, ErrSchemaDeleted)
	switch {
	case schema != nil:
		v.setUnderSchema(f, number, schema)
	case v.isFromJMS() && f.isPlain && (err == nil || deleted):
	case err == nil:
		v.setWithoutSchema(f)
	case v.namesVersion() || errors.Is(err, ErrSchemaPending) || !v.isJSONObject():
		v.setUnreadable(f.slot, err)
	default: // JSON needs no schema, but only that could show that a name is a misspelling
		if r := v.readingIn(payload.JSON); deleted || !r.values[f.path].IsAbsent() {
			v.setFromReading(f.slot, f.path, r)
		} else {
			v.setUnreadable(f.slot, err)
		}
	}
}

func (v *view) isJSONObject() bool {
	body, err := v.fetchBody()
	return err == nil && payload.StartsAsJSONObject(body)
}

func (v *view) setUnderSchema(f *boundField, number int, schema *Schema) {
	r := v.readingIn(schema.format)
	if r.err != nil && !v.namesVersion() && v.isJSONObject() {
		r = v.readingIn(payload.JSON) // from a producer that does not use the topic's schema
	}
	switch {
	case r.hidden != "" && v.layout.paths[f.path] == "value" && v.takesSecondReading():
		v.row.Set(f.slot, selector.String(r.hidden))
	case r.values[f.path].IsAbsent() && !v.message.NullValue && v.layout.misspellingsUnder(schema)[number] != "":
		v.row.Set(f.slot, v.unavailable(v.layout.misspellingsUnder(schema)[number]))
	default:
		v.setFromReading(f.slot, f.path, r)
	}
}

// setWithoutSchema leaves the name NULL, unless the payload is a JSON object or may have had fields.
func (v *view) setWithoutSchema(f *boundField) {
	switch _, err := v.fetchBody(); {
	case v.isJSONObject() && (!v.mayHaveLostSchema() || !v.readingIn(payload.JSON).values[f.path].IsAbsent()):
		v.setFromReading(f.slot, f.path, v.readingIn(payload.JSON))
	case v.mayHaveLostSchema():
		v.row.Set(f.slot, v.unavailable("the payload of a retry copy or dead letter has no schema, though the original may have had one"))
	case err == nil, errors.Is(err, errNotJSON), errors.Is(err, batch.ErrEncrypted) && f.isPlain, errors.Is(err, batch.ErrChunk) && !v.mayBeJSONChunk():
	default:
		v.setUnreadable(f.slot, err)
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
		v.setFromReading(e.slot, e.path, v.readingIn(p.format))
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
	v.setValue(e.slot, value)
}

func (v *view) setValue(slot int, value selector.Value) {
	if value != (selector.Value{}) {
		v.fields.hasValues = true
		v.row.Set(slot, value.AsField())
	}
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

func (v *view) setFromReading(slot, path int, r *reading) {
	switch {
	case r.err != nil:
		v.setUnreadable(slot, r.err)
	case r.values[path] == selector.Unavailable():
		v.row.Set(slot, v.unavailable("the payload has a field that cannot be read"))
	case r.values[path].IsArray() && strings.HasSuffix(v.layout.paths[path], ".length") && r.values[path].IsAbsent():
		v.row.Set(slot, v.unavailable("the payload has an array there, whose length is written LENGTH(name)"))
	default:
		v.setValue(slot, r.values[path])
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
	if r.format != format || r.layout != v.layout {
		r.layout, r.reader = v.layout, v.layout.readerOf(format)
	}
	r.format, r.hidden, r.values = format, "", slices.Grow(r.values[:0], paths)[:paths]
	m := payload.Message{NullBody: v.message.NullValue, Key: v.message.Key, NullKey: len(v.message.Key) == 0}
	if m.Body, r.err = v.fetchBody(); r.err != nil {
		for i := range r.values {
			r.values[i] = selector.Unavailable()
		}
		return r
	}
	if format.ReadsKey() && !m.NullKey {
		m.Key = v.keyBytes(r.reader, m, r.values)
	}
	r.err = r.reader.Read(&s.texts, m, r.values)
	r.hidden = s.texts.HiddenText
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
