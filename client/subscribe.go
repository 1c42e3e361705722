package client

import (
	"math"
	"time"

	"github.com/apache/pulsar-client-go/pulsar/crypto"
)

// SubscribeOption configures [Session.Subscribe] and [Session.Browse].
type SubscribeOption func(*subscribeOptions)

type subscribeOptions struct {
	name                            string
	named, durable, shared, noLocal bool
	attaches                        bool // to a subscription of exactly that name
	selector, storedSelector        string
	sharing                         *Sharing
	prefetch                        int
	consumerName                    string
	backoff                         backoff
	deadLetters                     *DeadLetterPolicy
	keys                            crypto.KeyReader
}

// Selector gives the consumer only the messages that a JMS selector selects. On
// a queue the others stay for other consumers; on a topic they are dropped.
//
// Without [Config.UseServerSideFiltering], a queue's miss is handed back again and again, which raises its
// DeliveryCount. With [ByGroup] or [Failover] it cannot then pass to another consumer.
func Selector(source string) SubscribeOption {
	return func(o *subscribeOptions) { o.selector = source }
}

// SubscriptionSelector stores a selector on the subscription as it is created.
// What that misses is dropped for every consumer, in any language. Subscribing
// fails if the subscription exists with another selector, or with none.
func SubscriptionSelector(source string) SubscribeOption {
	return func(o *subscribeOptions) { o.storedSelector = source }
}

// NoLocal passes over the messages that were sent through the same [Connection].
func NoLocal() SubscribeOption { return func(o *subscribeOptions) { o.noLocal = true } }

// Durable names a topic subscription that keeps messages while its consumer is away. It needs [Config.ClientID],
// and is <ClientID>_<name> in Pulsar. Subscribing fails if it would create that beside a filtered one of just this name.
func Durable(name string) SubscribeOption { return named(name, true, false) }

// Shared names a topic subscription whose consumers compete, and that ends with the last of them.
func Shared(name string) SubscribeOption { return named(name, false, true) }

// SharedDurable names a durable topic subscription whose consumers compete.
func SharedDurable(name string) SubscribeOption { return named(name, true, true) }

// Subscription attaches to a durable subscription of a topic by its exact name, such as one that filterd sub create
// has made. Subscribing fails if there is none. The consumer is exclusive, unless it has [ShareBy].
func Subscription(name string) SubscribeOption {
	return func(o *subscribeOptions) {
		named(name, true, false)(o)
		o.attaches = true
	}
}

func named(name string, durable, shared bool) SubscribeOption {
	return func(o *subscribeOptions) {
		o.name, o.named, o.durable, o.shared, o.attaches = name, true, durable, shared, false
	}
}

// Sharing is how the consumers of a queue or a shared subscription divide its messages. They must all say the same.
type Sharing uint8

// The ways to share.
const (
	RoundRobin Sharing = iota // Pulsar's Shared
	ByGroup                   // one consumer gets all of a [Message.GroupID], in order: Key_Shared
	Failover                  // one consumer gets all of a partition
)

// ShareBy applies to queues and shared subscriptions. The default is RoundRobin, or on a topic [Config.TopicSharing].
func ShareBy(sharing Sharing) SubscribeOption {
	return func(o *subscribeOptions) { o.sharing = &sharing }
}

// Prefetch is the size of the consumer's receive queue for each partition; about twice as many messages, or
// a batch more, may wait in the process. The default is 1000. Lower it where slow consumers share a queue.
func Prefetch(messages int) SubscribeOption {
	return func(o *subscribeOptions) { o.prefetch = messages }
}

// ConsumerName shows in the broker's statistics. The default is random.
func ConsumerName(name string) SubscribeOption {
	return func(o *subscribeOptions) { o.consumerName = name }
}

// Decryption opens messages that were encrypted from end to end, so that the selectors apply to their batches too.
func Decryption(keys crypto.KeyReader) SubscribeOption {
	return func(o *subscribeOptions) { o.keys = keys }
}

// RedeliveryBackoff has a message that was handed back wait for first, and then
// factor times longer for each further delivery, up to longest. It replaces [Config.RedeliveryDelay].
func RedeliveryBackoff(first, longest time.Duration, factor float64) SubscribeOption {
	return func(o *subscribeOptions) { o.backoff = backoff{first, longest, factor} }
}

type backoff struct {
	first, longest time.Duration
	factor         float64
}

func (b backoff) isValid() bool { return b.first > 0 && b.longest >= b.first && b.factor >= 1 }

func (b backoff) after(deliveries int) time.Duration {
	if delay := float64(b.first) * math.Pow(b.factor, float64(deliveries-1)); delay < float64(b.longest) {
		return time.Duration(delay)
	}
	return b.longest
}
