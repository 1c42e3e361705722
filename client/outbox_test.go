package client

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
)

type reconnecting struct {
	pulsar.Consumer
	connected chan struct{}
	entries   []int64
}

func (r *reconnecting) AckID(id pulsar.MessageID) error {
	<-r.connected
	r.entries = append(r.entries, id.EntryID())
	return nil
}

func TestAcknowledgingDoesNotWaitForABrokerThatIsAway(t *testing.T) {
	var o outbox
	var want []int64
	library := &reconnecting{connected: make(chan struct{})}
	for entry := range int64(100) {
		o.add(library, pulsar.NewMessageID(1, entry, -1, 0))
		want = append(want, entry)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := o.flush(ended); !errors.Is(err, context.Canceled) {
		t.Errorf("with the broker away, flush gave %v", err)
	}
	close(library.connected)
	if err := o.flush(t.Context()); err != nil || !slices.Equal(library.entries, want) {
		t.Errorf("got %v, %v", library.entries, err)
	}
}
