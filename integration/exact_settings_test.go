package integration

import (
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
)

// checkBatchesStayWhole is for a broker with a setting that prevents exact batches, given as key=value.
func checkBatchesStayWhole(t *testing.T, setting string) {
	s := newScene(t)
	consumer := s.subscribeExactly(pulsar.ConsumerOptions{Type: pulsar.Shared})
	s.sendBatches(2)
	s.expect(consumer, steps(0, s.sent, 1)...)
	s.drained("sub")
	if got := s.logLines(sentWhole + "the broker has " + setting); got != 1 {
		t.Errorf("the log names %s %d times", setting, got)
	}
}

// checkExactBatchesInTransactions is for a broker with transactionCoordinatorEnabled=true.
func checkExactBatchesInTransactions(t *testing.T) {
	s := newScene(t)
	s.transactionalLibrary() // to wait for the coordinator
	s.check(cluster.Admin.EnsureSubscription(s.ctx, s.topic, "sub", exactly(inEU)))
	java, want := s.javaClient("broker.classpath", cluster.ServiceURL, "-Dtransactions=true"), s.sendBatches(3)
	expectThin := s.expectingThin()
	java.subscribe(s, "sub", "Shared", "declared")
	s.same(sorted(java.ask(s, "abort", len(want))), want)
	s.same(sorted(java.ask(s, "commit", len(want))), want)
	s.settled("sub")
	expectThin(2 * 3)
}
