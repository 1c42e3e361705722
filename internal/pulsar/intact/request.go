package intact

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"

	"github.com/apache/pulsar-client-go/pulsar"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/pulsar-filter/pulsar-filter/internal/wait"
)

// Broker takes the requests of the binary protocol that the library does not export.
type Broker struct {
	calls             calls
	logical, physical reflect.Value
}

// BrokerOf looks up a topic's broker.
func BrokerOf(ctx context.Context, client pulsar.Client, topic string) (*Broker, error) {
	calls, ok := callsOf(client)
	if !ok {
		return nil, ErrUnknownRelease
	}
	found, err := call(ctx, calls.lookUp, reflect.ValueOf(topic))
	if err != nil {
		return nil, err
	}
	return &Broker{calls, found.FieldByName("LogicalAddr"), found.FieldByName("PhysicalAddr")}, nil
}

// Request sends a command of a type such as GET_SCHEMA, and reads the whole answer, with enums as numbers.
// Both go by way of JSON, since the library's types cannot be named here.
func (b *Broker) Request(ctx context.Context, kind string, arguments map[string]any, answer any) error {
	number, command, ok := newCommand(kind)
	if !ok {
		return ErrUnknownRelease
	}
	text, err := json.Marshal(arguments)
	if err == nil {
		err = protojson.UnmarshalOptions{AllowPartial: true}.Unmarshal(text, command.Interface())
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnknownRelease, err)
	}
	id := b.calls.newID.Call(nil)[0]
	command.Set(command.Descriptor().Fields().ByName("request_id"), protoreflect.ValueOfUint64(id.Uint()))
	typed := reflect.ValueOf(number).Convert(b.calls.request.Type().In(3))
	result, err := call(ctx, b.calls.request, b.logical, b.physical, id, typed, reflect.ValueOf(command.Interface()))
	if err != nil {
		return err
	}
	response, _ := result.FieldByName("Response").Interface().(proto.Message)
	if text, err = (protojson.MarshalOptions{UseEnumNumbers: true, AllowPartial: true}).Marshal(response); err != nil {
		return err
	}
	return json.Unmarshal(text, answer)
}

func newCommand(kind string) (number protoreflect.EnumNumber, command protoreflect.Message, ok bool) {
	base, err := protoregistry.GlobalTypes.FindMessageByName("pulsar.proto.BaseCommand")
	if err != nil {
		return 0, nil, false
	}
	all := base.Descriptor().Fields()
	value := all.ByNumber(fieldType).Enum().Values().ByName(protoreflect.Name(kind))
	if value == nil {
		return 0, nil, false
	}
	return value.Number(), base.New().NewField(all.ByNumber(protoreflect.FieldNumber(value.Number()))).Message(), true
}

// call is for a function that returns a pointer and an error.
func call(ctx context.Context, function reflect.Value, arguments ...reflect.Value) (reflect.Value, error) {
	return wait.Call(ctx, func() (reflect.Value, error) {
		results := function.Call(arguments)
		err, _ := results[1].Interface().(error)
		return results[0].Elem(), err
	}, nil)
}

type calls struct{ lookUp, newID, request reflect.Value }

// callsOf fails for a release that is built otherwise.
func callsOf(client pulsar.Client) (c calls, ok bool) {
	c = calls{methodOf(client, "lookupService", "Lookup"), methodOf(client, "rpcClient", "NewRequestID"), methodOf(client, "rpcClient", "Request")}
	for method, signature := range map[*reflect.Value]string{
		&c.lookUp:  "func(string) (*internal.LookupResult, error)",
		&c.newID:   "func() uint64",
		&c.request: "func(*url.URL, *url.URL, uint64, proto.BaseCommand_Type, protoreflect.ProtoMessage) (*internal.RPCResult, error)",
	} {
		if !method.IsValid() || method.Type().String() != signature {
			return c, false
		}
	}
	gives := func(method reflect.Value, name string, want reflect.Type) bool {
		field, found := method.Type().Out(0).Elem().FieldByName(name)
		return found && field.Type.AssignableTo(want)
	}
	address := reflect.TypeFor[*url.URL]()
	return c, gives(c.lookUp, "LogicalAddr", address) && gives(c.lookUp, "PhysicalAddr", address) && gives(c.request, "Response", reflect.TypeFor[proto.Message]())
}

func methodOf(client pulsar.Client, part, name string) (method reflect.Value) {
	field := fieldOf(reflect.ValueOf(client), part)
	if field.Kind() != reflect.Interface || field.IsNil() {
		return method
	}
	return field.Elem().MethodByName(name)
}
