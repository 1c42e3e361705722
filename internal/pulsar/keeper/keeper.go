// Package keeper looks after the subscriptions that are there only to keep messages until someone reads them:
// that of a dead-letter topic, and that which a producer creates for its queue.
//
// Such a subscription has no consumer, so Pulsar's subscription expiry would delete it with its messages. Expiry spares
// a subscription that is marked as replicated. On a topic that no other cluster has, the mark does nothing else.
//
// The broker stores the mark at once only if a consumer creates the subscription with it. One that is set later is
// lost in a crash before the next acknowledgement, and any is lost when the cursor is reset. So it is also renewed.
package keeper

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/wait"
)

type subscription struct {
	topic, name string
	isQueue     bool
}

// Keeper serves one cluster. It is safe for concurrent use.
type Keeper struct {
	Admin   *admin.Client // nil to go without the admin API
	Library pulsar.Client
	Log     *slog.Logger
	Period  time.Duration // of renewal; the shortest expiry is a minute

	cannotMark atomic.Bool // the broker has said so, and would log a warning at each further try
	namespaces sync.Map    // those that warn has looked at

	mutex   sync.Mutex
	watched map[subscription]int
	stop    context.CancelFunc // ends the renewal, which runs while anything is watched
}

var (
	errNoAdmin       = errors.New("the admin API is not used")
	errSwitchedOff   = errors.New("the broker has enableReplicatedSubscriptions=false")
	errGeoReplicated = errors.New("the topic is replicated, so each cluster's consumers would acknowledge for the others")
)

// KeepQueue exempts a queue's subscription from expiry, and renews that until release is called. Where it cannot, it warns.
func (k *Keeper) KeepQueue(ctx context.Context, topic, name string) (release func()) {
	s := subscription{topic, name, true}
	if err := k.mark(ctx, s); err != nil {
		k.warn(ctx, s, err)
	}
	return k.watch(s)
}

// mark leaves out a queue that other clusters have too. A dead letter need be read in only one of them.
func (k *Keeper) mark(ctx context.Context, s subscription) error {
	if k.Admin == nil {
		return errNoAdmin
	}
	if k.cannotMark.Load() {
		return errSwitchedOff
	}
	if isMarked, err := k.Admin.IsReplicated(ctx, s.topic, s.name); isMarked || err != nil {
		return err
	}
	if s.isQueue {
		if isShared, err := k.Admin.HasReplicators(ctx, s.topic); err != nil {
			return err
		} else if isShared {
			return errGeoReplicated
		}
	}
	err := k.Admin.SetReplicated(ctx, s.topic, s.name)
	if mentions(err, "Failed to update cursor properties") {
		k.cannotMark.Store(true)
		return errSwitchedOff
	}
	return err
}

// warn looks once at each namespace, since that is what expiry is set for.
func (k *Keeper) warn(ctx context.Context, s subscription, reason error) {
	if ctx.Err() != nil {
		return
	}
	namespace := admin.Namespace(s.topic)
	if _, isKnown := k.namespaces.LoadOrStore(namespace, true); isKnown || k.Admin != nil && k.Admin.SubscriptionExpiryIsOff(ctx, s.topic) {
		return
	}
	k.Log.Warn("subscription expiry, if it is on, deletes this subscription and its messages while it has no consumer, since it cannot be marked as replicated",
		"topic", s.topic, "subscription", s.name, "reason", reason, "remedy", "pulsar-admin namespaces set-subscription-expiration-time -t 0 "+namespace)
}

// watch has the mark renewed until release is called.
func (k *Keeper) watch(s subscription) (release func()) {
	if k.Admin == nil {
		return func() {}
	}
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if len(k.watched) == 0 {
		var ctx context.Context
		ctx, k.stop = context.WithCancel(context.Background())
		k.watched = map[subscription]int{}
		go k.renew(ctx)
	}
	k.watched[s]++
	return sync.OnceFunc(func() {
		k.mutex.Lock()
		defer k.mutex.Unlock()
		if k.watched[s]--; k.watched[s] == 0 {
			delete(k.watched, s)
		}
		if len(k.watched) == 0 {
			k.stop()
		}
	})
}

// renew creates nothing, so what an operator deletes stays deleted until it is needed.
func (k *Keeper) renew(ctx context.Context) {
	for wait.For(ctx, k.Period) == nil {
		k.mutex.Lock()
		watched := maps.Clone(k.watched)
		k.mutex.Unlock()
		for s := range watched {
			_ = k.mark(ctx, s) // the start has warned of what lasts
		}
	}
}
