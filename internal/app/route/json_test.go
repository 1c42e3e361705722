package route

import (
	"strings"
	"testing"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

func TestAForwardAsJSON(t *testing.T) {
	const order = `{"id": 12345678901234567890, "total": 2.50, "order-no": "a\"b", "items": [{"sku": "x"}, {}, {"sku": "y"}], "region": "inner"}`
	for _, c := range []struct{ payload, body, want string }{
		{"json", `{"a": 1}`, `{"a":1}`},
		{"JSON", "no JSON", "the payload cannot be sent as JSON"},
		{"[id, total, \"`order-no`\"]", order, `{"id":12345678901234567890,"total":2.50,"order-no":"a\"b"}`},
		{"{skus: items.sku, first: \"items[0]\", none: absent}", order, `{"skus":["x","y"],"first":{"sku":"x"},"none":null}`},
		{"{region: region, inner: $.region}", order, `{"region":"eu","inner":"inner"}`},
		{"{twice: total * 2, big: total > 2, key: \"{key}\", 'a\"': \"'<text>'\"}", order, `{"twice":5,"big":true,"key":"k","a\"":"\u003ctext\u003e"}`},
		{"[region]", "no JSON", `{"region":"eu"}`},
		{"{n: total * 2}", `{"total": "n/a"}`, "n: "},
	} {
		m := subscription.Message{Properties: props{"region": "eu"}, Key: "k", Payload: []byte(c.body)}
		made, err := plannerOf(t, "{forward: {topic: out, payload: "+c.payload+"}}", "").apply(m, time.Now())
		if err != nil {
			t.Fatal(err)
		}
		if s := made.steps[0]; s.fault == nil && string(s.json) != c.want || s.fault != nil && !strings.HasPrefix(s.fault.Error(), c.want) {
			t.Errorf("%s gave %s, %v", c.payload, s.json, s.fault)
		}
	}
}

func TestAPayloadThatCannotBeMeant(t *testing.T) {
	for payload, want := range map[string]string{
		"xml": "not stored or json", "{}": "names no field", "[]": "empty list", "[a + 1]": "name each value", "[a, $.a]": "given twice", `{a: "high"}`: "removes these quotes",
	} {
		_, err := spec.Parse("r.yaml", []byte("routes: {name: r, from: in, rules: {forward: {topic: out, payload: "+payload+"}}}"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", payload, err)
		}
	}
}

func TestARedriveRepeatsOnlyWhatFailed(t *testing.T) {
	const inFull = "persistent://public/default/"
	for failed, want := range map[[2]string]int{{"local", inFull + "b"}: 1, {"local", inFull + "renamed"}: 2, {"", ""}: 2} {
		made, err := plannerOf(t, "{forward: [a, b]}", "").apply(subscription.Message{}, time.Now())
		if err != nil {
			t.Fatal(err)
		}
		if steps := (&original{target: failed[0], address: failed[1]}).narrow(made.steps); len(steps) != want || steps[want-1].address != inFull+"b" {
			t.Errorf("after %v: %+v", failed, steps)
		}
	}
}
