package route

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

type props = map[string]string

func fileOf(t *testing.T, text string) *spec.File {
	t.Helper()
	file, err := spec.Parse("r.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func plannerOf(t *testing.T, rules, more string) *planner {
	t.Helper()
	route := fileOf(t, "routes: {name: r, from: in, rules: ["+rules+"]"+more+"}").Routes[0]
	p, err := newPlanner(route, route.From, nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

type lateSchemas struct{}

func (lateSchemas) Schema([]byte) (*subscription.Schema, error) {
	return nil, subscription.ErrSchemaPending
}

func TestWhatRulesMakeOfAMessage(t *testing.T) {
	const rest, bad = ", unmatched: {forward: rest}", `"EXTENSION('json', 'a') = 1"`
	for _, c := range []struct{ name, rules, more, want string }{
		{"every rule that matches acts", "{when: n = 1, forward: a}, {when: n = 2, forward: b}, {forward: c}", rest, "matched, forward to a map[n:1], forward to c map[n:1]"},
		{"a drop ends the way", "{when: n = 1, forward: a, drop: true}, {forward: b}", rest, "matched, forward to a map[n:1]"},
		{"what is dropped is not unmatched", "{when: n = 1, drop: true}", rest, "dropped"},
		{"what is only annotated is", "{annotate: {m: n}}", rest, "unmatched, forward to rest map[m:1 n:1]"},
		{"an earlier forward lacks a later annotation", "{forward: a}, {annotate: {n: n + 1}}, {when: n = 2, forward: b}", "", "matched, forward to a map[n:1], forward to b map[n:2 n_jsmtype:long]"},
		{"NULL removes", "{annotate: {n: absent * 2}, forward: a}", "", "matched, forward to a map[]"},
		{"an undecided drop does not drop", "{when: " + bad + ", drop: true}", "", "undecided, dead letter: undecided: the payload cannot be read"},
		{"an undecided forward does not either", "{forward: a}, {when: " + bad + ", forward: b}, {forward: c}", "", "undecided, forward to a map[n:1], dead letter: undecided"},
		{"nor an annotation", "{annotate: {m: " + bad + "}}", "", "undecided, dead letter: undecided: m: "},
		{"a doubt that does not matter is none", `{when: "n = 2 AND EXTENSION('json', 'a')", forward: a}`, "", "unmatched"},
		{"a name that cannot be made stops only its forward", `{forward: ["a-${absent}", b]}`, "", "matched, dead letter: ${absent} is NULL or empty map[n:1], forward to b"},
		{"an alert does without a label", `{alert: {name: A, labels: {x: "${EXTENSION('json', 'a')}", y: "${n}"}}}`, "", `matched, alert A x="" y="1"`},
	} {
		m := subscription.Message{Properties: props{"n": "1"}, Payload: []byte("no JSON")}
		made, err := plannerOf(t, c.rules, c.more).apply(m, time.Now())
		if err != nil {
			t.Fatal(err)
		}
		got := string(made.outcome)
		for _, s := range made.steps {
			got += fmt.Sprint(", ", strings.ReplaceAll(s.describe(), "persistent://public/default/", ""), " ", s.properties)
		}
		if !strings.HasPrefix(got, c.want) || len(made.steps) != strings.Count(c.want, ", ") || len(m.Properties) != 1 || m.Properties["n"] != "1" {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
}

func TestNoPlanIsMadeWithoutTheSchema(t *testing.T) {
	for _, rule := range []string{"{when: a.b = 1, drop: true}", "{annotate: {c: a.b}}", `{forward: "t-${a.b}"}`, `{alert: {name: A, summary: "${a.b}"}}`} {
		if _, err := plannerOf(t, rule, "").apply(subscription.Message{SchemaVersion: []byte("1"), Schemas: lateSchemas{}}, time.Now()); !isPending(err) {
			t.Errorf("%s: got %v", rule, err)
		}
	}
}

func TestTheBrokerDropsOnlyWhatTheRouteWouldSendNowhere(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	name := func() string { return pick("a", "b", "c", "d") }
	heldBack := 0
	for range 600 {
		var rules []string
		for range 1 + random.IntN(4) {
			when := pick("when: "+name()+" = 1, ", "when: NOT "+name()+" = 1, ", "when: "+name()+" IS NULL, ", "when: "+name()+" > "+name()+", ")
			action := pick("drop: true", "forward: out", "alert: A", "annotate: {"+name()+": "+pick("1", "NULL", name()+" + 1")+"}")
			if strings.HasPrefix(action, "annotate") {
				when, action = pick(when, when, ""), action+pick("", "", ", forward: out")
			}
			rules = append(rules, "{"+when+action+"}")
		}
		p := plannerOf(t, strings.Join(rules, ", "), "")
		source, _ := p.route.BrokerSelector()
		for _, dialect := range []selector.Dialect{selector.Default, selector.Starlight} {
			broker, err := subscription.NewFilter(subscription.Settings{
				Scope:        subscription.Scope{Type: subscription.Exclusive},
				Subscription: props{jms.KeyDialect: dialect.String()}, Consumer: props{jms.KeyFiltering: "true", jms.KeySelector: source},
			})
			for i := 0; i < 10 && err == nil; i++ { // what does not compile there drops nothing
				m := subscription.Message{Properties: props{name(): pick("0", "1", "2"), name(): pick("1", "x"), name() + jms.TypeSuffix: "int"}}
				made, _ := p.apply(m, time.Now())
				if _, decision := broker.Message(m, 1); !decision.Deliver.Has(0) {
					if heldBack++; len(made.steps) > 0 || dialect == selector.Starlight {
						t.Fatalf("in the %v dialect, %s holds back %v, which %s need", dialect, source, m.Properties, rules)
					}
				}
			}
		}
	}
	if heldBack < 1000 {
		t.Errorf("only %d messages were held back", heldBack)
	}
}
