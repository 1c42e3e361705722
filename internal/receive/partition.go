package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

const (
	// fetchSpacing keeps a stream of mixed batches from flooding the admin API.
	fetchSpacing = 20 * time.Millisecond
	// fetchPatience is how long matches keep their place behind a miss that waits for a fetch.
	fetchPatience = time.Second
	// handOver is the most that waits between the library and a feed.
	handOver = 256
)

// feed brings one partition's messages to a consumer. Each partition has its own
// copy of the subscription's properties, and so its own rules.
type feed struct {
	consumer    *Consumer
	topic       string
	destination Destination
	partition   int
	prefetch    int
	pulsar      pulsar.Consumer
	arrivals    arrivals
	recall      recall
	outbox      outbox
	closed      atomic.Bool
	stop        context.CancelFunc
	stored      atomic.Pointer[string] // the subscription's selector

	queued atomic.Int64 // in the consumer's ready queue
	room   chan struct{}

	// The rest belongs to the goroutine in run.
	screen   screen
	schemas  schemaFetcher
	models   modelWait
	passed   []*delivery
	batch    *arrival // of the latest member
	finished []fate   // what is recalled of that batch
}

type fetch struct {
	began      time.Time
	properties map[string]string
	err        error
}

// occasion is why a feed is opened.
type occasion uint8

const (
	subscribing occasion = iota
	appeared             // the partition is new, so it is read from its first message
	returning            // the library gave its feed up
)

// openFeed subscribes, and reports at once what would keep the feed from judging.
func (c *Consumer) openFeed(ctx context.Context, topic string, when occasion) (*feed, error) {
	connection, p := c.session.connection, c.plan
	f := &feed{consumer: c, topic: topic, partition: jms.Partition(topic), prefetch: p.prefetch, room: make(chan struct{}, 1)}
	f.destination = Destination{jms.WithoutPartition(topic), p.destination.queue}
	f.screen = screen{fixed: !p.fetches(topic), maxAge: connection.config.SelectorRefresh, schemas: f.schemaSource(), emit: f.emit}
	f.arrivals.closed = func(cause error) { c.lose(f, cause) }

	var err error
	if when == subscribing { // before the subscription is made
		if err = p.awaitModels(ctx, topic); err != nil {
			return nil, fmt.Errorf("client: subscribe to %s: %w", topic, err)
		}
	}
	if f.pulsar, err = f.subscribe(ctx, when == appeared); err != nil {
		return nil, fmt.Errorf("client: subscribe to %s: %w", topic, err)
	}
	if err := f.learnRules(ctx, when); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *feed) learnRules(ctx context.Context, when occasion) error {
	p := f.consumer.plan
	if f.screen.fixed {
		return f.adopt(fetch{properties: p.presumed()})
	}
	var first fetch
	if err := f.consumer.session.connection.administer(ctx, "read the selector of subscription "+p.name, func() error {
		first = f.fetch(ctx)
		return first.err
	}); err != nil {
		return err
	}
	first.began = time.Time{} // it vouches for nothing, since a selector is often set just after subscribing
	err := f.adopt(first)
	if when == subscribing { // an operator may change the selector later, and new partitions inherit that
		if err = errors.Join(p.checkStored(first.properties), err); err == nil {
			err = f.screen.rules.awaitModels(ctx)
		}
	}
	if err != nil {
		return fmt.Errorf("client: subscription %s of %s: %w", p.name, f.topic, err)
	}
	return nil
}

func (f *feed) subscribe(ctx context.Context, fromStart bool) (pulsar.Consumer, error) {
	connection, p := f.consumer.session.connection, f.consumer.plan
	options := p.consumerOptions(f.topic, f.consumer.session.mode)
	options.Interceptors = pulsar.ConsumerInterceptors{&f.arrivals}
	if fromStart {
		options.SubscriptionInitialPosition = pulsar.SubscriptionPositionEarliest
	}
	if fromStart && f.partition > 0 && p.fetches(f.topic) {
		// We may get here before the broker has copied the subscription, and the selector that we began with may be out of date.
		inherited, err := connection.admin.SubscriptionProperties(ctx, f.destination.name+"-partition-0", p.name)
		if err == nil {
			options.SubscriptionProperties = inherited
		} else if !admin.HasStatus(err, http.StatusNotFound) {
			return nil, err
		}
	}
	return open(ctx, connection, func() (pulsar.Consumer, error) {
		library, err := connection.pulsar.Subscribe(options)
		if isMetadataTooLong(err) && p.moveSelectorOut(&options) {
			connection.config.Logger.Warn("the selector exceeds the broker's maxConsumerMetadataSize, so it is not in the consumer's metadata",
				"topic", f.topic, "subscription", p.name)
			library, err = connection.pulsar.Subscribe(options)
		}
		return library, err
	})
}

func (f *feed) fetch(ctx context.Context) fetch {
	began := time.Now()
	properties, err := f.consumer.session.connection.admin.SubscriptionProperties(ctx, f.topic, f.consumer.plan.name)
	return fetch{began, properties, err}
}

func (f *feed) adopt(latest fetch) (err error) {
	r, p := f.screen.rules, f.consumer.plan
	if r == nil || !maps.Equal(latest.properties, r.properties) {
		r, err = p.rules(f.topic, latest.properties)
	}
	f.screen.adopt(r, latest.began, time.Now())
	f.stored.Store(new(jms.ActiveSelector(latest.properties)))
	return err
}

// run takes messages in while the selector is fetched beside it.
func (f *feed) run(ctx context.Context) {
	var (
		fetched  chan fetch // nil unless a fetch is under way
		overdue  <-chan time.Time
		notUntil time.Time
		retry    time.Duration
	)
	for {
		if fetched == nil && f.screen.wantsCopy() {
			answer, wait := make(chan fetch, 1), time.Until(notUntil)
			fetched, overdue = answer, time.After(fetchPatience)
			f.consumer.running.Go(func() {
				if pause(ctx, wait) == nil {
					answer <- f.fetch(ctx)
				}
			})
		}
		f.fetchWantedSchema(ctx)
		f.watchForModel()
		incoming := f.pulsar.Chan()
		if !f.hasRoom() {
			incoming = nil
		}
		select {
		case m := <-incoming:
			// These had all arrived by now, which a later one might not have.
			waiting, now := len(incoming), time.Now()
			for f.take(m.Message, now); waiting > 0 && f.hasRoom(); waiting-- {
				f.take((<-incoming).Message, now)
			}
		case <-f.room:
		case schema := <-f.schemas.fetched:
			f.adoptSchema(ctx, schema)
		case now := <-f.models.due:
			f.tryModelAgain(now)
		case <-overdue:
			f.screen.impatient = true
		case latest := <-fetched:
			retry = f.conclude(ctx, latest, retry)
			fetched, overdue, notUntil = nil, nil, time.Now().Add(max(retry, fetchSpacing))
		case <-ctx.Done():
			return
		}
		f.screen.release()
		f.consumer.ready.pushBack(f.passed)
		clear(f.passed)
		f.passed = f.passed[:0]
	}
}

// conclude returns how long to wait before the next fetch, if this one gave no rules.
func (f *feed) conclude(ctx context.Context, latest fetch, retry time.Duration) time.Duration {
	err, consequence := latest.err, "the subscription's selector cannot be fetched, so its misses stay unacknowledged"
	if err != nil {
		f.screen.impatient = true
	} else if err, consequence = f.adopt(latest), "delivery waits until the subscription's selector compiles"; err == nil {
		return 0
	}
	if retry == 0 && ctx.Err() == nil {
		f.consumer.session.connection.config.Logger.Warn(consequence, "topic", f.topic, "subscription", f.consumer.plan.name, "error", err)
	}
	return nextRetry(retry)
}

func (f *feed) hasRoom() bool {
	return int(f.queued.Load())+len(f.passed)+f.screen.matches < f.prefetch && !f.screen.isFull()
}

// left is called for each message that leaves the ready queue.
func (f *feed) left() {
	if n := int(f.queued.Add(-1)); n == 0 || n == f.prefetch/2 {
		signal(f.room)
	}
}

func (f *feed) take(m pulsar.Message, now time.Time) {
	d := &delivery{feed: f, received: m}
	if id := m.ID(); id.BatchSize() > 1 {
		if f.batch == nil || !f.batch.has(id) {
			f.batch = f.arrivals.take(id)
			f.finished = f.recall.of(m, f.batch)
		}
		d.batch = f.batch
		if f.finished != nil && f.finished[id.BatchIdx()].wasShown() {
			f.discard(d, recalled, 0)
			return
		}
	}
	f.screen.add(d, now)
}

func (f *feed) emit(d *delivery, result outcome) {
	switch result {
	case deliver:
		f.passed = append(f.passed, d)
	case leave:
		f.discard(d, leftForAnother, f.consumer.session.connection.config.RedeliveryDelay)
	default:
		f.discard(d, dropped, 0)
	}
}

func (f *feed) close() {
	f.closed.Store(true)
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	_ = f.outbox.flush(ctx) // what is left comes again
	f.pulsar.Close()
}
