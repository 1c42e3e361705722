package filterd

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

func askForMemory(ctx context.Context, connection *grpc.ClientConn) *pb.Welcome {
	h := hook{must(pb.NewFilterClient(connection).Session(ctx))}
	return h.call(&pb.Request{Kind: &pb.Request_Hello{Hello: &pb.Hello{Features: []string{sharedMemoryFeature}}}}).GetWelcome()
}

func pathOf(memory *pb.SharedMemory) string {
	return fmt.Sprintf("/proc/%d/fd/%d", memory.GetProcess(), memory.GetFile())
}

func isOpen(memory *pb.SharedMemory) bool {
	name, _ := os.Readlink(pathOf(memory))
	return name == "/memfd:filterd (deleted)"
}

func await(t *testing.T, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the condition never held")
		}
	}
}

func reference(memory, offset, length uint64) *pb.Request {
	return &pb.Request{Kind: &pb.Request_SharedJudge{SharedJudge: &pb.SharedJudge{Memory: memory, Offset: offset, Length: length}}}
}

// place writes a request so that it ends with the memory.
func place(memory *pb.SharedMemory, request *pb.Request) *pb.Request {
	file := must(os.OpenFile(pathOf(memory), os.O_WRONLY, 0))
	defer file.Close()
	data := must(proto.Marshal(request))
	offset := memory.GetSize() - uint64(len(data))
	must(file.WriteAt(data, int64(offset)))
	return reference(memory.GetId(), offset, uint64(len(data)))
}

func TestASharedRequestGetsTheSameAnswers(t *testing.T) {
	connection, _ := start(t, "unix")
	welcome := askForMemory(t.Context(), connection)
	memory := welcome.GetSharedMemory()
	if !slices.Equal(welcome.GetFeatures(), []string{sharedMemoryFeature}) || !isOpen(memory) {
		t.Fatalf("got %v", welcome)
	}
	if content := must(os.ReadFile(pathOf(memory))); uint64(len(content)) != memory.GetSize() || binary.LittleEndian.Uint64(content) != memory.GetId() {
		t.Errorf("%v has %d bytes, and starts with %x", memory, len(content), content[:8])
	}
	if os.Truncate(pathOf(memory), 0) == nil {
		t.Fatal("a peer can shrink the memory")
	}
	h := open(t, connection) // another stream
	h.addRules(t, 1, "region = 'eu'")
	withAckSet := judge(&pb.Offer{SubscriptionRule: 1}, entrytest.Batch(entrytest.LZ4, eu, us, eu))
	withAckSet.GetJudge().GetEntries()[0].AckSet = []uint64{6} // which is not decoded in place
	for _, request := range []*pb.Request{judge(nil, entrytest.Single(eu), entrytest.Single(us), []byte("junk"), sticky), withAckSet} {
		want := h.call(request)
		if len(want.GetJudgement().GetAnswers()[0].GetMatches()) != 1 {
			t.Fatalf("through the socket: %v", want)
		}
		expectEqual(t, h.call(place(memory, request)), want)
	}
}

func TestABadReferenceEndsOnlyItsStream(t *testing.T) {
	connection, _ := start(t, "unix")
	memory := askForMemory(t.Context(), connection).GetSharedMemory()
	for _, c := range []struct {
		request func() *pb.Request
		want    string
	}{
		{func() *pb.Request { return reference(memory.GetId()+1, 0, 10) }, "no open stream"},
		{func() *pb.Request { return reference(memory.GetId(), memory.GetSize()-9, 10) }, "past the end"},
		{func() *pb.Request { return reference(memory.GetId(), math.MaxUint64, 2) }, "past the end"},
		{func() *pb.Request { return reference(memory.GetId(), 2, math.MaxUint64) }, "past the end"},
		{func() *pb.Request { return reference(memory.GetId(), 100, 0) }, "no Judge request"},
		{func() *pb.Request { return reference(memory.GetId(), 100, 100) }, "no Judge request"},
		{func() *pb.Request { return place(memory, subscribe(1, "TRUE")) }, "no Judge request"},
		{func() *pb.Request { return place(memory, reference(memory.GetId(), 0, 1)) }, "no Judge request"},
	} {
		h := open(t, connection)
		h.send(c.request())
		_, err := h.Recv()
		expectStatus(t, err, codes.InvalidArgument, c.want)
	}
	if answer := open(t, connection).answer(place(memory, judge(nil, entrytest.Single(eu)))); answer.GetSize() != 1 {
		t.Errorf("afterwards a sound request got %v", answer)
	}
}

func TestMemoryOutlastsItsStreamUntilItsRequestsEnd(t *testing.T) {
	s := newService(discard, defaultLimits())
	connection, _ := startOn(t, "unix", s.serve)
	g := newGate(t, s)
	owner, endOwner := context.WithCancel(t.Context())
	memory := askForMemory(owner, connection).GetSharedMemory()
	h := open(t, connection)
	h.addRules(t, 1, "region = 'eu'")
	h.send(place(memory, judge(nil, sticky)))
	await(t, func() bool { return g.stuck.Load() == 1 })

	endOwner()
	await(t, func() bool {
		s.memories.mutex.Lock()
		defer s.memories.mutex.Unlock()
		return len(s.memories.byID) == 0
	})
	g.open()
	if answers := must(h.Recv()).GetJudgement().GetAnswers(); len(answers[0].GetMatches()) != 1 {
		t.Errorf("got %v", answers)
	}
	await(t, func() bool { return !isOpen(memory) })
}

func TestMemoryIsOfferedOnlyNearbyAndWithinTheLimit(t *testing.T) {
	remote, _ := start(t, "tcp")
	expectEqual(t, askForMemory(t.Context(), remote), &pb.Welcome{})

	connection, _ := start(t, "unix")
	first, endFirst := context.WithCancel(t.Context())
	askForMemory(first, connection)
	for range maxSharedMemories - 1 {
		if askForMemory(t.Context(), connection).GetSharedMemory() == nil {
			t.Error("a memory within the limit was refused")
		}
	}
	expectEqual(t, askForMemory(t.Context(), connection), &pb.Welcome{})
	endFirst()
	await(t, func() bool { return askForMemory(t.Context(), connection).GetSharedMemory() != nil })
}

// The hook uses a place again as soon as its stream has ended, which the daemon learns later.
func TestBytesThatChangeWhileTheyAreReadHarmNoOtherStream(t *testing.T) {
	connection, _ := start(t, "unix")
	memory := askForMemory(t.Context(), connection).GetSharedMemory()
	many := judge(nil, slices.Repeat([][]byte{entrytest.Batch(entrytest.LZ4, eu, us)}, 2000)...)
	pointer := place(memory, many)
	size := proto.Size(many)
	few := judge(nil, make([]byte, size))
	for proto.Size(few) > size {
		few.GetJudge().GetEntries()[0].Data = few.GetJudge().GetEntries()[0].GetData()[1:]
	}
	writing, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	writer.Go(func() {
		file := must(os.OpenFile(pathOf(memory), os.O_WRONLY, 0))
		defer file.Close()
		versions := [][]byte{must(proto.Marshal(few)), must(proto.Marshal(many))}
		for i := 0; writing.Err() == nil; i++ {
			must(file.WriteAt(versions[i%2], int64(pointer.GetSharedJudge().GetOffset())))
		}
	})
	for range 300 {
		stream, end := context.WithCancel(t.Context())
		h := hook{must(pb.NewFilterClient(connection).Session(stream))}
		h.call(&pb.Request{Kind: &pb.Request_Hello{Hello: &pb.Hello{}}})
		h.send(pointer)
		_, _ = h.Recv() // an answer or a refusal
		end()
	}
	stop()
	writer.Wait()
	if answers := open(t, connection).call(place(memory, many)).GetJudgement().GetAnswers(); len(answers) != 2000 || answers[1999].GetSize() != 2 {
		t.Errorf("afterwards a sound request got %d answers", len(answers))
	}
}
