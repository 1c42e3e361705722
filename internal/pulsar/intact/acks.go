package intact

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/apache/pulsar-client-go/pulsar"
)

// maxIDs bounds the size of one command.
const maxIDs = 1000

// requests numbers ours from far beyond the library's.
var requests atomic.Uint64

const firstRequest = 1 << 62

// Ack acknowledges an entry, or some members of a batch.
type Ack struct {
	Position
	Pending []uint64 // a bit for each member that it leaves; nil for the whole entry
	Size    int      // of the batch; only a transaction needs it
}

// Acknowledge sends acknowledgements, and waits for no answer.
func (c *Consumer) Acknowledge(acks []Ack) error {
	for some := range slices.Chunk(acks, maxIDs) {
		if err := c.write(frame{kind: commandAck, command: c.ackCommand(some, false)}); err != nil {
			return err
		}
	}
	return nil
}

// AcknowledgeIn returns when the broker holds the acknowledgements for a transaction.
// It fails for what has been acknowledged already, or what another transaction holds.
//
// Each entry has a command of its own. When the broker replays its log after a move, it passes over a whole
// command if one of its entries is gone, and would so forget a committed part of a batch.
func (c *Consumer) AcknowledgeIn(ctx context.Context, id TransactionID, acks []Ack) error {
	for some := range slices.Chunk(acks, maxIDs) {
		if err := c.acknowledgeEach(ctx, id, some); err != nil {
			return err
		}
	}
	return nil
}

func (c *Consumer) acknowledgeEach(ctx context.Context, id TransactionID, acks []Ack) error {
	s, answers := c.socket.Load(), make(chan error, len(acks))
	var frames []byte
	for i := range acks {
		request := firstRequest + requests.Add(1)
		s.awaited.Store(request, answers)
		defer s.awaited.Delete(request)
		frames = append(frames, frame{kind: commandAck, command: c.ackCommand(acks[i:i+1], true).
			withVarint(fieldAckTransaction, id.Least).withVarint(fieldAckTransaction+1, id.Most).withVarint(fieldAckRequest, request)}.encode()...)
	}
	go func() { _, _ = s.Conn.Write(frames) }() // a broken connection shows as lost
	for range acks {
		if err := c.await(ctx, answers); err != nil {
			return err
		}
	}
	return nil
}

// answered reports whether an answer to an acknowledgement is ours.
func (s *socket) answered(response fields) bool {
	request := response.get(fieldAckResponseRequest).value
	if answer, isAwaited := s.awaited.LoadAndDelete(request); isAwaited {
		var err error
		if response.get(fieldAckResponseError).whole != nil {
			err = fmt.Errorf("the broker refuses an acknowledgement: %s", response.get(fieldAckResponseMessage).bytes)
		}
		answer.(chan error) <- err
	}
	return request >= firstRequest
}

func (c *Consumer) ackCommand(acks []Ack, withSizes bool) fields {
	command := fields{}.withVarint(fieldConsumer, c.id).withVarint(fieldAckType, individualAck)
	var id fields
	for _, ack := range acks {
		id = id[:0].withVarint(fieldLedger, uint64(ack.Ledger)).withVarint(fieldEntry, uint64(ack.Entry))
		for _, word := range ack.Pending {
			id = id.withVarint(fieldIDAckSet, word)
		}
		if withSizes && ack.Size > 1 {
			id = id.withVarint(fieldIDBatchSize, uint64(ack.Size))
		}
		command = command.withBytes(fieldAckID, id)
	}
	return command
}

// Redeliver has a Shared or Key_Shared subscription send entries again.
func (c *Consumer) Redeliver(positions []Position) error {
	for some := range slices.Chunk(positions, maxIDs) {
		command := fields{}.withVarint(fieldConsumer, c.id)
		for _, each := range some {
			command = command.withBytes(fieldRedeliverID, each.inner().id())
		}
		if err := c.write(frame{kind: commandRedeliver, command: command}); err != nil {
			return err
		}
	}
	return nil
}

// ForgetChunks frees what the library keeps of a chunked message that has been settled. The socket drops its acknowledgements.
func (c *Consumer) ForgetChunks(id pulsar.MessageID) {
	if !c.IsLost() {
		_ = c.library.AckID(id) // it fails only once the library has let go of everything
	}
}

func (c *Consumer) write(f frame) error {
	if c.IsLost() {
		return ErrLost
	}
	_, err := c.socket.Load().Conn.Write(f.encode())
	return err
}
