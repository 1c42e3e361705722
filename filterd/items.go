package filterd

import (
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

var (
	tooManyItems    = fmt.Sprintf("past a limit: a request may hold %d entries, rivals and settings in all", maxItems)
	errTooManyItems = status.Error(codes.ResourceExhausted, tooManyItems)
)

// unmarshalBounded decodes nothing if the message's lists and maps hold more items than allowed.
func unmarshalBounded(data []byte, message proto.Message, allowed int) error {
	// An item takes at least a byte.
	if len(data) > allowed && spendItems(data, message.ProtoReflect().Descriptor(), allowed) < 0 {
		return errTooManyItems
	}
	return proto.Unmarshal(data, message)
}

// spendItems gives what is left of the allowance. It stops at bad bytes, as the decoder will.
func spendItems(data []byte, message protoreflect.MessageDescriptor, left int) int {
	for len(data) > 0 && left >= 0 {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			break
		}
		var content []byte
		if kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(data)
			content, _ = protowire.ConsumeBytes(data[tagSize:])
		}
		data = data[size:]
		field := message.Fields().ByNumber(number)
		switch {
		case field == nil:
			continue
		case field.IsPacked() && kind == protowire.BytesType:
			if field.Kind() != protoreflect.Fixed64Kind { // those take no more room decoded
				left -= countVarints(content)
			}
		case field.Cardinality() == protoreflect.Repeated:
			left--
		}
		if field.Message() != nil {
			left = spendItems(content, field.Message(), left)
		}
	}
	return left
}

func countVarints(data []byte) (count int) {
	for _, b := range data {
		if b < 0x80 {
			count++
		}
	}
	return count
}
