package filterdpb

import (
	"fmt"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/compattest"
)

func TestTheContractIsKept(t *testing.T) {
	file := new(Request).ProtoReflect().Descriptor().ParentFile()
	lines := describeTypes(file.Messages(), file.Enums())
	for i := range file.Services().Len() {
		methods := file.Services().Get(i).Methods()
		for j := range methods.Len() {
			m, stream := methods.Get(j), map[bool]string{true: "stream "}
			lines = append(lines, fmt.Sprintf("%s rpc (%s%s) returns (%s%s)",
				m.FullName(), stream[m.IsStreamingClient()], m.Input().FullName(), stream[m.IsStreamingServer()], m.Output().FullName()))
		}
	}
	compattest.Check(t, "testdata/contract.txt", lines)
}

func describeTypes(messages protoreflect.MessageDescriptors, enums protoreflect.EnumDescriptors) (lines []string) {
	for i := range enums.Len() {
		enum := enums.Get(i)
		for j := range enum.Values().Len() {
			value := enum.Values().Get(j)
			lines = append(lines, fmt.Sprintf("%s.%s = %d", enum.FullName(), value.Name(), value.Number()))
		}
	}
	for i := range messages.Len() {
		message := messages.Get(i)
		lines = append(lines, fmt.Sprintf("%s message", message.FullName()))
		for j := range message.Fields().Len() {
			field := message.Fields().Get(j)
			lines = append(lines, fmt.Sprintf("%s = %d %s", field.FullName(), field.Number(), typeOf(field)))
		}
		lines = append(lines, describeTypes(message.Messages(), message.Enums())...)
	}
	return lines
}

func typeOf(field protoreflect.FieldDescriptor) string {
	name := field.Kind().String()
	if field.Message() != nil {
		name = string(field.Message().FullName())
	} else if field.Enum() != nil {
		name = string(field.Enum().FullName())
	}
	switch {
	case field.Cardinality() == protoreflect.Repeated:
		return "repeated " + name
	case field.HasOptionalKeyword():
		return "optional " + name
	case field.ContainingOneof() != nil:
		return fmt.Sprintf("%s in oneof %s", name, field.ContainingOneof().Name())
	}
	return name
}
