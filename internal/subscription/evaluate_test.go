package subscription

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

func evaluatorOf(t *testing.T, sources ...string) *Evaluator {
	t.Helper()
	var expressions []*selector.Expression
	for _, source := range sources {
		expression, err := selector.Default.CompileExpression(source)
		if err != nil {
			t.Fatal(err)
		}
		expressions = append(expressions, expression)
	}
	e, err := NewEvaluator(Scope{Topic: "persistent://public/default/t"}, expressions...)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func spellEvaluation(e *Evaluation) string {
	text := fmt.Sprint(e.Index)
	for _, value := range e.Values {
		text += fmt.Sprintf(" %T:%[1]v", value.Any())
	}
	return fmt.Sprint(text, " ", e.Doubt != "", " ", e.ForNow)
}

func TestExpressionsSeeWhatSelectorsDo(t *testing.T) {
	e := evaluatorOf(t, "n * 2", "engine.temp", "'a'", "JMSPriority")
	messages := []entrytest.Message{
		carrying(`{"n": 1, "engine": {"temp": 1.5}}`),
		carrying(`{"n": 1}`, "n", "7", "n_jsmtype", "int"),
		carrying(`{"n": `),
	}
	want := []string{
		"0 int64:2 float64:1.5 string:a int32:4 false false",
		"1 int32:14 <nil>:<nil> string:a int32:4 false false",
		"2 <nil>:<nil> <nil>:<nil> string:a int32:4 true false",
	}
	var got []string
	err := e.Entry(Entry{Data: batchWith("json", messages...), Schemas: &registry{}}, func(e *Evaluation) bool {
		got = append(got, spellEvaluation(e))
		return true
	})
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("the entry gives %q, %v; want %q", got, err, want)
	}
	for i, m := range messages {
		message := decoded(m)
		message.Payload, message.SchemaVersion, message.Schemas = m.Payload, []byte("json"), &registry{}
		if got := spellEvaluation(e.Message(message)); got[1:] != want[i][1:] {
			t.Errorf("message %d gives %q, want %q", i, got, want[i])
		}
	}
}

func TestAValueWaitsForItsSchema(t *testing.T) {
	e := evaluatorOf(t, "engine.temp")
	got := e.Message(Message{Payload: []byte("{}"), SchemaVersion: []byte("late"), Schemas: &registry{}})
	if !got.ForNow || got.Values[0] != selector.Unavailable() {
		t.Errorf("got %+v", got)
	}
	if err := e.Entry(Entry{Data: []byte("junk")}, func(*Evaluation) bool { return true }); err == nil {
		t.Error("junk was read")
	}
}
