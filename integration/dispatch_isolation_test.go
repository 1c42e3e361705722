package integration

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
)

// newTenantScene puts the scene's topic under a tenant of its own.
func newTenantScene(t *testing.T) *scene {
	s := newScene(t)
	tenant := fmt.Sprint("tenant", topicCount)
	s.check(cluster.AddTenant(s.ctx, tenant+"/default"))
	s.topic = strings.Replace(s.topic, "public", tenant, 1)
	return s
}

func TestANoisyTenantHoldsOnlyItself(t *testing.T) {
	noisy, quiet := newTenantScene(t), newScene(t)
	var clauses []string
	for i := range 20_000 {
		clauses = append(clauses, fmt.Sprintf("t LIKE '%%x%d%%'", i))
	}
	// Enough subscriptions to be on all of the broker's threads, and minutes of work for each batch.
	const subscriptions, members, batches = 6, 20_000, 3
	var consumers []pulsar.Consumer
	for i := range subscriptions {
		consumers = append(consumers, noisy.subscribe(pulsar.ConsumerOptions{
			SubscriptionName: fmt.Sprint("sub", i), SubscriptionProperties: selecting(strings.Join(clauses[i:], " OR ")),
		}))
	}
	pauses := noisy.counting("filterd_hook_pauses_total", "")
	producer := noisy.producer(pulsar.ProducerOptions{BatchingMaxMessages: members, BatchingMaxSize: 4 << 20, MaxPendingMessages: batches * members, CompressionType: pulsar.LZ4})
	noisy.send(producer, slices.Repeat([]props{{"t": strings.Repeat("xy", 30)}}, batches*members)...)

	consumer := quiet.subscribe(pulsar.ConsumerOptions{Properties: selecting(inEUAlwaysAsked, "filterd.checks", "true")})
	singles := quiet.producer(pulsar.ProducerOptions{DisableBatching: true})
	exchange := func() {
		quiet.send(singles, us, eu)
		quiet.expect(consumer, quiet.sent-1) // had the daemon been late, the other would have come too
	}
	for after := 0; after < 50; exchange() {
		if after > 0 || noisy.logLines("delivery is paused") >= subscriptions {
			after++
		}
	}
	if pauses() < subscriptions {
		t.Errorf("only %d of the noisy subscriptions let the broker's threads go", pauses())
	}
	for i := range subscriptions {
		if stats := noisy.statsWhen(fmt.Sprint("sub", i), func(subscriptionStats) bool { return true }); stats.Backlog != batches || stats.Sent > 0 {
			t.Errorf("the noisy tenant has %+v", stats)
		}
	}
	noisy.setProperties("sub0", props{})
	noisy.expect(consumers[0], 0, 1, 2)
}

func TestATenantWithNoRoomForItsSelectorWaitsAlone(t *testing.T) {
	full, waiting, other := newTenantScene(t), newScene(t), newScene(t)
	waiting.topic = full.topic + "-more"
	// Eight of these fit in a tenant's 16 MiB, and nine do not.
	huge := func(n int) pulsar.ConsumerOptions {
		source := fmt.Sprintf("%s OR id IN ('%s', '%d')", inEU, strings.Repeat("x", 2_000_000), n)
		return pulsar.ConsumerOptions{SubscriptionName: fmt.Sprint("sub", n), SubscriptionProperties: selecting(source)}
	}
	var consumers []pulsar.Consumer
	full.publish(us, eu)
	for n := range 8 {
		consumers = append(consumers, full.subscribe(huge(n)))
		full.expect(consumers[n], 1)
	}
	refused := full.counting(undecided, "rule_limit")
	ninth := waiting.subscribe(huge(8))
	waiting.publish(us, eu)
	waiting.awaitLog("delivery is paused")
	other.publish(us, eu)
	other.expect(other.subscribe(huge(9)), 1)
	if stats := waiting.statsWhen("sub8", func(subscriptionStats) bool { return true }); refused() == 0 || stats.Backlog != 2 || stats.Sent > 0 {
		t.Errorf("after %d refusals the subscription has %+v", refused(), stats)
	}
	for _, consumer := range consumers {
		consumer.Close()
	}
	waiting.expect(ninth, 1)
	waiting.drained("sub8")
}

func TestTheLogsHoldNoMessageContentAndNoForgedLine(t *testing.T) {
	s := newScene(t)
	secret := "secret" + strconv.Itoa(topicCount)
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting("n = 1")})
	s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "forger", SubscriptionProperties: selecting("a = 1 '\nFORGED \x1b[31m'")})
	s.publish(props{"n": secret, "n_jsmtype": "int", "key": secret})
	s.expect(consumer, 0)
	s.awaitLog("cannot be decided")
	s.awaitLog("[forger] delivery is paused")
	metrics, err := cluster.Metrics(s.ctx)
	s.check(err)
	ours := cluster.DaemonLog() + metrics
	for line := range strings.Lines(cluster.Log()) {
		if strings.Contains(line, "filterd:") {
			ours += line
		}
	}
	if strings.Contains(ours, secret) || strings.Contains(ours, "\x1b") || !strings.Contains(ours, `\nFORGED`) {
		t.Errorf("the logs or the metrics show a message's value, or a selector as it is")
	}
}
