package payload

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/pulsar-filter/pulsar-filter/internal/near"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Shape is what a schema declares at one place. A nil Shape declares nothing.
type Shape struct {
	fields     map[string]*Shape // of a record
	values     *Shape            // of a map
	items      *Shape            // of an array
	branches   []*Shape          // of a union
	open       bool              // it may hold fields that it does not declare
	isStruct   bool              // Protobuf's Struct, which looks like a map and is none
	isJSONEnum bool
	name       string // of a record, without its namespace
	example    selector.Value
	symbols    []string       // of an enum
	unset      selector.Value // what a Protobuf field is if it was not set

	indexOnce sync.Once
	names     near.Names
	deeper    map[string]string // paths by their last step
}

// Field is what a schema says of one path.
type Field struct {
	Declared bool
	// Near is a path that it declares, and that this one may be a misspelling of.
	Near string
	// MayExist holds for a path that is not declared, but leads into a string or a part that the schema hides.
	MayExist bool
	IsArray  bool // it is one, or passes through one
	// Example has the declared type. It is NULL if that says nothing of how the field compares, as for a string.
	Example selector.Value
	// IsJSONEnum holds for an enum in JSON, which Python's client writes as its value.
	IsJSONEnum bool
	Symbols    []string // of an enum
	// Unset is the default of a Protobuf field of the first level that has one, and so is never NULL.
	Unset selector.Value
}

// Field looks a path up.
func (s *Shape) Field(path string) (f Field) {
	if s == nil {
		return Field{MayExist: true}
	}
	spellings := spellingsOf(strings.TrimSuffix(path, EveryItem))
	steps, places := spellings[len(spellings)-1], []*Shape{s}
	for i := 0; i < len(steps); {
		next, taken := f.step(places, steps[i:])
		if len(next) == 0 {
			if !f.MayExist {
				f.Near = nearAmong(places, steps[:i], steps[i:])
			}
			if i == 0 && len(steps) > 1 && s.isCalled(steps[0]) && s.fields[steps[1]] != nil {
				f.Near = strings.Join(steps[1:], ".")
			}
			return f
		}
		places, i = next, i+taken
	}
	var kinds []*Shape
	eachType(places, func(t *Shape) {
		if f.IsArray = f.IsArray || t.items != nil; t.items == nil {
			kinds, f.IsJSONEnum = append(kinds, t), f.IsJSONEnum || t.isJSONEnum
		}
	})
	if f.Declared, f.MayExist = true, false; len(kinds) == 1 {
		f.Example, f.Symbols = kinds[0].example, kinds[0].symbols
		if len(steps) == 1 && !f.IsArray {
			f.Unset = kinds[0].unset
		}
	}
	return f
}

// isCalled holds for what a path may wrongly start with, to mean the whole payload.
func (s *Shape) isCalled(name string) bool {
	return strings.EqualFold(name, s.name) || slices.Contains([]string{"payload", "body", "value", "data", "message"}, name)
}

// eachType looks through unions, and visits an array and then its items.
func eachType(places []*Shape, visit func(*Shape)) {
	for _, s := range places {
		if s.branches != nil {
			eachType(s.branches, visit)
		} else if visit(s); s.items != nil {
			eachType([]*Shape{s.items}, visit)
		}
	}
}

// step takes one step, or several that are one key with dots.
func (f *Field) step(places []*Shape, steps []string) (next []*Shape, taken int) {
	const mostJoined = 8
	for taken = 1; taken <= min(len(steps), mostJoined); taken++ {
		name, intoMap := strings.Join(steps[:taken], "."), false
		eachType(places, func(t *Shape) {
			found := t.fields[name]
			switch {
			case t.items != nil && indexOf(name) >= 0:
				found = t.items
			case t.values != nil:
				found, intoMap = t.values, t.values.fields == nil && t.values.branches == nil && t.values.items == nil && t.values.values == nil
			default:
				f.IsArray, f.MayExist = f.IsArray || t.items != nil, f.MayExist || t.open
			}
			if found != nil && !slices.Contains(next, found) {
				next = append(next, found)
			}
		})
		if intoMap {
			return next, len(steps)
		}
		if len(next) > 0 {
			break
		}
	}
	return next, taken
}

// nearAmong looks for the first step that is not declared under another spelling, and then further down.
func nearAmong(places []*Shape, before, rest []string) (path string) {
	eachType(places, func(t *Shape) {
		t.indexOnce.Do(t.index)
		found := t.names.Nearest(rest[0])
		if t.isStruct {
			found = "fields." + rest[0] + ".string_value"
		} else if found == "" {
			found = t.deeper[rest[0]]
		}
		if path == "" && found != "" {
			path = strings.Join(slices.Concat(before, []string{found}, rest[1:]), ".")
		}
	})
	return path
}

func (s *Shape) index() {
	const mostFields = 2000 // below the first level
	type place struct {
		shape *Shape
		path  string
	}
	s.deeper = map[string]string{}
	seen := map[*Shape]bool{s: true}
	for pending := []place{{s, ""}}; len(pending) > 0 && len(s.deeper) < mostFields; pending = pending[1:] {
		at := pending[0]
		for _, name := range slices.Sorted(maps.Keys(at.shape.fields)) {
			if at.shape == s {
				s.names.Add(name)
			} else if s.deeper[name] == "" {
				s.deeper[name] = at.path + name
			}
			eachType([]*Shape{at.shape.fields[name]}, func(t *Shape) {
				if t.fields != nil && !seen[t] {
					seen[t], pending = true, append(pending, place{t, at.path + name + "."})
				}
			})
		}
	}
}

// Examples of what is declared.
var (
	aNumber  = selector.Long(0)
	aTime    = selector.Time(1e12, 0)
	aBoolean = selector.Bool(false)
)

func textShape() *Shape { return &Shape{open: true} } // it may hold JSON

type avroShapes map[*avroType]*Shape

func (known avroShapes) of(t *avroType) *Shape {
	if known[t] != nil {
		return known[t]
	}
	s := &Shape{}
	switch known[t] = s; {
	case jsonTypeOf(t).kind == jsonTimestamp, jsonTypeOf(t).kind == jsonDate:
		s.example = aTime
	case jsonTypeOf(t).kind == jsonDecimal, t.logical == "big-decimal", avroInt <= t.kind && t.kind <= avroDouble:
		s.example = aNumber
	case t.kind == avroBoolean:
		s.example = aBoolean
	case t.kind == avroEnum && len(t.symbols) > 0:
		s.example, s.symbols = selector.String(t.symbols[0]), t.symbols
	case t.kind == avroUnion:
		s.branches = []*Shape{}
		for _, branch := range t.branches {
			if !branch.isNull() {
				s.branches = append(s.branches, known.of(branch))
			}
		}
	case t.kind == avroRecord:
		s.fields, s.name, s.example = map[string]*Shape{}, t.shortName(), anObject
		for _, field := range t.fields {
			s.fields[field.name] = known.of(field.typ)
		}
		s.open = len(t.fields) == 0 // as Java describes Object
	case t.kind == avroArray:
		s.items = known.of(t.items)
	case t.kind == avroMap:
		s.values, s.example = known.of(t.items), anObject
	default:
		s.open = true
	}
	return s
}

func jsonShape(root *avroType) *Shape {
	known := avroShapes{}
	whole := known.of(root)
	for t, s := range known {
		s.isJSONEnum = t.kind == avroEnum
	}
	return whole
}

type protoShapes map[*protoMessage]*Shape

func (known protoShapes) of(m *protoMessage) *Shape {
	if known[m] != nil {
		return known[m]
	}
	s := &Shape{fields: map[string]*Shape{}, open: m.role == roleOpaque, isStruct: m.isStruct, example: anObject}
	known[m] = s
	for _, f := range m.fields {
		s.fields[f.name] = known.field(f)
	}
	switch {
	case m.role == roleTime && m.isInstant:
		s.example = aTime
	case m.role != roleObject:
		s.example = null
	}
	return s
}

func (known protoShapes) field(f *protoField) *Shape {
	var s *Shape
	switch {
	case f.isMap():
		return &Shape{values: known.field(f.message.field(2)), example: anObject}
	case f.message != nil:
		s = known.of(f.message)
	case f.kind == protoreflect.StringKind, f.kind == protoreflect.BytesKind:
		s = textShape()
	case f.kind == protoreflect.EnumKind:
		s = &Shape{symbols: slices.Clone(f.listed)}
		for _, number := range slices.Sorted(maps.Keys(f.symbols)) {
			s.symbols = append(s.symbols, f.symbols[number])
		}
		if len(s.symbols) > 0 {
			s.example = selector.String(s.symbols[0])
		}
	default:
		s = &Shape{example: f.scalar(0, nil)}
	}
	if f.message == nil && f.unset != selector.Unavailable() {
		s.unset = f.unset
	}
	if f.repeated {
		return &Shape{items: s}
	}
	return s
}
