package filterd

import (
	"sync"
	"sync/atomic"
)

// backlog bounds what one stream has in the daemon. While it is full the stream
// is not read, and gRPC's flow control pushes back on the hook.
type backlog struct {
	total *atomic.Int64 // the bytes of all streams' requests

	mutex    sync.Mutex
	shrunk   sync.Cond
	requests usage
	unsent   int // bytes of answers
	closed   bool
}

func newBacklog(total *atomic.Int64) *backlog {
	b := &backlog{total: total}
	b.shrunk.L = &b.mutex
	return b
}

// enter waits for room, which a request of no size always has. It gives false once the backlog is closed.
func (b *backlog) enter(size int) bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for !b.closed && size > 0 && !b.hasRoom(size) {
		b.shrunk.Wait()
	}
	if b.closed {
		return false
	}
	b.requests = b.requests.plus(usage{1, size})
	b.total.Add(int64(size))
	return true
}

// hasRoom is true of an empty backlog, so that no stream waits for another.
func (b *backlog) hasRoom(size int) bool {
	return b.requests.count == 0 ||
		b.requests.plus(usage{1, size}).within(usage{maxBacklogRequests, maxBacklogSize}) && b.total.Load()+int64(size) <= maxTotalBacklog
}

func (b *backlog) leave(size int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.requests = b.requests.minus(usage{1, size})
	b.total.Add(int64(-size))
	b.shrunk.Broadcast()
}

// close lets nothing more enter, and waits for what has to leave.
func (b *backlog) close() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.closed = true
	for b.requests.count > 0 {
		b.shrunk.Wait()
	}
}

func (b *backlog) addUnsent(bytes int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.unsent += bytes; bytes < 0 {
		b.shrunk.Broadcast()
	}
}

func (b *backlog) peerIsBehind() bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.unsent > maxUnsent
}

func (b *backlog) awaitPeer() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for b.unsent > maxUnsent {
		b.shrunk.Wait()
	}
}
