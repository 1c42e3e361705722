package filterd

import (
	"sync"
	"sync/atomic"
)

// inFlight bounds what one stream has in the daemon. While it is full the stream
// is not read, and gRPC's flow control pushes back on the hook.
type inFlight struct {
	total *atomic.Int64 // the bytes of all streams' requests

	mutex    sync.Mutex
	shrunk   sync.Cond
	requests usage
	unsent   int // bytes of answers
	closed   bool
}

func newInFlight(total *atomic.Int64) *inFlight {
	f := &inFlight{total: total}
	f.shrunk.L = &f.mutex
	return f
}

// enter waits for room, which a request of no size always has. It gives false once it is closed.
func (f *inFlight) enter(size int) bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for !f.closed && size > 0 && !f.hasRoom(size) {
		f.shrunk.Wait()
	}
	if f.closed {
		return false
	}
	f.requests = f.requests.plus(usage{1, size})
	f.total.Add(int64(size))
	return true
}

// hasRoom is true while nothing is in flight, so that no stream waits for another.
func (f *inFlight) hasRoom(size int) bool {
	return f.requests.count == 0 ||
		f.requests.plus(usage{1, size}).within(usage{maxInFlightRequests, maxInFlightSize}) && f.total.Load()+int64(size) <= maxTotalInFlight
}

func (f *inFlight) leave(size int) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.requests = f.requests.minus(usage{1, size})
	f.total.Add(int64(-size))
	f.shrunk.Broadcast()
}

// close lets nothing more enter, and waits for what has to leave.
func (f *inFlight) close() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.closed = true
	for f.requests.count > 0 {
		f.shrunk.Wait()
	}
}

func (f *inFlight) addUnsent(bytes int) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.unsent += bytes; bytes < 0 {
		f.shrunk.Broadcast()
	}
}

func (f *inFlight) peerIsBehind() bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.unsent > maxUnsent
}

func (f *inFlight) awaitPeer() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for f.unsent > maxUnsent {
		f.shrunk.Wait()
	}
}
