package integration

import (
	"io"
	"net"
	"strings"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/testcert"
)

// relayBytes passes connections on until the test ends, and returns what breaks those that are open.
func (s *scene) relayBytes(from, to string) (cut func()) {
	s.Helper()
	listener, err := net.Listen("tcp", from)
	s.check(err)
	open := make(chan net.Conn, 1000)
	cut = func() {
		for range len(open) {
			(<-open).Close()
		}
	}
	s.Cleanup(func() { listener.Close(); cut() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			open <- near
			if far, err := net.Dial("tcp", to); err == nil {
				go func() { _, _ = io.Copy(far, near); far.Close() }()
				go func() { _, _ = io.Copy(near, far); near.Close() }()
			}
		}
	}()
	return cut
}

// checkRotation renews every file in a folder, the authority's too, under a broker and a daemon that both go on running.
func checkRotation(t *testing.T, folder string, daemon harness.DaemonOptions) {
	s := newScene(t)
	const connected = "connected to the daemon"
	connections, asked := strings.Count(cluster.Log(), connected), daemon.Address
	var err error
	daemon.Address, err = harness.FreeAddress()
	s.check(err)
	s.check(cluster.RestartDaemon(s.ctx, daemon))
	cut := s.relayBytes(asked, daemon.Address)
	s.awaitBrokerLog(connected, connections+1)
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEUAlwaysAsked)})

	_, err = testcert.Write(folder)
	s.check(err)
	s.publish(us, eu)
	s.expect(consumer, 1)
	if strings.Count(cluster.Log(), connected) != connections+1 {
		t.Error("new files broke an open connection")
	}
	cut()
	s.awaitBrokerLog(connected, connections+2)
	s.awaitIn(cluster.DaemonLog, "new connections use them")
	s.publish(us, eu)
	s.expect(consumer, 3)
}
