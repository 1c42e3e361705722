package subscription

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/modeltest"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

const shifts = "@relation r\n@attribute shift {day,night,3,true}\n@attribute y numeric\n@data\n" +
	"day,1\nday,1\nnight,2\nnight,2\n3,3\n3,3\ntrue,4\ntrue,4\n"

const guarded = "(NOT model_exists(absent.arff) OR ols(predict, absent.arff, x) > 1) AND temp > 85"

func modelScope(t testing.TB) (scope Scope, dir string) {
	dir = t.TempDir()
	modeltest.Write(t, dir, "double.arff", modeltest.Line("x", 2))
	modeltest.Write(t, dir, "nested.arff", modeltest.Line("engine.temp", 2))
	modeltest.Write(t, dir, "spaced.arff", modeltest.Line("a OR b", 2))
	modeltest.Write(t, dir, "pumps.arff", modeltest.Readings(false, "temp", "vib"))
	modeltest.Write(t, dir, "shifts.arff", shifts)
	models, err := OpenModels(dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(models.Close)
	return Scope{Topic: "persistent://acme/plant/pumps", Policy: Policy{Models: models}}, dir
}

func scoringFilter(t testing.TB, scope Scope, source string) *Filter {
	f, err := NewFilter(Settings{Scope: scope, Subscription: map[string]string{jms.KeyFiltering: "true", jms.KeySelector: source}})
	if err != nil {
		t.Fatal(err)
	}
	_ = f.AwaitModels(t.Context()) // a fault shows in the outcomes
	return f
}

type jsonSchemas struct{ schema *Schema }

func (j jsonSchemas) Schema([]byte) (*Schema, error) { return j.schema, nil }

// verdictOn takes names and values in turn. The name "" gives a JSON payload.
func verdictOn(f *Filter, pairs ...string) string {
	m := Message{Properties: map[string]string{}}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[0] != "" {
			m.Properties[pair[0]] = pair[1]
			continue
		}
		schema, _ := NewSchema("JSON", []byte("{}"), nil)
		m.Payload, m.SchemaVersion, m.Schemas = []byte(pair[1]), []byte{1}, jsonSchemas{schema}
	}
	e := f.ExplainMessage(m, 1)
	if f.decision.ForNow {
		return "wait: " + e.Reason
	}
	return string(e.Outcome) + ": " + e.Subscription.Clauses[len(e.Subscription.Clauses)-1].Reason
}

func TestWhatAModelMakesOfAMessage(t *testing.T) {
	scope, _ := modelScope(t)
	const doubled, anomaly = "ols(predict, double.arff, x) BETWEEN 9.99 AND 10.01", "isolation_forest(is_anomaly, pumps.arff, temp, vib) = 1"
	for _, c := range []struct {
		source  string
		message []string
		want    string
	}{
		{doubled, []string{"x", "5"}, "deliver"},
		{doubled, []string{"x", "6"}, "drop"},
		{doubled, []string{"x", "5", "x_jsmtype", "byte"}, "deliver"},
		{doubled, []string{"x", "5", "x_jsmtype", "string"}, "deliver"},
		{doubled, []string{"", `{"x": 5}`}, "deliver"},
		{doubled, []string{"", `{"x": 5}`, "x", "6"}, "drop"},
		{doubled, []string{"", `{"x": 5`}, "undecided: the model double.arff lacks a feature: x cannot be had"},
		{doubled, []string{"x", "?", "x_jsmtype", "int"}, "undecided: the model double.arff lacks a feature: x is"},
		{doubled, []string{"x", "1e999"}, "undecided: " + noScore},
		{"NOT " + doubled, []string{"X", "6"}, "drop: the model double.arff lacks a feature: x is not set; the message has X"},
		{"NOT " + doubled, []string{"x", "hot"}, `drop: the model double.arff lacks a feature: x is "hot", not a number`},
		{"NOT " + doubled, []string{"x", "true"}, "drop"},
		{"NOT " + doubled, []string{"x", "NaN", "x_jsmtype", "double"}, "drop"},
		{"ols(predict, double.arff) IS NULL", nil, "deliver"},
		{"ols(predict, double.arff) > 9", []string{"x", "5"}, "deliver"},
		{"ols(predict, double.arff, other) > 9", []string{"other", "5"}, "deliver"},
		{"ols(predict, double.arff, JMSPriority) > 7.9", nil, "deliver"},
		{"ols(predict, double.arff, EXTENSION('json', 'a.0')) > 9", []string{"", `{"a": [5]}`}, "deliver"},
		{"ols(predict, nested.arff) > 9", []string{"", `{"engine": {"temp": 5}}`}, "deliver"},
		{"ols(predict, spaced.arff) > 9", []string{"a OR b", "5"}, "deliver"},
		{"ols(predict, shifts.arff) BETWEEN 1.9 AND 2.1", []string{"shift", "night"}, "deliver"},
		{"ols(predict, shifts.arff) BETWEEN 2.9 AND 3.1", []string{"", `{"shift": 3.0}`}, "deliver"},
		{"ols(predict, shifts.arff) BETWEEN 3.9 AND 4.1", []string{"", `{"shift": true}`}, "deliver"},
		{"ols(predict, shifts.arff) > 0", []string{"shift", "dusk"}, "drop: the model shifts.arff lacks a feature: shift is \"dusk\", which its training data does not list"},
		{anomaly + " AND engine.temp > 85", []string{"", `{"temp": 95, "vib": 9, "engine": {"temp": 90}}`}, "deliver"},
		{anomaly + " AND engine.temp > 85", []string{"", `{"temp": 70, "vib": 5, "engine": {"temp": 90}}`}, "drop"},
		{"isolation_forest(score, pumps.arff, temp) > 0", []string{"temp", "1"}, "wait: the model pumps.arff takes 2 features (temp, vib), and the selector gives 1"},
		{"isolation_forest(score, pumps.arff, vib, temp) > 0", nil, "wait: the model pumps.arff takes its features in another order"},
		{"ols(predict, absent.arff, x) > 1", nil, "wait"},
		{"ols(predict, absent.arff, x) > 1 AND site = 'a'", []string{"site", "b"}, "drop"},
		{"ols(predict, absent.arff, x) > 1 OR NOT model_exists(absent.arff)", nil, "deliver"},
		{guarded, []string{"", `{"temp": 90}`}, "deliver"},
		{guarded, []string{"", `{"temp": 9`}, "undecided"},
		{"ols(predict, absent.arff, x) > 1 AND temp > 85", []string{"", `{"temp": 9`}, "wait"},
		{"model_exists(double.arff) = TRUE", nil, "deliver"},
	} {
		if got := verdictOn(scoringFilter(t, scope, c.source), c.message...); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s on %q:\n got %s\nwant %s", c.source, c.message, got, c.want)
		}
	}
}

func TestOnlyWhoeverKnowsSaysThatAModelDoesNotExist(t *testing.T) {
	scope, dir := modelScope(t)
	late := OpenModelsLater(dir+"/late", nil)
	defer late.Close()
	for want, policies := range map[string][]Policy{
		"drop": {{}, scope.Policy},
		"wait": {{DoubtMissingModels: true}, {Models: scope.Policy.Models, DoubtMissingModels: true}, {Models: late}},
	} {
		for i, policy := range policies {
			if got := verdictOn(scoringFilter(t, Scope{Policy: policy}, "model_exists(absent.arff)")); !strings.HasPrefix(got, want) {
				t.Errorf("policy %d: got %s, want %s", i, got, want)
			}
		}
	}
	filter := scoringFilter(t, Scope{Policy: Policy{Models: late}}, "model_exists(a.arff)")
	modeltest.Write(t, dir, "late/a.arff", modeltest.Line("x", 1))
	modeltest.Until(t, "the late directory is read", func() bool { return strings.HasPrefix(verdictOn(filter), "deliver") })
}

func TestAFilterFollowsItsModelAndARuleKeepsIt(t *testing.T) {
	scope, dir := modelScope(t)
	const source = "ols(predict, later.arff) > 12"
	filter := scoringFilter(t, scope, source)
	await := func(want string, message ...string) {
		t.Helper()
		modeltest.Until(t, "the outcome is "+want, func() bool { return strings.HasPrefix(verdictOn(filter, message...), want) })
	}
	await("wait", "x", "5")
	modeltest.Write(t, dir, "later.arff", modeltest.Line("x", 2))
	await("drop", "x", "5")

	rules, old := NewRuleSet(scope.Topic), filter.rules.byID[0]
	rules.Add(1, old)
	modeltest.Write(t, dir, "later.arff", modeltest.Line("z", 3))
	await("deliver", "z", "5")
	current := filter.rules.byID[0]
	if !old.IsOutdated() || current.IsOutdated() || !slices.Contains(old.Reads().Properties, "x") || !slices.Contains(current.Reads().Properties, "z") {
		t.Errorf("the old rule reads %v, and the new one %v", old.Reads(), current.Reads())
	}
	rules.Add(2, current)
	for rule, properties := range map[uint64]map[string]string{1: {"x": "7", "z": "1"}, 2: {"x": "5", "z": "5"}} {
		if matches := new(Judge).Message(rules, Message{Properties: properties}).Matches; len(matches) != 1 || matches[0].Rule != rule {
			t.Errorf("%v matches %+v, want rule %d alone", properties, matches, rule)
		}
	}

	if err := os.Remove(filepath.Join(dir, "later.arff")); err != nil {
		t.Fatal(err)
	}
	await("wait", "z", "1")
}

func TestAMissingModelHidesNoMissingSchema(t *testing.T) {
	scope, _ := modelScope(t)
	answer, _ := scoringFilter(t, scope, guarded).Message(Message{SchemaVersion: []byte("late"), Schemas: new(registry)}, 1)
	if match := answer.Matches[0]; string(answer.missingSchema) != "late" || !match.ForNow || match.MissingModel != "" {
		t.Errorf("got %+v", answer)
	}
}

func TestSlowScoresYieldWithinOneMessage(t *testing.T) {
	scope, _ := modelScope(t)
	var calls []string
	for i := range 10 {
		calls = append(calls, "k-means(distance, pumps.arff, a, b"+strconv.Itoa(i)+") < 0")
	}
	filter, scores := scoringFilter(t, scope, strings.Join(calls, " OR ")), 0
	filter.rules.byID[0].scorers[0].ready.Score = func(_, _ []float64) float64 { // all of the calls share it
		time.Sleep(workPerYield) // a slow score
		scores++
		return 1
	}
	properties := []string{"a", "1"}
	for i := range 10 {
		properties = append(properties, "b"+strconv.Itoa(i), "1")
	}
	judge := yielding(func() bool { return false })
	if answer := judge.Entry(filter.rules.RuleSet, Entry{Data: entrytest.Single(entrytest.With(properties...))}); !errors.Is(answer.Unreadable, errAbandoned) || scores != 4 {
		t.Errorf("after %d scores: %+v", scores, answer)
	}
}

func TestRulesShareAModelsOwnFeatures(t *testing.T) {
	scope, _ := modelScope(t)
	rule := scoringFilter(t, scope, "k-means(centroid[0], pumps.arff) > k-means(centroid[1], pumps.arff)").rules.byID[0]
	if a, b := rule.scorers[0].features, rule.scorers[1].features; &a[0] != &b[0] || len(rule.inputs()) != 4 {
		t.Errorf("the rule has the inputs %v", rule.inputs())
	}
}

func TestAScoreIsAnExpressionsValue(t *testing.T) {
	scope, _ := modelScope(t)
	expression, err := selector.Default.CompileExpression("ols(predict, double.arff) + 1")
	if err != nil {
		t.Fatal(err)
	}
	evaluator, err := NewEvaluator(scope, expression)
	if err == nil {
		err = evaluator.AwaitModels(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := evaluator.Message(Message{Properties: map[string]string{"x": "4"}}).Values[0].Number(); got < 8.99 || got > 9.01 {
		t.Errorf("got %v", got)
	}
}

func TestScoringABatchDoesNotAllocate(t *testing.T) {
	scope, _ := modelScope(t)
	filter := scoringFilter(t, scope, "site = 'a' AND isolation_forest(is_anomaly, pumps.arff) = 1")
	var members []entrytest.Message
	for i := range 4 {
		members = append(members, entrytest.Message{Properties: []string{"site", "abaa"[i : i+1], "temp", strconv.Itoa(70 + 40*(i%2)), "vib", strconv.Itoa(5 + 4*(i%2))}})
	}
	entry := Entry{Data: entrytest.Batch(entrytest.None, members...)}
	if _, decision := filter.Entry(entry, 1, nil); !slices.Equal(decision.Deliver.Indexes(), []int{3}) {
		t.Fatalf("got %+v", decision)
	}
	if allocations := testing.AllocsPerRun(20, func() { filter.Entry(entry, 1, nil) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
