package registry

import (
	"context"
	"reflect"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar"
)

// lookUp asks over the binary protocol whether a topic has a schema, or the tombstone of one.
// It says no if the library cannot ask.
func lookUp(ctx context.Context, client pulsar.Client, topic string) (bool, error) {
	getSchema := schemaCallOf(client)
	if !getSchema.IsValid() {
		return false, nil
	}
	answer := make(chan error, 1)
	go func() { // the call takes no context
		err, _ := getSchema.Call([]reflect.Value{reflect.ValueOf(topic), reflect.ValueOf([]byte(nil))})[1].Interface().(error)
		answer <- err
	}()
	select {
	case err := <-answer:
		if err != nil && strings.HasPrefix(err.Error(), "schema not found") {
			return false, nil
		}
		return err == nil, err
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// schemaCallOf finds the library's GetSchema(topic, version), which it does not export.
// The result is not valid for a release that is built otherwise, or a client that speaks HTTP.
func schemaCallOf(client pulsar.Client) (call reflect.Value) {
	whole := reflect.Indirect(reflect.ValueOf(client))
	if whole.Kind() != reflect.Struct || !whole.CanAddr() {
		return call
	}
	field := whole.FieldByName("lookupService")
	if field.Kind() != reflect.Interface || field.IsNil() {
		return call
	}
	service := reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem().Elem()
	method := service.MethodByName("GetSchema")
	if !method.IsValid() || service.Type().String() != "*internal.lookupService" {
		return call
	}
	if t := method.Type(); t.NumIn() != 2 || t.In(0) != reflect.TypeFor[string]() || t.In(1) != reflect.TypeFor[[]byte]() ||
		t.NumOut() != 2 || t.Out(1) != reflect.TypeFor[error]() {
		return call
	}
	return method
}
