package integration

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/testcert"
)

// These tests need other settings, so they restart the broker. Their file's name makes them the last.

func (s *scene) restartBroker(settings props) {
	s.Helper()
	settingsChanged = false // until the test ends, since it may make more scenes
	s.Cleanup(func() { settingsChanged = true })
	s.check(cluster.RestartBroker(s.ctx, settings))
}

func TestTLSAndAcceptOnFailureAndSelectorsOnly(t *testing.T) {
	s := newSceneOnAnyBroker(t)
	folder := t.TempDir()
	files, err := testcert.Write(folder)
	s.check(err)
	address, err := harness.FreeAddress()
	s.check(err)
	secured := harness.DaemonOptions{Address: address, Flags: []string{"--tls-cert", files.ServerCert, "--tls-key", files.ServerKey, "--tls-client-ca", files.CA}}
	s.check(cluster.RestartDaemon(s.ctx, secured))
	defer func() { s.check(cluster.RestartDaemon(context.Background(), harness.DaemonOptions{})) }()
	connections := strings.Count(cluster.Log(), "connected to the daemon")
	s.restartBroker(props{
		"filterdTlsCert": files.ClientCert, "filterdTlsKey": files.ClientKey, "filterdTlsCa": files.CA,
		"filterdOnFailure": "accept", "jmsProcessingMode": "selectors_only", // misspelt, which must drop no more than the right spelling
		"acknowledgmentAtBatchIndexLevelEnabled": "false",
		"bookkeeperUseV2WireProtocol":            "false", // which has no range reads
		"filterdBacklogEnabled":                  "false",
	})
	first := newScene(t) // the plugin must have connected, since accept does not wait for long
	first.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU)})
	first.publish(eu)
	s.awaitBrokerLog("connected to the daemon", connections+1)
	s.publish(append(everyNth(100, backlog), props{"region": "eu", "JMSExpiration": "1"})...)
	consumers := s.strictConsumers()
	s.expectOfEach(consumers, steps(0, backlog+1, 100)...)
	s.awaitBrokerLog(`jmsProcessingMode is "selectors_only", not full or selectors-only`, 1)
	if s.counter(swept, "dropped") == 0 {
		t.Error("the backlog was not swept")
	}

	t.Run("an outage", func(t *testing.T) { checkTheSameMessagesAfterAnOutage(t, false) })

	// The plugin turns batch-index acknowledgement on for each cursor that needs it.
	t.Run("batches", TestBatchesUnderEveryCodec)
	t.Run("a queue", TestAQueueLeavesMessagesForTheirConsumer)
	t.Run("a queue of our clients", TestTenConsumersShareAQueueOfMixedBatches)

	s.check(cluster.SignalDaemon(syscall.SIGSTOP))
	s.publish(everyNth(2, 200)...)
	s.expectOfEach(consumers, steps(backlog+1, backlog+201, 1)...)
	s.awaitLog("delivered unfiltered")

	// A daemon that another authority vouches for is not believed, until the broker's files are renewed too.
	others, err := testcert.Write(t.TempDir())
	s.check(err)
	s.check(cluster.RestartDaemon(s.ctx, harness.DaemonOptions{Address: address, Flags: []string{"--tls-cert", others.ServerCert, "--tls-key", others.ServerKey, "--tls-client-ca", files.CA}}))
	s.awaitBrokerLog("TLS failed", 1)
	s.publish(us)
	s.expectOfEach(consumers, backlog+201)
	_, err = testcert.Write(folder)
	s.check(errors.Join(err, cluster.RestartDaemon(s.ctx, secured)))
	s.awaitBrokerLog("connected to the daemon", connections+2)
	s.publish(us, eu)
	s.expectOfEach(consumers, backlog+203)
	checkRotation(t, folder, secured)
}

func (s *scene) awaitBrokerLog(text string, times int) {
	s.Helper()
	s.until(func() error {
		if got := strings.Count(cluster.Log(), text); got < times {
			return fmt.Errorf("the broker has logged %q %d times, want %d", text, got, times)
		}
		return nil
	})
}

func TestWithEverythingOptionalOff(t *testing.T) {
	s := newSceneOnAnyBroker(t)
	s.restartBroker(props{
		"filterdCacheSizeMB": "0", "filterdSweepEnabled": "false", "filterdHoldEnabled": "false", "filterdSweepEnabeld": "true",
		"filterdSteeringEnabled": "false", "filterdExactBatchesEnabled": "false", "filterdSharedMemoryEnabled": "false",
		"filterdSelectorHistoryEnabled": "false", "filterdDeclarationsEnabled": "false",
	})
	s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU)}).Close()
	s.publish(everyNth(50, backlog)...)
	s.unload()
	s.expect(s.subscribe(pulsar.ConsumerOptions{}), steps(0, backlog, 50)...)
	if history := s.selectorHistory(); history != "" {
		t.Errorf("a history was kept: %q", history)
	}
	if !strings.Contains(cluster.Log(), "filterdSweepEnabeld is not a setting") {
		t.Error("a misspelt setting was not reported")
	}
	runCacheScenarios(t)
	checkBatchesStayWhole(t, "filterdExactBatchesEnabled=false")
	checkDeclarationsAreOff(t)

	s = newScene(t)
	if used := s.counter(answers, "same_entry") + s.counter(answers, "same_properties") + s.counter(swept, "judged"); used > 0 {
		t.Errorf("%d entries went through a cache or a sweep", used)
	}
	if shared := s.counter("filterd_hook_memory_bytes", "shared"); shared > 0 {
		t.Errorf("%d bytes are shared with the daemon", shared)
	}
	s.expectFeatures(0, "hold", "sweep", "steering", "exact_batches", "thin_batches", "repacked_batches", "backlog")
	queue := newScene(t)
	europe := queue.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared, Properties: selecting(inEU)})
	queue.publish(us, eu)
	queue.expect(europe, 1)
	queue.expect(queue.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared, Properties: selecting("region = 'us'")}), 0)
	if used := s.counter(steered, "handed_over") + s.counter(steered, "no_taker"); used > 0 {
		t.Errorf("%d entries were steered", used)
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

func TestWithNeitherExactBatchesNorBatchIndexAcknowledgement(t *testing.T) {
	newSceneOnAnyBroker(t).restartBroker(props{"filterdExactBatchesEnabled": "false", "acknowledgmentAtBatchIndexLevelEnabled": "false"})
	awaitFiltering(t)
	checkAMixedBatchWaits(t)
	checkAQueueLeavesAMixedBatchWhole(t)
}

func TestWithTransactionsAndBrokerMetadataAndTheStrictestLeakDetector(t *testing.T) {
	s := newSceneOnAnyBroker(t)
	const interceptors = "org.apache.pulsar.common.intercept."
	log := s.restartBrokerAs(harness.Variant{}, props{
		"transactionCoordinatorEnabled": "true", "exposingBrokerEntryMetadataToClientEnabled": "true",
		"brokerEntryMetadataInterceptors": interceptors + "AppendBrokerTimestampMetadataInterceptor," + interceptors + "AppendIndexMetadataInterceptor",
		"entryFiltersDirectory":           s.filtersWith("leaking", leakingName), "allowOverrideEntryFilters": "true",
	})
	checkThinBatchesLeakNothing(t, log) // first, since a bookie is tried only once a minute
	checkExactBatchesInTransactions(t)
	t.Run("atomic commits", checkAtomicCommits)
	checkTheClientLeavesWhatATransactionHolds(t)
	t.Run("aborted sends that nobody wants", checkAbortedSendsLeaveTheBacklog)
}
