package integration

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/testcert"
)

func TestExactBatchesWithoutTheBrokersBatchIndexAck(t *testing.T) {
	s := newSceneOnAnyBroker(t)
	s.restartBroker(props{"acknowledgmentAtBatchIndexLevelEnabled": "false", "webSocketServiceEnabled": "true", "transactionCoordinatorEnabled": "true"})
	t.Run("declarations", checkDeclarationsHoldOverWebSocket)
	m := newMatrix(s, brokerTraits{noBatchIndexAck: true, webSocket: true, transactions: true})
	defer m.wait()
	m.runDeliveries(1)
	m.runAcknowledgements()
	m.runQueues()
	m.run("our client, shared", checkOurClientFinishesASharedBatch)
	m.runLatePlainAcks()
	if m.keepsAckSets() {
		m.runTransactions()
	}
}

func TestExactBatchesWithTransactionsAndTLSAndWebSocket(t *testing.T) {
	s := newSceneOnAnyBroker(t)
	files, err := testcert.Write(t.TempDir())
	s.check(err)
	address, err := harness.FreeAddress()
	s.check(err)
	_, port, err := net.SplitHostPort(address)
	s.check(err)
	s.restartBroker(props{
		"webSocketServiceEnabled": "true", "transactionCoordinatorEnabled": "true",
		"brokerServicePortTls": port, "tlsCertificateFilePath": files.ServerCert, "tlsKeyFilePath": files.ServerKey,
	})
	m := newMatrix(s, brokerTraits{webSocket: true, transactions: true})
	defer m.wait()
	m.runTransactions()
	m.runLateTransactions()
	m.each("TLS", func(s trial, c setup) {
		skipOnPulsar(s.T, "3.0", "it cannot load the certificate's elliptic-curve key")
		c.url, c.trustFile = "pulsar+ssl://"+address, files.CA
		checkDelivery(s, c)
	}, with(inGo, "Shared", byIndex), with(inPython, "Exclusive", byDefault), with(inJava40, "Shared", byDefault), with(inJava42, "Failover", byDefault))
	m.each("delivery", checkDelivery, webSocketPairings()...)
	m.each("codecs", checkRepackedAgainstWhole, with(inWebSocket, "Exclusive", byDefault))
	m.each("dead letters", checkDeadLetters, with(inWebSocket, "Shared", byDefault))
}

// Each restart stands for a topic's move to the next broker. The consumers hold a batch through it, and acknowledge late.
func TestExactBatchesThroughAnUpgradeAndARemoval(t *testing.T) {
	s := newSceneOnAnyBroker(t)
	s.ctx = t.Context()
	earlier := t.TempDir()
	s.check(os.Symlink(s.built("clients/before-repacking.nar"), filepath.Join(earlier, "filterd.nar")))
	whole, notRepacking := everyLane.among(exactBatch), props{"filterdRepackedBatchesEnabled": "false"}
	s.restartBroker(props{"entryFiltersDirectory": earlier, "filterdAddress": ""}) // with its own daemon
	s.apart()

	clients := map[string]plainClient{
		inGo:     goClient{},
		inJava40: s.javaClient("broker.classpath", cluster.ServiceURL),
		inJava42: s.javaClient("clients/new-java.classpath", cluster.ServiceURL),
	}
	holders := []*lateAck{
		{setup: with(inGo, "Shared", byIndex), how: acknowledge},
		{setup: with(inJava40, "Key_Shared", byDefault), how: acknowledge},
		{setup: with(inJava42, "Shared", byDefault), how: acknowledge},
		{setup: with(inJava40, "Failover", byIndex), how: acknowledgeUpTo},
	}
	for _, holder := range holders {
		holder.trial = trial{scene: s.on(s.topic + "-" + holder.setup.String()), clients: clients}
		s.check(cluster.Admin.EnsureSubscription(s.ctx, holder.topic, "sub", selectingLanes(heldLanes)))
	}
	shown := whole
	for _, step := range []struct {
		name     string
		settings props
		shown    []int
	}{
		{"the new plugin, not repacking", notRepacking, whole},
		{"repacking", nil, heldLanes},
		{"not repacking any more", notRepacking, whole},
		{"no plugin", props{"entryFilterNames": ""}, whole},
	} {
		t.Log("next:", step.name)
		ctx, cancel := context.WithTimeout(t.Context(), 2*caseDeadline)
		t.Cleanup(cancel)
		for _, holder := range holders {
			holder.ctx = ctx
			holder.hold(shown)
		}
		s.restartBroker(step.settings)
		for _, holder := range holders {
			holder.checkNothingIsLost(step.shown, true)
		}
		shown = step.shown
	}
}
