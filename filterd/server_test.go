package filterd

import (
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/modeltest"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

func TestOneRequestAnswersManyEntriesForAllRules(t *testing.T) {
	for _, network := range []string{"unix", "tcp"} {
		connection, _ := start(t, network)
		h, _ := connect(t, connection, nil)
		status := h.call(addRule(1, pb.Role_ROLE_SUBSCRIPTION, "JMSXGroupID = '' AND region = 'eu'")).GetRuleStatus()
		region := status.GetNameKeys()[0]
		expectEqual(t, status, &pb.RuleStatus{
			Id: 1, AppliesTtl: true, Cacheable: true, Stable: true, MissesAreFinal: true, PayloadFields: []string{"region"}, NameKeys: []uint64{region},
			OnLeave: pb.Action_ACTION_ACCEPT, OnMixed: pb.Action_ACTION_ACCEPT,
			StarlightDiffers: "selector:1:1: in Starlight's filter JMSXGroupID is only the key, never the property of that name",
			Lookups: &pb.Lookups{Reads: &pb.Reads{
				Properties:     []string{"JMSExpiration", "JMSPulsarMessageType", "JMSXGroupID", "REAL_TOPIC", "region", "region_jsmtype"},
				MetadataFields: []uint32{6, 17},
			}},
		})
		if byID := h.call(addRule(2, pb.Role_ROLE_CONSUMER, "JMSMessageID = 'ID:3:1:-1'")).GetRuleStatus(); byID.GetReads() != nil || byID.GetMissesAreFinal() {
			t.Errorf("a consumer's rule on the id has the status %v", byID)
		}
		pastGRPCLimit := entrytest.Single(entrytest.Message{Payload: make([]byte, 6<<20)})
		expectEqual(t, h.call(judge(nil, entrytest.Batch(entrytest.Zstd, us, eu), entrytest.Single(us), []byte("junk"), pastGRPCLimit)).GetJudgement(),
			&pb.Judgement{Id: 77, Answers: []*pb.Answer{
				{Size: 2, ExpiresAtUnixMs: []int64{5000}, Matches: []*pb.Match{{Rule: 1, Selected: []uint64{0b10}}}},
				{Size: 1, ExpiresAtUnixMs: []int64{5000}, Matches: []*pb.Match{{Rule: 2, Selected: []uint64{1}}}},
				{Unreadable: "corrupt or foreign entry: metadata runs past the end"},
				{Size: 1, Lacks: []uint64{region, 1}},
			}})

		must(0, h.Send(&pb.Request{Kind: &pb.Request_RemoveRule{RemoveRule: &pb.RemoveRule{Id: 1}}}))
		must(0, h.Send(&pb.Request{})) // a kind from a later release
		expectEqual(t, h.call(judge(nil, entrytest.Single(eu))).GetJudgement().GetAnswers()[0], &pb.Answer{Size: 1})
		must(0, h.CloseSend())
		if _, err := h.Recv(); !errors.Is(err, io.EOF) {
			t.Errorf("the stream ended with %v", err)
		}
	}
}

func TestARuleIsStableUnlessItReadsTheClockOrAModel(t *testing.T) {
	dir := t.TempDir()
	modeltest.Write(t, dir, "line.arff", modeltest.Line("x", 2))
	s := newService(slog.New(slog.DiscardHandler), defaultLimits())
	s.models = must(subscription.OpenModels(dir, nil))
	defer s.models.Close()
	connection, _ := startOn(t, "unix", s.serve)
	for source, want := range map[string]bool{
		"":                              true,
		"region = 'eu'":                 true,
		"JMSMessageID = 'ID:3:1:-1'":    true,
		"EXTENSION('json', 'temp') > 4": true,
		"{time} > 4":                    false,
		"ols(predict, line.arff) > 12":  false,
	} {
		for _, role := range []pb.Role{pb.Role_ROLE_SUBSCRIPTION, pb.Role_ROLE_CONSUMER} {
			if got := open(t, connection).call(addRule(1, role, source)).GetRuleStatus(); got == nil || got.GetError() != "" || got.GetStable() != want {
				t.Errorf("%q as %v has the status %v", source, role, got)
			}
		}
	}
}

func TestAHookThatAsksForThinCopiesIsServedWithoutThem(t *testing.T) {
	_, connection := startService(t)
	h := hook{must(pb.NewFilterClient(connection).Session(t.Context()))}
	welcome := h.call(&pb.Request{Kind: &pb.Request_Hello{Hello: &pb.Hello{Features: []string{"schemas", "thin"}}}}).GetWelcome()
	expectEqual(t, welcome, &pb.Welcome{Features: []string{"schemas"}})
	h.call(subscribe(1, "region = 'eu'"))
	const thinFor = 6
	request := judge(nil, entrytest.Batch(entrytest.LZ4, us, eu))
	order := must(proto.Marshal(&pb.Offer{SubscriptionRule: 1}))
	request.GetJudge().ProtoReflect().SetUnknown(protowire.AppendBytes(protowire.AppendTag(nil, thinFor, protowire.BytesType), order))
	expectEqual(t, h.answer(request), &pb.Answer{Size: 2, ExpiresAtUnixMs: []int64{5000}, Matches: []*pb.Match{{Rule: 1, Selected: []uint64{0b10}}}})
}

func TestBothCallsGiveEveryVerdict(t *testing.T) {
	connection, _ := start(t, "unix")
	h, _ := connect(t, connection, nil)
	h.call(addRule(1, pb.Role_ROLE_SUBSCRIPTION, "qty > 1"))
	h.call(addRule(2, pb.Role_ROLE_CONSUMER, "region = 'eu'"))
	for want, data := range map[pb.Verdict][]byte{
		pb.Verdict_VERDICT_ACCEPT:         entrytest.Single(eu),
		pb.Verdict_VERDICT_PARTIAL_ACCEPT: entrytest.Batch(entrytest.LZ4, eu, us, entrytest.With()),
		pb.Verdict_VERDICT_RESCHEDULE:     entrytest.Single(us),
		pb.Verdict_VERDICT_REJECT:         entrytest.Single(entrytest.With("region", "eu")),
	} {
		streamed := h.call(judge(&pb.Offer{SubscriptionRule: 1, ConsumerRule: 2, NowUnixMs: 1}, data)).GetJudgement().GetAnswers()[0].GetDecision()
		if streamed.GetVerdict() != want {
			t.Errorf("got %v, want %v", streamed, want)
		}
		expectEqual(t, must(pb.NewFilterClient(connection).Decide(t.Context(), &pb.DecideRequest{
			Entry: &pb.Entry{Data: data}, Topic: orders, NowUnixMs: 1,
			SubscriptionProperties: selecting("qty > 1"), ConsumerMetadata: selecting("region = 'eu'"),
		})).GetDecision(), streamed)
	}

	request := judge(&pb.Offer{SubscriptionRule: 1, ConsumerRule: 2}, entrytest.Batch(entrytest.LZ4, eu, us))
	request.GetJudge().GetEntries()[0].AckSet = []uint64{0b10}
	if got := h.call(request).GetJudgement().GetAnswers()[0].GetDecision(); got.GetVerdict() != pb.Verdict_VERDICT_REJECT {
		t.Errorf("with the match acknowledged, and the rest expired by the daemon's clock: %v", got)
	}
}

func TestABadSelectorIsNoVerdict(t *testing.T) {
	connection, _ := start(t, "unix")
	h, welcome := connect(t, connection, map[string]string{"jmsProcessingMode": "ful"})
	if len(welcome.GetWarnings()) != 1 {
		t.Errorf("a misspelt mode gave %v", welcome)
	}
	if got := h.call(addRule(1, pb.Role_ROLE_SUBSCRIPTION, "a == 1")).GetRuleStatus(); !strings.Contains(got.GetError(), "selector:1:3") {
		t.Errorf("the status is %v", got)
	}
	expectEqual(t, h.call(judge(&pb.Offer{SubscriptionRule: 1}, entrytest.Single(eu))).GetJudgement().GetAnswers()[0].GetDecision(),
		&pb.Decision{Verdict: pb.Verdict_VERDICT_UNDECIDED, Action: pb.Action_ACTION_HOLD})
	_, err := pb.NewFilterClient(connection).Decide(t.Context(), &pb.DecideRequest{Entry: &pb.Entry{}, SubscriptionProperties: selecting("a == 1")})
	if status.Code(err) != codes.InvalidArgument {
		t.Errorf("Decide gave %v", err)
	}
}

func TestBreakingTheProtocolEndsTheStream(t *testing.T) {
	connection, _ := start(t, "unix")
	rude := must(pb.NewFilterClient(connection).Session(t.Context()))
	must(0, rude.Send(judge(nil)))
	if _, err := rude.Recv(); status.Code(err) != codes.FailedPrecondition {
		t.Errorf("no Hello gave %v", err)
	}
	h, _ := connect(t, connection, nil)
	h.call(addRule(1, pb.Role_ROLE_CONSUMER, "a"))
	must(0, h.Send(addRule(1, pb.Role_ROLE_CONSUMER, "b")))
	if _, err := h.Recv(); status.Code(err) != codes.InvalidArgument {
		t.Errorf("an id used twice gave %v", err)
	}
}

func TestHealthAndReflection(t *testing.T) {
	connection, _ := start(t, "tcp")
	for _, name := range []string{"", "filterd.v1.Filter"} {
		health := must(grpc_health_v1.NewHealthClient(connection).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{Service: name}))
		if health.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
			t.Errorf("%q is %v", name, health)
		}
	}
	stream := must(grpc_reflection_v1.NewServerReflectionClient(connection).ServerReflectionInfo(t.Context()))
	must(0, stream.Send(&grpc_reflection_v1.ServerReflectionRequest{
		MessageRequest: &grpc_reflection_v1.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: "filterd.v1.Filter"},
	}))
	if response := must(stream.Recv()); len(response.GetFileDescriptorResponse().GetFileDescriptorProto()) == 0 {
		t.Errorf("reflection gave %v", response)
	}
}

func TestStoppingAnswersWhatWasBegun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newService(discard, defaultLimits())
		connection, stop := startOn(t, "memory", s.serve)
		g, h := newGate(t, s), open(t, connection)
		h.call(subscribe(1, "region = 'eu'"))
		const requests = 20
		h.flood(requests, judge(nil, sticky))
		synctest.Wait()
		go stop()
		synctest.Wait()
		g.open()
		h.expectAnswers(t, requests)
		_, err := h.Recv()
		expectStatus(t, err, codes.Unavailable, "stopping")
		connection.Close()
		synctest.Wait()
	})
}
