package receive

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/connection"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
)

const (
	// fetchPatience is how long matches keep their place behind a miss that waits for a fetch.
	fetchPatience = time.Second
	// handOver is the most entries that wait between the library and a partition.
	handOver = 256
	// closePatience is how long Close waits to send acknowledgements to a broker that is away.
	closePatience = 2 * time.Second
)

// partition brings one partition's messages to a consumer. Each has its own
// copy of the subscription's properties, and so its own rules.
type partition struct {
	consumer *Consumer
	topic    string
	whole    string // the topic's name without the partition
	number   int
	name     string // of its consumer on the broker
	link     link
	stop     context.CancelFunc
	history  history
	outbox   outbox
	closed   atomic.Bool
	stored   atomic.Pointer[string]          // the subscription's selector
	heardOn  atomic.Pointer[intact.Consumer] // the latest that has been sent an entry

	queued atomic.Int64 // in the consumer's ready queue
	wake   chan struct{}

	// The rest belongs to the goroutine in run.
	filter   localFilter
	settings settings
	schemas  schemaFetcher
	models   modelWait
	members  []pulsar.Message
	passed   []*Delivery
}

// openPartition subscribes, and reports at once what would keep it from judging.
func (c *Consumer) openPartition(ctx context.Context, topic string, hasAppeared bool) (*partition, error) {
	p := &partition{consumer: c, topic: topic, whole: jms.WithoutPartition(topic), number: jms.Partition(topic)}
	p.name, p.wake = cmp.Or(c.ConsumerName, rand.Text()[:10]), make(chan struct{}, 1)
	p.filter = localFilter{fixed: !c.fetches(topic), maxAge: c.SelectorRefresh, schemas: p.schemaSource(), emit: p.emit}
	if p.outbox.link = &p.link; c.GroupsAcks {
		p.outbox.delay = ackGroupTime
	}
	var err error
	if !hasAppeared { // before the subscription is made
		err = c.awaitModels(ctx, topic)
	}
	if err == nil {
		err = p.subscribe(ctx, hasAppeared)
	}
	if err != nil {
		return nil, fmt.Errorf("subscribe to %s: %w", topic, err)
	}
	p.link.life, p.stop = context.WithCancel(c.life)
	if err := p.learnRules(ctx, hasAppeared); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *partition) learnRules(ctx context.Context, hasAppeared bool) error {
	c := p.consumer
	if p.filter.fixed {
		return p.adopt(settings{properties: c.presumed()})
	}
	var first settings
	if err := c.connection.Administer(ctx, "read the selector of subscription "+c.Name, func() (err error) {
		first, err = p.fetch(ctx, settings{})
		return err
	}); err != nil {
		return err
	}
	first.askedAt = time.Time{} // it vouches for nothing, since a selector is often set just after subscribing
	err := p.adopt(first)
	if !hasAppeared { // an operator may change the selector later, and new partitions inherit that
		if err = errors.Join(c.checkStored(first.properties), err); err == nil {
			err = p.filter.rules.awaitModels(ctx)
		}
	}
	if err != nil {
		return fmt.Errorf("subscription %s of %s: %w", c.Name, p.topic, err)
	}
	return nil
}

func (p *partition) adopt(latest settings) (err error) {
	r := p.filter.rules
	if r == nil || !latest.equals(p.settings) {
		r, err = p.consumer.rules(p.topic, latest)
	}
	p.settings = latest
	p.filter.adopt(r, latest.askedAt, time.Now())
	p.stored.Store(new(jms.ActiveSelector(latest.properties)))
	return err
}

type fetched struct {
	settings
	err error
}

// run takes messages in while the selector is fetched beside it.
func (p *partition) run() {
	var (
		ctx     = p.link.life
		fetch   <-chan fetched // nil unless one is under way
		overdue <-chan time.Time
		retry   time.Duration
	)
	for {
		if fetch == nil && p.filter.wantsCopy() {
			fetch, overdue = p.fetchInTurn(ctx, retry), time.After(fetchPatience)
		}
		p.fetchWantedSchema(ctx)
		p.watchForModel()
		current, replaced := p.link.get()
		incoming := current.Entries()
		if !p.hasRoom() {
			incoming = nil
		}
		select {
		case m := <-incoming:
			// These had all arrived by now, which a later one might not have.
			p.heardOn.Store(current)
			waiting, now := len(incoming), time.Now()
			for p.take(current, m.Message, now); waiting > 0 && p.hasRoom(); waiting-- {
				p.take(current, (<-incoming).Message, now)
			}
		case <-replaced:
			p.renewSchemaSource()
		case <-p.wake:
		case schema := <-p.schemas.fetched:
			p.adoptSchema(ctx, schema)
		case now := <-p.models.due:
			p.tryModelAgain(now)
		case <-overdue:
			// It may only be waiting for its turn.
			if p.filter.impatient = time.Since(p.filter.othersAt) > fetchPatience; !p.filter.impatient {
				overdue = time.After(fetchPatience)
			}
		case latest := <-fetch:
			retry, fetch, overdue = p.conclude(ctx, latest, retry), nil, nil
		case <-ctx.Done():
			return
		}
		p.filter.othersAt = p.consumer.refresher.unchangedFor(p.settings.askedAt)
		p.filter.release()
		p.consumer.ready.pushBack(p.passed)
		clear(p.passed)
		p.passed = p.passed[:0]
	}
}

// conclude returns how long to wait before the next fetch, if this one gave no rules.
func (p *partition) conclude(ctx context.Context, latest fetched, retry time.Duration) time.Duration {
	err, consequence := latest.err, "the subscription's selector cannot be fetched, so its misses stay unacknowledged"
	if err != nil {
		p.filter.impatient = true
	} else if err, consequence = p.adopt(latest.settings), "delivery waits until the subscription's selector compiles"; err == nil {
		return 0
	}
	if retry == 0 && ctx.Err() == nil && !errors.Is(err, intact.ErrLost) {
		p.consumer.connection.Log.Warn(consequence, "topic", p.topic, "subscription", p.consumer.Name, "error", err)
	}
	return connection.NextRetry(retry)
}

func (p *partition) hasRoom() bool {
	return int(p.queued.Load())+len(p.passed)+p.filter.prefetched() < p.consumer.Prefetch && !p.filter.isFull()
}

// left is called for each message that leaves the ready queue.
func (p *partition) left() {
	if n := int(p.queued.Add(-1)); n == 0 || n == p.consumer.Prefetch/2 {
		signal(p.wake)
	}
}

func (p *partition) take(from *intact.Consumer, received pulsar.Message, now time.Time) {
	stored, err := from.Open(received, p.members[:0])
	e := &entry{partition: p, from: from, position: stored.Position}
	if stored.Chunks != nil {
		e.chunks = &chunks{received.ID(), stored.Chunks}
	}
	if errors.Is(err, intact.ErrDamaged) {
		p.consumer.connection.Log.Error("a batch is damaged, and is acknowledged unread", "topic", p.topic, "id", received.ID())
		p.outbox.acknowledge(e)
	}
	var earlier []ackState
	if stored.Size > 1 && err == nil {
		e.batch = newBatch(stored, received.RedeliveryCount() > 0)
		earlier = p.history.of(e)
	}
	for _, m := range stored.Messages {
		d := &Delivery{entry: e, message: m, index: m.ID().BatchIdx()}
		if earlier != nil && earlier[d.index].wasShown() {
			d.settle(ackedEarlier, 0)
		} else {
			p.filter.add(d, now)
		}
	}
	clear(stored.Messages)
	p.members = stored.Messages
}

func (p *partition) emit(d *Delivery, result outcome) {
	switch result {
	case deliver:
		p.passed = append(p.passed, d)
	case leave:
		d.settle(leftForAnother, p.consumer.RedeliveryDelay)
	default:
		d.Drop()
	}
}

func (p *partition) close() {
	p.closed.Store(true)
	p.stop()
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	_, _ = p.outbox.flush(ctx) // what is left comes again
	current, _ := p.link.get()
	current.Close()
}
