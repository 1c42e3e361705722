package integration

import (
	"fmt"
	"net/http"
	"path"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

const (
	exactBatch      = 70 // so that an ack set has two words
	matchesPerBatch = exactBatch / 5
	receiverQueue   = 1000
	unackedLimit    = 150
	sentWhole       = "batches are sent whole, not exact: "
)

func exactly(source string) props { return selecting(source, "filterd.exact", "true") }

// declared turns batch-index acknowledgement on, and says so.
func declared(options pulsar.ConsumerOptions) pulsar.ConsumerOptions {
	options.EnableBatchIndexAcknowledgment, options.Properties = true, props{"filterd.batchIndexAck": "true"}
	return options
}

// subscribeExactly opens a declared consumer on an exact subscription for the EU.
func (s *scene) subscribeExactly(options pulsar.ConsumerOptions) pulsar.Consumer {
	s.Helper()
	options.SubscriptionProperties, options.NackRedeliveryDelay = exactly(inEU), 10*time.Millisecond
	return s.subscribe(declared(options))
}

// sendBatches sends batches in which every fifth message is in the EU, and returns the numbers of those.
func (s *scene) sendBatches(count int) []int {
	s.Helper()
	from, producer := s.sent, s.producer(pulsar.ProducerOptions{})
	defer producer.Close()
	for range count {
		s.send(producer, everyNth(5, exactBatch)...)
	}
	return steps(from, s.sent, 5)
}

// underPolicy moves the scene's topic to a namespace that has one policy.
func (s *scene) underPolicy(policy string, value int) {
	s.Helper()
	s.moveTo("public/"+policy, map[string]any{policy: value})
}

// apart moves the scene's topic to a new namespace. A broker loads all of a bundle's topics with the first, so many
// in public/default would slow each later restart, as those already there would slow this scene's.
func (s *scene) apart() *scene {
	s.Helper()
	s.moveTo(fmt.Sprint("public/apart-", topicCount), map[string]any{})
	return s
}

func (s *scene) moveTo(namespace string, policies map[string]any) {
	s.Helper()
	err := cluster.Admin.Call(s.ctx, http.MethodPut, "/namespaces/"+namespace, policies, nil)
	if !admin.HasStatus(err, http.StatusConflict) {
		s.check(err)
	}
	s.topic = "persistent://" + namespace + "/" + path.Base(s.topic)
}

func (s *scene) countingExactDrops() func() int {
	return s.counting("filterd_hook_exact_dropped_messages_total", "standalone") // the broker adds its cluster's name
}

func TestExactBatchesWithPlainClients(t *testing.T) {
	m := newMatrix(newScene(t), brokerTraits{})
	defer m.wait()
	m.runDeliveries(0)
	m.runAcknowledgements()
	m.runTopicsAndCodecs()
	m.runQueues()
	m.runSeeks()
	m.runLatePlainAcks()
}

func TestExactBatchesAreCounted(t *testing.T) {
	s := newScene(t)
	dropped, expectCopies := s.countingExactDrops(), s.expectingThin()
	plain := s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "plain", SubscriptionProperties: selecting(inEU)})
	thin, want := s.subscribeExactly(pulsar.ConsumerOptions{}), s.sendBatches(3)
	s.expect(plain, want...)
	s.expect(thin, want...)
	if expectCopies(2 * 3); dropped() != 2*(s.sent-len(want)) {
		t.Errorf("%d members were acknowledged, want %d", dropped(), 2*(s.sent-len(want)))
	}
}
