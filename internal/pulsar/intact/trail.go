package intact

import "sync"

var trails sync.Map // each open Trail, by its subscription's name and by its seats

// seat is one consumer on one connection.
type seat struct {
	socket   *socket
	consumer uint64
}

// Position is where an entry is stored.
type Position struct{ Ledger, Entry int64 }

// Tail is the last chunk of a message whose first chunk lies before the reader's start.
type Tail struct {
	Position
	Chunks int64 // of the whole message
}

// Trail follows the chunks of a reader that must end, since the library shows none until its message is complete.
//
// Each chunk that completes no message is acknowledged at once. The reader's cursor thus passes
// an unfinished message, and shows that nothing is still to come.
type Trail struct {
	first, last position
	properties  map[string]string

	mutex  sync.Mutex
	keys   []any               // in trails; nil once closed
	begun  map[string]position // the earliest first chunk, by uuid
	tail   *Tail
	chunks int64
}

// Follow is called before a reader is made. Its subscription's name must be unique in the process.
// A [Tail] counts only if it lies from first to last. The subscription gets the properties, for which the library's reader has no option.
func Follow(subscription string, first, last Position, properties map[string]string) *Trail {
	t := &Trail{properties: properties, first: first.inner(), last: last.inner(), keys: []any{subscription}, begun: map[string]position{}}
	trails.Store(subscription, t)
	return t
}

func (p Position) inner() position { return position{uint64(p.Ledger), uint64(p.Entry)} }

// Close must be called.
func (t *Trail) Close() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, key := range t.keys {
		trails.Delete(key)
	}
	t.keys = nil
}

// Tail gives the first that has come, or nil. It is known before the library gives any later message.
func (t *Trail) Tail() *Tail {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.tail
}

// Chunks counts those that have come.
func (t *Trail) Chunks() int64 {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.chunks
}

// IsFirstChunk reports whether one has come from a position. Of several with one uuid it knows the earliest.
func (t *Trail) IsFirstChunk(p Position) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, begun := range t.begun {
		if begun == p.inner() {
			return true
		}
	}
	return false
}

// seatTrail is told of each subscribe command, and gives the fields to add to it.
func (s *socket) seatTrail(command fields) (more fields) {
	found, isFollowed := trails.Load(string(command.get(fieldSubscribeName).bytes))
	if !isFollowed {
		return nil
	}
	t, key := found.(*Trail), seat{s, command.get(fieldSubscribeConsumer).value}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.keys != nil {
		t.keys = append(t.keys, key)
		trails.Store(key, t)
	}
	for name, value := range t.properties {
		more = more.withBytes(fieldSubscribeProperties, fields{}.withBytes(fieldPairKey, []byte(name)).withBytes(fieldPairValue, []byte(value)))
	}
	return more
}

// extendTrail is told of each chunk that a consumer has taken.
func (s *socket) extendTrail(f frame, e entry, completes bool) {
	found, isFollowed := trails.Load(seat{s, f.consumer()})
	if !isFollowed {
		return
	}
	found.(*Trail).note(f.position(), e)
	if !completes { // or else the library does it, once the message has been read
		command := fields{}.withVarint(fieldConsumer, f.consumer()).withVarint(fieldAckType, individualAck)
		s.send(frame{kind: commandAck, command: command.withBytes(fieldAckID, f.position().id())})
	}
}

func (t *Trail) note(at position, e entry) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.chunks++
	switch _, isBegun := t.begun[string(e.uuid)]; {
	case isBegun:
	case e.chunkIndex == 0:
		t.begun[string(e.uuid)] = at
	case t.tail == nil && e.chunkIndex == e.chunkCount-1 && at.compare(t.first) >= 0 && at.compare(t.last) <= 0:
		t.tail = &Tail{Position{int64(at.ledger), int64(at.entry)}, int64(e.chunkCount)}
	}
}
