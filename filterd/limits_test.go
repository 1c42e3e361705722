package filterd

import (
	"bytes"
	"context"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/proto"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

func TestAnOversizedRequestEndsOnlyItsStream(t *testing.T) {
	_, connection := startService(t)
	bystander := open(t, connection)
	full := judge(nil, make([][]byte, maxItems)...)
	if got := len(bystander.call(full).GetJudgement().GetAnswers()); got != maxItems {
		t.Errorf("a full request got %d answers", got)
	}
	for _, c := range []struct {
		request *pb.Request
		want    string
	}{
		{judge(nil, make([]byte, maxRequestSize)), "larger than max"},
		{judge(nil, make([][]byte, maxItems+1)...), tooManyItems},
		{judge(&pb.Offer{RivalRules: make([]uint64, maxItems)}, nil), tooManyItems},
	} {
		h := open(t, connection)
		_ = h.Send(c.request) // the refusal may come first
		_, err := h.Recv()
		expectStatus(t, err, codes.ResourceExhausted, c.want)
	}
	expectEqual(t, bystander.answer(judge(nil, entrytest.Single(eu))), &pb.Answer{Size: 1})
}

func TestTinyItemsAreRefusedBeforeTheyAreDecoded(t *testing.T) {
	const count = 1 << 20
	field := entrytest.Bytes
	many := func(item []byte) []byte { return bytes.Repeat(item, count) }
	for name, data := range map[string][]byte{
		"entries":                  field(4, many(field(3, nil))),
		"entries with ack sets":    field(4, many(field(3, field(4, nil)))),
		"entries of merged fields": many(field(4, field(3, nil))),
		"packed rivals":            field(4, field(4, field(3, many([]byte{1})))),
		"unpacked rivals":          field(4, field(4, many(entrytest.Varint(3, 1)))),
		"settings":                 field(2, many(field(4, nil))),
		"features":                 field(1, many(field(2, nil))),
	} {
		var r request
		allocated := allocatedBy(func() { must(0, r.decode(mem.BufferSlice{mem.SliceBuffer(data)})) })
		if !r.oversized || allocated > 5*len(data) {
			t.Errorf("%s: oversized is %v, after %d bytes were allocated for %d", name, r.oversized, allocated, len(data))
		}
	}
	withAckSet := judge(nil, nil)
	withAckSet.GetJudge().GetEntries()[0].AckSet = make([]uint64, 2*maxItems)
	var r request
	if must(0, r.decode(mem.BufferSlice{mem.SliceBuffer(must(proto.Marshal(withAckSet)))})); r.oversized {
		t.Error("the words of an ack set count as items")
	}
}

func TestRulesCountForEachTenantAcrossStreams(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, connection := startService(t, func(l *limits) { l.tenantRules, l.totalRules = usage{2, 1000}, usage{4, 1600} })
		first, second := open(t, connection), open(t, connection)
		expect := func(h hook, id uint64, tenant string, padding int, want string, retryable bool) {
			t.Helper()
			got := h.call(on(topicOf(tenant), subscribe(id, "a"+strings.Repeat(" ", padding)))).GetRuleStatus()
			if !strings.Contains(got.GetError(), want) || (got.GetError() == "") != (want == "") || got.GetRetryable() != retryable {
				t.Errorf("got %v, want %q and retryable %v", got, want, retryable)
			}
		}
		if got := first.call(on(topicOf("a"), subscribe(1, "=="))).GetRuleStatus(); got.GetError() == "" || got.GetRetryable() {
			t.Errorf("a bad selector gave %v", got)
		}
		expect(first, 1, "a", 1000, `tenant "a" may have 1000 bytes of rules`, false)
		expect(first, 1, "a", 600, "", false)
		expect(second, 1, "a", 600, `tenant "a" may have 1000 bytes of rules`, true)
		expect(second, 1, "a", 0, "", false)
		expect(second, 2, "a", 0, `tenant "a" may have 2 rules`, true)
		expect(second, 2, "b", 800, "the daemon may have 1600 bytes of rules", true)
		expect(second, 2, "b", 0, "", false)
		expect(second, 3, "b", 0, "", false)
		expect(second, 4, "c", 0, "the daemon may have 4 rules", true)
		if got := second.answer(on(topicOf("c"), judge(&pb.Offer{SubscriptionRule: 4}, entrytest.Single(eu)))); !proto.Equal(got.GetDecision(), undecided()) {
			t.Errorf("a refused rule gave %v", got)
		}
		second.send(removeRule(3))
		expect(second, 4, "c", 0, "", false)

		must(0, first.CloseSend())
		synctest.Wait()
		expect(second, 5, "a", 600, "", false)
		must(0, second.CloseSend())
		synctest.Wait()
		if s.ruleQuota.total != (usage{}) || len(s.ruleQuota.tenants) > 0 {
			t.Errorf("with no stream left, the quota holds %v of %v", s.ruleQuota.total, s.ruleQuota.tenants)
		}
	})
}

func manySettings() map[string]string {
	settings := map[string]string{}
	for i := range maxItems + 1 {
		settings["jms."+strconv.Itoa(i)] = ""
	}
	return settings
}

func TestAHugeRuleIsRefusedByItself(t *testing.T) {
	_, connection := startService(t)
	h := open(t, connection)
	crowded := subscribe(7, "a")
	crowded.GetAddRule().Settings = manySettings()
	expectEqual(t, h.call(crowded).GetRuleStatus(), &pb.RuleStatus{Id: 7, Error: tooManyItems})
	if got := h.call(subscribe(7, strings.Repeat("(", 20<<20))).GetRuleStatus(); !strings.Contains(got.GetError(), "bytes of rules") || got.GetRetryable() {
		t.Errorf("20 MiB gave %v", got)
	}
	if got := h.call(subscribe(7, "a"+strings.Repeat(" OR b = 1", 1<<17))).GetRuleStatus(); got.GetError() != "" {
		t.Errorf("1 MiB gave %v", got)
	}
}

func TestSessionsPastTheLimitAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, connection := startService(t, func(l *limits) { l.streams = 2 })
		first := open(t, connection)
		open(t, connection)
		_, err := must(pb.NewFilterClient(connection).Session(t.Context())).Recv()
		expectStatus(t, err, codes.ResourceExhausted, "may have 2 sessions")
		must(0, first.CloseSend())
		synctest.Wait()
		open(t, connection)
	})
}

func TestAnIdleSessionIsCheap(t *testing.T) {
	const sessions, allowed = 2000, 48 << 10 // with the client's side
	_, connection := startService(t)
	request := judge(nil, make([]byte, 2*allowed))
	before := liveBytes()
	for range sessions {
		open(t, connection).call(request)
	}
	each := (liveBytes() - before) / sessions
	if t.Logf("%d bytes each", each); each > allowed {
		t.Errorf("want at most %d", allowed)
	}
}

func TestConnectionsPastTheLimitAreClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := defaultLimits()
		l.connections = 1
		var listener *bufconn.Listener
		first, _ := startOn(t, "memory", func(ctx context.Context, given net.Listener) error {
			listener = given.(*bufconn.Listener)
			return newService(discard, l).serve(ctx, given)
		})
		open(t, first)
		synctest.Wait()
		check := func() error {
			connection := dial(t, listener)
			defer connection.Close()
			_, err := grpc_health_v1.NewHealthClient(connection).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
			return err
		}
		expectStatus(t, check(), codes.Unavailable, "")
		first.Close()
		synctest.Wait()
		expectStatus(t, check(), codes.OK, "")
	})
}

func TestLongHeadersAreRefused(t *testing.T) {
	_, connection := startService(t)
	open(t, connection)
	ctx := metadata.AppendToOutgoingContext(t.Context(), "note", strings.Repeat("x", maxHeaderSize))
	_, err := pb.NewFilterClient(connection).Decide(ctx, &pb.DecideRequest{Entry: &pb.Entry{}})
	expectStatus(t, err, codes.Internal, "header list size")
}

func TestDecideRefusesWhatIsTooLarge(t *testing.T) {
	_, connection := startService(t)
	for want, request := range map[string]*pb.DecideRequest{
		"4097 rivals":    {Rivals: slices.Repeat([]*pb.Rival{{}}, maxRivals+1)},
		tooManyItems:     {Rivals: []*pb.Rival{{Metadata: manySettings()}}},
		"bytes of rules": {Rivals: slices.Repeat([]*pb.Rival{{Metadata: selecting(strings.Repeat(" ", 1<<20))}}, 17)},
	} {
		request.Entry = &pb.Entry{}
		_, err := pb.NewFilterClient(connection).Decide(t.Context(), request)
		expectStatus(t, err, codes.ResourceExhausted, want)
	}
	offer := &pb.Offer{RivalRules: make([]uint64, maxRivals+1)}
	expectEqual(t, open(t, connection).answer(judge(offer, entrytest.Single(eu))).GetDecision(), undecided())
}

func TestDecideCallsCountForEachTenant(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, connection := startService(t, func(l *limits) { l.tenantCalls, l.totalCalls = 2, 3 })
		g, h := newGate(t, s), open(t, connection)
		for _, tenant := range []string{"a", "a", "b", "b"} {
			h.send(on(topicOf(tenant), judge(nil, sticky)))
		}
		results := make(chan error, 3)
		call := func(tenant string) {
			synctest.Wait()
			go func() {
				_, err := pb.NewFilterClient(connection).Decide(t.Context(), &pb.DecideRequest{Entry: &pb.Entry{}, Topic: topicOf(tenant)})
				results <- err
			}()
		}
		call("a")
		call("a")
		call("a")
		expectStatus(t, <-results, codes.ResourceExhausted, `tenant "a" may have 2 calls`)
		call("c")
		expectStatus(t, <-results, codes.OK, "")
		call("b")
		call("c")
		expectStatus(t, <-results, codes.ResourceExhausted, "the daemon may have 3 calls")
		g.open()
		for range 3 {
			expectStatus(t, <-results, codes.OK, "")
		}
	})
}
