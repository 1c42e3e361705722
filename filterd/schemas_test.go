package filterd

import (
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

var tempSchema = &pb.Schema{Type: "AVRO", Data: []byte(`{"type": "record", "name": "Engine", "fields": [{"name": "temp", "type": "int"}]}`)}

// engineAt is an entry of schema version 0.
func engineAt(temp byte) []byte {
	const schemaVersion = 16
	return entrytest.Single(entrytest.Message{Properties: eu.Properties, Payload: []byte{2 * temp}}, entrytest.Bytes(schemaVersion, make([]byte, 8)))
}

func openWithSchemas(t *testing.T, connection *grpc.ClientConn) hook {
	h := hook{must(pb.NewFilterClient(connection).Session(t.Context()))}
	welcome := h.call(&pb.Request{Kind: &pb.Request_Hello{Hello: &pb.Hello{Features: []string{"of a later release", "schemas", "lookups"}}}}).GetWelcome()
	expectEqual(t, welcome, &pb.Welcome{Features: []string{"schemas", "lookups"}})
	return h
}

func addSchema(id uint64, topic string, schema *pb.Schema) *pb.Request {
	return &pb.Request{Kind: &pb.Request_AddSchema{AddSchema: &pb.AddSchema{Id: id, Topic: topic, Schema: schema}}}
}

func removeSchema(id uint64) *pb.Request {
	return &pb.Request{Kind: &pb.Request_RemoveSchema{RemoveSchema: &pb.RemoveSchema{Id: id}}}
}

func TestAnEntryIsJudgedByTheSchemaThatItNames(t *testing.T) {
	_, connection := startService(t)
	h := openWithSchemas(t, connection)
	h.call(subscribe(1, "temp > 30"))
	h.call(subscribe(2, "region = 'eu' OR temp > 30"))
	expect := func(temp byte, id uint64, fault string, verdict pb.Verdict, matches ...*pb.Match) *pb.Answer {
		t.Helper()
		request := judge(&pb.Offer{SubscriptionRule: 1}, engineAt(temp))
		request.GetJudge().GetEntries()[0].SchemaId, request.GetJudge().GetEntries()[0].SchemaFault = id, fault
		answer, byRule := h.answer(request), map[uint64]*pb.Match{}
		for _, match := range answer.GetMatches() {
			byRule[match.GetRule()] = match
		}
		for _, want := range append(matches, &pb.Match{Rule: 2, Selected: []uint64{1}}) {
			expectEqual(t, byRule[want.GetRule()], want)
		}
		if len(byRule) != len(matches)+1 || answer.GetDecision().GetVerdict() != verdict {
			t.Errorf("the answer is %v, want %v", answer, verdict)
		}
		return answer
	}
	lacking := &pb.Match{Rule: 1, Undecided: []uint64{1}, LacksSchema: true}
	expect(20, 0, "", pb.Verdict_VERDICT_UNDECIDED, lacking)
	expectEqual(t, h.call(addSchema(7, orders, tempSchema)).GetSchemaStatus(), &pb.SchemaStatus{Id: 7})
	expect(20, 7, "", pb.Verdict_VERDICT_REJECT)
	expect(40, 7, "", pb.Verdict_VERDICT_ACCEPT, &pb.Match{Rule: 1, Selected: []uint64{1}})
	if answer := expect(20, 0, "it is lost", pb.Verdict_VERDICT_ACCEPT, &pb.Match{Rule: 1, Undecided: []uint64{1}}); !strings.Contains(answer.GetDoubt(), "it is lost") {
		t.Errorf("the doubt is %q", answer.GetDoubt())
	}
	h.send(removeSchema(7))
	expect(20, 7, "", pb.Verdict_VERDICT_UNDECIDED, lacking)
}

func TestAHookThatSendsNoSchemasLosesNoMessage(t *testing.T) {
	_, connection := startService(t)
	h := open(t, connection)
	h.call(subscribe(1, "temp > 30"))
	answer := h.answer(judge(&pb.Offer{SubscriptionRule: 1}, engineAt(20)))
	if expectEqual(t, answer.GetMatches()[0], &pb.Match{Rule: 1, Undecided: []uint64{1}}); answer.GetDecision().GetAction() != pb.Action_ACTION_ACCEPT {
		t.Errorf("the answer is %v", answer)
	}
}

func TestDecideTakesASchema(t *testing.T) {
	_, connection := startService(t)
	for schema, want := range map[*pb.Schema]pb.Verdict{
		tempSchema: pb.Verdict_VERDICT_REJECT, nil: pb.Verdict_VERDICT_ACCEPT, {Type: "AVRO", Data: []byte("{")}: pb.Verdict_VERDICT_ACCEPT,
	} {
		request := &pb.DecideRequest{Entry: &pb.Entry{Data: engineAt(20)}, SubscriptionProperties: selecting("temp > 30"), Schema: schema}
		if got := must(pb.NewFilterClient(connection).Decide(t.Context(), request)).GetDecision(); got.GetVerdict() != want {
			t.Errorf("with the schema %v: %v", schema, got)
		}
	}
}

func TestSchemasAreBoundedForEachTenant(t *testing.T) {
	s, connection := startService(t, func(l *limits) { l.tenantSchemas.count = 1 })
	h := openWithSchemas(t, connection)
	expect := func(request *pb.Request, refusal string) {
		t.Helper()
		if got := h.call(request).GetSchemaStatus().GetError(); (got == "") != (refusal == "") || !strings.Contains(strings.ToLower(got), refusal) {
			t.Errorf("the refusal is %q, want %q", got, refusal)
		}
	}
	expect(addSchema(1, topicOf("a"), &pb.Schema{Type: "AVRO", Data: []byte("{")}), "avro")
	expect(addSchema(1, topicOf("a"), tempSchema), "")
	expect(addSchema(2, topicOf("a"), tempSchema), `tenant "a" may have 1 schemas`)
	expect(addSchema(2, topicOf("b"), tempSchema), "")
	h.send(removeSchema(1))
	expect(addSchema(3, topicOf("a"), tempSchema), "")

	h.send(addSchema(3, topicOf("c"), tempSchema))
	_, err := h.Recv()
	if expectStatus(t, err, codes.InvalidArgument, "schema id 3"); s.schemaQuota.inUse() != (usage{}) {
		t.Errorf("after the session, %+v is in use", s.schemaQuota.inUse())
	}
}

func TestARuleSaysWhenItsAnswersMayBeKept(t *testing.T) {
	_, connection := startService(t)
	h := openWithSchemas(t, connection)
	type terms struct {
		cacheable, final, repeatable, ignoresPayload bool
		fields                                       string
	}
	id := uint64(0)
	for source, want := range map[string]terms{
		"JMSPriority > 4":               {true, true, true, true, ""},
		"engine.temp > 4 AND `a-b` = 1": {true, true, false, false, "a-b engine.temp"},
		"EXTENSION('json', 'temp') > 4": {true, true, false, false, ""},
		"{time} > 4":                    {false, false, false, true, ""},
	} {
		id++
		s := h.call(subscribe(id, source)).GetRuleStatus()
		if got := (terms{s.GetCacheable(), s.GetMissesAreFinal(), s.GetReads() != nil, s.GetIgnoresPayload(), strings.Join(s.GetPayloadFields(), " ")}); got != want {
			t.Errorf("%s: got %v", source, s)
		}
	}
}

func TestTimeIsTheBrokersClock(t *testing.T) {
	_, connection := startService(t)
	h := open(t, connection)
	h.call(subscribe(1, "{time} = 1234"))
	request := judge(nil, entrytest.Single(eu))
	if request.GetJudge().NowUnixMs = 1234; len(h.answer(request).GetMatches()) != 1 {
		t.Error("the daemon read its own clock")
	}
}
