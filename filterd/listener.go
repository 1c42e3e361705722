package filterd

import (
	"net"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
)

// boundedListener closes at once a connection past its limit, where a queue would leave the peer guessing.
type boundedListener struct {
	net.Listener
	limit    int
	open     atomic.Int64
	refusals sparseLog
	refused  prometheus.Counter
}

func (l *boundedListener) Accept() (net.Conn, error) {
	for {
		connection, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if l.open.Load() < int64(l.limit) {
			l.open.Add(1)
			return &countedConnection{connection, sync.OnceFunc(func() { l.open.Add(-1) })}, nil
		}
		if l.refused.Inc(); l.refusals.isDue() {
			l.refusals.log.Warn("refusing connections past the limit", "limit", l.limit)
		}
		_ = connection.Close()
	}
}

type countedConnection struct {
	net.Conn
	uncount func()
}

func (c *countedConnection) Close() error {
	c.uncount()
	return c.Conn.Close()
}
