package filterd

import (
	"sync"

	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

const (
	// smallRequest holds what a caught-up subscription sends.
	smallRequest = 16 << 10
	// keptRequest is the largest storage that is used again.
	keptRequest = 4 << 20
	// decodedItem is about what an entry or a setting takes, apart from its bytes.
	decodedItem = 192
)

// request is a Request whose entries point into its own reused buffer, or into shared memory.
// The generated decoder would allocate and copy each, at the cost of decompressing it.
type request struct {
	message pb.Request
	// oversized says that it has too many items. The message then holds only an AddRule's id, if it is one.
	oversized bool
	copied    bool // by the generated decoder
	size      int  // encoded
	buffer    []byte
	shared    *sharedMemory // if it lies there
	entries   []pb.Entry
	positions []pb.Position
}

// incoming gets its storage only once a request has come, so that an idle stream holds none.
type incoming struct{ *request }

// Two pools keep small requests from tying up large buffers.
var smallRequests, largeRequests sync.Pool

func poolFor(size int) *sync.Pool {
	if size <= smallRequest {
		return &smallRequests
	}
	return &largeRequests
}

func newRequest(size int) *request {
	if r, ok := poolFor(size).Get().(*request); ok {
		return r
	}
	return new(request)
}

// footprint estimates the memory that the request holds.
func (r *request) footprint() int {
	size := cap(r.buffer) + decodedItem*(1+len(r.entries))
	if r.copied {
		size += r.size + decodedItem*(len(r.message.GetJudge().GetEntries())+len(r.message.GetAddRule().GetSettings())+len(r.message.GetAddSchema().GetSchema().GetProperties()))
	}
	return size
}

// release ends the use of the message and all that it points to.
func (r *request) release() {
	if r.shared != nil {
		r.shared.leave()
		r.shared = nil
	}
	if r.footprint() <= keptRequest {
		r.message.Reset()
		poolFor(r.size).Put(r)
	}
}
