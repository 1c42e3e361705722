package filterd

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

func TestARuleSaysWhenItsPayloadMayBeLeftOut(t *testing.T) {
	_, connection := startService(t)
	h := open(t, connection)
	status := h.call(subscribe(1, "temp > 1 AND engine.rpm > 1")).GetRuleStatus()
	if lookups := status.GetLookups(); !slices.Equal(lookups.GetPaths(), []string{"engine.rpm"}) || !slices.Contains(lookups.GetReads().GetProperties(), "temp") {
		t.Errorf("the status is %v", status)
	}
	if status := h.call(subscribe(2, "temp > {time}")).GetRuleStatus(); status.GetLookups() == nil || status.GetLookups().GetReads() != nil {
		t.Errorf("with the clock, the status is %v", status)
	}
	if status := h.call(subscribe(3, "temp > EXTENSION('xml', 'a')")).GetRuleStatus(); status.GetLookups() != nil || status.GetIgnoresPayload() {
		t.Errorf("with EXTENSION, the status is %v", status)
	}
	request := subscribe(4, "temp > 1")
	request.GetAddRule().GetSettings()["filterd.plainNames"] = "properties"
	if status := h.call(request).GetRuleStatus(); status.GetPayloadFields() != nil || status.GetReads() == nil || !status.GetIgnoresPayload() {
		t.Errorf("with only properties, the status is %v", status)
	}
}

func TestAnEntryThatNamesNoVersionIsReadAsTheHookSays(t *testing.T) {
	const uncompressedSize = 9
	with := func(payload string) []byte { return entrytest.Single(entrytest.Message{Payload: []byte(payload)}) }
	head := entrytest.Frame(nil, entrytest.Varint(uncompressedSize, 5))
	_, connection := startService(t)
	h := openWithSchemas(t, connection)
	h.call(subscribe(1, "temp > 30"))
	selected, undecided := &pb.Match{Rule: 1, Selected: []uint64{1}}, &pb.Match{Rule: 1, Undecided: []uint64{1}}
	for name, c := range map[string]struct {
		entry *pb.Entry
		want  *pb.Match
	}{
		"JSON":                      {&pb.Entry{Data: with(`{"temp": 40}`)}, selected},
		"no JSON":                   {&pb.Entry{Data: head, NotJson: true}, nil},
		"left out with no reason":   {&pb.Entry{Data: head}, undecided},
		"a deleted schema and JSON": {&pb.Entry{Data: with(`{}`), AssumeSchema: true, SchemaFault: "gone", SchemaDeleted: true}, nil},
		"a deleted schema":          {&pb.Entry{Data: with("\x02"), AssumeSchema: true, SchemaFault: "gone", SchemaDeleted: true}, undecided},
		"a lost schema and JSON":    {&pb.Entry{Data: with(`{}`), AssumeSchema: true, SchemaFault: "lost"}, undecided},
	} {
		request := judge(nil)
		c.entry.Verified, request.GetJudge().Entries = true, []*pb.Entry{c.entry}
		if answer := h.answer(request); answer.GetSize() != 1 || !proto.Equal(append(answer.GetMatches(), nil)[0], c.want) {
			t.Errorf("%s: the answer is %v", name, answer)
		}
	}
}

// renamed is a schema of one field, after versions that each had another.
func renamed(field string, earlier ...string) *pb.Schema {
	schema := &pb.Schema{Type: "AVRO", Data: fmt.Appendf(nil, `{"type": "record", "name": "Engine", "fields": [{"name": %q, "type": "int"}]}`, field)}
	for _, name := range earlier {
		schema.Earlier = append(schema.Earlier, renamed(name))
	}
	return schema
}

func TestANameOfAnEarlierVersionIsUndecided(t *testing.T) {
	_, connection := startService(t)
	h := openWithSchemas(t, connection)
	h.call(subscribe(1, "temp > 30"))
	afterABadOne := renamed("heat", "bad", "temp")
	afterABadOne.GetEarlier()[0].Data = []byte("{")
	for schema, want := range map[*pb.Schema]pb.Verdict{
		renamed("heat"):                pb.Verdict_VERDICT_REJECT,
		renamed("heat", "rpm", "temp"): pb.Verdict_VERDICT_ACCEPT,
		afterABadOne:                   pb.Verdict_VERDICT_ACCEPT,
		renamed("heat", append(slices.Repeat([]string{"rpm"}, maxEarlierSchemas), "temp")...): pb.Verdict_VERDICT_REJECT,
	} {
		expectEqual(t, h.call(addSchema(7, orders, schema)).GetSchemaStatus(), &pb.SchemaStatus{Id: 7})
		request := judge(&pb.Offer{SubscriptionRule: 1}, engineAt(20))
		request.GetJudge().GetEntries()[0].SchemaId = 7
		call := &pb.DecideRequest{Entry: &pb.Entry{Data: engineAt(20)}, SubscriptionProperties: selecting("temp > 30"), Schema: schema}
		for _, got := range []*pb.Decision{h.answer(request).GetDecision(), must(pb.NewFilterClient(connection).Decide(t.Context(), call)).GetDecision()} {
			if got.GetVerdict() != want {
				t.Errorf("with the schema %v: %v", schema, got)
			}
		}
		h.send(removeSchema(7))
	}
}

func TestEarlierVersionsCountOnceAndTakeNoSchemasRoom(t *testing.T) {
	s, connection := startService(t, func(l *limits) { l.tenantSchemas.count = 3 })
	h := openWithSchemas(t, connection)
	for i, c := range []struct {
		schema *pb.Schema
		held   int
	}{{renamed("b", "a"), 1}, {renamed("c", "b", "a"), 2}, {renamed("f", "e", "d", "c", "b", "a"), 3}} {
		id := uint64(1 + i)
		expectEqual(t, h.call(addSchema(id, orders, c.schema)).GetSchemaStatus(), &pb.SchemaStatus{Id: id})
		if held := s.earlierSchemas.quota.inUse().count; held != c.held {
			t.Errorf("after schema %d, %d earlier ones are held", id, held)
		}
	}
	for id := range uint64(4) {
		h.send(removeSchema(id))
	}
	if h.call(judge(nil)); s.earlierSchemas.quota.inUse() != (usage{}) {
		t.Errorf("at the end, %+v is in use", s.earlierSchemas.quota.inUse())
	}
}

func TestAnswersSayWhichNamesAreAbsent(t *testing.T) {
	_, connection := startService(t)
	h := open(t, connection)
	h.call(subscribe(1, "gone = 1"))
	h.send(&pb.Request{Kind: &pb.Request_RemoveRule{RemoveRule: &pb.RemoveRule{Id: 1}}}) // so that its name's number is used again
	size := h.call(subscribe(2, "size = 1")).GetRuleStatus().GetNameKeys()[0]
	has, lacks := entrytest.With("size", "2"), entrytest.With()
	long := append([]entrytest.Message{lacks}, slices.Repeat([]entrytest.Message{has}, 64)...)
	request := judge(nil, entrytest.Single(lacks), entrytest.Single(has), entrytest.Batch(entrytest.LZ4, long...), entrytest.Single(lacks))
	expectEqual(t, h.call(request).GetJudgement(), &pb.Judgement{Id: 77, Answers: []*pb.Answer{
		{Size: 1, Lacks: []uint64{size, 1}}, {Size: 1}, {Size: 65, Lacks: []uint64{size, 1, 0}}, {Size: 1, Lacks: []uint64{size, 1}},
	}})
}

func TestAbsentNamesPastTheirLimitCostNoAnswer(t *testing.T) {
	const names = 200
	var clauses []string
	for n := range names {
		clauses = append(clauses, fmt.Sprintf("p%d = 1", n))
	}
	_, connection := startService(t)
	h := open(t, connection)
	h.call(subscribe(1, strings.Join(clauses, " OR ")))
	entries := slices.Repeat([][]byte{entrytest.Single(entrytest.With())}, maxLacksSize/(names*2*wordSize)+1)
	answers := h.call(judge(nil, entries...)).GetJudgement().GetAnswers()
	if expectEqual(t, answers[len(answers)-1], &pb.Answer{Size: 1}); len(answers[len(answers)-2].GetLacks()) != 2*names {
		t.Errorf("the last but one is %.200v", answers[len(answers)-2])
	}
}
