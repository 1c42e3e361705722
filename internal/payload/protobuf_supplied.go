package payload

import (
	"encoding/base64"
	"fmt"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// The properties with which a user gives a PROTOBUF schema the field numbers that it lacks.
const (
	descriptorSetProperty = "filterd.descriptorSet"
	messageProperty       = "filterd.message"
)

// suppliedRoot finds the message that the properties name, or else the only one with the record's name.
func suppliedRoot(properties map[string]string, record *avroType) (protoreflect.MessageDescriptor, error) {
	set, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(properties[descriptorSetProperty]), ""))
	if err != nil {
		return nil, fmt.Errorf("it is not in Base64: %w", err)
	}
	files, err := parseDescriptorSet(set)
	if err != nil {
		return nil, fmt.Errorf("it is not what protoc --include_imports --descriptor_set_out writes: %w", err)
	}
	if name, ok := properties[messageProperty]; ok {
		return findMessage(files, protoreflect.FullName(strings.TrimPrefix(name, ".")))
	}
	found := messagesNamed(files, protoreflect.Name(record.shortName()))
	if len(found) != 1 {
		return nil, fmt.Errorf("it has %d messages named %q, so set %s to the full name of the topic's", len(found), record.shortName(), messageProperty)
	}
	return found[0], nil
}

func messagesNamed(files *protoregistry.Files, name protoreflect.Name) (found []protoreflect.MessageDescriptor) {
	var visit func(protoreflect.MessageDescriptors)
	visit = func(messages protoreflect.MessageDescriptors) {
		for i := range messages.Len() {
			m := messages.Get(i)
			if m.Name() == name && !m.IsMapEntry() {
				found = append(found, m)
			}
			visit(m.Messages())
		}
	}
	files.RangeFiles(func(file protoreflect.FileDescriptor) bool {
		visit(file.Messages())
		return true
	})
	return found
}

// checkSupplied compares a descriptor with what Java's client registered. One that is out of date would take new fields for NULL.
// Go's client registers nothing to compare with, so there that goes unnoticed.
func checkSupplied(root protoreflect.MessageDescriptor, record *avroType, listed []listedField) error {
	for _, each := range listed {
		if d := root.Fields().ByName(protoreflect.Name(each.Name)); d == nil || d.Number() != each.Number || d.Kind() != each.kind() {
			return fmt.Errorf("it does not have the field %q as the producer does", each.Name)
		}
	}
	return checkNames(root, record, map[*avroType]bool{})
}

func checkNames(m protoreflect.MessageDescriptor, record *avroType, seen map[*avroType]bool) error {
	if record.kind != avroRecord || seen[record] {
		return nil
	}
	seen[record] = true
	for _, field := range record.fields {
		d, held := m.Fields().ByName(protoreflect.Name(field.name)), field.typ.held()
		if d == nil {
			return fmt.Errorf("it lacks the field %q of %s", field.name, m.FullName())
		}
		for _, symbol := range held.symbols {
			if d.Enum() == nil || d.Enum().Values().ByName(protoreflect.Name(symbol)) == nil {
				return fmt.Errorf("it lacks the symbol %q of %s", symbol, d.FullName())
			}
		}
		if d.Message() != nil {
			if err := checkNames(d.Message(), held, seen); err != nil {
				return err
			}
		}
	}
	return nil
}
