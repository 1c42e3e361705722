package target

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/keeper"
	"github.com/pulsar-filter/pulsar-filter/internal/wait"
)

const (
	// These bound the producers of a route whose topics are named by messages.
	maxBusyProducers, maxIdleProducers = 64, 256

	maxRun        = 8192 // messages sent before any confirmation is awaited
	batchMessages = 1000
	batchBytes    = 128 << 10
	batchDelay    = 10 * time.Millisecond // a run is flushed too, but one partition after another

	// unbatchedSpell is how long a topic gets no batches after one may have been too large for it.
	unbatchedSpell = 10 * time.Minute
)

// returningProducer starts the names of this process's producers on topics that may feed their route.
var returningProducer = "filterd-route-" + rand.Text()[:12] + "-"

// HasReturned reports whether a message is one that this process meant for another cluster.
func HasReturned(m pulsar.Message) bool {
	return strings.HasPrefix(m.ProducerName(), returningProducer)
}

// topics sends to the topics of one cluster.
//
// Many messages are under way at once, and still none overtakes one that fails. A broker stores a producer's
// messages in order, the library is never let time one out, and after any failure the producer is given up.
type topics struct {
	client pulsar.Client
	byKey  bool
	busy   chan struct{}
	holds  holds

	mutex     sync.Mutex
	idle      map[producerKey]*producer // nil once closed
	unbatched map[string]time.Time      // since when, by topic
}

type producer struct {
	pulsar.Producer
	opened time.Time
}

type producerKey struct {
	topic, family      string
	chunked, unbatched bool
}

func keyOf(p *Parcel) producerKey {
	key := producerKey{topic: p.Address, chunked: p.chunked}
	if p.Schema != nil {
		key.family = p.Schema.family
	}
	return key
}

func newTopics(cluster Cluster, byKey bool) (t *topics, err error) {
	t = &topics{byKey: byKey, busy: make(chan struct{}, maxBusyProducers), idle: map[producerKey]*producer{}, unbatched: map[string]time.Time{}}
	t.client, err = cluster.client(&holdLogger{Logger: log.DefaultNopLogger(), holds: &t.holds})
	return t, err
}

func (t *topics) Try(ctx context.Context, topic string) error {
	return keeper.TryProducer(ctx, t.client, topic)
}

func (t *topics) Send(ctx context.Context, parcels []*Parcel) (int, error) {
	select {
	case t.busy <- struct{}{}:
		defer func() { <-t.busy }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	for {
		run := runOf(parcels)
		sent, err := t.sendRun(ctx, run)
		if err == nil {
			return sent, nil
		}
		if errors.Is(err, errUnconfirmed) {
			return sent, t.suspect(run, sent)
		}
		if failed := parcels[sent]; !failed.chunked && intact.IsTooLarge(err) {
			if sent > 0 { // so that it is tried by itself first
				return sent, nil
			}
			failed.chunked = true
			continue
		}
		if text := err.Error(); strings.Contains(text, "IncompatibleSchema") || errors.Is(err, pulsar.ErrMetaTooLarge) {
			return sent, refused(fmt.Errorf("%.300s", text))
		}
		t.acquit(parcels[sent:])
		if isHold(err) || errors.Is(err, errHeld) {
			return sent, &BusyError{Answer: "the backlog quota of " + parcels[sent].Address + " holds producers"}
		}
		return sent, unreachable(err)
	}
}

// suspect is for a producer that connected and then heard nothing. So it is when an entry exceeds the topic's own
// maxMessageSize: the library swallows the refusal and every answer after it, even those about earlier entries.
func (t *topics) suspect(run []*Parcel, sent int) error {
	if len(run) == 1 {
		return errUnconfirmed
	}
	for _, p := range run[sent:] {
		p.alone = true
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	maps.DeleteFunc(t.unbatched, func(_ string, since time.Time) bool { return time.Since(since) > unbatchedSpell })
	t.unbatched[run[0].Address] = time.Now()
	return fmt.Errorf("%w: %w", ErrUnattributed, errUnconfirmed)
}

// acquit is for a topic that takes no producer, which explains its silence.
func (t *topics) acquit(parcels []*Parcel) {
	if !parcels[0].alone {
		return
	}
	for _, p := range parcels {
		p.alone = false
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	delete(t.unbatched, parcels[0].Address)
}

func (t *topics) isUnbatched(topic string) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return time.Since(t.unbatched[topic]) < unbatchedSpell
}

// runOf takes the parcels that one producer can send together. One that might be too large goes alone.
func runOf(parcels []*Parcel) []*Parcel {
	key, bytes := keyOf(parcels[0]), 0
	for i, p := range parcels {
		if bytes += len(p.Payload); i > 0 && (i == maxRun || bytes > 64*batchBytes || keyOf(p) != key || len(p.Payload) > batchBytes) {
			return parcels[:i]
		}
		if len(p.Payload) > batchBytes || key.chunked || p.alone {
			return parcels[:1]
		}
	}
	return parcels
}

func (t *topics) sendRun(ctx context.Context, parcels []*Parcel) (int, error) {
	key := keyOf(parcels[0])
	key.unbatched = t.isUnbatched(key.topic)
	producer, err := t.producer(ctx, key, parcels[0])
	if err != nil {
		return 0, err
	}
	r := &run{confirmed: make([]bool, len(parcels)), over: make(chan struct{}, 1)}
	sending, cancel := context.WithCancel(ctx)
	defer cancel()
	go r.issue(sending, producer, parcels)
	sent, err := r.await(ctx)
	if errors.Is(err, errUnconfirmed) && t.holds.touched(producer) {
		err = errHeld
	}
	if err != nil {
		go producer.Close()
		return sent, err
	}
	t.keep(key, producer)
	return sent, nil
}

func (t *topics) producer(ctx context.Context, key producerKey, first *Parcel) (*producer, error) {
	t.mutex.Lock()
	idle := t.idle[key]
	delete(t.idle, key)
	t.mutex.Unlock()
	if idle != nil {
		if !t.holds.touched(idle) {
			return idle, nil
		}
		go idle.Close()
	}
	options := pulsar.ProducerOptions{
		Topic: key.topic, SendTimeout: -1, MaxPendingMessages: 2 * batchMessages, DisableBatching: key.chunked, EnableChunking: key.chunked, ChunkMaxMessageSize: intact.ChunkBytes,
		BatchingMaxMessages: batchMessages, BatchingMaxSize: batchBytes, BatchingMaxPublishDelay: batchDelay,
	}
	route := pulsar.NewDefaultRouter(jms.JavaHash, batchMessages, batchBytes, batchDelay, key.chunked)
	options.MessageRouter = func(m *pulsar.ProducerMessage, topic pulsar.TopicMetadata) int {
		return route(m, topic.NumPartitions())
	}
	if key.unbatched { // still as batches, which binaryKeys needs
		options.BatchingMaxMessages = 1
	}
	if t.byKey {
		options.BatcherBuilderType = pulsar.KeyBasedBatchBuilder
	}
	if first.Returns {
		options.Name = returningProducer + rand.Text()
	}
	if first.Schema != nil {
		options.Schema = first.Schema
		if first.Schema.separateKey && !key.chunked {
			options.Encryption = &pulsar.ProducerEncryptionInfo{MessageCrypto: binaryKeys{}, KeyReader: noKeyReader{}, Keys: []string{""}}
		}
	}
	opened := time.Now()
	made, err := wait.Call(ctx, func() (pulsar.Producer, error) { return t.client.CreateProducer(options) }, pulsar.Producer.Close)
	if err != nil {
		return nil, err
	}
	return &producer{made, opened}, nil
}

func (t *topics) keep(key producerKey, producer *producer) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.idle == nil || t.idle[key] != nil {
		go producer.Close()
		return
	}
	for other, surplus := range t.idle {
		if len(t.idle) < maxIdleProducers {
			break
		}
		delete(t.idle, other)
		go surplus.Close()
	}
	t.idle[key] = producer
}

func (t *topics) Close() {
	t.mutex.Lock()
	t.idle = nil
	t.mutex.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second) // a broker that is away would keep it waiting
	defer cancel()
	_, _ = wait.Call(ctx, func() (any, error) { t.client.Close(); return nil, nil }, nil)
}
