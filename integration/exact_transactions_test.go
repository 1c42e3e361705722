package integration

import (
	"slices"
	"testing"
)

// checkTransactions aborts the acknowledgements of three batches, and then commits them in parts.
func checkTransactions(s trial, c setup) {
	s.selectEU()
	consumer, want := s.start(c), s.sendBatches(3)
	consumer.do(abortAcks, consumer.hold(want...)...)
	part, awaitEnd := matchesPerBatch-4, s.settled
	if c.library == inGo {
		// It sends nothing until a batch is done, and then no batch size. So the broker
		// takes one message off its unacknowledged count, with or without a filter.
		part, awaitEnd = matchesPerBatch, func(subscription string) { s.drained(subscription) }
	}
	for deliveries := range slices.Chunk(consumer.hold(want...), part) {
		consumer.do(commitAcks, deliveries...)
	}
	awaitEnd("sub")
	consumer.expect(s.sendBatches(1)...) // so nothing came again before it
	awaitEnd("sub")
}

func checkCumulativeTransactions(s trial, c setup) {
	s.selectEU()
	const through = matchesPerBatch + 5
	consumer, want := s.start(c), s.sendBatches(3)
	consumer.do(abortAckUpTo, consumer.hold(want...)[through])
	consumer.do(closeConsumer)
	consumer = s.start(c)
	held := consumer.hold(want...)
	consumer.do(commitAckUpTo, held[through])
	s.awaitBacklog(2)
	consumer.do(commitAckUpTo, held[len(held)-1])
	s.settled("sub")
}

func (m *matrix) runTransactions() {
	m.each("transactions", checkTransactions,
		with(inGo, "Shared", byDefault), with(inJava30, "Shared", byDefault), with(inJava40, "Key_Shared", byIndex),
		with(inJava42, "Shared", byDefault), with(inJava40, "Shared", byDeclaredIndex))
	m.each("cumulative transactions", checkCumulativeTransactions,
		with(inJava30, "Exclusive", byIndex), with(inJava40, "Failover", byDefault),
		with(inJava42, "Exclusive", byDefault), with(inJava40, "Exclusive", byDeclaredIndex))
}

// checkExactBatchesInTransactions is for a broker with transactionCoordinatorEnabled=true.
func checkExactBatchesInTransactions(t *testing.T) {
	for _, acks := range []ackMode{byDefault, byDeclaredIndex} {
		s := newScene(t)
		s.awaitCoordinator()
		java := s.javaClient("broker.classpath", cluster.ServiceURL, "-Dtransactions=true")
		checkTransactions(trial{scene: s, clients: map[string]plainClient{inJava40: java}}, with(inJava40, "Shared", acks))
	}
}
