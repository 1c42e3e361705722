package integration

import (
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/modeltest"
)

func TestTheBundledDaemonScoresWithTheTenantsModel(t *testing.T) {
	s, dir := newSceneOnAnyBroker(t), t.TempDir()+"/with a blank"
	modeltest.Write(t, dir, "line.arff", modeltest.Line("x", 10))
	modeltest.Write(t, dir, "tenants/public/line.arff", modeltest.Line("x", 2))
	s.restartBrokerAs(harness.Variant{}, props{"filterdAddress": "", "filterdDaemonDirectory": s.shortFolder(), "filterdModelsDirectory": dir})
	s.publish(withX(30)...)
	s.expect(s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(scoredAbove9("line.arff"))}), steps(5, 30, 6)...)
	s.drained("sub")
}
