package filterd

import (
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

// flood sends in the background, and counts the requests that gRPC has taken.
func (h hook) flood(count int, request *pb.Request) *atomic.Int64 {
	sent := new(atomic.Int64)
	go func() {
		for i := 0; i < count && h.Send(request) == nil; i++ {
			sent.Add(1)
		}
	}()
	return sent
}

func (h hook) expectAnswers(t *testing.T, count int) {
	t.Helper()
	for range count {
		if response := must(h.Recv()); len(response.GetJudgement().GetAnswers()) == 0 {
			t.Fatalf("got %v", response)
		}
	}
}

func TestAFullStreamIsNotRead(t *testing.T) {
	for _, c := range []struct{ count, padding, most int }{
		{100, 1 << 20, (maxInFlightSize+flowWindow)>>20 + 2},
		{1000, 0, maxInFlightRequests + flowWindow/smallRequest + 8},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, connection := startService(t)
			g, h := newGate(t, s), open(t, connection)
			sent := h.flood(c.count, judge(nil, sticky, make([]byte, c.padding)))
			synctest.Wait()
			if sent.Load() > int64(c.most) {
				t.Errorf("%d requests were taken, want at most %d", sent.Load(), c.most)
			}
			g.open()
			h.expectAnswers(t, c.count)
		})
	}
}

func TestAllBacklogsTogetherAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, connection := startService(t)
		g, h := newGate(t, s), open(t, connection)
		s.totalInFlight.Add(maxTotalInFlight) // as if other streams held it
		h.flood(3, judge(nil, sticky))
		synctest.Wait()
		if g.stuck.Load() != 1 {
			t.Errorf("%d requests were let in, want one at a time", g.stuck.Load())
		}
		g.open()
		h.expectAnswers(t, 3)
	})
}

func TestAPeerThatDoesNotReadStopsOnlyItsOwnWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const requests, members = 60, 1 << 15
		s, connection := startService(t)
		var judged atomic.Int64
		large := &subscription.Answer{Size: members, Matches: slices.Repeat([]subscription.Match{{Selected: make([]uint64, members/64)}}, 1024)}
		s.judgeEntry = func(*subscription.Judge, *subscription.RuleSet, subscription.Entry) *subscription.Answer {
			judged.Add(1)
			return large // 4 MiB
		}
		deaf := open(t, connection)
		deaf.flood(requests, judge(nil, sticky))
		synctest.Wait()
		if most := int64((maxUnsent+flowWindow)/(4<<20) + 6); judged.Load() > most {
			t.Errorf("%d answers were made, want at most %d", judged.Load(), most)
		}
		open(t, connection).answer(judge(nil, sticky))
		deaf.expectAnswers(t, requests)
	})
}

func TestSmallEntriesThatUnpackHugeDoNotMultiplyMemory(t *testing.T) {
	const unpacked = 60 << 20
	bomb := entrytest.Batch(entrytest.Zstd, entrytest.Message{Payload: make([]byte, unpacked)})
	synctest.Test(t, func(t *testing.T) {
		s, connection := startService(t)
		resume := make(chan struct{})
		s.judgeEntry = func(j *subscription.Judge, rules *subscription.RuleSet, entry subscription.Entry) *subscription.Answer {
			answer := j.Entry(rules, entry)
			if <-resume; answer.Unreadable != nil {
				t.Error(answer.Unreadable)
			}
			return answer
		}
		before := liveBytes()
		var hooks []hook
		for i := range 8 {
			hooks = append(hooks, open(t, connection))
			hooks[i].flood(2, on(orders+strconv.Itoa(i), judge(nil, bomb)))
		}
		synctest.Wait()
		// The tenant has a job for each core and one brief one, and a buffer has an eighth to spare.
		if grown := liveBytes() - before; grown < unpacked || grown > 3*unpacked*9/8+16<<20 {
			t.Errorf("16 entries of %d bytes took %d MiB", len(bomb), grown>>20)
		}
		close(resume)
		for _, h := range hooks {
			h.expectAnswers(t, 2)
		}
		synctest.Wait()
		if kept := liveBytes() - before; kept > 16<<20 {
			t.Errorf("%d MiB are kept afterwards", kept>>20)
		}
	})
}
