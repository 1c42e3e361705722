package filterd

import (
	"context"
	"fmt"
	"net"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

func TestTenantOf(t *testing.T) {
	for topic, want := range map[string]string{
		"persistent://acme/eu/orders-partition-3": "acme",
		"non-persistent://acme/eu/orders":         "acme",
		"persistent://acme/eu/x://other/eu/y":     "acme",
		"acme/eu/x://other/eu/y":                  "acme",
		"orders":                                  "public",
		"":                                        "public",
	} {
		if got := jms.Tenant(topic); got != want {
			t.Errorf("%q is of %q, want %q", topic, got, want)
		}
	}
}

// costlySelector takes about a millisecond for each message of the region "eu", and misses it.
func costlySelector() string {
	var source strings.Builder
	for i := range 40_000 {
		fmt.Fprintf(&source, "region LIKE '%%%d%%' OR ", i)
	}
	return source.String() + "FALSE"
}

// expectService has a quiet tenant use each kind of request, small and large.
func expectService(t *testing.T, h hook, rounds int) {
	t.Helper()
	quiet, want := topicOf("quiet"), &pb.Answer{Size: 1, Matches: []*pb.Match{{Rule: 1, Selected: []uint64{1}}}}
	for range rounds {
		h.call(on(quiet, subscribe(1, "region = 'eu'"+strings.Repeat(" ", briefRule))))
		expectEqual(t, h.answer(on(quiet, judge(nil, entrytest.Single(eu)))), want)
		expectEqual(t, h.answer(on(quiet, judge(nil, entrytest.Single(entrytest.Message{Properties: eu.Properties, Payload: make([]byte, 1<<16)})))), want)
		expectEqual(t, h.call(judge(nil)).GetJudgement(), &pb.Judgement{Id: 77})
		h.send(removeRule(1))
	}
}

func TestANoisyTenantSlowsOnlyItself(t *testing.T) {
	s, connection := startService(t)
	begun, ended := make(chan struct{}, 8), make(chan error, 8)
	huge := largestBatch()
	s.judgeEntry = func(j *subscription.Judge, rules *subscription.RuleSet, entry subscription.Entry) *subscription.Answer {
		if len(entry.Data) != len(huge) {
			return j.Entry(rules, entry)
		}
		begun <- struct{}{}
		answer := j.Entry(rules, entry)
		ended <- answer.Unreadable
		return answer
	}
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	noisy := hook{must(pb.NewFilterClient(connection).Session(ctx))}
	noisy.call(&pb.Request{Kind: &pb.Request_Hello{Hello: &pb.Hello{}}})
	noisy.addRules(t, 1, costlySelector())
	noisy.send(slices.Repeat([]*pb.Request{judge(nil, huge)}, 8)...)
	<-begun
	<-begun

	expectService(t, open(t, connection), 5)
	expectEqual(t, noisy.call(judge(nil)).GetJudgement(), &pb.Judgement{Id: 77})
	if len(begun)+len(ended) > 0 {
		t.Errorf("meanwhile %d more of the noisy requests began, and %d ended", len(begun), len(ended))
	}
	hangUp()
	if first, second := <-ended, <-ended; first == nil || second == nil {
		t.Error("the work was not abandoned with its stream")
	}
}

func TestTheSpareThreadComesWithASecondTenant(t *testing.T) {
	cores := runtime.GOMAXPROCS(0)
	connection, stop := startOn(t, "memory", func(ctx context.Context, listener net.Listener) error {
		return Serve(ctx, listener, Options{Logger: discard, SpareThread: true})
	})
	expectThreads := func(when string, want int) {
		if got := runtime.GOMAXPROCS(0); got != want {
			t.Errorf("%s there are %d threads, want %d", when, got, want)
		}
	}
	noisy, quiet := open(t, connection), open(t, connection)
	noisy.addRules(t, 1, costlySelector())
	noisy.answer(judge(nil, sticky))
	expectThreads("with one tenant", cores)
	noisy.send(judge(nil, largestBatch()))
	for deadline := time.Now().Add(time.Minute); runtime.GOMAXPROCS(0) == cores && time.Now().Before(deadline); {
		expectService(t, quiet, 1)
	}
	expectThreads("with two", cores+1)
	connection.Close()
	stop()
	expectThreads("afterwards", cores)
}

func TestStuckTenantsDoNotHoldEveryJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, connection := startService(t)
		g := newGate(t, s)
		for i := range reservedJobs {
			open(t, connection).flood(10, on(topicOf(strconv.Itoa(i)), judge(nil, sticky)))
			synctest.Wait()
		}
		if g.stuck.Load() != reservedJobs+1 {
			t.Errorf("%d are stuck, want two of the first tenant and one of each other", g.stuck.Load())
		}
		expectService(t, open(t, connection), 3)
	})
}

func TestALoneTenantGetsEveryCoreAndNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, connection := startService(t, func(l *limits) { l.cores = 8 })
		g := newGate(t, s)
		for range 3 {
			open(t, connection).flood(5, judge(nil, sticky))
		}
		synctest.Wait()
		if g.stuck.Load() != 8 {
			t.Errorf("%d requests run on 8 cores", g.stuck.Load())
		}
	})
}

func TestCompilingTakesTheTenantsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, connection := startService(t)
		g, h := newGate(t, s), open(t, connection)
		open(t, connection).flood(2, judge(nil, sticky))
		synctest.Wait()
		h.send(subscribe(1, "a"+strings.Repeat(" OR a", briefRule)))
		synctest.Wait()
		if got := h.call(judge(nil)); got.GetJudgement() == nil {
			t.Errorf("with its tenant's cores taken, the rule was answered: %v", got)
		}
		g.open()
		if got := must(h.Recv()).GetRuleStatus(); got.GetId() != 1 || got.GetError() != "" {
			t.Errorf("got %v", got)
		}
	})
}

func TestBusyTenantsShareTheCoresEvenly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, connection := startService(t, func(l *limits) { l.cores = 4 })
		var judged [2]atomic.Int64
		s.judgeEntry = func(_ *subscription.Judge, _ *subscription.RuleSet, entry subscription.Entry) *subscription.Answer {
			judged[entry.Data[0]].Add(1)
			time.Sleep(2 * yieldSpacing) // on the bubble's clock
			return &subscription.Answer{Size: 1}
		}
		for tenant, requests := range []int{20, 4} {
			entries := slices.Repeat([][]byte{{byte(tenant)}}, 5000)
			open(t, connection).flood(requests, on(topicOf(strconv.Itoa(tenant)), judge(nil, entries...)))
			synctest.Wait()
		}
		time.Sleep(200 * yieldSpacing)
		synctest.Wait()
		if early, late := judged[0].Load(), judged[1].Load(); late < 190 || early > 210 {
			t.Errorf("of 400 turns, the first tenant had %d and the second %d", early, late)
		}
	})
}
