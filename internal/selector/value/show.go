package value

import (
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
)

var classNames = [...]string{
	ClassBoolean: "boolean", ClassString: "string", ClassObject: "object", ClassList: "list", ClassHuge: "integer", ClassByte: "byte",
	ClassShort: "short", ClassInt: "int", ClassLong: "long", ClassFloat: "float", ClassDouble: "double",
}

// TypeName names the type for a person.
func (v Value) TypeName() string {
	switch {
	case v.kind == KindText:
		return "text"
	case v.kind == KindUnavailable:
		return "unavailable"
	case v.Has(Symbolic):
		return "enum"
	case v.kind == KindList && v.Has(FromPayload):
		return "array"
	}
	return classNames[v.Class()]
}

// Literal spells a value for a person.
func (v Value) Literal() string {
	switch {
	case v.Has(Symbolic):
		return v.Single().Literal()
	case v.kind == KindList && v.Has(FromPayload):
		return "[" + v.someItems() + "]"
	case v.Has(Instant) && v.Has(FromPayload) && v.kind == KindLong:
		return time.UnixMilli(v.Integer()).Add(time.Duration(v.Nanos())).UTC().Format(time.RFC3339Nano)
	}
	switch v.kind {
	case KindNull, KindBool:
		return strings.ToUpper(v.JavaString())
	case KindString, KindText:
		return chars.SpellString(chars.Visible(chars.KeepStart(v.text)))
	}
	return chars.Visible(chars.KeepStart(v.JavaString()))
}

func (v Value) someItems() string {
	var items []string
	for size := 0; v.text != ""; {
		if size > chars.ExcerptLength {
			items = append(items, "...")
			break
		}
		var item Value
		item, v = v.Cut()
		items = append(items, item.Literal())
		size += len(items[len(items)-1])
	}
	return strings.Join(items, ", ")
}
