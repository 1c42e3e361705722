package payload

import "strings"

// Format is a way to read payloads: a compiled schema, or a format that needs none.
type Format struct {
	body, key binder // nil for a part that has no fields
	shape     *Shape
	write     writer // nil for one that needs no schema
	repeats   bool   // it has no arrays, but elements that repeat
}

// binder prepares to read the fields below a node.
type binder func(root *node) decoder

// HasFields is false for a schema of plain bytes, under which every field is NULL.
func (f *Format) HasFields() bool { return f.body != nil || f.key != nil }

// Shape returns what the format's schema declares.
func (f *Format) Shape() *Shape { return f.shape }

// ReadsKey reports whether some fields are in the message's key.
func (f *Format) ReadsKey() bool { return f.key != nil }

// Bind returns a reader of the plan's fields. Keep it: binding costs more than reading.
func (f *Format) Bind(plan *Plan) *Reader {
	r := &Reader{fields: plan.fields}
	if f.repeats {
		r.lone = plan.lists
	}
	if f.body != nil {
		r.body = f.body(plan.root)
	}
	if f.key != nil {
		r.key = f.key(plan.root)
	}
	return r
}

// JSON is the format of that name.
var JSON = &Format{body: bindJSON}

var named = map[string]*Format{
	"json":    JSON,
	"cbor":    {body: bindTokens(cborToken, errCBOR)},
	"msgpack": {body: bindTokens(msgpackToken, errMsgpack)},
	"xml":     {body: bindXML, repeats: true},
	"csv":     {body: bindCSV, repeats: true},
}

// Named returns a format that needs no schema: json, cbor, msgpack, xml or csv, in any case.
func Named(name string) (*Format, bool) {
	f, ok := named[strings.ToLower(name)]
	return f, ok
}
