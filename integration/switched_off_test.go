package integration

import (
	"context"
	"log/slog"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/filterd"
)

// These tests need other settings, so they restart the broker. Their file's name makes them the last.

func (s *scene) restartBroker(settings props) {
	s.Helper()
	settingsChanged = false // until the test ends, since it may make more scenes
	s.Cleanup(func() { settingsChanged = true })
	s.check(cluster.RestartBroker(s.ctx, settings))
}

func TestTCPAndAcceptOnFailureAndSelectorsOnly(t *testing.T) {
	s := newSceneOnAnyBroker(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	serving, stop := context.WithCancel(s.ctx)
	defer stop()
	stopped := make(chan error, 1)
	go func() {
		stopped <- filterd.Serve(serving, listener, filterd.Options{Logger: slog.New(slog.DiscardHandler)})
	}()
	s.restartBroker(props{
		"filterdAddress": listener.Addr().String(), "filterdOnFailure": "accept", "jmsProcessingMode": "selectors-only",
		"bookkeeperUseV2WireProtocol": "false", // which has no range reads
	})
	s.publish(append(everyNth(100, backlog), props{"region": "eu", "JMSExpiration": "1"})...)
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU)})
	s.expect(consumer, steps(0, backlog+1, 100)...)
	if s.drained("sub"); s.counter(swept, "dropped") == 0 {
		t.Error("the backlog was not swept")
	}
	stop()
	s.check(<-stopped)
	s.publish(props{"region": "mars"})
	s.expect(consumer, backlog+1)
	s.awaitLog("delivered unfiltered")
}

func TestWithEverythingOptionalOff(t *testing.T) {
	s := newSceneOnAnyBroker(t)
	s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU)}).Close()
	s.publish(everyNth(50, backlog)...)
	s.restartBroker(props{
		"filterdCacheSizeMB": "0", "filterdSweepEnabled": "false", "filterdHoldEnabled": "false", "filterdSweepEnabeld": "true",
	})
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
