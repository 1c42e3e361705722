package integration

import (
	"strings"
	"syscall"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
)

// This is the one test that restarts the broker, and its file's name makes it the last.
func TestWithEverythingOptionalOff(t *testing.T) {
	s := newScene(t)
	s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU)}).Close()
	s.publish(everyNth(50, backlog)...)
	t.Cleanup(func() { settingsChanged = true })
	s.check(cluster.RestartBroker(s.ctx, props{
		"filterdCacheSizeMB": "0", "filterdSweepEnabled": "false", "filterdHoldEnabled": "false", "filterdSweepEnabeld": "true",
	}))
	s.expect(s.subscribe(pulsar.ConsumerOptions{}), steps(0, backlog, 50)...)
	if !strings.Contains(cluster.Log(), "filterdSweepEnabeld is not a setting") {
		t.Error("a misspelt setting was not reported")
	}
	runCacheScenarios(t)

	s = newScene(t)
	if used := s.counter(answers, "same_entry") + s.counter(answers, "same_properties") + s.counter(swept, "judged"); used > 0 {
		t.Errorf("%d entries went through a cache or a sweep", used)
	}
	exclusive := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU)})
	shared := s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "shared", Type: pulsar.Shared, SubscriptionProperties: selecting(inEU)})
	restore := s.interruptDaemon(syscall.SIGKILL)
	s.publish(us, eu)
	s.expect(exclusive, 0, 1)
	s.awaitLog("entries are rescheduled")
	restore()
	s.expect(shared, 1)
	s.drained("shared")
}
