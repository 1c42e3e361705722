package integration

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

// The commands of Pulsar's protocol. Each one's type is also the number of its field.
const (
	commandConnect         = 2
	commandConnected       = 3
	commandProducer        = 5
	commandSend            = 6
	commandSendReceipt     = 7
	commandProducerSuccess = 17
)

// storeEntries publishes entries that the Go library cannot write. The topic must be loaded already.
func (s *scene) storeEntries(entries ...[]byte) {
	s.Helper()
	connection, err := net.Dial("tcp", strings.TrimPrefix(cluster.ServiceURL, "pulsar://"))
	s.check(err)
	defer connection.Close()
	deadline, _ := s.ctx.Deadline()
	s.check(connection.SetDeadline(deadline))

	exchange := func(kind, replyKind uint64, entry []byte, fields ...[]byte) {
		s.Helper()
		command := append(entrytest.Varint(1, kind), entrytest.Bytes(protowire.Number(kind), bytes.Join(fields, nil))...)
		frame := binary.BigEndian.AppendUint32(nil, uint32(4+len(command)+len(entry)))
		frame = append(append(binary.BigEndian.AppendUint32(frame, uint32(len(command))), command...), entry...)
		_, err := connection.Write(frame)
		s.check(err)
		var size uint32
		s.check(binary.Read(connection, binary.BigEndian, &size))
		reply := make([]byte, size)
		_, err = io.ReadFull(connection, reply)
		if s.check(err); !bytes.HasPrefix(reply[4:], entrytest.Varint(1, replyKind)) {
			s.Fatalf("the broker answered command %d with %q", kind, reply)
		}
	}
	const protocolVersion, producerID = 15, 1
	exchange(commandConnect, commandConnected, nil, entrytest.Bytes(1, []byte("test")), entrytest.Varint(4, protocolVersion))
	exchange(commandProducer, commandProducerSuccess, nil, entrytest.Bytes(1, []byte(s.topic)), entrytest.Varint(2, producerID), entrytest.Varint(3, 1))
	for sequence, entry := range entries {
		exchange(commandSend, commandSendReceipt, entry, entrytest.Varint(1, producerID), entrytest.Varint(2, uint64(sequence)))
	}
}
