package integration

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
)

func TestOnABrokerInADryRunWithFewLabels(t *testing.T) {
	s := newSceneOnAnyBroker(t)
	// With backlogs judged, the idle subscriptions of earlier tests would take the labels.
	s.restartBroker(props{"filterdBacklogEnabled": "false", "filterdDryRun": "ture", "filterdMetricsMaxSubscriptions": "3"})
	if s.counter("filterd_hook_info", "") != 1 {
		t.Error("before its first entry, the plugin does not show that it is loaded")
	}
	checkTheCommandsOnANewBrokerInADryRun(t)
	checkNothingIsHeldBack(s, dryRun, "false") // which takes three labels
	s.awaitBrokerLog(`filterdDryRun is "ture", not true or false; using true`, 1)
	if got := s.gauge("filterd_hook_dry_run", "", ""); got != 1 {
		t.Errorf("filterd_hook_dry_run is %d", got)
	}

	late := newScene(t)
	names := []string{"a", "b"}
	for _, name := range names {
		late.subscribe(pulsar.ConsumerOptions{SubscriptionName: name, SubscriptionProperties: selecting(inEU)})
	}
	late.publish(eu)
	overflow := &scene{T: t, ctx: s.ctx, topic: "__overflow__"}
	overflow.expectTally("__overflow__", asDryRun(tally{"accept": 2, "selected": 2}))
	for _, name := range names {
		late.expectTally(name, nil)
	}

	s.call(http.MethodDelete, "/subscription/queue?force=true", nil)
	s.until(func() error {
		if a, b := late.tallyOf(late.topic, "a"), late.tallyOf(late.topic, "b"); (a == nil) == (b == nil) {
			return fmt.Errorf("with room for one, the subscriptions have %#v and %#v", a, b)
		}
		return nil
	})
	t.Run("the client", checkTheClientFollowsTheBrokersDryRun)
}
