package integration

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	casesAtOnce  = 6
	caseDeadline = time.Minute
)

// The libraries' names. Of these, only Java 4.2 has batch-index acknowledgement on by default.
const (
	inGo        = "Go"
	inPython    = "Python"
	inJava30    = "Java-3.0"
	inJava40    = "Java-4.0"
	inJava42    = "Java-4.2"
	inWebSocket = "WebSocket"
)

// brokerTraits is how a broker differs from the usual one.
type brokerTraits struct {
	transactions, webSocket bool
	noBatchIndexAck         bool // acknowledgmentAtBatchIndexLevelEnabled=false
}

// keepsAckSets says whether the plugin can have a cursor remember the acknowledged members of a batch.
func (b brokerTraits) keepsAckSets() bool { return !b.noBatchIndexAck || !onPulsar("3.0") }

// matrix runs cases side by side, each on its own topic, with one process for each library.
type matrix struct {
	brokerTraits
	parent  *scene
	clients map[string]plainClient
	places  chan struct{}
	running sync.WaitGroup
}

// setup is a library, and a consumer's options.
type setup struct {
	library string
	consumerOptions
}

func with(library, kind string, acks ackMode) setup {
	return setup{library, consumerOptions{kind: kind, acks: acks}}
}

func (c setup) String() string { return c.library + "-" + c.kind + "-" + c.acks }

// onItsOwnConnection spares other cases: a library drops the whole connection if it finds a topic or a subscription fenced.
func (c setup) onItsOwnConnection() setup {
	c.url = cluster.ServiceURL
	return c
}

// tellsEachAck says whether the library sends an acknowledgement before its whole batch is done.
func (c setup) tellsEachAck() bool {
	// The WebSocket service consumes with the broker's own Java client.
	newJava := c.library == inJava42 || c.library == inWebSocket && (onPulsar("4.2") || onPulsar("5"))
	return c.acksByIndex() || newJava && c.acks == byDefault
}

// trial is one case of a matrix.
type trial struct {
	*scene
	brokerTraits
	clients map[string]plainClient
}

func (s trial) start(c setup) *plainConsumer {
	s.Helper()
	return s.open(s.clients[c.library], c.consumerOptions)
}

func newMatrix(s *scene, traits brokerTraits) *matrix {
	s.Helper()
	flag := fmt.Sprint("-Dtransactions=", traits.transactions)
	if traits.transactions {
		s.awaitCoordinator()
	}
	lasting := &scene{T: s.T, ctx: s.Context(), topic: s.apart().topic}
	return &matrix{brokerTraits: traits, parent: lasting, places: make(chan struct{}, casesAtOnce), clients: map[string]plainClient{
		inGo: goClient{traits.transactions}, inWebSocket: webSocketClient{}, inPython: lasting.pythonClient(),
		inJava30: lasting.javaClient("broker-3.0.7.classpath", cluster.ServiceURL, flag),
		inJava40: lasting.javaClient("broker.classpath", cluster.ServiceURL, flag),
		inJava42: lasting.javaClient("clients/new-java.classpath", cluster.ServiceURL, flag),
	}}
}

// run starts a case when there is a place for it. Call [matrix.wait] after the last.
func (m *matrix) run(name string, test func(trial)) {
	m.places <- struct{}{}
	m.running.Go(func() {
		defer func() { <-m.places }()
		m.parent.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(context.Background(), caseDeadline)
			t.Cleanup(cancel)
			topic := m.parent.topic + "-" + strings.NewReplacer("/", "-", " ", "-", "'", "", ",", "").Replace(name)
			test(trial{&scene{T: t, ctx: ctx, topic: topic}, m.brokerTraits, m.clients})
		})
	})
}

// each runs a test for the setups that the broker can serve.
func (m *matrix) each(name string, test func(trial, setup), setups ...setup) {
	for _, c := range setups {
		if (c.library != inWebSocket || m.webSocket) && (c.acks != byDeclaredIndex || m.keepsAckSets()) {
			m.run(name+"/"+c.String(), func(s trial) { test(s, c) })
		}
	}
}

func (m *matrix) wait() { m.running.Wait() }
