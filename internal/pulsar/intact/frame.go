package intact

import (
	"cmp"

	"google.golang.org/protobuf/encoding/protowire"
)

// The commands of Pulsar's protocol. Each one's type is also the number of its field.
const (
	commandSubscribe     = 4
	commandProducer      = 5
	commandSend          = 6
	commandMessage       = 9
	commandAck           = 10
	commandFlow          = 11
	commandUnsubscribe   = 12
	commandError         = 14
	commandCloseConsumer = 16
	commandRedeliver     = 20
	commandAckResponse   = 38
)

// The fields of those commands. A transaction's id takes two, its least bits first.
const (
	fieldType                    = 1
	fieldConsumer                = 1 // of all but a subscribe and an error
	fieldSubscribeName           = 2
	fieldSubscribeType           = 3
	fieldSubscribeConsumer       = 4
	fieldSubscribeRequest        = 5
	fieldSubscribeDurable        = 8
	fieldSubscribeMetadata       = 10
	fieldSubscribeProperties     = 18
	fieldProducerID              = 2
	fieldProducerName            = 4
	fieldSendProducer            = 1
	fieldSendTransaction         = 4
	fieldMessageID               = 2
	fieldMessageAckSet           = 4
	fieldAckType                 = 2
	fieldAckID                   = 3
	fieldAckValidationError      = 4
	fieldAckTransaction          = 6
	fieldAckRequest              = 8
	fieldAckResponseError        = 4
	fieldAckResponseMessage      = 5
	fieldAckResponseRequest      = 6
	fieldErrorRequest            = 1
	fieldErrorCode               = 2
	fieldErrorMessage            = 3
	fieldFlowPermits             = 2
	fieldRedeliverID             = 2
	fieldLedger                  = 1 // of an id
	fieldEntry                   = 2
	fieldIDAckSet                = 5
	fieldIDBatchSize             = 6
	fieldPairKey, fieldPairValue = 1, 2
)

const individualAck, shared, keyShared, authenticationError = 0, 1, 3, 3

// frame is one command, and the entry that follows it in a message.
type frame struct {
	kind    protowire.Number
	command fields
	entry   []byte
}

// parseFrame gives the zero frame for what does not parse.
func parseFrame(data []byte) frame {
	content, _, _ := cutSized(data)
	base, entry, _ := cutSized(content)
	kind := protowire.Number(fields(base).get(fieldType).value)
	return frame{kind, fields(base).get(kind).bytes, entry}
}

func (f frame) encode() []byte {
	base := fields{}.withVarint(fieldType, uint64(f.kind)).withBytes(f.kind, f.command)
	size := sizeBytes + len(base) + len(f.entry)
	data := appendSize(appendSize(make([]byte, 0, sizeBytes+size), size), len(base))
	return append(append(data, base...), f.entry...)
}

func (f frame) consumer() uint64 { return f.command.get(fieldConsumer).value }

type position struct{ ledger, entry uint64 }

func (f frame) position() position {
	id := f.command.get(fieldMessageID).bytes
	return position{id.get(fieldLedger).value, id.get(fieldEntry).value}
}

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p.ledger, q.ledger), cmp.Compare(p.entry, q.entry))
}

func (p position) id() fields {
	return fields{}.withVarint(fieldLedger, p.ledger).withVarint(fieldEntry, p.entry)
}

func flow(consumer, permits uint64) frame {
	return frame{kind: commandFlow, command: fields{}.withVarint(fieldConsumer, consumer).withVarint(fieldFlowPermits, permits)}
}

func acknowledge(consumer uint64, chunks []chunk) frame {
	command := fields{}.withVarint(fieldConsumer, consumer).withVarint(fieldAckType, individualAck)
	for _, c := range chunks {
		command = command.withBytes(fieldAckID, c.position.id())
	}
	return frame{kind: commandAck, command: command}
}

func redeliver(consumer uint64, chunks []chunk) frame {
	command := fields{}.withVarint(fieldConsumer, consumer)
	for _, c := range chunks {
		command = command.withBytes(fieldRedeliverID, c.position.id())
	}
	return frame{kind: commandRedeliver, command: command}
}
