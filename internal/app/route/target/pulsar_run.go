package target

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

var errUnconfirmed = fmt.Errorf("the broker has confirmed nothing for %v, as when it stalls or the topic's maxMessageSize is exceeded", patience)

// run follows messages that are under way together.
type run struct {
	mutex     sync.Mutex
	confirmed []bool
	sent      int // the first that is not confirmed
	failedAt  int
	failure   error
	over      chan struct{}
}

// issue stops at a message that the library refuses, so that no later one passes it.
func (r *run) issue(ctx context.Context, producer pulsar.Producer, parcels []*Parcel) {
	defer func() {
		if recover() != nil { // the library closes its channels when a topic is deleted or terminated
			r.note(0, errors.New("the producer was closed"))
		}
	}()
	messages := make([]pulsar.ProducerMessage, len(parcels))
	for i := 0; i < len(parcels) && !r.hasFailed(); i++ {
		p, m := parcels[i], &messages[i]
		*m = pulsar.ProducerMessage{Payload: p.Payload, Key: p.Message.Key(), OrderingKey: p.Message.OrderingKey(), Properties: p.Properties}
		if at := p.Message.EventTime(); at.UnixMilli() > 0 {
			m.EventTime = at
		}
		if p.Schema != nil {
			m.Schema = p.Schema
		}
		producer.SendAsync(ctx, m, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { r.note(i, err) })
	}
	_ = producer.FlushWithCtx(ctx) // the messages' own answers, or the lack of them, tell more
}

func (r *run) hasFailed() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.failure != nil
}

func (r *run) note(i int, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if err != nil && (r.failure == nil || i < r.failedAt) {
		r.failedAt, r.failure = i, err
	}
	r.confirmed[i] = r.confirmed[i] || err == nil
	for r.sent < len(r.confirmed) && r.confirmed[r.sent] {
		r.sent++
	}
	if r.isOver() {
		select {
		case r.over <- struct{}{}:
		default:
		}
	}
}

func (r *run) isOver() bool {
	return r.sent == len(r.confirmed) || r.failure != nil && r.sent >= r.failedAt
}

// await gives up when a whole patience passes with no progress.
func (r *run) await(ctx context.Context) (sent int, err error) {
	checks := time.NewTicker(patience)
	defer checks.Stop()
	for before := 0; ; before = sent {
		select {
		case <-r.over:
		case <-checks.C:
		case <-ctx.Done():
		}
		r.mutex.Lock()
		sent, err = r.sent, r.failure
		isOver := r.isOver()
		r.mutex.Unlock()
		switch {
		case sent == len(r.confirmed):
			return sent, nil
		case isOver:
			return sent, err
		case ctx.Err() != nil:
			return sent, ctx.Err()
		case sent == before:
			return sent, errUnconfirmed
		}
	}
}
