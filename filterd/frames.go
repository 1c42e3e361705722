package filterd

import (
	"sync"

	"google.golang.org/grpc/mem"
)

// frameSize is the most that one HTTP/2 frame carries.
const frameSize = 16 << 10

// framePool hands out gRPC's buffers for large frames without clearing them, which its own pool does.
type framePool struct {
	frames sync.Pool
}

func isLargeFrame(size int) bool { return frameSize/4 < size && size <= frameSize }

func (p *framePool) Get(size int) *[]byte {
	if !isLargeFrame(size) {
		return mem.DefaultBufferPool().Get(size)
	}
	frame, _ := p.frames.Get().(*[]byte)
	if frame == nil {
		frame = new(make([]byte, frameSize))
	}
	*frame = (*frame)[:size]
	return frame
}

func (p *framePool) Put(buffer *[]byte) {
	if cap(*buffer) == frameSize {
		p.frames.Put(buffer)
	} else {
		mem.DefaultBufferPool().Put(buffer)
	}
}
