package subscription_test

import (
	"fmt"
	"log"
	"time"

	"github.com/pulsar-filter/pulsar-filter/subscription"
)

func ExampleFilter() {
	filter, err := subscription.NewFilter(subscription.Settings{
		Subscription: map[string]string{"jms.filtering": "true", "jms.selector": "region = 'eu'"},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, region := range []string{"eu", "us"} {
		message := subscription.Message{Properties: map[string]string{"region": region}}
		fmt.Println(region, filter.ExplainMessage(message, time.Now().UnixMilli()).Outcome)
	}
	// Output:
	// eu deliver
	// us drop
}

func ExampleJudge() {
	scope := subscription.Scope{Topic: "persistent://public/default/orders"}
	rules := subscription.NewRuleSet(scope.Topic)
	var offers []subscription.Offer
	for i, selector := range []string{"region = 'eu'", "region = 'us'"} {
		rule, err := subscription.NewSubscriptionRule(scope, map[string]string{"jms.filtering": "true", "jms.selector": selector})
		if err != nil {
			log.Fatal(err)
		}
		party := subscription.Party{Rule: uint64(i + 1), Terms: rule.Terms()}
		rules.Add(party.Rule, rule)
		offers = append(offers, subscription.Offer{Subscription: party})
	}

	var judge subscription.Judge
	answer := judge.Message(rules, subscription.Message{Properties: map[string]string{"region": "us"}})
	for _, offer := range offers {
		var decision subscription.Decision
		decision.Decide(answer, &offer, time.Now().UnixMilli(), nil)
		fmt.Println(decision.Verdict)
	}
	// Output:
	// reject
	// accept
}
