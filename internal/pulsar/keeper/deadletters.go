package keeper

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/wait"
)

// These space the looks at the subscription in a stream of dead letters. Without the admin API, each takes a consumer.
const trustedFor, trustedWithoutAdminFor = time.Second, 30 * time.Second

// DeadLetters is a dead-letter topic and its subscription. It is safe for concurrent use.
type DeadLetters struct {
	keeper  *Keeper
	s       subscription
	release func()

	mutex sync.Mutex
	seen  time.Time // when the subscription was last found, with a dead letter in it
}

// DeadLetters reaches nothing yet. Close it in the end.
func (k *Keeper) DeadLetters(topic, name string) *DeadLetters {
	s := subscription{topic: topic, name: name}
	return &DeadLetters{keeper: k, s: s, release: k.watch(s)}
}

// Close ends the renewal.
func (d *DeadLetters) Close() { d.release() }

// Prepare creates the topic and the subscription, and tries a producer. An error is a [*RefusedError]:
// whatever may pass is only logged, since the first dead letter tries again.
func (d *DeadLetters) Prepare(ctx context.Context) error {
	err := d.ensure(ctx)
	if err == nil {
		return TryProducer(ctx, d.keeper.Library, d.s.topic)
	}
	if errors.As(err, new(*RefusedError)) {
		return err
	}
	d.keeper.Log.Warn("the dead-letter topic cannot be checked", "topic", d.s.topic, "error", err)
	return nil
}

// Store calls send, and gives no error only if the subscription keeps what that has sent.
//
// It looks afterwards too. Pulsar may delete an empty topic as inactive just before, and the producer
// then creates one with no subscription. A new one starts at the first message, and so has the dead letter.
func (d *DeadLetters) Store(ctx context.Context, send func() error) error {
	d.mutex.Lock()
	age := time.Since(d.seen)
	d.mutex.Unlock()
	if age < trustedFor || d.keeper.Admin == nil && age < trustedWithoutAdminFor {
		return send()
	}
	if err := d.ensure(ctx); err != nil {
		return err
	}
	if err := send(); err != nil {
		return err
	}
	if err := d.ensure(ctx); err != nil {
		return err
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.seen = time.Now()
	return nil
}

func (d *DeadLetters) ensure(ctx context.Context) error {
	k, topic := d.keeper, d.s.topic
	if !jms.IsPersistent(topic) { // nothing can be kept there
		return nil
	}
	if k.Admin == nil {
		return refusalOr(topic, d.subscribe(ctx))
	}
	isMarked, err := k.Admin.IsReplicated(ctx, topic, d.s.name)
	if isMarked {
		return nil
	}
	if err != nil {
		if err := d.create(ctx, admin.HasStatus(err, http.StatusNotFound)); err != nil {
			return refusalOr(topic, err)
		}
	}
	if err := k.mark(ctx, d.s); err != nil {
		k.warn(ctx, d.s, err)
	}
	return nil
}

var queueProperties = map[string]string{jms.KeyDestinationType: "queue"}

func (d *DeadLetters) create(ctx context.Context, isMissing bool) error {
	if isMissing && d.subscribe(ctx) == nil {
		return nil
	}
	web := d.keeper.Admin
	err := web.EnsureSubscription(ctx, d.s.topic, d.s.name, queueProperties)
	if !lacksTopic(err) {
		return err
	}
	switch err := web.CreateTopic(ctx, d.s.topic); {
	case isForbidden(err):
		return &RefusedError{d.s.topic, isMissingReason, err}
	case err != nil && !admin.HasStatus(err, http.StatusConflict):
		return err
	}
	return web.EnsureSubscription(ctx, d.s.topic, d.s.name, queueProperties)
}

// subscribe creates the subscription as a consumer does, so that the broker stores its mark.
func (d *DeadLetters) subscribe(ctx context.Context) error {
	consumer, err := wait.Call(ctx, func() (pulsar.Consumer, error) {
		return d.keeper.Library.Subscribe(pulsar.ConsumerOptions{
			Topic: d.s.topic, SubscriptionName: d.s.name, SubscriptionProperties: queueProperties, ReplicateSubscriptionState: true,
			Type: pulsar.Shared, SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest, ReceiverQueueSize: 1,
		})
	}, pulsar.Consumer.Close)
	switch {
	case err == nil:
		consumer.Close()
	case !strings.Contains(err.Error(), "ConsumerBusy"): // or else it exists, with a consumer of another type
		return fmt.Errorf("subscribe as %s: %w", d.s.name, err)
	}
	return nil
}
