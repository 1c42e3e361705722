package route

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

func TestWhatRulesMakeOfJSON(t *testing.T) {
	const order = `{"total": "250.50", "at": "2026-05-01T10:00:00Z", "n": 9, "tags": ["a", "b"], "items": [{"price": 5}, {"price": 1500}]}`
	const propertiesOnly = ", plainNames: properties"
	for _, c := range []struct{ name, rules, more, want string }{
		{"a path through an array", `{when: items.price > 1000, forward: "t-${tags[0]}"}`, "", "forward to t-a map[]"},
		{"text stays a number", "{annotate: {v: total}}, {when: v > 100, forward: a}", "", "forward to a map[v:250.50]"},
		{"and a time", `{annotate: {v: at}}, {when: "v + 1 > '2026-05-01'", forward: a}`, "", "forward to a map[v:2026-05-01T10:00:00Z]"},
		{"a condition on an array", "{annotate: {v: tags = 'b'}, forward: a}", "", "forward to a map[v:true v_jsmtype:boolean]"},
		{"what no item has is NULL", "{annotate: {v: items.sku, w: items.qty * 2}, forward: a}", "", "forward to a map[]"},
		{"an array is no annotation", "{annotate: {v: items.price}, forward: a}", "", "dead letter: undecided: v: it reads an array or an object"},
		{"nor a topic", `{forward: "t-${tags}"}`, "", "dead letter: it reads an array or an object"},
		{"an alert does without it", `{alert: {name: A, labels: {x: "${tags}", y: "${n}"}}}`, "", `alert A x="" y="9"`},
		{"only properties", "{when: n IS NULL AND $.n = 9, annotate: {v: n, w: $.n}, forward: a}", propertiesOnly, "forward to a map[w:9 w_jsmtype:long]"},
		{"in a topic too", `{forward: "t-${n}"}`, propertiesOnly, "dead letter: ${n} is NULL or empty"},
	} {
		made, err := plannerOf(t, c.rules, c.more).apply(subscription.Message{Payload: []byte(order)}, time.Now())
		if err != nil || len(made.steps) != 1 {
			t.Fatalf("%s: %+v, %v", c.name, made, err)
		}
		got := fmt.Sprint(strings.ReplaceAll(made.steps[0].describe(), "persistent://public/default/", ""), " ", made.steps[0].properties)
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
}

func TestTheWarningOfAWhenThatIsNeverTrueAllowsForArrays(t *testing.T) {
	for when, want := range map[string]bool{"tags = 'a' AND tags = 'b'": true, "JMSPriority > 9": false, "1 = 2": false} {
		warnings := fileOf(t, `routes: {name: r, from: in, rules: {when: "`+when+`", forward: a}}`).Warnings
		if len(warnings) != 1 || strings.Contains(warnings[0], "array") != want {
			t.Errorf("%s: %q", when, warnings)
		}
	}
}

type oneSchema struct{ schema *subscription.Schema }

func (s oneSchema) Schema([]byte) (*subscription.Schema, error) { return s.schema, nil }

func TestTheBrokerDropsNoPayloadThatARuleNeeds(t *testing.T) {
	schema, err := subscription.NewSchema("JSON", []byte(`{"type": "record", "name": "R", "fields": [{"name": "total", "type": "int"}]}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	name := func() string { return pick("a", "b", "total", "totl", "$.a", "a.b", "a[0]") }
	value := func() string {
		return pick("1", "3", "null", `"3"`, `"x"`, "[]", "[1, 3]", `[{"b": 1}, {"b": 3}]`, `{"b": 3}`, `[{"total": 1}, {}]`)
	}
	heldBack := 0
	for range 600 {
		var rules []string
		for range 1 + random.IntN(3) {
			test := pick(" = 1", " <> 1", " / 2 > 1", " / 2 = 1", " IS NULL", " IS NOT NULL", " NOT IN (1, 2)", " > "+name())
			when := pick("", "NOT ") + pick(name()+test, name()+test, pick("ANY", "ALL")+"(a, "+name()+test+")")
			annotation := fmt.Sprintf(`annotate: {%s: "(%s)"}`, pick("a", "b", "totl", "a.b"), pick("1", "NULL", name(), name()+" / 2"))
			rules = append(rules, fmt.Sprintf("{when: %q, %s}", when, pick("drop: true", "forward: out", "forward: out", annotation)))
		}
		plainNames := pick("all", "all", "properties")
		p := plannerOf(t, strings.Join(rules, ", "), ", plainNames: "+plainNames)
		source, whyNone := p.route.BrokerSelector()
		broker, err := subscription.NewFilter(subscription.Settings{
			Scope: subscription.Scope{Type: subscription.Exclusive}, Consumer: props{jms.KeyFiltering: "true", jms.KeySelector: source, jms.KeyPlainNames: plainNames},
		})
		if err != nil || whyNone != "" {
			t.Fatal(rules, err, whyNone)
		}
		for range 20 {
			m := subscription.Message{Properties: props{pick("a", "b", "c", "c", jms.MessageType): pick("1", "text")}}
			m.Payload = fmt.Appendf(nil, `{"a": %s, %q: %s}`, value(), pick("b", "total"), value())
			if random.IntN(3) == 0 {
				m.SchemaVersion, m.Schemas = []byte(subscription.UnnamedVersion), oneSchema{schema}
			}
			made, _ := p.apply(m, time.Now())
			if _, decision := broker.Message(m, 1); decision.Deliver.Has(0) {
				continue
			}
			// The broker sees no annotation, so a fault in one, or after one, makes a dead letter only of a message that travels.
			if heldBack++; len(made.steps) > 0 && (made.steps[0].fault == nil || !strings.Contains(fmt.Sprint(rules), "annotate")) {
				t.Fatalf("%s holds back %v %s (a schema: %v), for which %s has: %s", source, m.Properties, m.Payload, m.Schemas != nil, rules, made.steps[0].describe())
			}
		}
	}
	if heldBack < 2000 {
		t.Errorf("only %d messages were held back", heldBack)
	}
}
