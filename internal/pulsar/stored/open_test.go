package stored

import (
	"context"
	"errors"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
)

// slowClient is interrupted while it opens a reader, and finishes only when told to.
type slowClient struct {
	pulsar.Client
	interrupt      func()
	finish, closed chan struct{}
}

func (c slowClient) CreateReader(pulsar.ReaderOptions) (pulsar.Reader, error) {
	c.interrupt()
	<-c.finish
	return lateReader{closed: c.closed}, nil
}

type lateReader struct {
	pulsar.Reader
	closed chan struct{}
}

func (r lateReader) Close() { close(r.closed) }

func TestReadEndsWithItsContextWhileTheReaderOpens(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	client := slowClient{interrupt: cancel, finish: make(chan struct{}), closed: make(chan struct{})}
	log := &Log{ledgers: []ledger{{id: 1, entries: 1}}}
	if err := (Reader{Client: client}).Read(ctx, log, Span{End: 1}, nil); !errors.Is(err, context.Canceled) || errors.Is(err, ErrNoReader) {
		t.Errorf("got %v", err)
	}
	close(client.finish)
	<-client.closed
}
