package filterd

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
	"unicode"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	pb "github.com/pulsar-filter/pulsar-filter/proto"
)

func TestAPanicOnOneEntryDeliversItAndLogsNoContent(t *testing.T) {
	var log strings.Builder
	s := newService(slog.New(slog.NewTextHandler(&log, nil)), defaultLimits())
	s.judgeEntry = func(j *subscription.Judge, rules *subscription.RuleSet, entry subscription.Entry) *subscription.Answer {
		if bytes.Contains(entry.Data, []byte("secret")) {
			panic(string(entry.Data))
		}
		return j.Entry(rules, entry)
	}
	connection, stop := startOn(t, "memory", s.serve)
	h := open(t, connection)
	h.call(subscribe(1, "region = 'eu'"))
	for _, next := range [][]byte{entrytest.Single(eu), sticky} {
		answers := h.call(judge(&pb.Offer{SubscriptionRule: 1}, entrytest.Single(entrytest.With("region", "secret")), next)).GetJudgement().GetAnswers()
		expectEqual(t, answers[0], &pb.Answer{
			Unreadable: errFault.Error(), Decision: &pb.Decision{Verdict: pb.Verdict_VERDICT_ACCEPT, Action: pb.Action_ACTION_ACCEPT},
		})
		if len(answers[1].GetMatches()) != 1 {
			t.Errorf("the next entry gave %v", answers[1])
		}
	}
	stop()
	if strings.Count(log.String(), "recovered from a panic") != 1 || strings.Contains(log.String(), "secret") {
		t.Errorf("the log is:\n%s", log.String())
	}
}

func TestAPanicElsewhereEndsOnlyItsStream(t *testing.T) {
	s, connection := startService(t)
	s.judgeEntry = func(j *subscription.Judge, rules *subscription.RuleSet, entry subscription.Entry) *subscription.Answer {
		if len(entry.Data) == 0 {
			return nil
		}
		return j.Entry(rules, entry)
	}
	h, bystander := open(t, connection), open(t, connection)
	h.send(judge(nil, nil))
	_, err := h.Recv()
	expectStatus(t, err, codes.Internal, "see its log")
	expectService(t, bystander, 1)
}

func TestAbandonedWorkIsNeverAnswered(t *testing.T) {
	_, connection := startService(t)
	h := open(t, connection)
	h.addRules(t, 1, costlySelector())
	h.send(judge(nil, largestBatch()))
	h.call(judge(nil))
	h.send(subscribe(1, "a")) // ends the session, while the stream can still carry an answer
	response, err := h.Recv()
	if status.Code(err) != codes.InvalidArgument {
		t.Errorf("got %v, %v", response, err)
	}
}

func TestErrorsEscapeWhatTheCallerGave(t *testing.T) {
	const hostile = "\x1b[2J\nlevel=ERROR\r\u202e"
	_, connection := startService(t, func(l *limits) { l.tenantRules.count = 2 })
	h, welcome := connect(t, connection, map[string]string{"jmsProcessingMode": hostile})
	texts := welcome.GetWarnings()
	for _, source := range []string{hostile, "a '" + hostile + "'", "a = \"" + hostile + "\"", "a LIKE 'x' ESCAPE '" + hostile + "'", "a == '" + hostile + "'", "'" + hostile} {
		_, err := pb.NewFilterClient(connection).Decide(t.Context(), &pb.DecideRequest{Entry: &pb.Entry{}, SubscriptionProperties: selecting(source)})
		texts = append(texts, h.call(subscribe(1, source)).GetRuleStatus().GetError(), status.Convert(err).Message())
	}
	h.call(on(topicOf(hostile), subscribe(1, "a")))
	h.call(on(topicOf(hostile), subscribe(3, "a")))
	texts = append(texts, h.call(on(topicOf(hostile), subscribe(2, "a"))).GetRuleStatus().GetError())
	for i, text := range texts {
		if text == "" || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("error %d is %q", i, text)
		}
	}
}
