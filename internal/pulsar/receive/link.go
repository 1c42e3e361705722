package receive

import (
	"context"
	"net/http"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/connection"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
	"github.com/pulsar-filter/pulsar-filter/internal/wait"
)

// link holds a partition's consumer on the broker. One that is lost is replaced by a new one.
type link struct {
	life context.Context // when it ends, none is replaced

	mutex    sync.Mutex
	current  *intact.Consumer
	replaced chan struct{} // closed when that is
}

func (l *link) get() (*intact.Consumer, <-chan struct{}) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.current, l.replaced
}

func (l *link) set(next *intact.Consumer) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.replaced != nil {
		close(l.replaced)
	}
	l.current, l.replaced = next, make(chan struct{})
}

// live waits for one that is not lost.
func (l *link) live(ctx context.Context) (*intact.Consumer, error) {
	for {
		current, replaced := l.get()
		if !current.IsLost() {
			return current, nil
		}
		select {
		case <-replaced:
		case <-l.life.Done():
			return nil, ErrClosed
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (p *partition) subscribe(ctx context.Context, fromStart bool) error {
	c := p.consumer
	options := c.consumerOptions(p.topic)
	if fromStart {
		options.SubscriptionInitialPosition = pulsar.SubscriptionPositionEarliest
	}
	if fromStart && c.Named && p.number > 0 && c.fetches(p.topic) {
		// We may get here before the broker has copied the subscription, and the selector that we began with may be out of date.
		inherited, err := c.connection.Admin.SubscriptionProperties(ctx, jms.PartitionName(p.whole, 0), c.Name)
		if err == nil {
			options.SubscriptionProperties = inherited
		} else if !admin.HasStatus(err, http.StatusNotFound) {
			return err
		}
	}
	options.Name = p.name
	opened, err := connection.Create(ctx, c.connection, func() (*intact.Consumer, error) {
		opened, err := intact.Subscribe(c.connection.Library, options)
		if isMetadataTooLong(err) && c.moveSelectorOut(&options) {
			c.connection.Log.Warn("the selector exceeds the broker's maxConsumerMetadataSize, so it is not in the consumer's metadata",
				"topic", p.topic, "subscription", c.Name)
			opened, err = intact.Subscribe(c.connection.Library, options)
		}
		return opened, err
	})
	if err == nil {
		p.link.set(opened)
	}
	return err
}

func (p *partition) keepConnected() {
	for ctx := p.link.life; ; {
		current, _ := p.link.get()
		select {
		case <-current.Lost():
		case <-ctx.Done():
			return
		}
		_, _ = wait.Call(ctx, func() (any, error) { current.Close(); return nil, nil }, nil) // if ctx ends, so does the loop below
		if !p.reconnect(ctx) {
			return
		}
	}
}

func (p *partition) reconnect(ctx context.Context) bool {
	for pause := connection.NextRetry(0); ; pause = connection.NextRetry(pause) {
		switch err := p.subscribe(ctx, false); {
		case err == nil:
			return true
		case ctx.Err() != nil:
			return false
		case isFinal(err):
			p.consumer.lose(p, err)
			return false
		}
		if wait.For(ctx, pause) != nil { // the library has logged why
			return false
		}
	}
}
