package intact

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"maps"
	"net"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar/log"
)

const (
	readAhead = 64 << 10
	// keptBuffer is the largest buffer that outlives the need for it.
	keptBuffer = 1 << 20
	// reviewPeriod is how often incomplete messages are looked at, while there are any.
	reviewPeriod = time.Second
)

// socket is a connection to a broker, as the library sees it.
type socket struct {
	net.Conn
	log log.Logger

	// These belong to the goroutine that reads.
	source *bufio.Reader
	long   bytes.Buffer // a frame that source cannot hold
	single [1][]byte
	ready  net.Buffers

	producers sync.Map // each *stampedProducer, by its id
	awaited   sync.Map // a channel for the answer to each of our acknowledgements, by its request

	mutex     sync.Mutex
	consumers map[uint64]*consumer
	reviewing bool
}

func newSocket(connection net.Conn, logger log.Logger) *socket {
	return &socket{Conn: connection, log: logger, source: bufio.NewReaderSize(connection, readAhead), consumers: map[uint64]*consumer{}}
}

func (s *socket) Read(p []byte) (int, error) {
	for len(s.ready) == 0 {
		data, err := s.readFrame()
		if err != nil {
			return 0, err
		}
		s.ready = s.incoming(data)
	}
	n, _ := s.ready.Read(p) // its only error says that it is empty now
	return n, nil
}

// readFrame gives bytes that last until the next call.
func (s *socket) readFrame() ([]byte, error) {
	head, err := s.source.Peek(sizeBytes)
	if err != nil {
		return nil, err
	}
	size := sizeBytes + int64(binary.BigEndian.Uint32(head))
	if size > readAhead { // the buffer grows as bytes come, since the size may be anything
		s.long.Reset()
		_, err := io.CopyN(&s.long, s.source, size)
		return s.long.Bytes(), err
	}
	if s.long.Cap() > keptBuffer {
		s.long = bytes.Buffer{}
	}
	data, err := s.source.Peek(int(size))
	if err == nil {
		_, err = s.source.Discard(len(data))
	}
	return data, err
}

// incoming gives the frames that the library reads in place of one from the broker.
func (s *socket) incoming(data []byte) [][]byte {
	switch f := parseFrame(data); f.kind {
	case commandCloseConsumer:
		s.forget(f.consumer())
	case commandError:
		s.refuse(f.command)
	case commandAckResponse:
		if s.answered(f.command) {
			return nil
		}
	case commandMessage:
		e, ok := parseEntry(f.entry)
		rewrite := ok && e.needsRewriting() && isSound(f.entry)
		switch frames, isOurs, taken := s.show(f, e, rewrite && e.isChunk()); {
		case taken:
			s.extendTrail(f, e, len(frames) > 0)
			return frames
		case isOurs && ok && e.members > 1 && isSound(f.entry):
			data = asSingle(f, e)
		case rewrite:
			f.entry = e.rewritten(nil)
			data = f.encode()
		}
	}
	s.single[0] = data
	return s.single[:]
}

// show tells an entry's consumer of it, and has it take a chunk.
func (s *socket) show(f frame, e entry, isChunk bool) (frames [][]byte, isOurs, taken bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	c := s.consumers[f.consumer()]
	if c == nil {
		return nil, false, false
	}
	if c.note(time.UnixMilli(int64(e.published))); !isChunk {
		return nil, c.owner != nil, false
	}
	s.planReview()
	return c.take(f, time.Now()), c.owner != nil, true
}

// Write relies on the library to write one whole frame at a time.
func (s *socket) Write(data []byte) (int, error) {
	if written := s.outgoing(data); written != nil {
		if _, err := s.Conn.Write(written); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// outgoing gives the frame that the broker gets in place of one from the library, or nil for none.
func (s *socket) outgoing(data []byte) []byte {
	switch f := parseFrame(data); f.kind {
	case commandSubscribe:
		owner, command := s.attach(f.command)
		s.subscribe(command, owner)
		return frame{kind: f.kind, command: append(command, s.seatTrail(command)...)}.encode()
	case commandCloseConsumer, commandUnsubscribe:
		s.forget(f.consumer())
	case commandFlow:
		if permits := s.lessAdvance(f.consumer(), f.command.get(fieldFlowPermits).value); permits > 0 {
			return flow(f.consumer(), permits).encode()
		}
		return nil
	case commandAck:
		if s.isOurs(f.consumer()) && f.command.get(fieldAckValidationError).whole == nil {
			return nil
		}
	case commandProducer:
		s.noteProducer(f.command)
	case commandSend:
		return s.stampSend(f, data)
	}
	return data
}

func (s *socket) isOurs(consumer uint64) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.consumers[consumer] != nil && s.consumers[consumer].owner != nil
}

// subscribe starts afresh even for a consumer that is known, since the broker does.
func (s *socket) subscribe(command fields, owner *Consumer) {
	durable, kind := command.get(fieldSubscribeDurable), command.get(fieldSubscribeType).value
	c := &consumer{
		id: command.get(fieldSubscribeConsumer).value, request: command.get(fieldSubscribeRequest).value,
		durable: durable.whole == nil || durable.value != 0, shared: kind == shared || kind == keyShared, send: s.send, log: s.log, owner: owner,
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.consumers[c.id] = c
}

func (s *socket) forget(consumer uint64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if c := s.consumers[consumer]; c != nil {
		c.owner.Abandon()
	}
	delete(s.consumers, consumer)
}

// AuthenticationError is a broker's refusal of a connection. The library would say only "connection error",
// once it has run out of time, so a client's logger is given this with WithError.
type AuthenticationError struct{ Reason string }

func (e *AuthenticationError) Error() string { return "the broker answers '" + e.Reason + "'" }

// refuse forgets a consumer that could not subscribe, which the library never closes.
func (s *socket) refuse(failure fields) {
	if failure.get(fieldErrorCode).value == authenticationError {
		s.log.WithError(&AuthenticationError{string(failure.get(fieldErrorMessage).bytes)}).Warn("The broker refuses the credentials")
	}
	request := failure.get(fieldErrorRequest).value
	s.mutex.Lock()
	defer s.mutex.Unlock()
	maps.DeleteFunc(s.consumers, func(_ uint64, c *consumer) bool { return c.request == request })
}

func (s *socket) lessAdvance(consumer, permits uint64) uint64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if c := s.consumers[consumer]; c != nil {
		given := min(c.advance, permits)
		c.advance, permits = c.advance-given, permits-given
	}
	return permits
}

// send does not wait, since a broker may not read until we do. The library notices a broken connection by itself.
func (s *socket) send(f frame) {
	go func() { _, _ = s.Conn.Write(f.encode()) }()
}

// planReview needs the mutex.
func (s *socket) planReview() {
	if s.reviewing {
		return
	}
	s.reviewing = true
	time.AfterFunc(reviewPeriod, func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.reviewing = false
		for _, c := range s.consumers {
			if c.review(time.Now()); len(c.piles) > 0 {
				s.planReview()
			}
		}
	})
}

func (s *socket) Close() error {
	s.mutex.Lock()
	for _, c := range s.consumers {
		c.owner.Abandon()
	}
	clear(s.consumers)
	s.mutex.Unlock()
	return s.Conn.Close()
}
