package route

import (
	"fmt"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/app/operator"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

func TestEachRuleIsVettedOnWhatReachesIt(t *testing.T) {
	var e operator.Evidence
	const nested = `{"kind": "nested", "amount": {"cents": 1}}`
	for _, body := range []string{`{"kind": "flat", "region": "eu", "total": 5, "amount": 1}`, nested, nested} {
		e.Messages = append(e.Messages, stored.Message{Message: subscription.Message{Payload: []byte(body)}})
	}
	for rules, want := range map[string]string{
		"[{when: regoin = 'eu', forward: out}]":                                   "rule 1: write region;",
		"[{when: total > 1, forward: out}], plainNames: properties":               "rule 1: for the field, write $.total;",
		"[{annotate: {totals: total * 2}}, {when: totals = 10, forward: out}]":    "",
		"[{annotate: {twice: total * 2}}, {when: twiec = 10, forward: out}]":      "rule 2: write twice;",
		"[{annotate: {totals: absent}}, {when: totals IS NULL, forward: out}]":    "",
		"[{when: kind = 'nested', drop: true}, {when: amount > 0, forward: out}]": "",
	} {
		vetted, err := vetRules(t.Context(), fileOf(t, "routes: {name: r, from: in, rules: "+rules+"}").Routes[0], nil, e)
		got := ""
		for _, v := range vetted {
			for _, mistake := range v.Mistakes {
				got += fmt.Sprint(v.Rule, ": ", mistake.Hint, ";")
			}
		}
		if err != nil || got != want {
			t.Errorf("%s: got %q, %v", rules, got, err)
		}
	}
}
