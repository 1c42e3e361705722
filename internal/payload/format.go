package payload

import "strings"

// Format is a way to read payloads: a compiled schema, or a format that needs none.
type Format struct {
	body, key binder // nil for a part that has no fields
}

// binder prepares to read the fields below a node.
type binder func(root *node) decoder

// HasFields is false for a schema of plain bytes, under which every field is NULL.
func (f *Format) HasFields() bool { return f.body != nil || f.key != nil }

// ReadsKey reports whether some fields are in the message's key.
func (f *Format) ReadsKey() bool { return f.key != nil }

// Bind returns a reader of the plan's fields. Keep it: binding costs more than reading.
func (f *Format) Bind(plan *Plan) *Reader {
	r := &Reader{fields: plan.fields, lists: plan.lists}
	if f.body != nil {
		r.body = f.body(plan.root)
	}
	if f.key != nil {
		r.key = f.key(plan.root)
	}
	return r
}

var named = map[string]*Format{
	"json":    {body: bindJSON},
	"cbor":    {body: bindTokens(cborToken, errCBOR)},
	"msgpack": {body: bindTokens(msgpackToken, errMsgpack)},
	"xml":     {body: bindXML},
	"csv":     {body: bindCSV},
}

// Named returns a format that needs no schema: json, cbor, msgpack, xml or csv, in any case.
func Named(name string) (*Format, bool) {
	f, ok := named[strings.ToLower(name)]
	return f, ok
}
