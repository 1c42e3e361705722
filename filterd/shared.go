package filterd

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

const sharedMemoryFeature = "shared_memory"

// sharedMemory holds requests that a hook has written in place. The daemon makes it, and
// not the hook, so that it opens no file that a peer names, and no peer can shrink it.
type sharedMemory struct {
	data  []byte
	users atomic.Int64 // the stream that got it, and the requests that lie in it
	free  func()
}

func (m *sharedMemory) leave() {
	if m.users.Add(-1) == 0 {
		m.free()
	}
}

// sharedMemories finds those of open streams by their ids. The zero value is ready.
type sharedMemories struct {
	mutex sync.Mutex
	byID  map[uint64]*sharedMemory
}

// offerMemory gives nil if the hook must do without.
func (s *session) offerMemory() *pb.SharedMemory {
	if from, ok := peer.FromContext(s.ctx); !ok || from.Addr.Network() != "unix" {
		return nil
	}
	offer, err := s.memories.add(s.ctx)
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		s.log.Warn("requests will not come through shared memory", "error", err)
	}
	return offer
}

// add makes one that lasts until ctx ends, and until its last request does.
func (all *sharedMemories) add(ctx context.Context) (*pb.SharedMemory, error) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if len(all.byID) >= maxSharedMemories {
		return nil, fmt.Errorf("past a limit: the daemon may have %d shared memories", maxSharedMemories)
	}
	id := make([]byte, 8)
	_, _ = rand.Read(id) // never fails
	memory, descriptor, err := newSharedMemory(id)
	if err != nil {
		return nil, err
	}
	offer := &pb.SharedMemory{
		Id: binary.LittleEndian.Uint64(id), Process: uint32(os.Getpid()), File: uint32(descriptor), Size: sharedMemorySize,
	}
	if memory.users.Store(1); all.byID == nil {
		all.byID = map[uint64]*sharedMemory{}
	}
	all.byID[offer.GetId()] = memory
	context.AfterFunc(ctx, func() {
		all.mutex.Lock()
		defer all.mutex.Unlock()
		delete(all.byID, offer.GetId())
		memory.leave()
	})
	return offer, nil
}

func (all *sharedMemories) enter(id uint64) *sharedMemory {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	memory := all.byID[id]
	if memory != nil {
		memory.users.Add(1)
	}
	return memory
}

// sharedRequest decodes the Judge request that the reference stands for.
func (s *session) sharedRequest(reference *pb.SharedJudge) (*request, error) {
	offset, length := reference.GetOffset(), reference.GetLength()
	if offset > sharedMemorySize || length > sharedMemorySize-offset {
		return nil, status.Error(codes.InvalidArgument, "a request runs past the end of the shared memory")
	}
	r := newRequest(int(length))
	if r.shared = s.memories.enter(reference.GetMemory()); r.shared == nil {
		return nil, status.Error(codes.InvalidArgument, "a request names a shared memory that no open stream has")
	}
	var err error
	switch decoded := s.faults.survive(func() { err = r.decodeFrom(r.shared.data[offset:][:length:length]) }); {
	case !decoded: // the peer may have changed the bytes meanwhile
		err = errInternal
	case r.oversized:
		err = errTooManyItems
	case err != nil || r.message.GetJudge() == nil:
		err = status.Error(codes.InvalidArgument, "the shared memory holds no Judge request at that place")
	default:
		s.metrics.shared.Inc()
		return r, nil
	}
	r.release()
	return nil, err
}
