package client

import (
	"context"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"
)

// outbox passes ungrouped acknowledgements to the library, which blocks on them for as
// long as it reconnects. Nothing arrives meanwhile, so what was prefetched bounds it.
type outbox struct {
	mutex sync.Mutex
	ids   []pulsar.MessageID
	empty chan struct{} // nil unless a goroutine is passing them on; closed when it has finished
}

func (o *outbox) add(library pulsar.Consumer, id pulsar.MessageID) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.ids = append(o.ids, id)
	if o.empty != nil {
		return
	}
	o.empty = make(chan struct{})
	go func() {
		for ids := o.take(); len(ids) > 0; ids = o.take() {
			for _, id := range ids {
				_ = library.AckID(id) // it fails only once the consumer has closed, and then the message comes again
			}
		}
	}()
}

func (o *outbox) take() (ids []pulsar.MessageID) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if ids, o.ids = o.ids, nil; len(ids) == 0 {
		close(o.empty)
		o.empty = nil
	}
	return ids
}

func (o *outbox) flush(ctx context.Context) error {
	o.mutex.Lock()
	empty := o.empty
	o.mutex.Unlock()
	if empty == nil {
		return nil
	}
	select {
	case <-empty:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
