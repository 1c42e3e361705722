package payload

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

// compileDescribedProtobuf reads Pulsar's older kind of Protobuf schema. That is
// an Avro schema, which has no field numbers. Java's client lists them in a
// property, but for the root message alone, and with no numbers for enums.
func compileDescribedProtobuf(schema Schema) (binder, error) {
	info, ok := schema.Properties["__PARSING_INFO__"]
	if !ok {
		return nil, errors.New("the PROTOBUF schema has no field numbers, since it lacks the property __PARSING_INFO__: use PROTOBUF_NATIVE")
	}
	var listed []struct {
		Number            protowire.Number
		Name, Type, Label string
	}
	if err := json.Unmarshal([]byte(info), &listed); err != nil {
		return nil, fmt.Errorf("the schema's __PARSING_INFO__: %w", err)
	}
	record, err := parseAvro(schema.Data)
	if err != nil {
		return nil, err
	}
	if record.kind != avroRecord || len(listed) != len(record.fields) {
		return nil, errors.New("the schema's __PARSING_INFO__ does not list the fields of its record")
	}
	root, opaque := &protoMessage{}, &protoMessage{role: roleOpaque}
	for i, each := range listed {
		described := record.fields[i]
		kind, ok := descriptorpb.FieldDescriptorProto_Type_value["TYPE_"+each.Type]
		if !ok || each.Name != described.name || !each.Number.IsValid() || root.field(uint64(each.Number)) != nil {
			return nil, fmt.Errorf("the schema's __PARSING_INFO__ does not fit the field %q", described.name)
		}
		f := &protoField{name: each.Name, number: uint64(each.Number), kind: protoreflect.Kind(kind), repeated: each.Label == "LABEL_REPEATED"}
		if f.kind == protoreflect.MessageKind || f.kind == protoreflect.GroupKind {
			f.message = opaque
			if described.typ.holds(record) {
				f.message = root
			}
		}
		if each.Label == "LABEL_REQUIRED" {
			f.unset = selector.Unavailable()
		} else if f.message == nil {
			f.unset = describedDefault(f, described.fallback)
		}
		root.add(f)
	}
	return root.bind, nil
}

// holds reports whether t is the record, an array of it or a union with it.
func (t *avroType) holds(record *avroType) bool {
	return t == record || t.items == record || len(t.branches) == 2 && t.branches[1] == record
}

// describedDefault is what Java's getter gives for a field that was not set.
func describedDefault(f *protoField, fallback any) selector.Value {
	switch fallback := fallback.(type) {
	case nil:
		if f.kind != protoreflect.EnumKind {
			return f.scalar(0, nil)
		}
	case bool:
		return selector.Bool(fallback)
	case string:
		if f.kind == protoreflect.StringKind || f.kind == protoreflect.EnumKind || fallback == "" {
			return selector.String(fallback)
		}
	case float64:
		switch {
		case f.kind == protoreflect.FloatKind:
			return widen(float32(fallback))
		case f.kind == protoreflect.DoubleKind:
			return selector.Double(fallback)
		case math.Abs(fallback) < 1<<53:
			return selector.Long(int64(fallback))
		}
	}
	return selector.Unavailable()
}
